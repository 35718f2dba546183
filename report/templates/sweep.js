// A sweep: the MFU against each setting, and a table of the points.

function mfuPlot(axis, sweep, runs) {
    const others = sweep.axes.filter(name => name !== axis);
    const valueOf = run => String(run.point[axis]);
    const lineOf = run => others.map(name => `${name}=${run.point[name]}`).join(" ");
    const lines = [...groupBy(runs, lineOf)];
    const colorOf = i => COLORS[i % COLORS.length];
    const tip = run => joined(settingsOf(run.point), `MFU ${percent(run.mfu)}`);
    const x = evenAxis(axis, distinct(sweep.runs.map(valueOf)));
    const y = linearAxis("MFU", runs.flatMap(run => run.mfu_interval ?? run.mfu),
                         share => `${Number((share * 100).toPrecision(3))}%`);
    const marks = pen => lines.map(([, line], i) => [
        pen.line(line.map(run => [valueOf(run), run.mfu]), colorOf(i)),
        line.map(run => [
            pen.line((run.mfu_interval ?? []).map(end => [valueOf(run), end]), colorOf(i)),
            pen.point([valueOf(run), run.mfu], 5, colorOf(i), tip(run)),
        ]),
    ]);
    return section({class: "half"}, `MFU against ${axis}`,
        "The upright strokes say how sure each MFU is.",
        plot({height: 280, x, y, marks}),
        others.length > 0 && legend(lines.map(([name], i) => [name, colorOf(i)])));
}

function pointsTable(sweep) {
    const columns = [
        ...sweep.axes.map(axis => ({title: axis, text: true, value: run => run.point[axis]})),
        {title: "MFU", value: run => run.mfu, show: percent},
        {title: "Step", value: stepTimeOf, show: time},
        {title: "Tokens/s", value: run => run.tokens_per_s, show: rate => scaled(rate)},
        {title: "Achieved", value: run => run.achieved_gflops * 1e9, show: flopRate},
        {title: "FLOPs", value: run => run.flops_per_step, show: withDigits(flops)},
        {title: "Memory", value: run => run.memory?.total, show: bytes},
    ];
    const remarks = sweep.runs.flatMap(run => (run.error ? [run.error] : run.warnings).map(remark =>
        `${settingsOf(run.point).join(" ")}: ${remark}`));
    return section({id: "points"}, "Points", "Click a heading to sort.",
        sortableTable(columns, sweep.runs), warningsOf(remarks));
}

function sweepHeadline(sweep, runs) {
    const best = key => runs.reduce((a, b) => (b[key] > a[key] ? b : a));
    const bestTile = (name, key, show) =>
        tile(name, show(best(key)[key]), joined(settingsOf(best(key).point)));
    const failures = sweep.runs.filter(run => run.error).length;
    return html("header", {id: "headline"},
        heading(runs[0]?.model ?? "Sweep", joined("sweep", sweep.axes, runs[0]?.machine.cpu)),
        html("dl", {class: "tiles"},
            runs.length > 0 && [
                bestTile("Best MFU", "mfu", percent),
                bestTile("Most tokens/s", "tokens_per_s", scaled),
            ],
            tile("Points", exact(sweep.runs.length), failures > 0 && `${failures} failed`)),
        warningsOf(sweep.interrupted ? ["The sweep was interrupted before its last point."] : []));
}

function sweepParts(sweep) {
    const runs = sweep.runs.filter(run => known(run.mfu));
    return [
        sweepHeadline(sweep, runs),
        runs.length > 0 && sweep.axes.map(axis => mfuPlot(axis, sweep, runs)),
        pointsTable(sweep),
    ];
}

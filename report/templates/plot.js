// Plots in SVG. An axis has a `title`, `ticks`, a `label` for each, and the `share` of its length
// at which a value lies.

const COLORS = ["blue", "orange", "green", "purple", "red", "teal"].map(name => `var(--${name})`);

// Whole powers of ten around `values`.
function logAxis(title, values, label) {
    const low = Math.floor(Math.log10(Math.min(...values) / 1.05));
    const high = Math.ceil(Math.log10(Math.max(...values) * 1.05));
    const ticks = Array.from({length: high - low + 1}, (_, i) => 10 ** (low + i));
    return {title, ticks, label, share: value => (Math.log10(value) - low) / (high - low)};
}

// From zero, in round steps.
function linearAxis(title, values, label) {
    const most = Math.max(...values) || 1, power = 10 ** Math.floor(Math.log10(most / 5));
    const step = [1, 2, 5, 10].map(digit => digit * power).find(size => size * 5 >= most);
    const ticks = Array.from({length: Math.ceil(most / step) + 1}, (_, i) => i * step);
    return {title, ticks, label, share: value => value / ticks.at(-1)};
}

function evenAxis(title, ticks) {
    return {title, ticks, label: String, share: tick => (ticks.indexOf(tick) + 0.5) / ticks.length};
}

// `marks` gets a pen that works in the axes' units, and returns what it drew with it.
function drawPlot(width, {height, x, y, marks}) {
    const left = 46, right = width - 14, top = y.title ? 24 : 4, bottom = height - 36;
    const across = value => left + x.share(value) * (right - left);
    const up = value => bottom - y.share(value) * (bottom - top);
    const text = (words, atX, atY, anchor) =>
        svg("text", {x: atX, y: atY, "text-anchor": anchor}, words);
    const rule = d => svg("path", {class: "grid", d});
    const pen = {
        line: (points, color) => svg("polyline", {
            class: "line",
            stroke: color,
            points: points.map(([a, b]) => [across(a), up(b)]).join(" "),
        }),
        point: ([a, b], r, color, tip) =>
            svg("circle", {cx: across(a), cy: up(b), r, fill: color}, svg("title", {}, tip)),
    };
    const stride = Math.ceil(x.ticks.length * 44 / (right - left)); // so that labels do not touch
    return svg("svg", {width, height, role: "img", "aria-label": joined(y.title, x.title)},
        x.ticks.map((tick, i) => [
            rule(`M${across(tick)},${top}V${bottom}`),
            i % stride === 0 && text(x.label(tick), across(tick), bottom + 15, "middle"),
        ]),
        y.ticks.map(tick => [
            rule(`M${left},${up(tick)}H${right}`),
            text(y.label(tick), left - 6, up(tick) + 4, "end"),
        ]),
        text(x.title, (left + right) / 2, height - 4, "middle"),
        text(y.title, 0, 11, "start"),
        marks(pen));
}

// A plot is drawn anew for each width, not scaled, so that its text keeps its size.
const plots = new Map();

function plot(description) {
    const frame = html("div", {class: "plot"});
    plots.set(frame, description);
    return frame;
}

function drawPlots() {
    for (const [frame, description] of plots)
        frame.replaceChildren(drawPlot(frame.clientWidth, description));
}

// Each entry is [name, color].
function legend(entries) {
    return html("div", {class: "legend faint"}, entries.map(([name, color]) =>
        html("span", {}, html("span", {style: `color: ${color}`}, "● "), name)));
}

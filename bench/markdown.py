"""The benchmark's results as the tables of docs/performance.md."""

from figures import CHANGES, FIGURES, fma_peak, middle, share_of_peak, spread, verdict
from workloads import MATMUL, PYTORCH


def print_table(rows):
    """Each row is a dictionary of its cells, by their headings."""
    if rows:
        print(f"\n| {' | '.join(rows[0])} |\n{'|---' * len(rows[0])}|")
    for row in rows:
        print(f"| {' | '.join(row.values())} |")


def cell(figure, reports):
    values = figure.over(reports)
    return f"{middle(values, figure.unit)} {spread(values)}"


def speed_row(workload, isa, reports):
    speedup, share = FIGURES["speedup"], FIGURES["share"]
    fastest = reports[0]["fastest_peer"]
    return {
        "Workload": f"`{workload.name}`",
        "Step": middle([1000 * report["median_step_s"] for report in reports], " ms"),
        "Share of the FMA peak": cell(share, reports),
        "Target share": verdict(share, reports, workload.limits["share"]),
        "Fastest peer": fastest,
        "Its share": middle([share_of_peak(r, r["peer_s"][fastest]) for r in reports], "%"),
        "Speed against it": cell(speedup, reports),
        "Target speed": verdict(speedup, reports, workload.speedup.get(isa.name)),
    }


def memory_row(workload, reports):
    def megabytes(of):
        return middle([of(report) / 1e6 for report in reports], " MB")

    def met(name):
        return "yes" if FIGURES[name].meets(reports, workload.limits[name]) else "no"

    return {
        "Workload": f"`{workload.name}`",
        "Peak resident memory": megabytes(lambda report: report["peak_bytes"]),
        "PyTorch's": megabytes(lambda report: report["peer_bytes"][PYTORCH.name]),
        "Under it": met("memory_against_pytorch"),
        "`count`'s": megabytes(lambda report: report["counted_bytes"]),
        "Within 10% or 30 MB": met("memory_against_count"),
    }


def change_rows(comparison, pairs):
    return [
        {
            "Model": f"`{' '.join(comparison.arguments + comparison.before)}`",
            "Change": f"`{' '.join(comparison.after)}`",
            "Figure": CHANGES[name].label,
            "Ratio": cell(CHANGES[name], pairs),
            "Target": verdict(CHANGES[name], pairs, target),
        }
        for name, target in comparison.limits.items()
    ]


def print_results(isa, machine, workloads, comparisons):
    """`workloads` and `comparisons` are lists of each that ran, with the reports of its rounds."""
    print(f"\n## {isa.name}\n\n{machine['cpu']}, {machine['cores']} cores. Medians, with ranges.")
    if workloads:
        peaks = [fma_peak(report) for _, reports in workloads for report in reports]
        print(f"The FMA peak is {middle(peaks, ' GFLOP/s')} {spread(peaks)}.")
    if isa.environment:
        print("ONNX Runtime and OpenBLAS are left out, because they would use a wider set.")
    print_table([speed_row(each, isa, reports) for each, reports in workloads])
    print_table([memory_row(each, reports) for each, reports in workloads if each is not MATMUL])
    print_table([row for each, pairs in comparisons for row in change_rows(each, pairs)])

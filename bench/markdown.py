"""The benchmark's results as Markdown tables. docs/performance.md has them without the targets."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from figures import (
    CHANGES,
    FIGURES,
    Figure,
    Sample,
    fma_peak,
    middle,
    share_of_peak,
    spread,
    step_ms,
    verdict,
)
from measure import Isa
from reports import Machine, Pair, Round
from workloads import MATMUL, PYTORCH, Comparison, Workload

Row = dict[str, str]  # its cells, by their headings


class Results(NamedTuple):
    """Each workload and comparison that ran with one instruction set, with its rounds."""

    isa: Isa
    machine: Machine
    workloads: list[tuple[Workload, list[Round]]]
    comparisons: list[tuple[Comparison, list[Pair]]]


def print_heading(isa: Isa, machine: Machine) -> None:
    print(f"\n## {isa.name}\n\n{machine['cpu']}, {machine['cores']} cores. Medians, with ranges.")


def print_table(rows: list[Row]) -> None:
    if rows:
        print(f"\n| {' | '.join(rows[0])} |\n{'|---' * len(rows[0])}|")
    for row in rows:
        print(f"| {' | '.join(row.values())} |")


def cell(figure: Figure[Sample], samples: Sequence[Sample]) -> str:
    values = figure.over(samples)
    return f"{middle(values, figure.unit)} {spread(values)}"


def speed_row(workload: Workload, isa: Isa, rounds: list[Round]) -> Row:
    speedup, share = FIGURES["speedup"], FIGURES["share"]
    fastest = rounds[0].fastest_peer
    return {
        "Workload": f"`{workload.name}`",
        "Step": middle([step_ms(r.report) for r in rounds], " ms"),
        "Share of the FMA peak": cell(share, rounds),
        "Target share": verdict(share, rounds, workload.limits["share"]),
        "Fastest peer": fastest,
        "Its share": middle([share_of_peak(r.report, r.peer_s[fastest]) for r in rounds], "%"),
        "Speed against it": cell(speedup, rounds),
        "Target speed": verdict(speedup, rounds, workload.speedup.get(isa.name)),
    }


def memory_row(workload: Workload, rounds: list[Round]) -> Row:
    def megabytes(of: Callable[[Round], int]) -> str:
        return middle([of(r) / 1e6 for r in rounds], " MB")

    def met(name: str) -> str:
        return "yes" if FIGURES[name].meets(rounds, workload.limits[name]) else "no"

    return {
        "Workload": f"`{workload.name}`",
        "Peak resident memory": megabytes(lambda r: r.report["peak_bytes"]),
        "PyTorch's": megabytes(lambda r: r.peer_bytes[PYTORCH.name]),
        "Under it": met("memory_against_pytorch"),
        "`count`'s": megabytes(lambda r: r.counted_bytes),
        "Within 10% or 30 MB": met("memory_against_count"),
    }


def change_rows(comparison: Comparison, pairs: list[Pair]) -> list[Row]:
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


def print_results(results: Results) -> None:
    isa, machine, workloads, comparisons = results
    print_heading(isa, machine)
    if workloads:
        peaks = [fma_peak(r.report) for _, rounds in workloads for r in rounds]
        print(f"The FMA peak is {middle(peaks, ' GFLOP/s')} {spread(peaks)}.")
    if isa.environment:
        print("ONNX Runtime and OpenBLAS are left out, because they would use a wider set.")
    print_table([speed_row(each, isa, rounds) for each, rounds in workloads])
    print_table([memory_row(each, rounds) for each, rounds in workloads if each is not MATMUL])
    print_table([row for each, pairs in comparisons for row in change_rows(each, pairs)])


def against_row(workload: Workload, pairs: list[Pair]) -> Row:
    return {
        "Workload": f"`{workload.name}`",
        "This build's step": middle([step_ms(pair.after) for pair in pairs], " ms"),
        "The other's step": middle([step_ms(pair.before) for pair in pairs], " ms"),
        "Step time against the other's": cell(CHANGES["step"], pairs),
    }


def print_against(isa: Isa, machine: Machine, workloads: list[tuple[Workload, list[Pair]]]) -> None:
    print_heading(isa, machine)
    print_table([against_row(each, pairs) for each, pairs in workloads])

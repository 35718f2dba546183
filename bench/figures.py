"""The figures that the benchmark takes from each round, and how it prints them."""

from collections.abc import Callable
from statistics import median
from typing import NamedTuple

from workloads import PYTORCH

MEMORY_SLACK_SHARE = 0.1
MEMORY_SLACK_BYTES = 30e6


class Figure(NamedTuple):
    label: str
    unit: str
    goal: str  # "at least" or "at most"
    of: Callable  # one round's report

    def over(self, reports):
        return [self.of(report) for report in reports]

    def meets(self, reports, target):
        value = median(self.over(reports))
        return value >= target if self.goal == "at least" else value <= target


def step_ratio(report, seconds):
    return seconds / report["median_step_s"]


def with_fastest_peer(reports):
    """Names one peer for all rounds. Each round's luckiest would look faster than any peer is."""
    peers = reports[0]["peer_s"]
    fastest = min(peers, key=lambda name: median(report["peer_s"][name] for report in reports))
    return [report | {"fastest_peer": fastest} for report in reports]


def is_narrowed(report):
    """Such a run is judged by the limits of its own instruction set, not by the machine's."""
    return report["isa"] != report["machine"]["isa"]


def fma_peak(report):
    return report["isa_fma_gflops" if is_narrowed(report) else "fma_peak_gflops"]


def matmul_ceiling(report):
    return report["isa_matmul_gflops" if is_narrowed(report) else "matmul_peak_gflops"]


def share_of_peak(report, seconds):
    return 100 * report["flops_per_step"] / seconds / 1e9 / fma_peak(report)


def memory_slack_used(report):
    slack = max(MEMORY_SLACK_SHARE * report["counted_bytes"], MEMORY_SLACK_BYTES)
    return 100 * abs(report["peak_bytes"] - report["counted_bytes"]) / slack


FIGURES = {
    "speedup": Figure(
        "Speed against the fastest peer",
        "x",
        "at least",
        lambda report: step_ratio(report, report["peer_s"][report["fastest_peer"]]),
    ),
    "share": Figure(
        "Share of the FMA peak", "%", "at least", lambda r: share_of_peak(r, r["median_step_s"])
    ),
    "mfu": Figure(
        "MFU against our matmul ceiling",
        "%",
        "at least",
        lambda report: 100 * report["achieved_gflops"] / matmul_ceiling(report),
    ),
    "ceiling": Figure(
        "Matmul ceiling against the FMA peak",
        "%",
        "at least",
        lambda report: 100 * matmul_ceiling(report) / fma_peak(report),
    ),
    "compile": Figure(
        "Source text to runnable step", " ms", "at most", lambda r: 1000 * r["compile_s"]
    ),
    "wall": Figure("The whole command: time", " s", "at most", lambda r: r["wall_s"]),
    "memory": Figure(
        "The whole command: memory", " MB", "at most", lambda r: r["peak_bytes"] / 1e6
    ),
    "memory_against_pytorch": Figure(
        "Memory against PyTorch's",
        "x",
        "at most",
        lambda report: report["peak_bytes"] / report["peer_bytes"][PYTORCH.name],
    ),
    "memory_against_count": Figure(
        "Memory off the count, of 10% or 30 MB", "%", "at most", memory_slack_used
    ),
    "emitted": Figure(
        "Emitted program's step against the JIT's",
        "x",
        "at most",
        lambda report: step_ratio(report, report["emitted_s"]),
    ),
}


def change(label, goal, key):
    return Figure(label, "x", goal, lambda pair: pair["after"][key] / pair["before"][key])


CHANGES = {
    "step": change("Step time", "at most", "median_step_s"),
    "compile": change("Compile time", "at most", "compile_s"),
    "memory": change("Memory", "at most", "peak_bytes"),
    "rate": change("GFLOP/s", "at least", "achieved_gflops"),
}


def number(value):
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def middle(values, unit):
    return f"{number(median(values))}{unit}"


def spread(values):
    return f"({number(min(values))} to {number(max(values))})"


def verdict(figure, reports, target):
    if target is None:
        return ""
    word = "met" if figure.meets(reports, target) else "MISSED"
    return f"{word}: {figure.goal} {target}{figure.unit}"


def print_row(label, values, unit, remark=""):
    line = f"  {label:<42}{middle(values, unit):>10}  {spread(values):<17} {remark}"
    print(line.rstrip(), flush=True)


def print_figure(figure, reports, target):
    print_row(figure.label, figure.over(reports), figure.unit, verdict(figure, reports, target))

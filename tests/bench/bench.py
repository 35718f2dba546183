"""Times stepc against its peers, and shows which targets are met.

Machines drift, so all contenders take turns in each round, and a ratio is taken within a round.
They all use the cores that this process may use; `taskset` narrows those.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

import measure
from workloads import COUNTS, WORKLOADS


class Figure(NamedTuple):
    label: str
    unit: str
    goal: str  # "at least" or "at most"
    of: Callable  # one round's report


def step_ratio(report, seconds):
    return seconds / report["median_step_s"]


FIGURES = {
    "speedup": Figure(
        "Speed against the fastest peer",
        "x",
        "at least",
        lambda report: step_ratio(report, min(report["peer_s"].values())),
    ),
    "mfu": Figure("MFU against our matmul ceiling", "%", "at least", lambda r: 100 * r["mfu"]),
    "ceiling": Figure(
        "Matmul ceiling against the FMA peak",
        "%",
        "at least",
        lambda report: 100 * report["matmul_peak_gflops"] / report["fma_peak_gflops"],
    ),
    "compile": Figure(
        "Source text to runnable step", " ms", "at most", lambda r: 1000 * r["compile_s"]
    ),
    "wall": Figure("The whole command: time", " s", "at most", lambda r: r["wall_s"]),
    "memory": Figure(
        "The whole command: memory", " MB", "at most", lambda r: r["peak_bytes"] / 1e6
    ),
    "emitted": Figure(
        "Emitted program's step against the JIT's",
        "x",
        "at most",
        lambda report: step_ratio(report, report["emitted_s"]),
    ),
}


def run_rounds(workload, isa, python, rounds):
    """One report of `stepc run` for each round, with the others' step times added."""
    arguments = [*workload.arguments, "--isa", isa.name]
    reports = []
    with tempfile.TemporaryDirectory() as folder:
        program = "emitted" in workload.limits and measure.build_emitted(
            arguments, isa, Path(folder)
        )
        for number in range(1, rounds + 1):
            print(f"{workload.name}, {isa.name}: round {number} of {rounds}", file=sys.stderr)
            report = measure.stepc_report(["run", *arguments])
            report["emitted_s"] = program and measure.emitted_step_seconds(program)
            report["peer_s"] = {
                peer.name: measure.peer_step_seconds(python, peer, isa, report)
                for peer in workload.peers
            }
            reports.append(report)
    return reports


def print_row(label, values, unit, verdict=""):
    spread = f"({min(values):.3g} to {max(values):.3g})"
    print(f"  {label:<42}{f'{median(values):.3g}{unit}':>10}  {spread:<18}{verdict}".rstrip())


def print_figure(figure, reports, target):
    values = [figure.of(report) for report in reports]
    verdict = ""
    if target is not None:
        met = median(values) >= target if figure.goal == "at least" else median(values) <= target
        verdict = f"{'met' if met else 'MISSED'}: {figure.goal} {target}{figure.unit}"
    print_row(figure.label, values, figure.unit, verdict)


def print_workload(workload, isa, reports):
    print(f"\n{workload.name}, {isa.name}, {reports[0]['threads']} threads: median (range)")
    print_row("stepc's step", [1000 * report["median_step_s"] for report in reports], " ms")
    for peer in workload.peers:
        print_row(f"{peer.name}'s step", [1000 * r["peer_s"][peer.name] for r in reports], " ms")
        ratios = [step_ratio(report, report["peer_s"][peer.name]) for report in reports]
        print_row(f"Speed against {peer.name}", ratios, "x")
    for name, target in ({"speedup": workload.speedup.get(isa.name)} | workload.limits).items():
        print_figure(FIGURES[name], reports, target)
    print(flush=True)


def print_count(count, rounds):
    print("\nstepc count", *count.arguments)
    reports = [measure.stepc_report(["count", *count.arguments]) for _ in range(rounds)]
    for name, target in count.limits.items():
        print_figure(FIGURES[name], reports, target)


def main():
    names = [each.name for each in WORKLOADS + COUNTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, required=True, help="their Python environment")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", action="append", choices=names)
    options = parser.parse_args()
    chosen = options.only or names

    python = measure.install_peers(options.peers.resolve())
    for workload in WORKLOADS:
        if workload.name in chosen:
            for isa in measure.instruction_sets():
                print_workload(workload, isa, run_rounds(workload, isa, python, options.rounds))
    for count in COUNTS:
        if count.name in chosen:
            print_count(count, options.rounds)


if __name__ == "__main__":
    main()

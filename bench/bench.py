"""Times stepc against its peers, and shows which targets are met.

Machines drift, so all contenders take turns in each round, and a ratio is taken within a round.
They all use the cores that this process may use; `taskset` narrows those.
"""

import argparse
import os
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import markdown
import measure
from figures import (
    CHANGES,
    FIGURES,
    is_narrowed,
    print_figure,
    print_row,
    step_ratio,
    with_fastest_peer,
)
from trust import print_trust
from workloads import COUNTS, GROUPS, MATMUL, MATMUL_SIDE, OTHERS, SCALING, TABLE


class Bench:
    """Takes the measurements for one instruction set."""

    def __init__(self, isa, options):
        self.isa, self.folder, self.round_count = isa, options.peers.resolve(), options.rounds
        self.machine = measure.stepc_report(["devices"])["machine"]

    def rounds(self, name):
        for number in range(1, self.round_count + 1):
            print(f"{name}, {self.isa.name}: round {number} of {self.round_count}", file=sys.stderr)
            yield

    def peers_of(self, workload):
        return [peer for peer in workload.peers if peer.can_be_narrowed or not self.isa.environment]

    def start(self, peer, job):
        return measure.PeerProcess(peer, job, self.isa, self.folder, self.machine["cores"])

    @contextmanager
    def warm_peers(self, workload, job):
        """They start side by side, since importing and compiling keep only one core busy."""
        with ExitStack() as stack:
            peers = [stack.enter_context(self.start(peer, job)) for peer in self.peers_of(workload)]
            for peer in peers:
                peer.finish_turn()
            yield peers

    def fill_caches(self, workload):
        job = measure.stepc_report(["count", *workload.arguments])
        for peer in self.peers_of(workload):
            if peer.compiles:
                print(f"{workload.name}, {self.isa.name}: warming {peer.name}", file=sys.stderr)
                with self.start(peer, job) as process:
                    process.finish_turn()

    def run_model(self, workload):
        """One report of `stepc run` for each round, with the others' figures added."""
        job = measure.stepc_report(["count", *workload.arguments])
        reports = []
        with tempfile.TemporaryDirectory() as folder, self.warm_peers(workload, job) as peers:
            program = "emitted" in workload.limits and measure.build_emitted(
                workload.arguments, self.isa, Path(folder)
            )
            for _ in self.rounds(workload.name):
                report = measure.stepc_run(workload.arguments, self.isa)
                report["counted_bytes"] = job["memory"]["total"]
                report["emitted_s"] = program and measure.emitted_step_seconds(program)
                report["peer_s"] = {peer.name: median(peer.take_turn()) for peer in peers}
                report["peer_bytes"] = {peer.name: peer.peak_bytes() for peer in peers}
                reports.append(report)
        return reports

    def run_matmul(self):
        """The same, with one matmul as the step. A ceiling is a best time, so all get theirs."""
        job = {"model": "matmul", "mode": "infer", "shape": {"n": MATMUL_SIDE}}
        flops = 2 * MATMUL_SIDE**3
        environment = {key: text for key, text in os.environ.items() if key != "OPENBLAS_CORETYPE"}
        reports = []
        with self.warm_peers(MATMUL, job) as peers:
            for _ in self.rounds(MATMUL.name):
                report = measure.stepc_run(MATMUL.arguments, self.isa, environment)
                native, openblas = (report["matmul_gflops"][key] for key in ["native", "openblas"])
                report["peer_s"] = {peer.name: min(peer.take_turn()) for peer in peers}
                if is_narrowed(report):
                    native = report["isa_matmul_gflops"]
                elif openblas:
                    report["peer_s"]["OpenBLAS"] = flops / openblas / 1e9
                step = {"flops_per_step": flops, "median_step_s": flops / native / 1e9}
                reports.append(report | step)
        return reports

    def run_workload(self, workload):
        reports = self.run_matmul() if workload is MATMUL else self.run_model(workload)
        reports = with_fastest_peer(reports)
        print_workload(workload, self.isa, reports)
        return reports

    def run_comparison(self, comparison):
        pairs = [
            {
                "before": measure.stepc_run(comparison.arguments + comparison.before, self.isa),
                "after": measure.stepc_run(comparison.arguments + comparison.after, self.isa),
            }
            for _ in self.rounds(comparison.name)
        ]
        print_comparison(comparison, self.isa, pairs)
        return pairs


def print_workload(workload, isa, reports):
    print(f"\n{workload.name}, {isa.name}, {reports[0]['threads']} threads: median (range)")
    print_row("stepc's step", [1000 * report["median_step_s"] for report in reports], " ms")
    for peer in reports[0]["peer_s"]:
        print_row(f"{peer}'s step", [1000 * report["peer_s"][peer] for report in reports], " ms")
        ratios = [step_ratio(report, report["peer_s"][peer]) for report in reports]
        print_row(f"Speed against {peer}", ratios, "x")
    for name, target in ({"speedup": workload.speedup.get(isa.name)} | workload.limits).items():
        print_figure(FIGURES[name], reports, target)


def print_comparison(comparison, isa, pairs):
    before, after = " ".join(comparison.before) or "the default", " ".join(comparison.after)
    print(f"\n{comparison.name}, {isa.name}: {after} against {before}")
    for name, target in comparison.limits.items():
        print_figure(CHANGES[name], pairs, target)


def print_count(count, rounds):
    print("\nstepc count", *count.arguments)
    reports = [measure.stepc_report(["count", *count.arguments]) for _ in range(rounds)]
    for name, target in count.limits.items():
        print_figure(FIGURES[name], reports, target)


def parse_options():
    names = [*GROUPS, *(each.name for group in GROUPS.values() for each in group)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, required=True, help="their Python environment")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--only", action="append", choices=[*names, "trust"], help="a group or one of its rows"
    )
    parser.add_argument("--isa", choices=[isa.name for isa in measure.instruction_sets()])
    parser.add_argument("--peers-only", action="store_true", help="only fill their compile caches")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def chosen_names(only):
    return {
        row.name
        for group, rows in GROUPS.items()
        for row in rows
        if not only or group in only or row.name in only
    }


def main():
    options = parse_options()
    chosen = chosen_names(options.only)
    workloads = [workload for workload in TABLE + OTHERS if workload.name in chosen]
    comparisons = [comparison for comparison in SCALING if comparison.name in chosen]
    isas = [isa for isa in measure.instruction_sets() if options.isa in (None, isa.name)]
    benches = [Bench(isa, options) for isa in isas if workloads or comparisons]

    if workloads:
        measure.install_peers(options.peers.resolve())
    if options.peers_only:
        for bench in benches:
            for workload in workloads:
                bench.fill_caches(workload)
        return

    results = []
    for bench in benches:
        against_peers = [(each, bench.run_workload(each)) for each in workloads]
        against_itself = [(each, bench.run_comparison(each)) for each in comparisons]
        results.append((bench.isa, bench.machine, against_peers, against_itself))
    for count in COUNTS:
        if count.name in chosen:
            print_count(count, options.rounds)
    if not options.only or "trust" in options.only:
        print_trust(options.rounds)
    for result in results:
        markdown.print_results(*result)


if __name__ == "__main__":
    main()

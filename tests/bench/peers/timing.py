"""What every peer's script does: build the model that it is asked for, and print its step time."""

import json
import sys
import time
from statistics import median

WARMUP_SECONDS = 0.5
TIMED_SECONDS = 1.0
BLOCK_SECONDS = 0.02
LEAST_BLOCKS = 3


def seconds_per_step(run_steps, steps):
    start = time.perf_counter()
    run_steps(steps)
    return (time.perf_counter() - start) / steps


def main(models):
    """A model takes its settings and returns a function that runs n steps to their end.

    `models` has them by name and mode. Steps are timed in blocks, so that a peer that dispatches
    ahead gets the good of that.
    """
    name, mode, settings = sys.argv[1:]
    run_steps = models[name, mode](**json.loads(settings))
    run_steps(1)  # compiles
    warm_at = time.perf_counter() + WARMUP_SECONDS
    step = seconds_per_step(run_steps, 1)
    while time.perf_counter() < warm_at:
        step = seconds_per_step(run_steps, 1)
    block = max(1, round(BLOCK_SECONDS / step))
    blocks = max(LEAST_BLOCKS, round(TIMED_SECONDS / (block * step)))
    print(median(seconds_per_step(run_steps, block) for _ in range(blocks)))

"""What every peer's script does: build the model that it is asked for, and time it on request."""

import json
import sys
import time
from contextlib import redirect_stdout

WARMUP_SECONDS = 0.5
TURN_SECONDS = 0.5
BLOCK_SECONDS = 0.02


def sample(run_steps, block, seconds):
    """The mean step of each block, for at least one block and at least `seconds`."""
    samples = []
    end = time.perf_counter() + seconds
    while not samples or time.perf_counter() < end:
        start = time.perf_counter()
        run_steps(block)
        samples.append((time.perf_counter() - start) / block)
    return samples


def main(models):
    """A model takes its settings and returns a function that runs n steps to their end.

    `models` has them by name and mode. This prints one line of step times when it is warm, and
    another for each line that it reads. Steps are timed in blocks, so that a peer that dispatches
    ahead gets the good of that.
    """
    name, mode, settings = sys.argv[1:4]
    with redirect_stdout(sys.stderr):
        run_steps = models[name, mode](**json.loads(settings))
        run_steps(1)  # compiles
    warmup = sample(run_steps, 1, WARMUP_SECONDS)
    block = max(1, round(BLOCK_SECONDS / min(warmup)))
    print(json.dumps(warmup), flush=True)
    for _ in sys.stdin:
        print(json.dumps(sample(run_steps, block, TURN_SECONDS)), flush=True)

"""What every peer's script does: build the model that it is asked for, and time it on request."""

import json
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout

WARMUP_SECONDS = 0.5
TURN_SECONDS = 0.5
BLOCK_SECONDS = 0.02

RunSteps = Callable[[int], None]  # runs so many steps to their end
Models = Mapping[tuple[str, str], Callable[..., RunSteps]]  # by name and mode; each takes settings


def sample(run_steps: RunSteps, block: int, seconds: float) -> list[float]:
    """The mean step of each block, for at least one block and at least `seconds`."""
    samples: list[float] = []
    end = time.perf_counter() + seconds
    while not samples or time.perf_counter() < end:
        start = time.perf_counter()
        run_steps(block)
        samples.append((time.perf_counter() - start) / block)
    return samples


def main(models: Models) -> None:
    """Prints one line of step times when it is warm, and another for each line that it reads.

    Steps are timed in blocks, so that a peer that dispatches ahead gets the good of that.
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

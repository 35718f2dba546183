"""What the benchmark runs, against whom, and what it should show."""

from typing import NamedTuple


class Peer(NamedTuple):
    name: str
    script: str  # in peers/; it takes a model's name and its settings, and prints a step time
    environment: dict


# The allocator's settings spare PyTorch its page faults.
PYTORCH = Peer(
    "PyTorch",
    "with_pytorch.py",
    {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(16 << 30)},
)
JAX = Peer("JAX", "with_jax.py", {"JAX_PLATFORMS": "cpu"})


class Workload(NamedTuple):
    name: str
    arguments: list  # of `stepc run`
    peers: list
    speedup: dict  # the target against the fastest peer, by instruction set
    limits: dict  # targets for the other figures of bench.py, which are shown only if named here


WORKLOADS = [
    Workload(
        "mlp",
        ["mlp"],
        [PYTORCH, JAX],
        speedup={"avx512": 2.5, "avx2": 1.8},
        limits={
            "mfu": 55,
            "ceiling": 80,
            "compile": 20,
            "wall": 2,
            "memory": 100,
            "emitted": 1.1,
        },
    ),
]

# A count of a very deep graph, and the seconds that it may take.
DEEP_COUNT = ["count", "mlp", "--depth", "20000"]
DEEP_COUNT_SECONDS = 2

"""What the benchmark runs, against whom, and what it should show."""

from typing import NamedTuple


class Peer(NamedTuple):
    name: str
    script: str  # in peers/; it takes a model's name, mode and settings, and prints a step time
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


def resnet(name, *arguments):
    speedup = {"avx512": 0.9, "avx2": 0.9}
    return Workload(name, list(arguments), [PYTORCH], speedup, limits={"mfu": None})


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
    resnet("resnet18-infer", "resnet18", "--mode", "infer"),
    resnet("resnet18-train", "resnet18"),
    resnet("resnet18-train-8", "resnet18", "--batch", "8"),
    resnet("resnet50-infer", "resnet50", "--mode", "infer"),
    resnet("resnet50-train", "resnet50"),
]

# A count of a very deep graph, and the seconds that it may take.
DEEP_COUNT = ["count", "mlp", "--depth", "20000"]
DEEP_COUNT_SECONDS = 2

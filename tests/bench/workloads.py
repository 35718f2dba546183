"""What the benchmark runs, against whom, and what it should show."""

from typing import NamedTuple


class Peer(NamedTuple):
    name: str
    script: str  # in peers/; it takes a model's name, mode and settings, and prints a step time
    environment: dict
    settings: dict | None = None  # besides the model's own


# The allocator's settings spare PyTorch its page faults.
PYTORCH = Peer(
    "PyTorch",
    "with_pytorch.py",
    {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(16 << 30)},
)
TRANSFORMERS = PYTORCH._replace(script="with_transformers.py")
JAX = Peer("JAX", "with_jax.py", {"JAX_PLATFORMS": "cpu"})


class Workload(NamedTuple):
    name: str
    arguments: list  # of `stepc run`
    peers: list
    speedup: dict  # the target against the fastest peer, by instruction set
    limits: dict  # targets for the other figures of bench.py, which are shown only if named here


class Count(NamedTuple):
    name: str
    arguments: list  # of `stepc count`
    limits: dict


NEARLY_AS_FAST = {"avx512": 0.9, "avx2": 0.9}


def resnet(name, *arguments):
    return Workload(name, list(arguments), [PYTORCH], NEARLY_AS_FAST, limits={"mfu": None})


def transformer(name, *arguments, peer=TRANSFORMERS, compile_ms=None):
    limits = {"mfu": None, "compile": compile_ms}
    return Workload(name, list(arguments), [peer], NEARLY_AS_FAST, limits)


def lora(name, model, rank):
    peer = TRANSFORMERS._replace(settings={"lora_rank": rank})
    return transformer(name, model, "--lora-rank", str(rank), peer=peer)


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
    transformer("gpt2", "gpt2", compile_ms=300),
    transformer("llama", "llama"),
    lora("llama-lora", "llama", rank=8),
    transformer("vit", "vit"),
]

COUNTS = [
    Count("count-deep", ["mlp", "--depth", "20000"], {"wall": 2}),
    Count("count-flux", ["flux"], {"wall": 2, "memory": 500}),
]

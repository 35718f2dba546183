"""What the benchmark runs, against whom, and what it should show."""

import os
from collections.abc import Sequence
from typing import NamedTuple

Targets = dict[str, float | None]  # a figure with None is shown, but not judged


class Peer(NamedTuple):
    name: str
    script: str  # in peers/; it takes a model's name, mode and settings, and prints step times
    environment: dict[str, str]
    settings: dict[str, float] | None = None  # besides the model's own
    options: tuple[str, ...] = ()  # of the script
    compiles: bool = False  # and so has a cache to fill
    can_be_narrowed: bool = True  # to an instruction set that is not the processor's widest


# The allocator's settings spare PyTorch its page faults.
PYTORCH = Peer(
    "PyTorch",
    "with_pytorch.py",
    {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(16 << 30)},
)
TRANSFORMERS = PYTORCH._replace(script="with_transformers.py")
JAX = Peer("JAX", "with_jax.py", {"JAX_PLATFORMS": "cpu"}, compiles=True)
JAX_TRANSFORMERS = JAX._replace(script="with_jax_transformers.py")
ONNX_RUNTIME = Peer("ONNX Runtime", "with_onnxruntime.py", {}, can_be_narrowed=False)


def eager_and_compiled(peer: Peer) -> list[Peer]:
    """In inference, freezing lets inductor fold the norms and pack the weights."""
    environment = peer.environment | {"TORCHINDUCTOR_FREEZING": "1"}
    compiled = peer._replace(
        name="torch.compile", environment=environment, options=("--compile",), compiles=True
    )
    return [peer, compiled]


class Workload(NamedTuple):
    name: str
    arguments: list[str]  # of `stepc run`
    peers: list[Peer]
    speedup: Targets  # against the fastest peer, by instruction set
    limits: Targets  # for the other figures of figures.py, which are shown only if named here


class Comparison(NamedTuple):
    """stepc against itself."""

    name: str
    arguments: list[str]  # of `stepc run`
    before: list[str]  # more arguments
    after: list[str]
    limits: Targets  # for the changes of figures.py


class Count(NamedTuple):
    name: str
    arguments: list[str]  # of `stepc count`
    limits: Targets  # for the usage figures of figures.py


def speedup(avx512: float, avx2: float) -> Targets:
    return {"avx512": avx512, "avx2": avx2}


LEAN: Targets = {"memory_against_pytorch": 1, "memory_against_count": 100}

MLP_LARGE = "mlp --batch 512 --width 1024 --depth 4 --vocab 4096"
MATMUL_SIDE = 1024
MATMUL_FLOPS = 2 * MATMUL_SIDE**3

# Any run measures the native matmul and OpenBLAS's as its ceilings, by default at MATMUL_SIDE.
MATMUL = Workload("matmul", ["mlp"], [PYTORCH], speedup(1.1, 1.0), {"share": 90})


def headline(
    name: str, command: str, peers: list[Peer], target: Targets, **limits: float | None
) -> Workload:
    return Workload(name, command.split(), peers, target, {"mfu": None} | limits | LEAN)


def against_eager(name: str, command: str, peer: Peer, **limits: float | None) -> Workload:
    return headline(name, command, [peer], speedup(0.9, 0.9), share=None, **limits)


TABLE = [
    headline(
        "mlp",
        "mlp",
        [*eager_and_compiled(PYTORCH), JAX],
        speedup(3.2, 2.1),
        share=62,
        mfu=55,
        ceiling=80,
        compile=20,
        wall=2,
        memory=100,
        emitted=1.1,
    ),
    headline(
        "mlp-large", MLP_LARGE, [*eager_and_compiled(PYTORCH), JAX], speedup(1.3, 1.2), share=78
    ),
    headline(
        "resnet18-infer",
        "resnet18 --mode infer",
        [*eager_and_compiled(PYTORCH), ONNX_RUNTIME],
        speedup(1.05, 1.05),
        share=85,
    ),
    headline(
        "resnet18-train-8",
        "resnet18 --batch 8",
        eager_and_compiled(PYTORCH),
        speedup(1.15, 1.2),
        share=74,
    ),
    headline(
        "gpt2",
        "gpt2",
        [*eager_and_compiled(TRANSFORMERS), JAX_TRANSFORMERS],
        speedup(1.6, 1.2),
        share=70,
        compile=300,
    ),
    headline(
        "llama",
        "llama",
        [*eager_and_compiled(TRANSFORMERS), JAX_TRANSFORMERS],
        speedup(2.0, 1.25),
        share=74,
        compile=None,
    ),
    MATMUL,
]

LORA = TRANSFORMERS._replace(settings={"lora_rank": 8})

OTHERS = [
    against_eager("resnet18-train", "resnet18", PYTORCH),
    against_eager("resnet50-infer", "resnet50 --mode infer", PYTORCH),
    against_eager("resnet50-train", "resnet50", PYTORCH),
    against_eager("llama-lora", "llama --lora-rank 8", LORA, compile=None),
    against_eager("vit", "vit", TRANSFORMERS, compile=None),
]


def comparison(
    name: str, command: str, before: str, after: str, **limits: float | None
) -> Comparison:
    return Comparison(name, command.split(), before.split(), after.split(), limits)


def tenfold(setting: str, size: int) -> Comparison:
    before, after = f"--{setting} {size}", f"--{setting} {10 * size}"
    return comparison(f"growth-{setting}", MLP_LARGE, before, after, step=11, compile=11, memory=11)


def two_threads(name: str, command: str) -> Comparison:
    return comparison(f"threads-{name}", command, "--threads 1", "--threads 2", rate=1.8)


def crowded(name: str, command: str) -> Comparison:
    threads = 8 * len(os.sched_getaffinity(0))
    return comparison(f"crowded-{name}", command, "", f"--threads {threads}", step=None)


SCALING = [
    tenfold("batch", 512),
    tenfold("depth", 4),
    two_threads("mlp-large", MLP_LARGE),
    two_threads("resnet18-infer", "resnet18 --mode infer"),
    two_threads("resnet18-train-8", "resnet18 --batch 8"),
    two_threads("gpt2", "gpt2"),
    two_threads("llama", "llama"),
    crowded("mlp", "mlp"),
    crowded("mlp-large", MLP_LARGE),
    comparison("awkward", "mlp", "", "--batch 63 --width 250 --vocab 509", rate=0.8),
]

COUNTS = [
    Count("count-deep", ["mlp", "--depth", "20000"], {"wall": 2}),
    Count("count-flux", ["flux"], {"wall": 2, "memory": 500}),
]

GROUPS: dict[str, Sequence[Workload | Comparison | Count]] = {
    "table": TABLE,
    "others": OTHERS,
    "scaling": SCALING,
    "counts": COUNTS,
}

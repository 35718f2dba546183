"""Takes one measurement of stepc, of its emitted program or of a peer, in a fresh process."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
STEPC = os.environ.get("STEPC", HERE.parents[1] / "build" / "stepc")

CONDA_PEERS = ["python=3.12", "pytorch=*=cpu_mkl*", "torchvision", "jax", "jaxlib=*=cpu*"]
PIP_PEERS = ["torch", "torchvision", "transformers", "jax"]
EMITTED_STEPS = 500

# Libraries that pick their own kernels may ignore these, which can only favour the peer.
HELD_TO_AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


class Isa(NamedTuple):
    name: str
    march: str = "native"
    environment: dict | None = None  # for the peers


def instruction_sets():
    """The widest that this processor has, and AVX2 as well if that is AVX-512."""
    flags = Path("/proc/cpuinfo").read_text().split()
    if "avx512f" in flags:
        return [Isa("avx512"), Isa("avx2", "x86-64-v3", HELD_TO_AVX2)]
    return [Isa("avx2" if "avx2" in flags else "generic")]


def install_peers(folder):
    """Returns the Python of the environment in `folder`, after making one if there is none."""
    python = folder / "bin" / "python"
    if not python.exists() and shutil.which("micromamba"):
        create = ["micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", *CONDA_PEERS]
        subprocess.run(create, check=True)
    elif not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    imports = f"import {', '.join(PIP_PEERS)}"
    if subprocess.run([python, "-c", imports], capture_output=True).returncode != 0:
        subprocess.run([python, "-m", "pip", "install", *PIP_PEERS], check=True)
    return python


def output_of(command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def stepc_report(arguments):
    """Its JSON, with the whole process's `wall_s` and `peak_bytes`."""
    start = time.perf_counter()
    with subprocess.Popen([STEPC, *arguments, "--json"], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"stepc {' '.join(arguments)} failed")
    cost = {"wall_s": time.perf_counter() - start, "peak_bytes": usage.ru_maxrss * 1024}
    return json.loads(output) | cost


def build_emitted(arguments, isa, folder):
    source, program = folder / "step.c", folder / "step"
    output_of([STEPC, "emit", *arguments, "-o", source])
    output_of(["cc", "-O2", f"-march={isa.march}", source, "-lm", "-pthread", "-o", program])
    return program


def emitted_step_seconds(program):
    printed = output_of([program, str(EMITTED_STEPS)])
    return float(re.search(r"median step (\S+) ms", printed)[1]) / 1000


def peer_step_seconds(python, peer, isa, report):
    """The peer gets the model, mode, settings and number of threads of stepc's `report`."""
    environment = os.environ | peer.environment | (isa.environment or {})
    environment["OMP_NUM_THREADS"] = str(report["threads"])
    script = HERE / "peers" / peer.script
    settings = json.dumps(report["shape"] | (peer.settings or {}))
    command = [python, "-B", script, report["model"], report["mode"], settings]
    return float(output_of(command, env=environment))

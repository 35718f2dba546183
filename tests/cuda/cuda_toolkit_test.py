"""NVIDIA's own compilers accept what stepc writes. Nothing that they make is run."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import double, stepc
from support.cuda import EXAMPLES

NVCC = os.environ.get("NVCC", "nvcc")


class Nvrtc(unittest.TestCase):
    def check(self, model, sm, *options):
        """The real NVRTC compiles for the double's driver, which logs what it is given."""
        done = double.run("exec", model, *options, libraries=["cuda", "cublas"], sm=sm)
        self.assertIn(f"cubin sm_{sm}", done.log)

    def test_no_example_is_left_out(self):
        built_in = [path.stem for path in (stepc.ROOT / "examples").glob("*.model")]
        self.assertCountEqual(EXAMPLES, built_in)

    def test_every_example(self):
        for model, options in EXAMPLES.items():
            for sm, dtype in [(80, "fp32"), (90, "bf16")]:
                with self.subTest(model=model, sm=sm):
                    self.check(model, sm, *options, "--dtype", dtype)

    def test_the_gradients_of_a_resnet_in_fp16(self):
        self.check(stepc.ROOT / "tests" / "compiler" / "resnet.model", 80, "--dtype", "fp16")


class Nvcc(unittest.TestCase):
    def test_the_emitted_mlp_builds_and_links_without_warnings(self):
        with tempfile.TemporaryDirectory() as folder:
            source, program = Path(folder) / "step.cu", Path(folder) / "step"
            stepc.run("emit", "mlp", "--target", "cuda", "-o", source)
            command = [NVCC, "-arch=sm_80", source, "-lcublas", "-o", program]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            self.assertTrue(program.exists())


if __name__ == "__main__":
    unittest.main()

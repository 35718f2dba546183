"""The emitted .cu file runs, on stand-ins for CUDA's runtime and cuBLAS."""

import re
import subprocess
import unittest

from support import stepc
from support.folder import InFolder
from support.own_program import OWN_PROGRAM, OWN_RESULTS, USED_BY_A_PROGRAM

DOUBLE = stepc.ROOT / "tests" / "cuda" / "double"


class EmittedFile(InFolder):
    def build_and_run(self, model, *more):
        source, threads, program = (self.folder / name for name in ["step.cu", "t.o", "step"])
        stepc.run("emit", model, "--target", "cuda", "-o", source)
        subprocess.run(
            ["cc", "-c", "-I", stepc.ROOT, DOUBLE / "threads.c", "-o", threads], check=True
        )
        stand_ins = [
            "-I",
            DOUBLE / "include",
            "-include",
            "math.h",
            "-include",
            DOUBLE / "shim.hpp",
        ]
        command = ["c++", "-w", threads, *stand_ins, "-xc++", source, *more, "-o", program]
        subprocess.run(command, check=True)
        return subprocess.check_output([program], text=True)

    def test_it_trains_as_the_cpu_does(self):
        model = stepc.ROOT / "tests" / "compiler" / "transformer.model"
        printed = re.findall(r"^step \d+ loss (\S+)$", self.build_and_run(model), re.MULTILINE)
        losses = stepc.run_json("exec", model, "--steps", 10)["losses"]
        for text, loss in zip(printed, losses, strict=True):
            self.assertAlmostEqual(float(text) / loss, 1, delta=1e-4)

    def test_a_user_s_program_calls_it(self):
        own = self.write("own.cpp", OWN_PROGRAM.replace("step.c", "step.cu"))
        model = self.write("net.model", USED_BY_A_PROGRAM)
        printed = self.build_and_run(model, "-DSTEP_NO_MAIN", own)
        self.assertRegex(printed, OWN_RESULTS)


if __name__ == "__main__":
    unittest.main()

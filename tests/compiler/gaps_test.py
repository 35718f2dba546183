"""An op that a target cannot lower fails the build, and the error names it."""

import shutil
import subprocess
import unittest

from support.folder import InFolder
from support.stepc import ROOT

FLAGS = ["-std=c11", "-D_GNU_SOURCE", "-Werror=switch", "-DISA=generic", "-DSIMD_GENERIC"]
ROW_OP = 'ROW_OP(NOVEL, novel, "x", 0)\n'


class Gaps(InFolder):
    def add_row(self, table, row):
        """To a copy of the table, which the compiler finds first."""
        (self.folder / table).parent.mkdir(parents=True)
        self.write(table, (ROOT / table).read_text() + row)

    def compile(self, source):
        command = ["cc", *FLAGS, "-I", self.folder, "-I", ROOT, "-fsyntax-only", ROOT / source]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def test_an_op_needs_a_row_in_both_tables(self):
        self.add_row("ir/ops/ops.def", 'OP(NOVEL, novel, INDEX, "x")\n')
        for target in ["cpu", "cuda"]:
            done = self.compile(f"codegen/{target}/table.c")
            self.assertNotEqual(done.returncode, 0)
            self.assertIn("OP_NOVEL", done.stderr)

    def test_a_row_op_needs_only_its_two_primitives(self):
        self.add_row("base/tables/row_ops.def", ROW_OP)
        for target in ["cpu", "cuda"]:
            self.assertEqual(self.compile(f"codegen/{target}/table.c").returncode, 0)
        self.assertIn("tile_novel", self.compile("runtime/tile/build.c").stderr)

        shutil.copytree(ROOT / "runtime/cuda", self.folder / "runtime/cuda")
        embed = ["cmake", f"-DROOT={self.folder}", "-P", ROOT / "cmake/embed.cmake"]
        done = subprocess.run(embed, capture_output=True, text=True, check=False)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("does not define row_novel", done.stderr)


if __name__ == "__main__":
    unittest.main()

"""Errors and warnings have colour on a terminal, and nowhere else."""

import os
import pty
import subprocess
import tempfile
import unittest
from pathlib import Path

from support.stepc import BINARY, run

RED, MAGENTA, PLAIN = "\033[1;31m", "\033[1;35m", "\033[0m"
COLOURFUL = {name: os.environ[name] for name in os.environ.keys() - {"NO_COLOR"}} | {
    "TERM": "xterm"
}


def on_terminal(*arguments, **variables):
    """What stepc writes to standard error when that is a terminal."""
    reader, writer = pty.openpty()
    command, environment = [BINARY, *arguments], COLOURFUL | variables
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=writer, env=environment, check=False)
    os.write(writer, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(reader, 4096)
    os.close(reader)
    os.close(writer)
    return shown.decode()


class Colour(unittest.TestCase):
    def test_an_error_is_red(self):
        self.assertIn(f"stepc: {RED}error:{PLAIN} unknown command", on_terminal("rnu"))

    def test_only_the_label_has_colour(self):
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder) / "net.model"
            model.write_text("output missing  # a: note: b\n")
            shown = on_terminal("count", model)
        self.assertIn(f"net.model:1:8: {RED}error:{PLAIN} ", shown)
        self.assertEqual(shown.count("\033"), 2)

    def test_a_warning_is_magenta(self):
        shown = on_terminal("count", "mlp", "--peak-gflops", "1", "--step-time", "1e-6")
        self.assertIn(f"stepc: {MAGENTA}warning:{PLAIN} ", shown)

    def test_it_can_be_refused(self):
        for variables in {"NO_COLOR": "1"}, {"TERM": "dumb"}:
            with self.subTest(variables):
                self.assertIn("stepc: error: unknown command", on_terminal("rnu", **variables))

    def test_a_log_has_none(self):
        self.assertIn("stepc: error: unknown command", run("rnu", status=2, env=COLOURFUL).stderr)


if __name__ == "__main__":
    unittest.main()

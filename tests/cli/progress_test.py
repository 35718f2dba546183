"""The progress line. stepc saves to a named pipe, which holds it up until the line is seen."""

import os
import pty
import select
import subprocess
import tempfile
import unittest
from pathlib import Path

from support.stepc import BINARY

ERASE_LINE = "\r\033[K"
PATIENCE = 120  # seconds; only a failing test waits this long


def read_some(reader):
    ready, _, _ = select.select([reader], [], [], PATIENCE)
    return os.read(reader, 4096).decode() if ready else ""


class Progress(unittest.TestCase):
    def stall(self, reader, writer):
        """What stepc writes to standard error while it is held up, and afterwards."""
        with tempfile.TemporaryDirectory() as folder:
            pipe = Path(folder) / "pipe"
            os.mkfifo(pipe)
            command = [BINARY, "exec", "mlp", "--width", "4", "--threads", "1", "--save", pipe]
            with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=writer) as process:
                during = read_some(reader)
                pipe.read_bytes()
        self.assertEqual(process.returncode, 0)
        os.write(writer, b".")
        after = ""
        while not after.endswith("."):
            after += read_some(reader)
        os.close(reader)
        os.close(writer)
        return during, after[:-1]

    def test_a_log_gets_whole_lines(self):
        during, after = self.stall(*os.pipe())
        self.assertRegex(during, r"^stepc: .+ \(\d+ s so far\)\n")
        self.assertNotIn(ERASE_LINE, after)

    def test_a_terminal_gets_one_line_that_is_erased(self):
        during, after = self.stall(*pty.openpty())
        self.assertTrue(during.startswith(f"{ERASE_LINE}stepc: "), during)
        self.assertNotIn("\n", during + after)
        self.assertTrue(after.endswith(ERASE_LINE), after)


if __name__ == "__main__":
    unittest.main()

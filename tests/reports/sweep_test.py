"""stepc sweep: the grid, its outputs, points that fail, and Ctrl-C."""

import csv
import json
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from support.stepc import BINARY, run, run_json

QUICK = ["--min-run-time", "0.01", "--peak-n", "32"]
SMALL = ["mlp", "--width", "7", "--depth", "1", "--vocab", "11", *QUICK]


def points(report):
    return [each["point"] for each in report["runs"]]


class Sweep(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.sheet = Path(folder.name) / "grid.csv"

    def rows(self):
        with self.sheet.open(newline="") as file:
            return list(csv.DictReader(file, strict=True))

    def test_each_point_is_a_whole_run_at_its_values(self):
        report = run_json("sweep", *SMALL, "-D", "batch=2,3", "--mode", "train,infer")
        grid = [{"batch": batch, "mode": mode} for batch in (2, 3) for mode in ("train", "infer")]
        self.assertEqual(points(report), grid)
        self.assertEqual((report["axes"], report["interrupted"]), (["batch", "mode"], False))
        for each in report["runs"]:
            self.assertEqual(each["point"], {"batch": each["shape"]["batch"], "mode": each["mode"]})
        self.assertEqual(set(report["runs"][0]), {"point", *run_json("run", *SMALL)})

    def test_code_options_take_lists_and_the_later_mention_holds(self):
        lists = "--batch 2,3 -D batch=4 --threads 1 --threads 1,2 --adamw fused,forloop"
        runs = run_json("sweep", *SMALL, *lists.split())["runs"]
        self.assertEqual(
            [(each["shape"]["batch"], each["threads"], each["adamw"]) for each in runs],
            [(4, 1, "fused"), (4, 1, "forloop"), (4, 2, "fused"), (4, 2, "forloop")],
        )

    def test_a_comma_in_brackets_or_quotes_is_no_separator(self):
        report = run_json("sweep", *SMALL, "-D", 'odd=[1,[2,3]], "a,\\",b",(4,5)', status=1)
        self.assertEqual([each["odd"] for each in points(report)], [[1, [2, 3]], 'a,",b', "(4,5)"])

    def test_a_failed_point_does_not_stop_the_others(self):
        saved = self.sheet.with_suffix(".json")
        done = run("sweep", *SMALL, "--batch", "0,2", "--json-out", saved, status=1)
        failed, finished = json.loads(saved.read_text())["runs"]
        self.assertEqual(set(failed), {"point", "error"})
        self.assertEqual(finished["tokens_per_step"], 2)
        self.assertRegex(done.stdout, r"batch .* Tokens/s.*\n +0 .* failed: .*positive.*\n +2 .*%")
        self.assertIn("[#####-----] 2/2 batch=2", done.stderr)

    def test_the_spreadsheet_has_the_figures_and_no_formulas(self):
        values = '2,-1,=1+1,@a,"-b,c","+\\"d"'
        report = run_json("sweep", *SMALL, "--batch", values, "--csv", self.sheet, status=1)
        rows = self.rows()
        cells = ["2", "-1", "'=1+1", "'@a", "'-b,c", "'+\"d"]
        self.assertEqual([row["batch"] for row in rows], cells)
        self.assertEqual(int(rows[0]["flops_per_step"]), report["runs"][0]["flops_per_step"])
        self.assertEqual(rows[1]["error"], report["runs"][1]["error"])
        self.assertEqual(self.sheet.read_bytes().count(b"\r\n"), 1 + len(cells))

    def test_ctrl_c_keeps_the_finished_points(self):
        many = ",".join(map(str, range(1, 2000)))
        command = [BINARY, "sweep", *SMALL, "--batch", many, "--json", "--csv", self.sheet]
        with tempfile.TemporaryFile() as out:
            with subprocess.Popen(command, stdout=out, stderr=subprocess.PIPE) as process:
                next(line for line in process.stderr if b"] 3/" in line)
                process.send_signal(signal.SIGINT)
                process.stderr.read()
            out.seek(0)
            report = json.load(out)
        self.assertEqual((process.returncode, report["interrupted"]), (130, True))
        self.assertEqual(points(report)[:2], [{"batch": 1}, {"batch": 2}])
        self.assertEqual(len(self.rows()), len(report["runs"]))

    def test_ctrl_c_does_not_wait_for_the_point(self):
        command = [BINARY, "sweep", *SMALL, "--min-run-time", "86400"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            try:
                next(line for line in process.stderr if b"so far" in line)
                process.send_signal(signal.SIGINT)
                printed, _ = process.communicate(timeout=300)
            finally:
                process.kill()
        self.assertEqual(process.returncode, 130)
        self.assertIn(b"Interrupted after 0 points", printed)

    def test_mistakes_are_found_before_the_first_point(self):
        for arguments, status, message in [
            ("--threads 1,x", 2, "not 'x'"),
            ("--batch 1,,2", 2, "empty value"),
            ("-D 1,2", 2, "NAME=VALUE"),
            ("--threads 1,2 -D threads=1,2", 2, "cannot both be swept"),
            (" ".join(f"-D n{i}=1,2" for i in range(70)), 1, "more than 100000 points"),
            (f"--csv {self.sheet}/missing", 1, "cannot write"),
        ]:
            with self.subTest(message):
                done = run("sweep", *SMALL, *arguments.split(), status=status)
                self.assertIn(message, done.stderr)
                self.assertNotIn("[---", done.stderr)


if __name__ == "__main__":
    unittest.main()

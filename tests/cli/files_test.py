"""Files as people save them give the same result, and near misses name their cause."""

import codecs
import json
import os
import unittest

from support.folder import InFolder
from support.stepc import ROOT, Tensor, execute, run, run_json, write_safetensors

MODEL = """# Un modèle réduit
use "pièces détachées.model"
const größe = 1_024
const rate = 1e-3
input x: float[2, größe,]
for i in 0..2 {
    x = étage(x, name = "étage.{i}",) * .5
}
loss mean(x)
optimizer sgd(lr = rate)
"""
PARTS = "block étage(x,) {\n    return linear(x, 3)\n}\n"
CONFIG = ROOT / "tests/families/tiny/llama/config.json"
DEVICE = '{\n    "id": "précis",\n    "dense_tflops": {"fp32": 1.5}\n}\n'

WAYS_TO_SAVE = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-8 mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16 LE": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "UTF-16 BE": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "Latin-1": lambda text: text.encode("latin-1"),
    "tabs": lambda text: text.replace("  ", "\t").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}
IMPOSTORS = {
    b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n": "Git LFS pointer",
    b"\n<!DOCTYPE html>\n<html></html>": "HTML page",
    b"\xef\xbb\xbf<!DOCTYPE html>\n<html></html>": "HTML page",
    b"PK\x03\x04\0\0\x08\x08" + bytes(5 << 20): "pickle",
    b"\x80\x02\x8a\x0alongenough": "pickle",
}


class SameResult(InFolder):
    def check_every_way(self, files, *command):
        """Returns the report, which must not depend on how the files are saved."""

        def report(save):
            for name, text in files.items():
                self.write(name, save(text))
            return run_json(*command, cwd=self.folder)

        plain = report(str.encode)
        for way, save in WAYS_TO_SAVE.items():
            with self.subTest(way):
                self.assertEqual(report(save), plain)
        return plain

    def test_a_model_and_what_it_uses(self):
        files = {"a b.model": MODEL, "pièces détachées.model": PARTS}
        report = self.check_every_way(files, "count", self.folder / "a b.model")
        self.assertEqual(report["shape"], {"größe": 1024, "rate": 0.001})
        self.assertEqual(report["parameters"], (1024 + 1) * 3 + (3 + 1) * 3)

    def test_damaged_text_loses_only_the_damage(self):
        model = 'const name = "{}"\ninput x: float[1]\noutput x'
        long = "\U0001f600é" * 600
        for content, name in [
            (model.encode().replace(b"{}", "é".encode() + b"\xe9\xf5\xa1\xa1\xa1"), "ééõ¡¡¡"),
            (model.format("a\ud800b\udc00").encode("utf-16", "surrogatepass"), "a\ufffdb\ufffd"),
            (("#" * 7000 + "\n" + model.format(long)).encode("utf-16") + b"\n", long),
        ]:
            report = run_json("count", self.write("m.model", content))
            self.assertEqual(report["shape"], {"name": name})

    def test_a_config(self):
        report = self.check_every_way({"config.json": CONFIG.read_text()}, "count", self.folder)
        self.assertEqual(report["parameters"], run_json("count", CONFIG)["parameters"])

    def test_a_device(self):
        report = self.check_every_way({"d.json": DEVICE}, "count", "mlp", "--device", "d.json")
        self.assertEqual(report["peak_used_gflops"], 1500)

    def test_a_device_is_spelt_as_freely_as_a_config(self):
        text = '{"id": "mine", "dense_tflops": {"fp32": 9, "fp32": 1_000.5,},}'
        report = run_json("count", "mlp", "--device", self.write("d.json", text))
        self.assertEqual(report["peak_used_gflops"], 1_000_500)

    def test_a_report(self):
        text = run("count", "mlp", "--json").stdout
        report = self.check_every_way({"a.json": text}, "compare", "a.json", "a.json")
        self.assertIn("flops", json.dumps(report))

    def test_numbers_in_a_config(self):
        path = self.write(
            "config.json",
            """{"model_type": "llama", "hidden_size": 4096.0, "intermediate_size": 1_024,
                "rms_norm_eps": 1e-3, "rope_theta": .5, "vocab_size": null,
                "unused": [NaN, Infinity, -Infinity,],}""",
        )
        wanted = {"width": 4096, "hidden": 1024, "eps": 0.001, "theta": 0.5, "vocab": 32000}
        shape = run_json("count", path)["shape"]
        self.assertEqual({name: shape[name] for name in wanted}, wanted)

    def test_the_locale_changes_nothing(self):
        def printed(locale):
            command = ["count", "gpt2", "-D", "norm_eps=0.5", "--step-time", "1.5"]
            return run(*command, env=os.environ | {"LC_ALL": locale}).stdout

        for locale in ["de_DE.UTF-8", "tr_TR.UTF-8", "C.UTF-8"]:
            self.assertEqual(printed(locale), printed("C"))

    def test_an_index_of_shards_may_be_large(self):
        model = self.write("m.model", "param w: float[1]\noutput w")
        write_safetensors(self.folder / "shard.safetensors", {"w": Tensor([1], [7])})
        names = {f"layers.0.experts.{i}.weight": "shard.safetensors" for i in range(100_000)}
        index = self.write("model.safetensors.index.json", json.dumps({"weight_map": names}))
        self.assertGreater(index.stat().st_size, 4 << 20)
        self.assertEqual(execute(model, "--weights", self.folder)["w"].values, [7])


class NearMisses(InFolder):
    def test_something_else_in_place_of_the_file(self):
        for content, cause in IMPOSTORS.items():
            for *command, name in [
                ("count", "a.model"),
                ("count", "config.json"),
                ("count", "mlp", "--device", "device.json"),
                ("exec", "mlp", "--weights", "model.safetensors"),
                ("exec", "mlp", "--inputs", "inputs.safetensors"),
            ]:
                with self.subTest(name=name, start=content[:20]):
                    error = run(*command, self.write(name, content), status=1).stderr
                    self.assertRegex(error, f"{name} is .*{cause}")

    def test_misspellings_and_decimal_commas_in_options(self):
        for arguments, cause in [
            ("-D widht=8", "did you mean `width`"),
            ("--bacth 8", "did you mean '--batch'"),
            ("--device h10O-sxm", "h100-sxm"),
            ("-D width=1,5", "a fraction takes a point"),
            ("--step-time 1,5", "a fraction takes a point"),
        ]:
            with self.subTest(arguments):
                done = run("count", "mlp", *arguments.split(), status=None)
                self.assertIn(done.returncode, [1, 2])
                self.assertIn(cause, done.stderr)

    def test_no_file_can_steer_the_terminal(self):
        escape = "\x1b[2J\x9b2J"
        weights = self.folder / "w.safetensors"
        write_safetensors(weights, {"w": Tensor([1], [7]), escape: Tensor([1], [7])})
        config = json.loads(CONFIG.read_text()) | {"hidden_act": escape}
        named = f'input x: float[1]\ny = linear(x, 1, name = "{escape}")\noutput y'
        for command in [
            ("count", self.write("named.model", named)),
            ("count", self.write("refuses.model", f'require(false, "{escape}")')),
            ("count", self.write("config.json", json.dumps(config))),
            ("exec", self.write("w.model", "param w: float[1]\noutput w"), "--weights", weights),
        ]:
            with self.subTest(command[1].name):
                done = run(*command, status=None)
                self.assertIn("2J", done.stdout + done.stderr)
                self.assertNotRegex(done.stdout + done.stderr, "[\x1b\x9b]")


class Models(InFolder):
    def test_a_replaced_default_is_not_evaluated(self):
        text = "const heads = 0\nconst size = 8 // heads\ninput x: float[size]\noutput x"
        report = run_json("count", self.write("m.model", text), "-D", "size=4")
        self.assertEqual(report["shape"], {"heads": 0, "size": 4})
        self.assertEqual(report["changed_settings"], ["size"])

    def test_a_computed_string_needs_no_quotes_either(self):
        text = 'const a = "x"\nconst b = a + "y" if false else none\ninput x: float\noutput x'
        report = run_json("count", self.write("m.model", text), "-D", "b=gelu")
        self.assertEqual(report["shape"]["b"], "gelu")

    def test_a_layer_may_take_no_name_outside_a_block(self):
        model = self.write("m.model", 'input x: float[2]\ny = linear(x, 1, name = "")\noutput y')
        self.assertEqual(set(execute(model)), {"weight", "bias", "output.y"})

    def test_emit_reports_its_dtype(self):
        report = run_json("emit", "mlp", "--ir", "flops", "--dtype", "bf16")
        self.assertEqual(report["dtype"], "bf16")

    def test_a_page_reads_its_model_only_once(self):
        page = self.folder / "page.html"
        text = "input piped: float[1]\ny = relu(piped)\noutput y"
        run("count", "/dev/stdin", "--html", page, input=text)
        self.assertIn("relu(piped)", page.read_text())


if __name__ == "__main__":
    unittest.main()

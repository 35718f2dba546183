"""The FLUX example: its counts at full size, and the tiny pipeline against diffusers' results.

pytorch/record_flux.py stores those results.
"""

import re
import tempfile
import unittest
from pathlib import Path
from typing import NamedTuple

from compiler import emit_test
from pytorch import pytorch_test

from support import stepc

GIVEN = stepc.ROOT / "tests" / "pytorch" / "flux.given.safetensors"
EXPECTED = GIVEN.with_name("flux.expected.safetensors")

# The image is not square, and the text is longer than the 128 tokens that T5 tells apart.
SETTINGS = {"batch": 2, "height": 32, "width": 48, "seq": 136, "diffusion_steps": 3, "guidance": 4}


class Part(NamedTuple):
    parameters: int
    flops: int  # of one call, as PyTorch's FlopCounterMode counts them


PARTS = {
    "text_encoder": Part(123_060_480, 13_298_503_680),
    "text_encoder_2": Part(4_762_310_656, 4_844_723_109_888),
    "transformer": Part(11_901_408_320, 74_384_653_418_496),
    "vae": Part(49_545_475, 10_472_204_009_472),
}


def defines(**settings):
    return [word for name, value in settings.items() for word in ("-D", f"{name}={value}")]


TINY = defines(tiny="true", **SETTINGS)


class Counts(unittest.TestCase):
    def test_the_whole_pipeline(self):
        report = stepc.run_json("count", "flux")
        self.assertEqual(report["parameters"], 16_836_324_931)
        self.assertEqual(report["flops_per_step"], 2_246_869_828_177_920)

    def test_the_flops_of_each_part_in_the_tree(self):
        report = stepc.run_json("count", "flux", *defines(diffusion_steps=1))
        parts = [row for row in report["breakdown"] if row["depth"] == 1]
        self.assertEqual(
            {row["name"].split(".")[0]: row["total_flops"] for row in parts},
            {name: part.flops for name, part in PARTS.items()},
        )

    def test_the_parameters_of_each_part(self):
        """With one part frozen, its parameters are those that cannot be trained."""
        source = (stepc.ROOT / "examples" / "flux.model").read_text() + "loss mean(image)\n"
        for name, part in PARTS.items():
            with self.subTest(name), tempfile.TemporaryDirectory() as folder:
                model = Path(folder) / "frozen.model"
                model.write_text(re.sub(rf'name = "{name}\b', r"frozen = true, \g<0>", source))
                report = stepc.run_json("count", model, *defines(diffusion_steps=1))
                frozen = report["parameters"] - report["trainable_parameters"]
                self.assertEqual(frozen, part.parameters)


class TinyPipeline(unittest.TestCase):
    maxDiff = None

    def test_every_part_matches_diffusers(self):
        expected = stepc.read_safetensors(EXPECTED)
        for variant in pytorch_test.VARIANTS:
            with self.subTest(variant=variant):
                self.assertEqual(stepc.replay("flux", GIVEN, expected, *TINY, *variant), [])

    def test_random_weights_give_an_image_that_is_not_all_black_and_white(self):
        image = stepc.execute("flux", *defines(tiny="true"))["output.image"]
        self.assertEqual(image.shape, [1, 3, 64, 64])
        self.assertTrue(all(0 <= value <= 1 for value in image.values))
        self.assertGreater(sum(0 < value < 1 for value in image.values), len(image.values) / 2)

    def test_the_emitted_program_gives_the_same_results(self):
        emit_test.EmittedProgram().check("flux", emit_test.NATIVE, *TINY)

    def test_settings_that_make_no_image_are_errors(self):
        for settings, message in [
            ({"width": 1000}, "must be multiples of 16, but it is 1024 x 1000"),
            ({"diffusion_steps": 0}, "`diffusion_steps` must be 1 or more"),
        ]:
            with self.subTest(settings):
                done = stepc.run("count", "flux", *defines(**settings), status=1)
                self.assertIn(message, done.stderr)


if __name__ == "__main__":
    unittest.main()

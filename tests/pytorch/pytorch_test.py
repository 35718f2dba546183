"""`stepc exec` against the stored PyTorch results in pytorch/."""

import tempfile
import unittest
from pathlib import Path

from support import stepc
from support.small_examples import SMALL_EXAMPLES

STORED = stepc.ROOT / "tests" / "pytorch"
MODELS = sorted(STORED.glob("*.model"))

VARIANTS = [
    [],
    ["--no-fuse", "--threads", 1],
    ["--adamw", "forloop", "--gemm", "openblas"],
    ["--isa", "generic", "--threads", 3],
]


class MatchesPyTorch(unittest.TestCase):
    maxDiff = None

    def check(self, name, model, *options):
        given = STORED / f"{name}.given.safetensors"
        expected = stepc.read_safetensors(STORED / f"{name}.expected.safetensors")
        for variant in VARIANTS:
            with self.subTest(name, variant=variant):
                self.assertEqual(stepc.replay(model, given, expected, *options, *variant), [])

    def test_every_case_in_every_variant(self):
        self.assertTrue(MODELS)
        for model in MODELS:
            self.check(model.stem, model)

    def test_the_small_examples_in_every_variant(self):
        for name, example in SMALL_EXAMPLES.items():
            self.check(name, example.model, *example.options())

    def results_of(self, text, *options):
        """One for each variant."""
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder) / "case.model"
            model.write_text(text)
            return [stepc.execute(model, *options, *variant) for variant in VARIANTS]

    def test_adamw_on_gradients_whose_squares_leave_fp32(self):
        text = "param w: float[6] = 1\nloss sum(w * tensor([0, 1e-30, 1e-8, -3, 1e19, 1e30]))\n"
        expected = stepc.Tensor([6], [0.99999, 0.99999, 0.99949, 1.00099, 0.99899, 0.99999])
        for results in self.results_of(text):
            self.assertIsNone(stepc.difference(results["w"], expected, 2e-7))

    def test_adamw_without_momentum_forgets_a_far_larger_gradient(self):
        text = """param w: float[1] = 1
            loss sum(exp(w * 20))
            optimizer adamw(lr = 1, betas = [0, 0], weight_decay = 0)
        """
        for results in self.results_of(text, "--steps", 2):
            self.assertAlmostEqual(results["w"].values[0], -1, places=5)

    def test_gelu_of_a_negative_number_is_never_positive(self):
        for results in self.results_of("y = gelu(arange(7000) / -1000)\noutput y\n"):
            self.assertEqual(max(results["output.y"].values), 0)


class Comparison(unittest.TestCase):
    """The comparison itself, since a lax one would pass everything."""

    def mismatches(self, name, values):
        expected = {
            "grad.large": stepc.Tensor([2], [100.0, 0.0]),
            "grad.tiny": stepc.Tensor([2], [1e-9, 0.0]),
            "weight": stepc.Tensor([2], [1e-3, 0.0]),
        }
        actual = expected | {name: stepc.Tensor([len(values)], values)}
        return stepc.mismatches(actual, expected)

    def test_the_bound_follows_the_largest_element(self):
        self.assertFalse(self.mismatches("grad.large", [100.0, 0.009]))
        self.assertTrue(self.mismatches("grad.large", [100.0, 0.011]))

    def test_the_floor_comes_from_the_same_kind_only(self):
        self.assertFalse(self.mismatches("grad.tiny", [0.9e-4, 0.0]))
        self.assertTrue(self.mismatches("grad.tiny", [1.1e-4, 0.0]))
        self.assertTrue(self.mismatches("weight", [1e-3, 2e-7]))

    def test_nan_and_another_shape_never_match(self):
        self.assertTrue(self.mismatches("weight", [1e-3, float("nan")]))
        self.assertTrue(self.mismatches("weight", [1e-3]))


if __name__ == "__main__":
    unittest.main()

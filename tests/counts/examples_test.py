"""How the built-in transformers start, and which settings they refuse."""

import statistics
import unittest

from support import stepc
from support.small_examples import GPT2, LLAMA, VIT


class Initialisers(unittest.TestCase):
    def check(self, example, deviation_of):
        """Inference leaves the weights as they started."""
        example = example.but(width=48, hidden=48)
        saved = stepc.execute(example.model, *example.options(), "--mode", "infer")
        del saved["output.logits"]
        self.assertTrue(saved)
        for name, (shape, values, _) in saved.items():
            with self.subTest(name):
                if len(shape) == 1:
                    self.assertEqual(set(values), {0 if name.endswith(".bias") else 1})
                else:
                    ratio = statistics.pstdev(values, mu=0) / deviation_of(name)
                    standard_error = (2 * len(values)) ** -0.5
                    self.assertAlmostEqual(ratio, 1, delta=5 * standard_error)

    def test_gpt2_scales_its_residual_branches_by_its_depth(self):
        self.check(GPT2.but(depth=8), lambda name: 0.02 / 4 if "c_proj" in name else 0.02)

    def test_llama(self):
        self.check(LLAMA.but(tied=False), lambda _: 0.02)

    def test_vit(self):
        self.check(VIT, lambda _: 0.02)


class Settings(unittest.TestCase):
    def test_sizes_that_do_not_fit_are_named(self):
        for model, setting, message in [
            ("gpt2", "seq=1025", "`seq` is 1025, but `positions` is 1024"),
            ("gpt2", "heads=7", "7 heads do not divide a width of 768"),
            ("llama", "width=512", "9 heads do not divide a width of 512"),
            ("llama", "kv_heads=2", "`kv_heads` is 2, which does not divide the 9 `heads`"),
            ("llama", "head_dim=5", "rope needs an even `head_dim`, but it is 5"),
            ("vit", "heads=0", "0 heads do not divide a width of 768"),
            ("vit", "size=8", "`patch` is 16, but it must be from 1 to `size`, which is 8"),
        ]:
            with self.subTest(model, setting=setting):
                self.assertIn(message, stepc.run("count", model, "-D", setting, status=1).stderr)


if __name__ == "__main__":
    unittest.main()

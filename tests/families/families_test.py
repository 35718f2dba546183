"""The Hugging Face families: published counts, and agreement with transformers.

families/configs/ holds the public config.json of ten models on the Hugging Face hub, each named
after its model. families/record.py made the other data there.
"""

import json
import tempfile
import unittest
from pathlib import Path

from families import cases

from support import stepc

DATA = Path(__file__).parent

# At batch 1: seq, parameters, active parameters, forward FLOPs and training FLOPs. The FLOPs are
# those of PyTorch's FlopCounterMode, with the router and the top k experts for each token.
REFERENCE = {
    "llama-3-8b": (8192, 8030261248, 8030261248, 158140695838720, 474422087516160),
    "llama-3.1-405b": (8192, 405853388800, 405853388800, 7169159410483200, 21507478231449600),
    "mistral-7b": (2048, 7241732096, 7241732096, 31323196489728, 93969589469184),
    "qwen2.5-7b": (2048, 7615616512, 7615616512, 30643517915136, 91930553745408),
    "qwen3-0.6b": (2048, 596049920, 596049920, 3403224711168, 10209674133504),
    "gemma-2-2b": (2048, 2614341888, 2614341888, 11600706666496, 34802119999488),
    "phi-3-mini": (2048, 3821079552, 3821079552, 16896132907008, 50688398721024),
    "mixtral-8x7b": (2048, 46702792704, 12879925248, 54417235640320, 163251706920960),
    "qwen3-30b-a3b": (2048, 30532122624, 3353032704, 15757161267200, 47271483801600),
    "bert-base": (512, 109514298, 109514298, 121244221440, 363732664320),
}

# A config, and what its error must say.
REFUSED = [
    (cases.bare("gpt2", add_cross_attention=True), "`add_cross_attention` is true"),
    (cases.bare("gpt2", activation_function="prelu"), '`activation_function` "prelu"'),
    (cases.bare("gpt2", n_head=7), "`n_head` is 7"),
    (cases.bare("bert", add_cross_attention=True), "`add_cross_attention` is true"),
    (cases.bare("bert", position_embedding_type="relative_key"), '_type` "relative_key"'),
    (cases.bare("bert", pruned_heads={"0": [1]}), "`pruned_heads`"),
    (cases.bare("vit", num_labels=0), "gives 0 classes"),
    (cases.bare("llama", num_key_value_heads=5), "`num_key_value_heads` is 5"),
    (cases.bare("llama", rope_scaling={"rope_type": "spiral"}), '`rope_type` "spiral"'),
    (cases.bare("llama", rope_scaling={"type": "linear"}), "needs a `factor`"),
    (cases.bare("phi3", rope_scaling={"type": "longrope"}), "`short_factor` has 0 numbers"),
    (cases.bare("qwen3", layer_types=["linear_attention"]), '`layer_types` has "linear_attention"'),
    (cases.bare("gemma2", use_bidirectional_attention=True), "`use_bidirectional_attention`"),
    (cases.bare("mixtral", hidden_act="gelu"), '`hidden_act` "gelu"'),
    (cases.bare("mixtral", num_experts_per_tok=9), "`num_experts_per_tok` is 9"),
]


def tiny_options(family):
    shape = ["--batch", cases.BATCH] + ([] if family == "vit" else ["--seq", cases.SEQ])
    return [*shape, "--inputs", DATA / "tiny" / f"{family}.safetensors"]


class Families(unittest.TestCase):
    def write(self, config):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        path = Path(folder.name, "config.json")
        path.write_text(json.dumps(config))
        return path

    def execute(self, config, *options):
        """Runs a tiny model's weights under another config."""
        family = config["model_type"]
        weights = ["--weights", DATA / "tiny" / family]
        return stepc.execute(self.write(config), *weights, *tiny_options(family), *options)

    def test_reference_counts(self):
        keys = ["parameters", "active_parameters", "forward_flops", "flops_per_step"]
        for name, (seq, *expected) in REFERENCE.items():
            with self.subTest(name):
                report = stepc.run_json("count", DATA / "configs" / f"{name}.json", "--seq", seq)
                self.assertEqual([report[key] for key in keys], expected)

    def test_parameter_counts_are_those_of_transformers(self):
        expected = json.loads((DATA / "variants.json").read_text())
        for name, config in cases.COUNTED.items():
            with self.subTest(name):
                report = stepc.run_json("count", self.write(config))
                self.assertEqual(report["parameters"], expected[name])

    def test_saved_models_match_in_logits_and_gradients(self):
        for family in cases.TINY:
            with self.subTest(family):
                expected = stepc.read_safetensors(DATA / "tiny" / f"{family}.safetensors")
                for name in ["input_ids", "pixel_values", "labels"]:
                    expected.pop(name, None)
                actual = stepc.execute(DATA / "tiny" / family, *tiny_options(family))
                self.assertEqual(stepc.mismatches(actual, expected), [])

    def test_changed_configs_match_in_logits(self):
        logits = stepc.read_safetensors(DATA / "variants.safetensors")
        for name, config in cases.COMPUTED.items():
            with self.subTest(name):
                actual = self.execute(config, "--mode", "infer")
                self.assertEqual(stepc.mismatches(actual, {"output.logits": logits[name]}), [])

    def test_dropouts_apply_only_in_training(self):
        dropouts = [("gpt2", "embd_pdrop"), ("gpt2", "resid_pdrop"), ("phi3", "resid_pdrop")]
        dropouts += [("bert", "hidden_dropout_prob"), ("vit", "hidden_dropout_prob")]
        for family, key in dropouts:
            with self.subTest(family=family, key=key):
                recorded = stepc.read_safetensors(DATA / "tiny" / f"{family}.safetensors")
                plain = {"output.logits": recorded["output.logits"]}
                config = cases.tiny(family, **{key: 0.5})
                inferred = self.execute(config, "--mode", "infer")
                self.assertEqual(stepc.mismatches(inferred, plain), [])
                self.assertNotEqual(stepc.mismatches(self.execute(config), plain), [])

    def test_a_missing_window_is_not_a_null_one(self):
        def flops(**keys):
            config = self.write(cases.bare("mistral", **keys))
            report = stepc.run_json("count", config, "--seq", 8192, "--attention-flops", "exact")
            return report["flops_per_step"]

        self.assertEqual(flops(), flops(sliding_window=4096))
        self.assertLess(flops(), flops(sliding_window=None))

    def test_default_seq_is_2048_or_the_context(self):
        for name, seq in [("qwen3-0.6b", 2048), ("bert-base", 512)]:
            report = stepc.run_json("count", DATA / "configs" / f"{name}.json")
            self.assertEqual(report["tokens_per_step"], seq)

    def test_only_learned_positions_limit_seq(self):
        for family, key in [("gpt2", "n_positions"), ("bert", "max_position_embeddings")]:
            done = stepc.run("count", DATA / "tiny" / family, "--seq", 10, status=1)
            self.assertIn(f"`seq` is 10, but `{key}` is 9", done.stderr)
        report = stepc.run_json("count", DATA / "tiny" / "llama", "--seq", 100)
        self.assertEqual(report["tokens_per_step"], 100)

    def test_short_options_resize_a_config(self):
        """Phi-3's padding token lies beyond this vocabulary, and Qwen3 lists two layer types."""
        for family in ["phi3", "qwen3"]:
            keys = {"layer_types": [cases.FULL] * 2, "num_hidden_layers": 2}
            options = ["--vocab", 99, "--width", 64, "--depth", 3]
            resized = stepc.run_json("count", self.write(cases.bare(family, **keys)), *options)
            config = cases.bare(family, vocab_size=99, hidden_size=64, num_hidden_layers=3)
            written = stepc.run_json("count", self.write(config))
            self.assertEqual(resized["flops_per_step"], written["flops_per_step"])

    def test_unsupported_values_are_named(self):
        for config, message in REFUSED:
            with self.subTest(message):
                self.assertIn(message, stepc.run("count", self.write(config), status=1).stderr)


if __name__ == "__main__":
    unittest.main()

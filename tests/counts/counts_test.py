"""Exact counts of small graphs that are easy to count wrongly. Each value is derived in place."""

import re
import tempfile
import unittest
from pathlib import Path

from support import stepc


def matmul(m, k, n):
    return 2 * m * k * n


def conv(places, channels, out, taps):
    """`places` is batch x height x width, and `channels` are those that one filter reads."""
    return matmul(places, channels * taps, out)


class Counts(unittest.TestCase):
    def assert_report(self, report, **expected):
        self.assertEqual({key: report[key] for key in expected}, expected)

    def check(self, text, *options, **expected):
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder) / "case.model"
            model.write_text(text)
            self.assert_report(stepc.run_json("count", model, *options), **expected)

    def check_examples(self, *rows):
        for arguments, parameters, forward, train in rows:
            for mode, flops in [("infer", forward), ("train", train)]:
                with self.subTest(arguments, mode=mode):
                    report = stepc.run_json("count", *arguments, "--mode", mode)
                    self.assert_report(report, parameters=parameters, flops_per_step=flops)
                    self.assertEqual(sum(row["flops"] for row in report["breakdown"]), flops)

    def test_a_tied_table_s_gradient_is_stored_only_when_that_takes_less_room(self):
        table = 4 * 5000 * 64
        for tokens, scored, stored in [(8, 8, False), (128, 128, True), (6000, 1, True)]:
            text = f"""input ids: int[{tokens}] < 5000
                input targets: int[{scored}] < 5000
                x = slice(embedding(ids, 5000, 64, name = "table"), 0, 0, {scored})
                logits = linear(x, 5000, bias = false, name = "table", reuse = true)
                loss cross_entropy(logits, targets)
            """
            with tempfile.TemporaryDirectory() as folder:
                model = Path(folder) / "tied.model"
                model.write_text(text)
                kernels = stepc.run("emit", model, "--ir", "fuse").stdout
                memory = stepc.run_json("count", model)["memory"]
            in_memory = re.search(r"\* %\d+: fp32\[5000, 64\] = matmul", kernels)
            self.assertEqual(bool(in_memory), stored)
            self.assertEqual(memory["gradients"] + memory["activations"] > table, stored)

    def test_the_main_example(self):
        self.assert_report(
            stepc.run_json("run", "mlp", "--min-run-time", 0.01, "--peak-n", 64),
            parameters=460_032,
            flops_per_step=125_829_120,
            analytic_flops_per_step=125_829_120,
            executed_flops_per_step=125_829_120,
        )

    def test_the_main_example_at_other_sizes(self):
        for batch, width, depth, vocab in [(1, 1, 1, 1), (61, 251, 5, 509), (2, 3, 2000, 5)]:
            sizes = ["--batch", batch, "--width", width, "--depth", depth, "--vocab", vocab]
            forward = depth * matmul(batch, width, width) + matmul(batch, width, vocab)
            self.assert_report(
                stepc.run_json("count", "mlp", *sizes),
                parameters=vocab * width + (width + 1) * (depth * width + vocab),
                forward_flops=forward,
                backward_flops=2 * forward,
                analytic_flops_per_step=3 * forward,
            )

    def test_every_leading_dimension_is_a_row(self):
        self.check(
            """
            input x: float[3, 2, 7, 5]
            y = linear(x, 11)
            output y
            """,
            parameters=5 * 11 + 11,
            flops_per_step=matmul(3 * 2 * 7, 5, 11),
            backward_flops=0,
        )

    def test_counts_beyond_64_bits_are_exact(self):
        self.check(
            """
            input x: float[3000017, 5000011]
            y = linear(x, 7000003, bias = false)
            output y
            """,
            parameters=5_000_011 * 7_000_003,
            forward_flops=matmul(3_000_017, 5_000_011, 7_000_003),
        )

    def test_a_gated_mlp_has_three_matrices(self):
        self.check(
            """
            input x: float[3, 5]
            y = linear(gelu(linear(x, 13)) * linear(x, 13), 5)
            output y
            """,
            forward_flops=3 * matmul(3, 5, 13),
        )

    def test_an_input_needs_no_gradient(self):
        self.check(
            """
            input x: float[3, 5]
            loss mean(linear(relu(linear(x, 7)), 2))
            """,
            backward_flops=matmul(3, 5, 7) + 2 * matmul(3, 7, 2),
            analytic_flops_per_step=3 * (matmul(3, 5, 7) + matmul(3, 7, 2)),
        )

    def test_a_frozen_layer_only_passes_a_gradient_back(self):
        self.check(
            """
            input x: float[3, 5]
            x = linear(x, 6, bias = false, frozen = true)
            x = linear(x, 7, bias = false)
            loss sum(linear(x, 11, frozen = true))
            """,
            parameters=5 * 6 + 6 * 7 + 7 * 11 + 11,
            trainable_parameters=6 * 7,
            forward_flops=matmul(3, 5, 6) + matmul(3, 6, 7) + matmul(3, 7, 11),
            backward_flops=matmul(3, 6, 7) + matmul(3, 7, 11),
        )

    def test_a_shared_layer_is_stored_once_and_counted_at_each_call(self):
        self.check(
            """
            input x: float[3, 7]
            for i in 0..5 {
                x = sigmoid(linear(x, 7, name = "step", reuse = true))
            }
            loss mean(x)
            """,
            parameters=7 * 7 + 7,
            forward_flops=5 * matmul(3, 7, 7),
            backward_flops=(5 + 4) * matmul(3, 7, 7),
        )

    def test_a_tied_head_is_multiplied_and_its_lookup_is_free(self):
        self.check(
            """
            input ids: int[2, 3] < 17
            x = embedding(ids, 17, 5, name = "words")
            loss cross_entropy(linear(x, 17, bias = false, name = "words", reuse = true), ids)
            """,
            parameters=17 * 5,
            flops_per_step=3 * matmul(6, 5, 17),
        )

    def test_recomputation_is_work_for_the_hardware_only(self):
        self.check(
            """
            block branch(x) {
                return silu(linear(x, 7))
            }
            input x: float[3, 5]
            loss sum(branch(linear(x, 11), recompute = true))
            """,
            flops_per_step=2 * matmul(3, 5, 11) + 3 * matmul(3, 11, 7),
            hardware_flops_per_step=2 * matmul(3, 5, 11) + 4 * matmul(3, 11, 7),
        )

    def test_a_broadcast_batch_is_multiplied_each_time(self):
        self.check(
            """
            input a: float[2, 1, 3, 5]
            input b: float[7, 5, 11]
            y = a @ b
            output y
            """,
            forward_flops=2 * 7 * matmul(3, 5, 11),
        )

    def test_work_that_nothing_needs_is_not_counted(self):
        text = """
            input x: float[3, 5]
            y = linear(x, 7)
            unused = linear(y, 100)
            output y
            loss sum(linear(y, 2))
            """
        self.check(text, forward_flops=matmul(3, 5, 7) + matmul(3, 7, 2))
        self.check(text, "--mode", "infer", flops_per_step=matmul(3, 5, 7))

    def test_the_resnets(self):
        """PyTorch's FlopCounterMode gives these for torchvision's models."""
        self.check_examples(
            (["resnet18"], 11_689_512, 18_140_733_440, 53_242_060_800),
            (["resnet18", "--batch", 8], 11_689_512, 29_025_173_504, 85_187_297_280),
            (["resnet50"], 25_557_032, 8_178_368_512, 24_299_077_632),
        )

    def test_the_transformers(self):
        """FlopCounterMode gives these for transformers' models, less the rotary table's matmul."""
        self.check_examples(
            (["gpt2"], 124_439_808, 63_852_380_160, 191_557_140_480),
            (["gpt2", "--batch", 1, "--seq", 1024], 124_439_808, 291_648_307_200, 874_944_921_600),
            (["llama"], 134_515_008, 155_826_782_208, 467_480_346_624),
            (["vit"], 86_567_656, 35_127_656_448, 105_151_758_336),
        )

    def test_gpt2_as_megatron_counts_it(self):
        self.assert_report(
            stepc.run_json(
                "count", "gpt2", "--batch", 1, "--seq", 1024, "--attention-flops", "half"
            ),
            flops_per_step=816_962_863_104,
        )

    def test_lora_trains_its_adapters_and_passes_gradients_through_the_rest(self):
        seq, width, kv_width, depth, rank = 512, 576, 192, 30, 8
        adapters = depth * rank * ((width + width) + (width + kv_width))
        base, adapted = 155_826_782_208, 2 * seq * adapters
        attention = depth * 2 * matmul(seq, width, seq)
        # The frozen embedding needs no gradient from q_proj, k_proj, v_proj and the two lora_A.
        first_layer = matmul(seq, width, width + 2 * kv_width + 2 * rank)
        self.assert_report(
            stepc.run_json("count", "llama", "--lora-rank", rank),
            parameters=134_515_008 + adapters,
            trainable_parameters=adapters,
            forward_flops=base + adapted,
            backward_flops=base + attention + 2 * adapted - first_layer,
        )

    def test_each_convention_charges_attention_for_its_own_pairs(self):
        """Six query heads share two of keys, and each pair costs a score and a weighted value."""
        for mask, convention, pairs in [
            ("causal = false", "half", 10 * 10),
            ("causal = false", "exact", 10 * 10),
            ("causal = true", "full", 10 * 10),
            ("causal = true", "half", 10 * 10 // 2),
            ("causal = true", "exact", 10 * 11 // 2),
            ("window = 3", "full", 10 * 10),
            ("window = 3", "exact", 1 + 2 + 8 * 3),
        ]:
            forward = 6 * pairs * 2 * (5 + 7)
            with self.subTest(mask, convention=convention):
                self.check(
                    f"""
                    param q: float[1, 6, 10, 5]
                    param k: float[1, 2, 10, 5]
                    param v: float[1, 2, 10, 7]
                    loss mean(attention(q, k, v, {mask}))
                    """,
                    "--attention-flops",
                    convention,
                    forward_flops=forward,
                    backward_flops=2 * forward,
                )

    def test_padded_taps_count_and_the_gaps_of_a_dilation_do_not(self):
        self.check(
            """
            input x: float[2, 3, 11, 8]
            y = conv2d(x, 5, [3, 2], stride = [2, 3], padding = [4, 1], dilation = [2, 1])
            output y
            """,
            parameters=5 * 3 * 6 + 5,
            flops_per_step=conv(2 * 8 * 3, 3, 5, taps=6),
        )

    def test_images_need_no_gradient(self):
        first, second = conv(3 * 6 * 5, 2, 7, taps=4), conv(3 * 4 * 3, 7, 5, taps=9)
        self.check(
            """
            input x: float[3, 2, 7, 6]
            loss mean(conv2d(conv2d(x, 7, 2), 5, 3))
            """,
            forward_flops=first + second,
            backward_flops=first + 2 * second,
        )

    def test_each_gradient_of_a_grouped_convolution_costs_what_its_forward_does(self):
        for groups, out in [(2, 10), (6, 6), (6, 18)]:
            forward = conv(2 * 3 * 2, 6 // groups, out, taps=6)
            self.check(
                f"""
                param x: float[2, 6, 7, 5]
                loss mean(conv2d(x, {out}, [2, 3], stride = 2, groups = {groups}, bias = false))
                """,
                parameters=2 * 6 * 7 * 5 + out * 6 // groups * 6,
                forward_flops=forward,
                backward_flops=2 * forward,
            )

    def test_a_transposed_convolution_is_counted_per_input_position(self):
        forward = conv(2 * 5 * 4, 6 // 2, 14, taps=12)
        self.check(
            """
            param x: float[2, 6, 5, 4]
            loss mean(conv_transpose2d(x, 14, [4, 3], stride = 3, padding = 1, groups = 2))
            """,
            forward_flops=forward,
            backward_flops=2 * forward,
        )

    def test_pools_and_norms_are_free_and_running_statistics_are_no_parameters(self):
        self.check(
            """
            input x: float[2, 6, 8, 8]
            x = max_pool2d(batch_norm(x), 2)
            loss mean(upsample(avg_pool2d(group_norm(x, 3), 2), 3) ** 3)
            """,
            parameters=2 * 6 + 2 * 6,
            flops_per_step=0,
        )


if __name__ == "__main__":
    unittest.main()

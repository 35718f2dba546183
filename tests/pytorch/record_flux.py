"""Runs a tiny FluxPipeline of diffusers in float64, and stores the results for flux_test.py.

The sizes are those of `examples/flux.model` with `tiny`. All else is FLUX.1-dev's configuration.
"""

import sys
from pathlib import Path

import diffusers
import safetensors.torch
import torch
import transformers
from torch.overrides import TorchFunctionMode

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))
from flux_test import EXPECTED, GIVEN, SETTINGS  # noqa: E402

CLIP_VOCAB, T5_VOCAB = 40, 50
LATENT_CHANNELS = 16


class StayInFloat64(TorchFunctionMode):
    """Both libraries "widen" to float32 in places, which here would round."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        def widen(value):
            return torch.float64 if value is torch.float32 else value

        function = torch.Tensor.double if function is torch.Tensor.float else function
        options = {key: widen(value) for key, value in (options or {}).items()}
        return function(*map(widen, arguments), **options)


def make_parts():
    clip = transformers.CLIPTextConfig(
        vocab_size=CLIP_VOCAB,
        hidden_size=12,
        intermediate_size=48,
        num_hidden_layers=2,
        num_attention_heads=3,
        bos_token_id=0,
        eos_token_id=2,
    )
    t5 = transformers.T5Config(
        vocab_size=T5_VOCAB,
        d_model=16,
        d_kv=4,
        d_ff=40,
        num_layers=2,
        num_heads=4,
        feed_forward_proj="gated-gelu",
    )
    transformer = diffusers.FluxTransformer2DModel(
        num_layers=2,
        num_single_layers=2,
        num_attention_heads=2,
        attention_head_dim=12,
        axes_dims_rope=(2, 4, 6),
        joint_attention_dim=t5.d_model,
        pooled_projection_dim=clip.hidden_size,
        guidance_embeds=True,
    )
    vae = diffusers.AutoencoderKL(
        down_block_types=["DownEncoderBlock2D"] * 4,
        up_block_types=["UpDecoderBlock2D"] * 4,
        block_out_channels=[8, 12, 16, 16],
        layers_per_block=2,
        latent_channels=LATENT_CHANNELS,
        norm_num_groups=4,
        scaling_factor=0.3611,
        shift_factor=0.1159,
        use_quant_conv=False,
        use_post_quant_conv=False,
    )
    return {
        "text_encoder": transformers.CLIPTextModel(clip),
        "text_encoder_2": transformers.T5EncoderModel(t5),
        "transformer": transformer,
        "vae": vae,
    }


def draw(name, shape):
    """Every layer matters, and no norm hides behind 1s and 0s. Half floats keep the file small."""
    if len(shape) > 1:
        values = torch.randn(shape) / shape[1:].numel() ** 0.5
    elif name.endswith("bias"):
        values = torch.randn(shape) * 0.2
    else:
        values = torch.rand(shape) + 0.5
    return values.half()


def draw_weights(parts):
    """Sets the parameters, and returns them under the names that the checkpoint's files use."""
    weights = {}
    for scope, part in parts.items():
        prefix = f"{scope}.text_model" if scope == "text_encoder" else scope
        for name, parameter in part.double().eval().named_parameters(prefix):
            if not name.startswith("vae.encoder."):
                weights[name] = draw(name, parameter.shape)
                parameter.copy_(weights[name])
    return weights


def draw_inputs(batch, height, width, seq, **_):
    """CLIP's prompts differ in length, and are padded with the end-of-text token."""
    clip_ids = torch.randint(CLIP_VOCAB - 1, [batch, 77])
    for row, prompt in enumerate(clip_ids):
        prompt[9 + 31 * row :] = CLIP_VOCAB - 1
    return {
        "clip_ids": clip_ids,
        "t5_ids": torch.randint(T5_VOCAB, [batch, seq]),
        "noise": torch.randn(batch, LATENT_CHANNELS, height // 8, width // 8),
    }


def generate(parts, inputs, height, width, diffusion_steps, guidance, **_):
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler(shift=3.0, use_dynamic_shifting=True)
    pipeline = diffusers.FluxPipeline(scheduler, tokenizer=None, tokenizer_2=None, **parts)
    pipeline.set_progress_bar_config(disable=True)
    outputs = {
        "pooled": pipeline.text_encoder(inputs["clip_ids"]).pooler_output,
        "text": pipeline.text_encoder_2(inputs["t5_ids"]).last_hidden_state,
    }

    def keep_latents(_pipeline, _step, _time, tensors):
        outputs["latents"] = pipeline._unpack_latents(tensors["latents"], height, width, 8)
        return {}

    outputs["image"] = pipeline(
        prompt_embeds=outputs["text"],
        pooled_prompt_embeds=outputs["pooled"],
        latents=pipeline._pack_latents(inputs["noise"], *inputs["noise"].shape),
        height=height,
        width=width,
        num_inference_steps=diffusion_steps,
        guidance_scale=guidance,
        callback_on_step_end=keep_latents,
        output_type="pt",
    ).images
    return outputs


def store(path, tensors):
    safetensors.torch.save_file({name: t.contiguous() for name, t in tensors.items()}, path)


@torch.no_grad()
def main():
    torch.manual_seed(0)
    parts = make_parts()
    weights, inputs = draw_weights(parts), draw_inputs(**SETTINGS)
    with StayInFloat64():
        outputs = generate(parts, inputs, **SETTINGS)
    store(GIVEN, weights | inputs)
    store(EXPECTED, {f"output.{name}": tensor.float() for name, tensor in outputs.items()})


if __name__ == "__main__":
    main()

"""Records what transformers makes of the configs in cases.py, for families_test.py.

It needs torch and transformers 5: python tests/families/record.py

tiny/FAMILY/ is a folder that save_pretrained wrote. Beside it, FAMILY.safetensors holds the inputs,
and the logits, loss and gradients, computed in float64. variants.json holds the parameter counts,
and variants.safetensors the logits of the tiny models under changed configs.
"""

import json
import shutil
import tempfile
from pathlib import Path

import cases
import torch
import transformers
from safetensors.torch import load_file, save_file

HERE = Path(__file__).parent
HEADS = {
    "bert": transformers.AutoModelForMaskedLM,
    "vit": transformers.AutoModelForImageClassification,
}
EAGER = {"attn_implementation": "eager", "experts_implementation": "eager"}


def head(config):
    return HEADS.get(config.model_type, transformers.AutoModelForCausalLM)


def read_config(keys):
    """Goes through a file, as a user's config does."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(keys))
        return transformers.AutoConfig.from_pretrained(folder)


def load(family, config):
    return head(config).from_pretrained(
        HERE / "tiny" / family, config=config, dtype=torch.float64, **EAGER
    )


def save_random_model(family, config):
    model = head(config).from_config(config)
    for name, parameter in model.named_parameters():
        is_gain = parameter.ndim == 1 and name.endswith("weight") and family != "gemma2"
        parameter.data.normal_(1 if is_gain else 0, 0.4)
    folder = HERE / "tiny" / family
    model.save_pretrained(folder)
    (folder / "generation_config.json").unlink(missing_ok=True)


def random_inputs(config):
    if config.model_type == "vit":
        pixels = torch.randn(cases.BATCH, config.num_channels, *config.image_size)
        return {"pixel_values": pixels, "labels": torch.randint(config.num_labels, [cases.BATCH])}
    ids, labels = torch.randint(config.vocab_size, [2, cases.BATCH, cases.SEQ])
    ids[0, 1] = cases.PAD
    labels[0, 2] = -100
    return {"input_ids": ids.clone(), "labels": labels.clone()}


def logits_of(model, inputs):
    if "pixel_values" in inputs:
        return model(inputs["pixel_values"].double()).logits
    return model(inputs["input_ids"]).logits


def gradients_of(model):
    """Saves them as if they were the weights, which gives them a checkpoint's names and layouts."""
    for parameter in model.parameters():
        parameter.data = parameter.grad
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        saved = load_file(Path(folder, "model.safetensors"))
        return {f"grad.{name}": tensor.float() for name, tensor in saved.items()}


def record_tiny(family):
    torch.manual_seed(0)
    config = read_config(cases.tiny(family))
    save_random_model(family, config)
    model = load(family, config)
    inputs = random_inputs(config)
    logits = logits_of(model, inputs)
    loss = torch.nn.functional.cross_entropy(logits.flatten(0, -2), inputs["labels"].flatten())
    loss.backward()
    results = {"output.logits": logits.float(), "loss": loss.float().reshape(1)}
    save_file(inputs | results | gradients_of(model), HERE / "tiny" / f"{family}.safetensors")


def parameter_count(keys):
    config = read_config(keys)
    with torch.device("meta"):
        return head(config).from_config(config).num_parameters()


def variant_logits(keys):
    family = keys["model_type"]
    inputs = load_file(HERE / "tiny" / f"{family}.safetensors")
    return logits_of(load(family, read_config(keys)), inputs).float()


def main():
    transformers.logging.disable_progress_bar()
    shutil.rmtree(HERE / "tiny", ignore_errors=True)
    for family in cases.TINY:
        record_tiny(family)
    counts = {name: parameter_count(keys) for name, keys in cases.COUNTED.items()}
    (HERE / "variants.json").write_text(json.dumps(counts, indent=2) + "\n")
    logits = {name: variant_logits(keys) for name, keys in cases.COMPUTED.items()}
    save_file(logits, HERE / "variants.safetensors")


if __name__ == "__main__":
    main()

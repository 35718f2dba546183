"""The examples gpt2, llama and vit in transformers, for record.py and for the benchmark."""

from typing import NamedTuple

import torch
import transformers
from torch import nn
from torch.nn import functional as F

LORA_TARGETS = ("q_proj", "v_proj")


class Family(NamedTuple):
    model: type
    keys: dict  # the config's key for each setting
    fixed: dict  # where the example departs from the config's defaults


SIZES = {
    "width": "hidden_size",
    "depth": "num_hidden_layers",
    "heads": "num_attention_heads",
    "hidden": "intermediate_size",
}
WORDS = {"vocab": "vocab_size", "tied": "tie_word_embeddings"}
DECODER = {"use_cache": False, "bos_token_id": None, "eos_token_id": None}

FAMILIES = {
    "gpt2": Family(
        transformers.GPT2LMHeadModel,
        SIZES | WORDS | {"hidden": "n_inner", "positions": "n_positions"},
        DECODER | {"attn_pdrop": 0.0, "embd_pdrop": 0.0, "resid_pdrop": 0.0},
    ),
    "llama": Family(
        transformers.LlamaForCausalLM,
        SIZES
        | WORDS
        | {"kv_heads": "num_key_value_heads", "head_dim": "head_dim", "rope_theta": "rope_theta"},
        DECODER | {"rms_norm_eps": 1e-5},
    ),
    "vit": Family(
        transformers.ViTForImageClassification,
        SIZES | {"size": "image_size", "patch": "patch_size", "classes": "num_labels"},
        {},
    ),
}


def add_lora(model, rank):
    """Freezes the model, and gives each target an adapter with a scale of 1."""
    model.requires_grad_(False)
    for name, linear in list(model.named_modules()):
        if name.endswith(LORA_TARGETS):
            linear.lora_A = nn.Linear(linear.in_features, rank, bias=False)
            linear.lora_B = nn.Linear(rank, linear.out_features, bias=False)
            nn.init.zeros_(linear.lora_B.weight)
            linear.register_forward_hook(lambda layer, x, y: y + layer.lora_B(layer.lora_A(*x)))


def build(name, settings, lora_rank=0, **options):
    """`settings` are all of the example's, as stepc reports them. `options` go to the config."""
    family = FAMILIES[name]
    sizes = {key: settings[setting] for setting, key in family.keys.items()}
    model = family.model(family.model.config_class(**sizes | family.fixed | options))
    if lora_rank:
        add_lora(model, lora_rank)
    return model


def random_inputs(name, settings):
    """By name, in the order that `loss_and_logits` takes them."""
    batch = settings["batch"]
    if name == "vit":
        images = torch.randn(batch, settings["channels"], settings["size"], settings["size"])
        return {"pixel_values": images, "labels": torch.randint(settings["classes"], [batch])}
    input_ids, labels = torch.randint(settings["vocab"], [2, batch, settings["seq"]])
    return {"input_ids": input_ids, "labels": labels}


def loss_and_logits(model, data, labels):
    """The model's own loss would shift the labels, which are shifted already."""
    logits = model(data).logits
    return F.cross_entropy(logits.flatten(0, -2), labels.flatten()), logits

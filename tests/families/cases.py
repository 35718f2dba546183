"""The configs that record.py gives to transformers, and families_test.py to stepc."""

BATCH, SEQ, PAD = 2, 7, 3
FULL, SLIDING = "full_attention", "sliding_attention"

SIZES = {"hidden_size": 8, "intermediate_size": 12, "num_hidden_layers": 2}
TEXT = {"vocab_size": 11, "pad_token_id": PAD, "bos_token_id": 1, "eos_token_id": 2}
ENCODER = SIZES | {
    "num_attention_heads": 2,
    "layer_norm_eps": 0.01,
    "hidden_dropout_prob": 0.0,
    "attention_probs_dropout_prob": 0.0,
}
DECODER = (
    SIZES
    | TEXT
    | {
        "num_attention_heads": 2,
        "num_key_value_heads": 1,
        "head_dim": 8,
        "max_position_embeddings": 64,
        "rms_norm_eps": 0.01,
        "rope_theta": 20.0,
    }
)

FIRST_CONTEXT = {"original_max_position_embeddings": 16}
FACTORS = {"short_factor": [1.0, 1.5, 2.0, 3.0], "long_factor": [2.0, 3.0, 5.0, 7.0]}
LLAMA3 = {"factor": 4.0, "low_freq_factor": 0.5, "high_freq_factor": 2.0} | FIRST_CONTEXT
YARN = {"factor": 4.0, "original_max_position_embeddings": 32}

# Each family with its awkward options switched on.
TINY = {
    "gpt2": TEXT
    | {
        "n_embd": 8,
        "n_inner": 12,
        "n_layer": 2,
        "n_head": 2,
        "n_positions": 9,
        "layer_norm_epsilon": 0.01,
        "scale_attn_by_inverse_layer_idx": True,
        "embd_pdrop": 0.0,
        "resid_pdrop": 0.0,
        "attn_pdrop": 0.0,
    },
    "llama": DECODER
    | {"attention_bias": True, "mlp_bias": True, "rope_scaling": {"rope_type": "llama3"} | LLAMA3},
    "mistral": DECODER | {"sliding_window": 3},
    "qwen2": DECODER
    | {
        "use_sliding_window": True,
        "sliding_window": 3,
        "max_window_layers": 1,
        "tie_word_embeddings": True,
        "rope_scaling": {"type": "yarn"} | YARN,
    },
    "qwen3": DECODER
    | {
        "attention_bias": True,
        "use_sliding_window": True,
        "sliding_window": 2,
        "layer_types": [SLIDING, FULL],
    },
    "gemma2": DECODER
    | {
        "sliding_window": 3,
        "query_pre_attn_scalar": 3,
        "attn_logit_softcapping": 2.0,
        "final_logit_softcapping": 1.5,
    },
    "phi3": DECODER
    | {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "sliding_window": 4,
        "partial_rotary_factor": 0.5,
        "original_max_position_embeddings": 4,
        "rope_scaling": {"type": "longrope", "short_factor": [1, 1.5], "long_factor": [2, 3.5]},
    },
    "mixtral": DECODER | {"num_local_experts": 3, "intermediate_size": 6, "sliding_window": 4},
    "qwen3_moe": DECODER
    | {
        "num_hidden_layers": 4,
        "head_dim": 4,
        "intermediate_size": 6,
        "decoder_sparse_step": 2,
        "mlp_only_layers": [3],
        "num_experts": 4,
        "num_experts_per_tok": 2,
        "moe_intermediate_size": 5,
        "use_sliding_window": True,
        "sliding_window": 3,
    },
    "bert": ENCODER | TEXT | {"max_position_embeddings": 9, "type_vocab_size": 3},
    "vit": ENCODER
    | {
        "image_size": [6, 9],
        "patch_size": [2, 4],
        "num_channels": 2,
        "qkv_bias": False,
        "id2label": {"0": "ant", "1": "bee", "2": "cat"},
    },
}


def bare(family, **keys):
    """A config in which every other key is missing."""
    return {"model_type": family} | keys


def tiny(family, **changes):
    return bare(family, **TINY[family] | changes)


def rope_variants():
    """Each type of scaling, as versions 4 and 5 of transformers spell it."""
    scalings = [
        ("default", "", 64, {}),
        ("linear", "", 64, {"factor": 3.0}),
        ("dynamic", " within the context", 64, {"factor": 3.0}),
        ("dynamic", " beyond the context", 4, {"factor": 3.0}),
        ("llama3", "", 64, LLAMA3),
        ("yarn", "", 128, YARN),
        ("yarn", " from the whole context", 32, {"factor": 4.0}),
        ("yarn", " with a gain", 128, YARN | {"attention_factor": 0.7}),
        ("yarn", " with mscale", 128, YARN | {"mscale": 2.0, "mscale_all_dim": 0.5}),
        ("yarn", " untruncated", 128, YARN | {"beta_fast": 4, "beta_slow": 2, "truncate": False}),
        ("longrope", " short", 64, FACTORS | FIRST_CONTEXT),
        ("longrope", " long", 64, FACTORS | {"original_max_position_embeddings": 4, "factor": 3.0}),
    ]
    for kind, remark, context, settings in scalings:
        base = tiny("llama", max_position_embeddings=context, rope_scaling=None)
        yield f"{kind}{remark}, version 4", base | {"rope_scaling": {"type": kind} | settings}
        parameters = {"rope_type": kind, "rope_theta": 30.0} | settings
        yield f"{kind}{remark}, version 5", base | {"rope_parameters": parameters}


ACTIVATIONS = ["gelu", "gelu_fast", "quick_gelu", "swish", "relu", "relu2", "relu6", "leaky_relu"]
ACTIVATIONS += ["sigmoid", "tanh", "linear"]

# Changes that keep a tiny model's weights and alter its logits.
COMPUTED = {
    **dict(rope_variants()),
    **{name: tiny("vit", hidden_act=name) for name in ACTIVATIONS},
    "gpt2 unscaled": tiny("gpt2", scale_attn_weights=False),
    "mistral with a null window": tiny("mistral", sliding_window=None),
    "mistral with layer types": tiny("mistral", layer_types=[FULL, SLIDING]),
    "qwen2 with the window switched off": tiny("qwen2", use_sliding_window=False),
    "gemma2 with layer types": tiny("gemma2", layer_types=[FULL, SLIDING]),
    "gemma2 ignores hidden_act": tiny("gemma2", hidden_act="relu"),
    "gemma2 uncapped": tiny("gemma2", attn_logit_softcapping=None, final_logit_softcapping=None),
    "phi3 short": tiny("phi3", original_max_position_embeddings=16),
    "phi3 yarn": tiny("phi3", rope_scaling=TINY["phi3"]["rope_scaling"] | {"type": "yarn"}),
    "qwen3_moe normalized": tiny("qwen3_moe", norm_topk_prob=True, use_sliding_window=False),
    "bert as a decoder": tiny("bert", is_decoder=True),
}

# Changes to the number of parameters, and keys that only look like one.
COUNTED = {
    **{f"{family} by default": bare(family) for family in TINY},
    "gpt2 untied": bare("gpt2", tie_word_embeddings=False, n_inner=None, n_embd=384),
    "gpt2 in Llama's words": bare("gpt2", hidden_size=384, num_hidden_layers=3),
    "llama with nulls": bare("llama", num_key_value_heads=None, head_dim=None, rope_scaling=None),
    "llama tied": bare("llama", tie_word_embeddings=True, head_dim=64, mlp_bias=True),
    "mistral has no biases": bare("mistral", attention_bias=True, mlp_bias=True, head_dim=96),
    "qwen2 with null heads": bare("qwen2", num_attention_heads=64, num_key_value_heads=None),
    "qwen2 with missing heads": bare("qwen2", num_attention_heads=64, attention_bias=False),
    "qwen3 keeps its head_dim": bare("qwen3", hidden_size=1024),
    "gemma2 untied": bare("gemma2", tie_word_embeddings=False, attention_bias=True),
    "phi3 grouped": bare("phi3", num_key_value_heads=8, attention_bias=True),
    "mixtral with fewer experts": bare("mixtral", num_local_experts=4, head_dim=None),
    "qwen3_moe, version 4": bare("qwen3_moe", num_experts=16, mlp_only_layers=None),
    "qwen3_moe, version 5": bare("qwen3_moe", num_local_experts=16, decoder_sparse_step=5),
    "qwen3_moe without experts": bare("qwen3_moe", num_experts=0),
    "bert untied": bare("bert", tie_word_embeddings=False),
    "vit with num_labels": bare("vit", num_labels=10, image_size=384, patch_size=32),
}

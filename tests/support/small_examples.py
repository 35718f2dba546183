"""The built-in transformers at sizes that tests can store and build."""

from typing import NamedTuple


class SmallExample(NamedTuple):
    model: str
    settings: dict
    lora_rank: int = 0

    def options(self):
        defines = [("-D", f"{key}={str(value).lower()}") for key, value in self.settings.items()]
        lora = ["--lora-rank", self.lora_rank] if self.lora_rank else []
        return [word for define in defines for word in define] + lora

    def but(self, **settings):
        return self._replace(settings=self.settings | settings)


# With the default eps of AdamW, PyTorch's own fp32 does not match its float64.
COMMON = {"batch": 2, "width": 12, "depth": 2, "hidden": 14, "adam_eps": 1e-3}
TEXT = COMMON | {"seq": 7, "vocab": 19}

GPT2 = SmallExample("gpt2", TEXT | {"heads": 3, "positions": 9})
LLAMA = SmallExample("llama", TEXT | {"width": 16, "heads": 4, "kv_heads": 2})
VIT = SmallExample("vit", COMMON | {"heads": 2, "size": 7, "patch": 2, "classes": 5})

SMALL_EXAMPLES = {
    "gpt2": GPT2,
    "llama": LLAMA,
    "llama_lora": LLAMA._replace(lora_rank=3),
    "llama_untied": LLAMA.but(depth=1, width=12, kv_heads=1, head_dim=6, rope_theta=50, tied=False),
    "vit": VIT,
}

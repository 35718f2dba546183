"""The PyTorch side of each NAME.model in this folder. record.py runs them.

A case is one forward pass. It returns its loss, or None, and its outputs by name.
"""

from functools import partial

import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

CASES = {}

# With the default eps, PyTorch's own fp32 does not match its float64.
ADAMW = partial(torch.optim.AdamW, lr=1e-3, eps=1e-3)


def case(optimizer=None, steps=10):
    def register(forward):
        CASES[forward.__name__] = (forward, optimizer, steps if optimizer else 1)
        return forward

    return register


@case(ADAMW)
def mlp(net, batch=7, width=13, depth=2, vocab=19):
    x = net.layer("embed", nn.Embedding, vocab, width)(net.integers("tokens", [batch], vocab))
    for i in range(depth):
        x = F.gelu(net.layer(f"layers.{i}", nn.Linear, width, width)(x))
    logits = net.layer("head", nn.Linear, width, vocab)(x)
    return F.cross_entropy(logits, net.integers("targets", [batch], vocab)), {"logits": logits}


@case(partial(ADAMW, lr=0.01, betas=(0.8, 0.95), weight_decay=0.1))
def tied(net):
    embed = net.layer("embed", nn.Embedding, 11, 6)
    x = embed(net.integers("ids", [2, 5], 11))
    for _ in range(3):
        x = torch.tanh(net.layer("cell", nn.Linear, 6, 6)(x))
    logits = F.linear(x, embed.weight)
    targets = net.integers("targets", [2, 5], 11)
    return F.cross_entropy(logits.flatten(0, 1), targets.flatten()), {"logits": logits}


@case(partial(ADAMW, lr=0.01))
def frozen(net):
    net.parameter("unused", [3])
    x = net.layer("first", nn.Linear, 7, 9)(net.floats("x", [5, 7]))
    base = net.layer("base", nn.Linear, 9, 9).requires_grad_(False)
    down = net.layer("down", nn.Linear, 9, 2, bias=False)
    y = base(x) + net.layer("up", nn.Linear, 2, 9, bias=False)(down(x))
    return F.mse_loss(y, net.floats("wanted", [5, 9])), {"y": y}


@case(partial(ADAMW, lr=0.01))
def recomputed(net):
    def gated(name, x):
        gate = net.layer(f"{name}.gate", nn.Linear, 6, 11)
        up = net.layer(f"{name}.up", nn.Linear, 6, 11)
        return x + net.layer(f"{name}.down", nn.Linear, 11, 6)(F.silu(gate(x)) * up(x))

    y = net.floats("x", [5, 6])
    for i in range(2):
        y = checkpoint(gated, f"blocks.{i}", y, use_reentrant=False)
    return F.mse_loss(y, net.floats("wanted", [5, 6])), {"y": y}


@case(partial(torch.optim.SGD, lr=0.05, momentum=0.9, weight_decay=0.01))
def momentum(net):
    ids = net.integers("ids", [12], 4)
    x = net.layer("embed", nn.Embedding, 4, 5, padding_idx=2)(ids)
    logits = F.relu(x) @ net.parameter("head.weight", [5, 7]) + net.parameter("head.bias", [7])
    targets = torch.where(ids == 1, -100, net.integers("targets", [12], 7))
    return F.cross_entropy(logits, targets), {"logits": logits}


@case(torch.optim.AdamW)
def default_adamw(net):
    """The gradient is given, and its sizes lie on both sides of the default eps."""
    sizes = net.given("g", lambda: torch.logspace(-11, 0, 24) * torch.tensor([1, -1]).repeat(12))
    return (net.parameter("w", [24], deviation=0.01) * sizes).sum(), {}


@case(partial(torch.optim.SGD, lr=0.01))
def elementwise(net):
    x, w = net.floats("x", [3, 7]), net.parameter("w", [7])
    z = x * w
    outputs = {
        "rectified": F.relu(z) + z.abs() + z.clamp(-0.5, 0.25),
        "gelus": F.gelu(z) - 2 * F.gelu(z, approximate="tanh"),
        "gates": F.silu(z) + z.sigmoid() * z.tanh(),
        "waves": z.sin() * w.cos(),
        "powers": (z * z + 1).log() + (-z.abs()).exp() + (z * z + 2).sqrt() + w**3 + 2**z,
        "chosen": torch.where(z >= x, z / (w * w + 1), -w),
        "rounded": z % 0.7 + x // -0.3 + (z * 3).long(),
    }
    return sum(y.mean() for y in outputs.values()), outputs


@case(partial(torch.optim.SGD, lr=0.01))
def shapes(net):
    x = net.floats("x", [2, 3, 6]) * net.parameter("w", [3, 6])
    a, b = x.split([2, 4], dim=-1)
    outputs = {
        "moved": x.permute(2, 0, 1).reshape(4, -1)[1:3],
        "joined": torch.cat([b, a.sum(-1, keepdim=True).expand(2, 3, 2)], 2).flatten(1),
        "product": x.transpose(1, 2) @ b.softmax(dim=1),
        "picked": x.gather(2, net.integers("picks", [2, 3, 4], 6)),
        "averaged": x.mean([0, 2]) + torch.arange(3) * torch.tensor([0.5, -1, 2]),
    }
    return sum((y * y).mean() for y in outputs.values()), outputs


@case()
def integers(net):
    ids = net.integers("ids", [4, 5], 20) - 10
    return None, {
        "quotients": ids // 3 + ids // -4,
        "remainders": ids % 3 + 10 * (ids % -4),
        "powers": ids**3 - ids.abs(),
        "halves": ids / 2,
        "totals": ids.sum(0),
        "best": (ids // 8).argmax(1),
    }

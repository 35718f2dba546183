"""The workloads in eager PyTorch, with its fused AdamW."""

import timing
import torch
from torch import nn
from torch.nn import functional as F


def training(model, loss):
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, fused=True)

    def run_steps(steps):
        for _ in range(steps):
            optimizer.zero_grad()
            loss().backward()
            optimizer.step()

    return run_steps


def mlp(batch, width, depth, vocab):
    hidden = [layer for _ in range(depth) for layer in (nn.Linear(width, width), nn.GELU())]
    model = nn.Sequential(nn.Embedding(vocab, width), *hidden, nn.Linear(width, vocab))
    tokens, targets = torch.randint(vocab, [2, batch])
    return training(model, lambda: F.cross_entropy(model(tokens), targets))


if __name__ == "__main__":
    torch.set_flush_denormal(True)  # as stepc does
    timing.main({"mlp": mlp})

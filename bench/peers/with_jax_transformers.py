"""gpt2 and llama in JAX, with tied embeddings. The layers are unrolled, as in the other peers."""

from collections.abc import Sequence
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import timing
from jax import Array
from with_jax import cross_entropy, linear_weights, random, training

Affine: TypeAlias = Sequence[Array]  # a weight or a scale, and a bias
Gpt2Weights: TypeAlias = tuple[Array, Array, list[list[Affine]], Affine]
LlamaWeights: TypeAlias = tuple[Array, list[list[Array]], Array]


def matrix(*shape: int) -> Array:
    return jnp.asarray(0.02 * random.standard_normal(shape, np.float32))


def attention(q: Array, k: Array, v: Array) -> Array:
    """Takes heads as [batch, seq, heads, head_dim], and returns them merged."""
    return jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(*q.shape[:2], -1)


def gpt2(
    batch: int,
    seq: int,
    width: int,
    depth: int,
    heads: int,
    hidden: int,
    vocab: int,
    positions: int,
    norm_eps: float,
    **_: float,
) -> timing.RunSteps:
    def norm(x: Array, scale: Array, bias: Array) -> Array:
        return jax.nn.standardize(x, epsilon=norm_eps) * scale + bias

    def dense(x: Array, weight: Array, bias: Array) -> Array:
        return x @ weight + bias

    def loss(weights: Gpt2Weights, tokens: Array, targets: Array) -> Array:
        words, places, layers, last_norm = weights
        x = words[tokens] + places[:seq]
        for first_norm, second_norm, qkv, out, up, down in layers:
            y = dense(norm(x, *first_norm), *qkv).reshape(batch, seq, 3 * heads, -1)
            x += dense(attention(*jnp.split(y, 3, axis=2)), *out)
            x += dense(jax.nn.gelu(dense(norm(x, *second_norm), *up)), *down)
        return cross_entropy(norm(x, *last_norm) @ words.T, targets)

    def norm_weights() -> Affine:
        return jnp.ones(width), jnp.zeros(width)

    shapes = [(width, 3 * width), (width, width), (width, hidden), (hidden, width)]
    layers = [
        [norm_weights(), norm_weights(), *(linear_weights(*shape) for shape in shapes)]
        for _ in range(depth)
    ]
    weights = matrix(vocab, width), matrix(positions, width), layers, norm_weights()
    return training(weights, loss, *jnp.int32(random.integers(vocab, size=(2, batch, seq))))


def llama(
    batch: int,
    seq: int,
    width: int,
    depth: int,
    heads: int,
    kv_heads: int,
    head_dim: int,
    hidden: int,
    vocab: int,
    norm_eps: float,
    rope_theta: float,
    **_: float,
) -> timing.RunSteps:
    frequencies = rope_theta ** -(np.arange(0, head_dim, 2) / head_dim)
    angles = np.float32(np.arange(seq)[:, None, None] * frequencies)
    cos, sin = np.cos(angles), np.sin(angles)

    def rope(x: Array) -> Array:
        low, high = jnp.split(x, 2, axis=-1)
        return jnp.concatenate([low * cos - high * sin, high * cos + low * sin], axis=-1)

    def norm(x: Array, scale: Array) -> Array:
        return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + norm_eps) * scale

    def loss(weights: LlamaWeights, tokens: Array, targets: Array) -> Array:
        words, layers, last_norm = weights
        x = words[tokens]
        for first_norm, second_norm, *qkv, out, gate, up, down in layers:
            y = norm(x, first_norm)
            q, k, v = ((y @ weight).reshape(batch, seq, -1, head_dim) for weight in qkv)
            x += attention(rope(q), rope(k), v) @ out
            y = norm(x, second_norm)
            x += (jax.nn.silu(y @ gate) * (y @ up)) @ down
        return cross_entropy(norm(x, last_norm) @ words.T, targets)

    shapes = [(width, count * head_dim) for count in (heads, kv_heads, kv_heads)]
    shapes += [(heads * head_dim, width), (width, hidden), (width, hidden), (hidden, width)]
    layers = [
        [jnp.ones(width), jnp.ones(width), *(matrix(*shape) for shape in shapes)]
        for _ in range(depth)
    ]
    weights = matrix(vocab, width), layers, jnp.ones(width)
    return training(weights, loss, *jnp.int32(random.integers(vocab, size=(2, batch, seq))))


if __name__ == "__main__":
    timing.main({("gpt2", "train"): gpt2, ("llama", "train"): llama})

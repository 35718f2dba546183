"""The workloads in JAX: the whole step under one jit, with its buffers donated."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import timing

LR, BETA1, BETA2, EPS, WEIGHT_DECAY = 1e-3, 0.9, 0.999, 1e-8, 0.01
random = np.random.default_rng(0)


def adamw(state, gradients):
    weights, first, second, step = state
    step += 1
    first = jax.tree.map(lambda m, g: BETA1 * m + (1 - BETA1) * g, first, gradients)
    second = jax.tree.map(lambda v, g: BETA2 * v + (1 - BETA2) * g * g, second, gradients)
    rate, correction = LR / (1 - BETA1**step), 1 / (1 - BETA2**step)

    def update(p, m, v):
        return p * (1 - LR * WEIGHT_DECAY) - rate * m / (jnp.sqrt(v * correction) + EPS)

    return jax.tree.map(update, weights, first, second), first, second, step


def training(weights, loss, *inputs):
    @partial(jax.jit, donate_argnums=0)
    def one_step(state, *inputs):
        value, gradients = jax.value_and_grad(loss)(state[0], *inputs)
        return adamw(state, gradients), value

    first, second = (jax.tree.map(jnp.zeros_like, weights) for _ in range(2))
    state = weights, first, second, jnp.float32(0)

    def run_steps(steps):
        nonlocal state
        for _ in range(steps):
            state, value = one_step(state, *inputs)
        jax.block_until_ready((state, value))

    return run_steps


def linear_weights(inputs, outputs):
    shapes = [(inputs, outputs), (outputs,)]
    return [jnp.float32(random.uniform(-1, 1, shape) / inputs**0.5) for shape in shapes]


def cross_entropy(logits, targets):
    chosen = jnp.take_along_axis(logits, targets[..., None], -1)[..., 0]
    return (jax.nn.logsumexp(logits, -1) - chosen).mean()


def mlp(batch, width, depth, vocab):
    def loss(weights, tokens, targets):
        table, layers, (head, head_bias) = weights
        x = table[tokens]
        for weight, bias in layers:
            x = jax.nn.gelu(x @ weight + bias, approximate=False)
        return cross_entropy(x @ head + head_bias, targets)

    table = jnp.float32(random.normal(size=(vocab, width)))
    layers = [linear_weights(width, width) for _ in range(depth)]
    tokens, targets = jnp.int32(random.integers(vocab, size=(2, batch)))
    return training((table, layers, linear_weights(width, vocab)), loss, tokens, targets)


if __name__ == "__main__":
    timing.main({("mlp", "train"): mlp})

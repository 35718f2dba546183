"""The workloads in JAX: the whole step under one jit, with its buffers donated."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import timing
from jax import Array

LR, BETA1, BETA2, EPS, WEIGHT_DECAY = 1e-3, 0.9, 0.999, 1e-8, 0.01
random = np.random.default_rng(0)

Tree: TypeAlias = "Array | Sequence[Tree]"
State: TypeAlias = tuple[Tree, Tree, Tree, Array]  # the weights, their two moments, and the step
Linear: TypeAlias = list[Array]  # weight and bias
MlpWeights: TypeAlias = tuple[Array, list[Linear], Linear]


def adamw(state: State, gradients: Tree) -> State:
    weights, first, second, step = state
    step += 1
    first = jax.tree.map(lambda m, g: BETA1 * m + (1 - BETA1) * g, first, gradients)
    second = jax.tree.map(lambda v, g: BETA2 * v + (1 - BETA2) * g * g, second, gradients)
    rate, correction = LR / (1 - BETA1**step), 1 / (1 - BETA2**step)

    def update(p: Array, m: Array, v: Array) -> Array:
        return p * (1 - LR * WEIGHT_DECAY) - rate * m / (jnp.sqrt(v * correction) + EPS)

    return jax.tree.map(update, weights, first, second), first, second, step


def training(weights: Tree, loss: Callable[..., Array], *inputs: Array) -> timing.RunSteps:
    def one_step(state: State, *inputs: Array) -> tuple[State, Array]:
        value, gradients = jax.value_and_grad(loss)(state[0], *inputs)
        return adamw(state, gradients), value

    compiled_step = jax.jit(one_step, donate_argnums=0)
    first, second = (jax.tree.map(jnp.zeros_like, weights) for _ in range(2))
    state = weights, first, second, jnp.float32(0)

    def run_steps(steps: int) -> None:
        nonlocal state
        for _ in range(steps):
            state, value = compiled_step(state, *inputs)
        jax.block_until_ready((state, value))

    return run_steps


def linear_weights(inputs: int, outputs: int) -> Linear:
    shapes = [(inputs, outputs), (outputs,)]
    return [jnp.float32(random.uniform(-1, 1, shape) / inputs**0.5) for shape in shapes]


def cross_entropy(logits: Array, targets: Array) -> Array:
    chosen = jnp.take_along_axis(logits, targets[..., None], -1)[..., 0]
    return (jax.nn.logsumexp(logits, -1) - chosen).mean()


def mlp(batch: int, width: int, depth: int, vocab: int) -> timing.RunSteps:
    def loss(weights: MlpWeights, tokens: Array, targets: Array) -> Array:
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

"""Prints the median microseconds of speed.c's plain training step in PyTorch or JAX.

Usage: peers.py torch|jax WIDTH DROPOUT THREADS
A WIDTH of "conv" is the convolutional network, in PyTorch. Each peer gets the faster of float32
and mixed precision.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, product
from typing import Any

import numpy as np

ROWS, INPUTS, CLASSES, BATCH = 1 << 15, 64, 10, 256
RATE, BETA1, BETA2, EPSILON = 1e-3, 0.9, 0.999, 1e-8
STEPS, ROUNDS, CONV_BATCH = 16, 15, 96

random = np.random.default_rng(0)
NUMBERS = random.uniform(-2, 2, (ROWS, INPUTS)).astype(np.float32)
LABELS = random.integers(CLASSES, size=ROWS)
BATCHES = random.permutation(ROWS).reshape(-1, STEPS, BATCH)

# Takes STEPS steps, given their rows.
Trainer = Callable[[Any], None]


def torch_trainers(widths: list[int], dropout: float) -> Iterator[Trainer]:
    import torch

    torch.set_num_threads(len(os.sched_getaffinity(0)))
    torch.set_flush_denormal(True)
    layers: list[Any] = []
    for inputs, units in pairwise(widths[:-1]):
        layers += [torch.nn.Linear(inputs, units), torch.nn.ReLU(inplace=True)]
        layers += [torch.nn.Dropout(dropout)] if dropout else []
    network = torch.nn.Sequential(*layers, torch.nn.Linear(*widths[-2:]))
    optimizer = torch.optim.Adam(network.parameters(), RATE, (BETA1, BETA2), EPSILON, fused=True)
    numbers, labels = torch.from_numpy(NUMBERS), torch.from_numpy(LABELS)

    def train(mixed: bool, batches: Any) -> None:
        for rows in torch.from_numpy(batches):
            optimizer.zero_grad()
            with torch.autocast("cpu", enabled=mixed):
                logits = network(numbers.index_select(0, rows))
                loss: Any = torch.nn.functional.cross_entropy(logits, labels[rows])
            loss.backward()
            optimizer.step()

    for mixed in (False, True):
        yield partial(train, mixed)


def torch_conv_trainer(channels_last: bool, mixed: bool) -> Trainer:
    """Takes one step, and is spared the shifts and flips."""
    import torch
    from torch import nn

    torch.set_num_threads(len(os.sched_getaffinity(0)))
    torch.set_flush_denormal(True)
    layers: list[Any] = []
    for inputs, units in pairwise((1, 32, 64, 128)):
        layers += [nn.Conv2d(inputs, units, 3, padding=1, bias=False), nn.MaxPool2d(2)]
        layers += [nn.BatchNorm2d(units), nn.SiLU(inplace=True)]
        layers += [nn.Conv2d(units, units, 3, padding=1, bias=False)]
        layers += [nn.BatchNorm2d(units), nn.SiLU(inplace=True)]
    network: Any = nn.Sequential(*layers, nn.MaxPool2d(3), nn.Flatten(), nn.Linear(128, CLASSES))
    layout = torch.channels_last if channels_last else torch.contiguous_format
    network.to(memory_format=layout)
    optimizer = torch.optim.AdamW(network.parameters(), RATE, fused=True)
    images = torch.randint(256, (ROWS, 1, 28, 28), dtype=torch.uint8)
    labels = torch.from_numpy(LABELS)

    def train(batches: Any) -> None:
        rows = torch.from_numpy(batches[0, :CONV_BATCH])
        optimizer.zero_grad()
        with torch.autocast("cpu", enabled=mixed):
            logits = network(((images[rows] - 127.5) / 64).to(memory_format=layout))
            loss: Any = nn.functional.cross_entropy(logits, labels[rows])
        loss.backward()
        optimizer.step()

    return train


def jax_trainer(widths: list[int], dropout: float, generator: str, precision: str) -> Trainer:
    import jax
    import jax.numpy as jnp

    numbers, labels = jnp.asarray(NUMBERS), jnp.asarray(LABELS)
    seed = jax.random.key(0, impl=generator)

    def loss(layers: Any, rows: Any, key: Any) -> Any:
        x, layers = jax.tree.map(lambda v: v.astype(precision), (numbers[rows], layers))
        for index, (kernel, bias) in enumerate(layers[:-1]):
            x = jax.nn.relu(x @ kernel + bias)
            if dropout:
                kept = jax.random.bernoulli(jax.random.fold_in(key, index), 1 - dropout, x.shape)
                x = jnp.where(kept, x / (1 - dropout), 0)
        logits = jax.nn.log_softmax((x @ layers[-1][0] + layers[-1][1]).astype("float32"))
        return -jnp.take_along_axis(logits, labels[rows, None], axis=1).mean()

    def step(state: Any, rows: Any) -> tuple[Any, Any]:
        layers, means, squares, count = state
        value, gradients = jax.value_and_grad(loss)(layers, rows, jax.random.fold_in(seed, count))
        count += 1
        means = jax.tree.map(lambda m, g: BETA1 * m + (1 - BETA1) * g, means, gradients)
        squares = jax.tree.map(lambda v, g: BETA2 * v + (1 - BETA2) * g * g, squares, gradients)
        rate = RATE * jnp.sqrt(1 - BETA2**count) / (1 - BETA1**count)
        layers = jax.tree.map(
            lambda w, m, v: w - rate * m / (jnp.sqrt(v) + EPSILON), layers, means, squares
        )
        return (layers, means, squares, count), value

    first = [
        (jnp.asarray(random.normal(0, inputs**-0.5, (inputs, units))), jnp.zeros(units))
        for inputs, units in pairwise(widths)
    ]
    state = (first, *(jax.tree.map(jnp.zeros_like, first) for _ in range(2)), jnp.int32(0))
    scan = jax.jit(lambda state, batches: jax.lax.scan(step, state, batches), donate_argnums=0)

    def train(batches: Any) -> None:
        nonlocal state
        state, losses = scan(state, batches)
        losses.block_until_ready()

    return train


def jax_trainers(widths: list[int], dropout: float) -> Iterator[Trainer]:
    """Dropout's cost depends on the random generator, so JAX may try both of its kinds."""
    os.environ["JAX_PLATFORMS"] = "cpu"
    for generator in ("threefry2x32", "unsafe_rbg") if dropout else ("threefry2x32",):
        for precision in ("float32", "bfloat16"):
            yield jax_trainer(widths, dropout, generator, precision)


def seconds_per_step(train: Trainer, clock: Callable[[], float]) -> float:
    train(BATCHES[-1])
    times = []
    for index in range(ROUNDS):
        start = clock()
        train(BATCHES[index % len(BATCHES)])
        times.append((clock() - start) / STEPS)
    return statistics.median(times)


def main() -> None:
    peer, width, dropout, threads = sys.argv[1], sys.argv[2], sys.argv[3], int(sys.argv[4])
    # Both size their thread pools by the cores that they may use.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])
    clock = time.process_time if threads == 1 else time.perf_counter
    if width == "conv":
        ways = product((False, True), repeat=2)
        each = (seconds_per_step(torch_conv_trainer(*way), clock) for way in ways)
        print(min(each) * STEPS * 1e6)
        return
    trainers = {"torch": torch_trainers, "jax": jax_trainers}[peer]
    widths = [INPUTS, *3 * [int(width)], CLASSES]
    times = [seconds_per_step(train, clock) for train in trainers(widths, float(dropout))]
    print(min(times) * 1e6)


if __name__ == "__main__":
    main()

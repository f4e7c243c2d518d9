"""Times step.c's training step beside three ways of taking it in PyTorch.

Usage: beside_torch.py cuda|cpu STEP-COMMAND...
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch
from torch.nn import functional

NETWORKS, ROWS, BATCH, DROPOUT = 40, 1 << 15, 256, 0.1
WIDTHS = [64, 256, 256, 256, 10]
STEPS, ROUNDS = 16, 15

# Trains every network on its row of a NETWORKS x BATCH tensor of the table's row numbers.
Step = Callable[[Any], None]


def one_by_one(numbers: Any, labels: Any) -> Step:
    """A module for each network, as most programs would have it, under one fused optimizer."""
    networks = torch.nn.ModuleList()
    for _ in range(NETWORKS):
        network = torch.nn.Sequential()
        for shape in pairwise(WIDTHS[:-1]):
            network.append(torch.nn.Linear(*shape))
            network.append(torch.nn.ReLU())
            network.append(torch.nn.Dropout(DROPOUT))
        networks.append(network.append(torch.nn.Linear(WIDTHS[-2], WIDTHS[-1])))
    optimizer = torch.optim.Adam(networks.to(numbers.device).parameters(), fused=True)

    def step(rows: Any) -> None:
        optimizer.zero_grad()
        batches = zip(networks, numbers[rows], labels[rows], strict=True)
        loss: Any = sum(functional.cross_entropy(network(x), y) for network, x, y in batches)
        loss.backward()
        optimizer.step()

    return step


def stacked(numbers: Any, labels: Any) -> Step:
    """The networks' weights stacked by hand, so that a layer is one batched product."""
    shapes = list(pairwise(WIDTHS))
    kernels = [(numbers.new_empty(NETWORKS, i, o).normal_(0, i**-0.5)) for i, o in shapes]
    biases = [numbers.new_zeros(NETWORKS, 1, o) for _, o in shapes]
    weights = [weight.requires_grad_() for weight in kernels + biases]
    optimizer = torch.optim.Adam(weights, fused=True, capturable=numbers.is_cuda)

    def step(rows: Any) -> None:
        optimizer.zero_grad()
        x = numbers[rows]
        for kernel, bias in zip(kernels[:-1], biases[:-1], strict=True):
            x = functional.dropout(torch.baddbmm(bias, x, kernel).relu(), DROPOUT)
        logits = torch.baddbmm(biases[-1], x, kernels[-1]).flatten(0, 1)
        loss: Any = NETWORKS * functional.cross_entropy(logits, labels[rows].flatten())
        loss.backward()
        optimizer.step()

    return step


def stacked_in_a_graph(numbers: Any, labels: Any) -> Step:
    """The same, replayed as a CUDA graph. PyTorch asks for a warm-up on a side stream."""
    cuda: Any = torch.cuda
    step = stacked(numbers, labels)
    fixed_rows = labels.new_zeros(NETWORKS, BATCH)
    side = cuda.Stream()
    side.wait_stream(cuda.current_stream())
    with cuda.stream(side):
        for _ in range(3):
            step(fixed_rows)
    cuda.current_stream().wait_stream(side)
    graph = cuda.CUDAGraph()
    with cuda.graph(graph):
        step(fixed_rows)

    def replay(rows: Any, _keeps_weights_alive: Step = step) -> None:
        fixed_rows.copy_(rows)
        graph.replay()

    return replay


def microseconds(make_step: Callable[[Any, Any], Step], device: str) -> float:
    numbers = torch.rand(ROWS, WIDTHS[0], device=device) * 4 - 2
    labels = torch.randint(WIDTHS[-1], (ROWS,), device=device)
    batches = torch.randint(ROWS, (STEPS, NETWORKS, BATCH), device=device)
    step = make_step(numbers, labels)
    times = []
    for _ in range(1 + ROUNDS):
        start = time.perf_counter()
        for rows in batches:
            step(rows)
        if numbers.is_cuda:
            torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / STEPS)
    return 1e6 * statistics.median(times[1:])


def main() -> None:
    device, *command = sys.argv[1:]
    on_gpu = device == "cuda"
    peers = [one_by_one, stacked, *([stacked_in_a_graph] if on_gpu else [])]
    print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name() if on_gpu else device}")
    for tf32 in (False, True) if on_gpu else (False,):
        torch.set_float32_matmul_precision("high" if tf32 else "highest")
        ours = float(subprocess.check_output([*command, device + ("+tf32" if tf32 else "")]))
        print(f"{'TF32' if tf32 else 'FP32'}: adanet takes {ours:.0f} microseconds a step")
        for peer in peers:
            theirs = microseconds(peer, device)
            name = peer.__name__.replace("_", " ")
            print(f"  PyTorch, {name:<19} {theirs:9.0f}, or {theirs / ours:.2f} times as long")


if __name__ == "__main__":
    main()

"""The floating-point operations in a translator's matrix products, and how fast they could go."""

import time

import numpy as np

from minitfm import TransformerConfig
from minitfm.data.batching import Batch
from minitfm.machine import usable_cores
from minitfm.parallel.threads import cpu_workers
from minitfm.special_tokens import PAD


def forward_flops(config: TransformerConfig, batch: Batch) -> int:
    """Of real tokens only."""
    source, target = (batch.source != PAD).sum(1), (batch.target[:, 1:] != PAD).sum(1)
    square, feed_forward = config.d_model**2, 2 * config.d_model * config.d_ff
    # A source token meets four matrices in the encoder, and two in cross-attention.
    weights = source * (6 * square + feed_forward) + target * (6 * square + feed_forward)
    attention = 2 * config.d_model * (source**2 + source * target + target**2)
    output = target * config.d_model * config.vocab_size
    return 2 * int((config.layers * (weights + attention) + output).sum())


def training_flops(config: TransformerConfig, batch: Batch) -> int:
    """Backward takes two products for each one that forward took."""
    return 3 * forward_flops(config, batch)


def peak_gigaflops(size: int = 1024, repeats: int = 12) -> float:
    """The rate when every core does nothing but large float32 products of its own."""
    square, cores = np.ones((size, size), np.float32), usable_cores()
    with cpu_workers(cores, cores) as workers:
        began = time.perf_counter()
        workers.map(lambda _: (square @ square)[0, 0], range(repeats * cores))
        return round(2 * size**3 * repeats * cores / (time.perf_counter() - began) / 1e9, 1)


def pytorchs_gigaflops(size: int = 1024, repeats: int = 24) -> float:
    """The same rate, in the BLAS that PyTorch has."""
    import torch

    torch.set_num_threads(usable_cores())
    square, began = torch.ones(size, size), time.perf_counter()
    for _ in range(repeats):
        square @ square
    return round(2 * size**3 * repeats / (time.perf_counter() - began) / 1e9, 1)

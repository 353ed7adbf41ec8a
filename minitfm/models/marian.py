"""Marian (Junczys-Dowmunt et al. 2018), the model of the OPUS-MT translators.

It is the paper's model, with habits of its own: its sinusoids are in another order, its logits
have a fixed bias, and its padding is not id 0.
"""

import numpy as np
from numpy.random import Generator

from minitfm import nn, ops
from minitfm.backend import Array, array_module
from minitfm.models.config import MarianConfig
from minitfm.models.transformer import Transformer
from minitfm.nn.penalties import counting_only
from minitfm.tensors.tensor import Tensor


class SinesThenCosines(nn.SinusoidalPositions):
    """The paper's sinusoids alternate. These are the same numbers, with all the sines first."""

    def forward(self, x: Tensor, start: int = 0) -> Tensor:
        xp = array_module(x.data)
        (papers,) = super().forward(Tensor(xp.zeros((1, *x.shape[1:]), x.dtype)), start).data
        return x + xp.hstack([papers[:, 0::2], papers[:, 1::2]])


class Marian(Transformer):
    config: MarianConfig

    def __init__(self, config: MarianConfig, seed: int | Generator = 0) -> None:
        super().__init__(config, seed)
        self.positions = SinesThenCosines()
        self.bias = nn.Parameter(np.zeros((1, config.vocab_size)), requires_grad=False)
        self.eval()

    def tables(self, rng: Generator) -> list[nn.Embedding]:
        config = self.config
        return [nn.Embedding(config.vocab_size, config.d_model, rng, config.scale_embedding)] * 3

    def logits(self, x: Tensor) -> Tensor:
        return super().logits(x) + self.bias

    def loss(self, source: Array, target: Array, smoothing: float = 0.0) -> Tensor:
        """The fused loss takes no bias. But x·row + bias is the dot product [x, 1]·[row, bias]."""
        target = self.target_embedding.checked(target)
        given, wanted = target[:, :-1], target[:, 1:]
        with counting_only(real := wanted != self.config.pad):
            x = self.decode(given, self.encode(source))
        x = ops.concatenate(x, array_module(x.data).ones((*given.shape, 1), x.dtype), axis=-1)
        table = ops.concatenate(self.output_embedding.table, self.bias.transpose(), axis=-1)
        return ops.projected_cross_entropy(x, table, wanted, real, smoothing)

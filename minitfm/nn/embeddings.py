"""From token ids to vectors that say which token it is (§3.4) and where it stands (§3.5)."""

import functools
import math
from typing import Any

import numpy as np
from numpy.random import Generator

from minitfm import ops
from minitfm.aliases import alias, with_aliases
from minitfm.autograd import data_of
from minitfm.backend import Array, device_of, to_device
from minitfm.nn.module import Module, Parameter
from minitfm.seeding import generator
from minitfm.tensors.tensor import Tensor


class Embedding(Module):
    """One learned row for each token, multiplied by √d_model.

    The rows start at variance 1/d_model, which suits their second job as the output projection.
    The factor brings them to variance 1, so that the positions added next do not drown them.
    With no `rng` it is PyTorch's layer instead, whose rows start at variance 1, with no factor.
    """

    weight = alias("table")

    @with_aliases
    def __init__(
        self, vocab_size: int, d_model: int, rng: Generator | None = None, scaled: bool = True
    ) -> None:
        spread = d_model**-0.5 if rng else 1.0
        self.table = Parameter(generator(rng).normal(0, spread, (vocab_size, d_model)))
        self.scale = math.sqrt(d_model) if scaled and rng else 1.0

    def forward(self, ids: Array) -> Tensor:
        return ops.embedding(self.table, self.checked(ids), self.scale)

    def checked(self, ids: Array) -> Array:
        """`ids` on the table's device. They are checked on the host: a GPU would wrap around."""
        if device_of(ids := data_of(ids)) == "cpu":
            ids, size = np.asarray(ids), len(self.table)
            if ids.dtype.kind not in "iu" or not np.all((ids >= 0) & (ids < size)):
                raise ValueError(f"token ids must be whole numbers from 0 to {size - 1}")
        return to_device(ids, self.table.device)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "table":
            if value.layout == "linear":  # a Linear's weight, which is being tied to this
                value.data = value.data.T.copy()
            value.layout = "table"


def sinusoids(length: int, d_model: int) -> np.ndarray:
    """PE[pos, 2i] = sin(pos / 10000^(2i/d_model)), and PE[pos, 2i+1] is the cosine."""
    column = np.arange(d_model)
    angles = np.arange(length)[:, None] / 10000 ** (2 * (column // 2) / d_model)
    return np.where(column % 2 == 0, np.sin(angles), np.cos(angles))


@functools.cache
def _stored_sinusoids(length: int, d_model: int, dtype: np.dtype, device: str) -> Array:
    return to_device(sinusoids(length, d_model).astype(dtype), device)


class SinusoidalPositions(Module):
    """Adds each position's sinusoids. They come from a formula, so no sentence is too long."""

    def forward(self, x: Tensor, start: int = 0) -> Tensor:
        _, time, d_model = x.shape
        stop = start + time
        table = _stored_sinusoids(1 << stop.bit_length(), d_model, x.dtype, x.device)
        return x + Tensor(table[start:stop])

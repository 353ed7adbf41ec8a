"""Three other ways to tell a model where its tokens stand.

Learned positions are added to the embeddings, as the sinusoids are. Rotation and a relative bias
act inside attention, and let it see only how far apart two tokens are.
"""

import numpy as np
from numpy.random import Generator

from minitfm import ops
from minitfm.backend import Array, array_module
from minitfm.errors import InputError
from minitfm.nn.module import Module, Parameter
from minitfm.ops.rotary import NO_SCALING, RopeScaling
from minitfm.seeding import generator
from minitfm.tensors.tensor import Tensor


class LearnedPositions(Module):
    """Adds one learned row for each position, as GPT-2 and BERT do. The rows can run out."""

    def __init__(
        self, context: int, d_model: int, rng: Generator | None = None, scale: float = 1.0
    ) -> None:
        self.table = Parameter(generator(rng).normal(0, d_model**-0.5, (context, d_model)))
        self.scale = scale  # that of the embeddings, so that neither drowns the other

    def forward(self, x: Tensor, start: int = 0) -> Tensor:
        stop = start + x.shape[1]
        if stop > len(self.table):
            raise InputError(
                f"this model has learned {len(self.table):,} positions, and was given {stop:,} "
                "tokens. Give it fewer at once."
            )
        return x + ops.embedding(self.table, array_module(x.data).arange(start, stop), self.scale)


class RotaryPositions(Module):
    """Llama's. Turning two vectors alike leaves their dot product, so only distance counts."""

    def __init__(self, d_key: int, base: float = 10_000, scaling: RopeScaling = NO_SCALING) -> None:
        self.d_key, self.base, self.scaling = d_key, base, scaling

    def forward(self, x: Tensor, start: int = 0) -> Tensor:
        return ops.rotate(x, self.d_key, start, self.base, self.scaling)


def distance_buckets(distances: Array, buckets: int, farthest: int) -> Array:
    """Half of the buckets hold one distance each. The others widen geometrically to `farthest`."""
    xp, exact = array_module(distances), buckets // 2
    progress = xp.log(xp.maximum(distances, exact) / exact) / np.log(farthest / exact)  # 0 to 1
    # A distance on the very edge of a bucket must not be rounded into the one before.
    wide = exact + (progress * (buckets - exact) + 1e-9).astype(distances.dtype)
    return xp.where(distances < exact, distances, xp.minimum(wide, buckets - 1))


class RelativeBias(Module):
    """T5's positions (Raffel et al. 2020): a learned number for each head and each distance.

    It is added to the attention score. All the layers of a stack share one table.
    """

    def __init__(
        self, heads: int, rng: Generator, causal: bool, buckets: int = 32, farthest: int = 128
    ) -> None:
        self.table = Parameter(rng.normal(0, 1, (buckets, heads)))
        self.causal, self.farthest = causal, farthest

    def forward(self, queries: int, keys: int) -> Tensor:
        """→ [heads, queries, keys]. The queries are the last of the keys, as with a KV cache."""
        xp, buckets = array_module(self.table.data), len(self.table)
        positions = xp.arange(keys)
        behind = positions[keys - queries :] - positions[:, None]  # [keys, queries]
        if self.causal:
            rows = distance_buckets(xp.maximum(behind, 0), buckets, self.farthest)
        else:  # the second half of the table is for keys that lie ahead
            half = buckets // 2
            rows = distance_buckets(abs(behind), half, self.farthest) + half * (behind < 0)
        return ops.embedding(self.table, rows).transpose(0, 2)

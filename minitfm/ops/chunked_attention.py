"""Chunked attention for long inputs, a tile of scores at a time, as in FlashAttention (Dao 2022).

The usual form keeps a weight for every query and key, so twice the length takes four times the
memory. This one makes the scores of a few queries, uses them while they are in the cache, and
lets them go. It keeps one number for each query, from which backward makes the weights again.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from minitfm.autograd import Backward, op
from minitfm.backend import Array, array_module, device_of
from minitfm.ops.arguments import as_mask, require_sentences
from minitfm.ops.fast_numpy import row_sums
from minitfm.ops.heads import join_heads, split_heads

QUERIES_IN_A_TILE = 128
LONG = 384  # queries; with fewer, the usual form is as fast


class Tile(NamedTuple):
    """Some queries, and the keys up to the last that any of them may see."""

    queries: slice
    keys: slice
    limits: Array  # −∞ where one of the last few keys is hidden; the keys before are seen by all

    def scores(self, q: Array, k: Array, head: tuple[int, ...]) -> Array:
        """In one head of one sentence: [queries, keys]."""
        scores, limits = q[head][self.queries] @ k[head][self.keys].T, self.limits[head]
        last_few = scores[:, scores.shape[1] - limits.shape[1] :]
        array_module(q).fmin(last_few, limits, out=last_few)  # as in `softmax`
        return scores


def tiles_of(mask: Array, shape: tuple[int, ...], size: int) -> Iterator[Tile]:
    """Under a causal mask they cover little more than half of the scores."""
    xp, (batch, heads, queries, keys) = array_module(mask), shape
    mask = xp.broadcast_to(mask, np.broadcast_shapes(mask.shape, (1, 1, queries, keys)))
    for rows in (slice(first, first + size) for first in range(0, queries, size)):
        seen = mask[:, :, rows]
        by_key = xp.moveaxis(seen, -1, 0).copy().tobytes()  # bytes are far quicker to search
        each = len(by_key) // keys
        stop = max(by_key.rfind(True), 0) // each + 1
        start = by_key.find(False) // each if False in by_key else stop
        limits = xp.where(seen[..., start:stop], np.float32(np.nan), np.float32(-np.inf)).copy()
        yield Tile(rows, slice(stop), xp.broadcast_to(limits, (batch, heads, *limits.shape[2:])))


def with_column(x: Array, column: Array) -> Array:
    """[a, s] · [b, −1] = a · b − s, so a product can do a subtraction and save a pass."""
    wider = array_module(x).empty((*x.shape[:-1], x.shape[-1] + 1), x.dtype)
    wider[..., :-1], wider[..., -1:] = x, column
    return wider


@op
def chunked_attention(
    q: Array,
    k: Array,
    v: Array,
    mask: Array | None = None,
    heads: int = 1,
    scale: float | None = None,
    size: int = QUERIES_IN_A_TILE,
) -> tuple[Array, Backward]:
    """What `attention` computes, if q, k and v have the same batch."""
    require_sentences(q, k, v)
    xp, shape = array_module(q), (len(q), heads, q.shape[1], k.shape[1])
    scale = (q.shape[2] // heads) ** -0.5 if scale is None else scale
    mask = as_mask(np.True_ if mask is None else mask, shape, device_of(q))
    work = list(itertools.product(np.ndindex(shape[:2]), tiles_of(mask, shape, size)))
    # Each head's rows now lie together in memory. The last column of q is 0 until its tile is done,
    # and then holds ln Σ exp(scores), so that backward's scores are ln(weights) with no more work.
    q = with_column(split_heads(q * scale, heads), 0)
    k, v = (with_column(split_heads(x, heads), -1) for x in (k, v))
    y = xp.empty((*shape[:3], v.shape[3] - 1), q.dtype)
    for head, tile in work:
        e = tile.scores(q, k, head)
        highest = xp.maximum(e.max(1, keepdims=True), np.finfo(e.dtype).min)  # never −∞ + ∞
        e -= highest
        total = xp.maximum(row_sums(xp.exp(e, out=e)), 1)  # it is less only if every key is hidden
        y[head][tile.queries] = e @ v[head][tile.keys, :-1] / total
        q[head][tile.queries, -1:] = highest + xp.log(total)

    def backward(dy: Array) -> tuple[Array, ...]:
        # Softmax's backward takes Σ weights · dweights from each dweight, and that sum is dy · y.
        dy = split_heads(dy, heads)
        dy = with_column(dy, (dy * y).sum(-1, keepdims=True))
        dq, dk, dv = (xp.zeros(x[..., :-1].shape, x.dtype) for x in (q, k, v))
        for head, tile in work:
            queries, keys = (*head, tile.queries), (*head, tile.keys)
            weights = tile.scores(q, k, head)
            xp.exp(weights, out=weights)
            dscores = dy[queries] @ v[keys].T
            dscores *= weights
            dq[queries] = dscores @ k[keys][:, :-1] * scale
            dk[keys] += dscores.T @ q[queries][:, :-1]
            dv[keys] += weights.T @ dy[queries][:, :-1]
        return join_heads(dq), join_heads(dk), join_heads(dv)

    return join_heads(y), backward


def is_long(q: Array, k: Array, v: Array) -> bool:
    """Whether it pays. A GPU would wait for the loop, and has a kernel that does the same."""
    return q.shape[1] >= LONG and len(q) == len(k) == len(v) and array_module(q) is np

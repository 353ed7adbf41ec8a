"""Sums and products that mean just what their names say, written the way that NumPy does fastest.

Lesson 19 measures them. On a GPU each is the plain expression.
"""

from typing import Any

import numpy as np

from minitfm.backend import Array, array_module

BLOCK = 2**17  # numbers that fit in one core's own cache


def as_rows(x: Array) -> Array:
    """[..., width] → [rows, width]. One large product is far faster than a stack of small ones."""
    return x.reshape(-1, x.shape[-1])


def in_blocks(x: Array, like: Array = None) -> list[Array]:
    """Views of a few rows each, cut as `like` would be. Passes over a block stay in the cache."""
    like = x if like is None else like
    rows = max(1, BLOCK // like.shape[1] if array_module(like) is np else len(like))
    return [x[first : first + rows] for first in range(0, len(like), rows)]


def row_sums(x: Array) -> Array:
    """[rows, width] → [rows, 1]. NumPy's own sum is slow over short rows; a product is not."""
    if array_module(x) is np:
        return (x @ np.ones(x.shape[1], x.dtype))[:, None]
    return x.sum(1, keepdims=True)


def column_sums(x: Array) -> Array:
    """[rows, width] → [width]."""
    return np.ones(len(x), x.dtype) @ x if array_module(x) is np else x.sum(0)


def row_dots(a: Array, b: Array) -> Array:
    """The dot product of each row of `a` with the same row of `b`: [rows, width] → [rows, 1]."""
    if array_module(a) is np:
        return np.einsum("ij,ij->i", a, b)[:, None]
    return (a * b).sum(1, keepdims=True)


def zero_unless(kept: Array, x: Array) -> Array:
    """where(kept, x, 0), ten times as fast. It multiplies the bits, since ∞ · 0 would be NaN."""
    if array_module(x) is not np:
        return array_module(x).where(kept, x, 0)
    return (x.view(f"i{x.itemsize}") * kept).view(x.dtype)


def sum_rows_by_id(rows: Array, ids: Array, count: int) -> Array:
    """A table of `count` rows, whose row i is the sum of all rows[n] with ids[n] == i."""
    xp = array_module(rows)
    table = xp.zeros((count, rows.shape[1]), rows.dtype)
    if xp is np:  # add.at is slow here: sort equal ids together, and sum each run at once
        ids = np.where(ids < 0, ids + count, ids) if (ids < 0).any() else ids  # −1 is the last row
        order = np.argsort(ids, kind="stable")
        distinct, run_starts = np.unique(ids[order], return_index=True)
        repeats = len(distinct) < len(ids)
        table[distinct] = np.add.reduceat(rows[order], run_starts) if repeats else rows[order]
    else:  # CuPy's reduceat loses precision, and its add.at is fast
        xp.add.at(table, ids, rows)
    return table


def product_for_softmax(a: Array, b: Array) -> Array:
    """a @ b for equal stacks of matrices, stored so that sums over the last axis are fast.

    NumPy reduces slowly along a short axis that is innermost in memory, so the last axis is made
    the outermost. The values and the shape are those of a @ b.
    """
    if array_module(a) is not np or a.shape[-2] == 1:  # a lone row gains less than it costs
        return a @ b
    storage = np.empty((b.shape[-1], *a.shape[:-1]), a.dtype)
    return np.matmul(a, b, out=np.moveaxis(storage, 0, -1))


def lower_triangle(xp: Any, queries: int, keys: int) -> Array:
    """[queries, keys], where the last query sees all keys, and each one before it a key fewer."""
    if xp is np and queries * keys > 2**17:
        # Each row is the next one shifted, so all can be read-only windows onto one line of bytes.
        line = bytes([True] * keys + [False] * (queries - 1))
        return np.ndarray((queries, keys), bool, line, offset=queries - 1, strides=(-1, 1))
    mask = xp.arange(keys - queries, keys)[:, None] >= xp.arange(keys)
    return np.asfortranarray(mask) if xp is np else mask  # keys first, as those scores are stored

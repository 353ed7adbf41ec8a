"""Products with a matrix of weights, and looking up its rows."""

import cupy
import numpy as np

from minitfm.autograd import Backward, op
from minitfm.backend import Array
from minitfm.cuda.context import Context, dense
from minitfm.cuda.launch import WARPS, blocks_for
from minitfm.ops.fast_numpy import as_rows


@op
def project(x: Array, weight: Array, learned: bool, gpu: Context) -> tuple[Array, Backward]:
    """xW: a linear layer without its bias."""
    rows, rounded = as_rows(dense(x)), gpu.rounded(weight)

    def backward(dy: Array) -> tuple[Array, ...]:
        dy = as_rows(dense(dy))
        dweight = gpu.product(rows.T, dy, gpu.gradient(weight), add=True) if learned else None
        return gpu.for_engine(gpu.product(dy, rounded.T).reshape(x.shape), dweight)

    return gpu.product(rows, rounded).reshape(*x.shape[:-1], -1), backward


@op
def embedding(
    table: Array, ids: Array, scale: float = 1, *, gpu: Context
) -> tuple[Array, Backward]:
    ids, width, dtype = dense(cupy.asarray(ids, np.int64)), table.shape[1], table.dtype
    table = table.astype(np.float32, copy=False)  # an encoder also picks rows of its activations
    blocks, settings = blocks_for(ids.size, WARPS), (ids, ids.size, *table.shape, scale)
    y = gpu.empty((*ids.shape, width))
    gpu.kernel("embedding.embedding_forward")(blocks, y, dense(table), *settings)

    def backward(dy: Array) -> tuple[Array, ...]:
        dtable: Array = gpu.gradient(table)
        gpu.kernel("embedding.embedding_backward")(blocks, dtable, dense(dy), *settings)
        return gpu.for_engine(dtable.astype(dtype, copy=False))

    return y, backward

"""Attention, in one kernel each way at any length, and the rotation of its queries and keys."""

from typing import Any

import cupy
import numpy as np

from minitfm.autograd import Backward, op
from minitfm.backend import Array
from minitfm.cuda.context import Context, dense
from minitfm.cuda.launch import LANES, WARPS, blocks_for
from minitfm.ops.arguments import as_mask
from minitfm.ops.rotary import NO_SCALING, RopeScaling, cos_and_sin

TILE = LANES  # the queries or keys that a block takes


def mask_arguments(mask: Array | None, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """The mask as it is stored, and its steps along [batch, heads, queries, keys]."""
    if mask is None:
        return None, 0, 0, 0, 0
    mask = dense(as_mask(mask, shape, "cuda"))
    return mask, *cupy.broadcast_to(mask, shape).strides


def where_they_lie(k: Array, v: Array) -> tuple[Array, Array, int]:
    """Keys, values, and the tokens that a sentence has room for. A cache is not copied."""
    row = k.shape[2] * k.itemsize
    if k.strides == v.strides and k.strides[1:] == (row, k.itemsize) and k.strides[0] % row == 0:
        return k[0], v[0], k.strides[0] // row  # a kernel is given only the address
    return dense(k), dense(v), k.shape[1]


@op
def attention(
    q: Array,
    q_bias: Array | None,
    k: Array,
    k_bias: Array | None,
    v: Array,
    v_bias: Array | None,
    mask: Array | None,
    heads: int,
    scale: float,
    gpu: Context,
) -> tuple[Array, Backward]:
    """If k and v are narrower than q, each of their heads serves a group of its heads."""
    (batch, queries, width), keys = q.shape, k.shape[1]
    q, biases = dense(q), (dense(q_bias), dense(v_bias))
    sizes = heads, width // k.shape[2], queries, keys
    weighing = scale, *mask_arguments(mask, (batch, heads, queries, keys))
    query_tiles, key_tiles = blocks_for(queries, TILE), blocks_for(keys, TILE)

    y, log_totals = gpu.empty(q.shape), cupy.empty((batch, heads, queries), np.float32)
    *stored, room = where_they_lie(k, v)
    launch = gpu.kernel("attention.attention_forward", width // heads)
    launch(
        (batch * heads, query_tiles), y, log_totals, q, *stored, *biases, *sizes, room, *weighing
    )

    def backward(dy: Array) -> tuple[Array, ...]:
        dq, dk, dv = (gpu.empty(x.shape) for x in (q, k, v))
        dq_bias, dk_bias, dv_bias = map(gpu.gradient, (q_bias, k_bias, v_bias))
        results = dq, dk, dv, dq_bias, dv_bias  # dk_bias stays zero, as attention.cu explains
        inputs = dense(dy), y, log_totals, q, dense(k), dense(v), *biases
        launch = gpu.kernel("attention.attention_backward", width // heads)
        launch((batch * heads, query_tiles + key_tiles), *results, *inputs, *sizes, *weighing)
        return gpu.for_engine(dq, dq_bias, dk, dk_bias, dv, dv_bias)

    return y, backward


@op
def rotate(
    x: Array,
    d_head: int,
    start: int = 0,
    base: float = 1e4,
    scaling: RopeScaling = NO_SCALING,
    *,
    gpu: Context,
) -> tuple[Array, Backward]:
    batch, time, width = x.shape
    if d_head % 2 or width % d_head:
        raise ValueError(f"rotate: a width of {width} is not made of even heads of {d_head}")
    length = 1 << (start + time).bit_length()
    table = cos_and_sin(length, d_head, base, scaling, np.dtype("f"), "cuda")
    settings = *table[:, start : start + time], batch * time, time, width, d_head

    def turned(x: Array, direction: int) -> Array:
        y, blocks = gpu.empty(x.shape), blocks_for(batch * time, WARPS)
        gpu.kernel("rotary.rotate")(blocks, y, dense(x), *settings, direction)
        return y

    return turned(x, 1), lambda dy: (turned(dy, -1),)

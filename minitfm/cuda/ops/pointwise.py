"""Whatever treats each number on its own: a bias, an activation, a gate, dropout, a sum."""

import cupy
import numpy as np

from minitfm.autograd import Backward, op
from minitfm.backend import Array
from minitfm.cuda.context import Context, dense, dropout_arguments
from minitfm.cuda.launch import LANES, THREADS, WARPS, at_most, blocks_for
from minitfm.ops.noise import DropoutSpec
from minitfm.special_tokens import END, UNKNOWN

IDENTITY, RELU, GELU, GELU_TANH, SILU = range(5)  # as in pointwise.cu
RUN = 4  # the rows that a thread takes at a time


@op
def pointwise(
    x: Array,
    bias: Array | None,
    factor: Array | None,
    residual: Array | None,
    activation: int,
    spec: DropoutSpec | None,
    gpu: Context,
) -> tuple[Array, Backward]:
    """residual + Dropout(activation(x + bias) · factor)."""
    x, factor, width = dense(x), dense(factor), x.shape[-1]
    rows, across = x.size // width, blocks_for(width, LANES)
    blocks = at_most(across * blocks_for(rows, WARPS * RUN), 16)
    grid = across, blocks_for(blocks, across)
    settings = factor, dense(bias), rows, width, activation, *dropout_arguments(spec)
    y = gpu.empty(x.shape)
    gpu.kernel("pointwise.pointwise_forward")(grid, y, dense(residual), x, *settings)
    kept = None if activation == IDENTITY and factor is None else x

    def backward(dy: Array) -> tuple[Array, ...]:
        if kept is None and bias is None and spec is None:  # a plain sum
            return dy, None, None, dy
        dfactor = None if factor is None else gpu.empty(dy.shape)
        gradients = gpu.empty(dy.shape), gpu.gradient(bias), dfactor
        gpu.kernel("pointwise.pointwise_backward")(grid, *gradients, dense(dy), kept, *settings)
        return gpu.for_engine(*gradients, dy)

    return y, backward


def is_repeated_in(term: tuple[int, ...], whole: tuple[int, ...]) -> bool:
    """Whether a term of this shape broadcasts along the leading axes alone, if at all."""
    own = tuple(np.trim_zeros(np.array(term, int) - 1, "f") + 1)  # without its leading ones
    return 0 < len(own) <= len(term) < len(whole) and whole[-len(own) :] == own


@op
def add_to_each(x: Array, term: Array, learned: bool, gpu: Context) -> tuple[Array, Backward]:
    """x + term for every sentence of a batch, as positions are added. Sinusoids are not learned."""
    shape, size = term.shape, term.size

    def backward(dy: Array) -> tuple[Array, Array]:
        if not learned:
            return dy, None
        rows = cupy.ascontiguousarray(dy).reshape(-1, size)  # a product sums them, in float32
        return dy, gpu.product(cupy.ones((1, len(rows)), dy.dtype), rows).reshape(shape)

    return x + term, backward


def hide_words(ids: Array, spec: DropoutSpec | None, gpu: Context) -> Array:
    if spec is None:
        return ids
    ids = dense(cupy.asarray(ids, np.int64))
    shown, settings = cupy.empty_like(ids), (ids.size, END, UNKNOWN, *dropout_arguments(spec))
    gpu.kernel("pointwise.hide_words")(blocks_for(ids.size, THREADS), shown, ids, *settings)
    return shown

"""The smoothed loss, alone and with the projection to the vocabulary before it."""

import math
from collections.abc import Callable

import cupy
import numpy as np

from minitfm.autograd import Backward, op
from minitfm.backend import Array
from minitfm.cuda.context import Context, dense
from minitfm.cuda.launch import blocks_for
from minitfm.ops.arguments import one_for_each_place
from minitfm.ops.fast_numpy import as_rows


def scored(
    write_logits: Callable[[Array], object],
    shape: tuple[int, ...],
    targets: Array,
    mask: Array | None,
    smoothing: float,
    gpu: Context,
) -> tuple[Array, Callable[[Array], Array]]:
    """The loss of logits [..., V], and a function from its gradient to theirs, as [rows, V]."""
    places, rows, vocab_size = shape[:-1], math.prod(shape[:-1]), shape[-1]
    targets = dense(cupy.asarray(one_for_each_place("targets", targets, places, "cuda"), np.int64))
    if mask is not None:
        mask = one_for_each_place("entries in the mask", mask, places, "cuda")
        mask = dense(cupy.asarray(mask, bool))

    step = 8 * blocks_for(vocab_size, 8)  # rows start on 16 bytes, for loss.cu and the tensor cores
    logits = cupy.empty((rows, step), np.float32)
    write_logits(logits[:, :vocab_size])
    losses, log_totals = cupy.empty((2, rows), np.float32)
    loss, token_weight = cupy.empty((), np.float32), cupy.empty((), np.float32)
    settings = vocab_size, step, smoothing
    gpu.kernel("loss.row_losses")(rows, losses, log_totals, logits, targets, *settings)
    gpu.kernel("loss.mean_loss")(1, loss, token_weight, losses, targets, mask, rows)

    def to_logits(dloss: Array) -> Array:
        dlogits = logits if gpu.precision.real == np.float32 else gpu.empty(logits.shape)
        launch = gpu.kernel("loss.loss_backward")
        launch(rows, dlogits, logits, dloss, token_weight, log_totals, targets, mask, *settings)
        return dlogits[:, :vocab_size]

    return loss, to_logits


@op
def cross_entropy(
    logits: Array, targets: Array, mask: Array = None, smoothing: float = 0, *, gpu: Context
) -> tuple[Array, Backward]:
    shape, rows = logits.shape, as_rows(logits)
    settings = shape, targets, mask, smoothing, gpu
    loss, to_logits = scored(lambda out: cupy.copyto(out, rows), *settings)
    return loss, lambda dloss: (to_logits(dloss).reshape(shape),)


@op
def projected_cross_entropy(
    x: Array,
    table: Array,
    targets: Array,
    mask: Array | None,
    smoothing: float,
    learned: bool,
    gpu: Context,
) -> tuple[Array, Backward]:
    """A GPU does best on one large product, so here the logits do exist whole.

    Tensor cores want a vocabulary that is a multiple of 8, so any tokens over go apart.
    """
    shape, x, rounded, over = x.shape, as_rows(dense(x)), gpu.rounded(table), len(table) % 8
    parts = [slice(-over, None), slice(-over)] if over and len(table) > 8 else [slice(None)]

    def write_logits(logits: Array) -> None:
        for part in parts:
            gpu.product(x, rounded[part].T, logits[:, part])

    loss, to_logits = scored(write_logits, (*shape[:-1], len(table)), targets, mask, smoothing, gpu)

    def backward(dloss: Array) -> tuple[Array, ...]:
        dlogits, dx = to_logits(dloss), gpu.empty(x.shape)
        dtable: Array = gpu.gradient(table) if learned else None
        for number, part in enumerate(parts):
            gpu.product(dlogits[:, part], rounded[part], dx, add=number > 0)
            if learned:
                gpu.product(dlogits[:, part].T, x, dtable[part], add=True)
        return gpu.for_engine(dx.reshape(shape), dtable)

    return loss, backward

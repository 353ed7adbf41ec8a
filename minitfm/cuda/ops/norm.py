"""Add & Norm, with the sublayer's last bias and its dropout, in one kernel each way."""

import cupy
import numpy as np

from minitfm.autograd import Backward, op
from minitfm.backend import Array
from minitfm.cuda.context import Context, dense, dropout_arguments
from minitfm.cuda.launch import WARPS, at_most, blocks_for
from minitfm.ops.noise import DropoutSpec


@op
def add_norm(
    x: Array,
    update: Array | None,
    update_bias: Array | None,
    gain: Array,
    bias: Array | None,
    spec: DropoutSpec | None,
    epsilon: float,
    gpu: Context,
) -> tuple[Array, Backward]:
    """LayerNorm(x + Dropout(update + update_bias)). With no `bias` it is RMSNorm."""
    width, has_update = x.shape[-1], update is not None
    rows, dropout = x.size // width, dropout_arguments(spec)
    blocks = blocks_for(rows, WARPS)
    y, x_hat, inverse_sigmas = gpu.empty(x.shape), gpu.empty(x.shape), cupy.empty(rows, np.float32)
    inputs = map(dense, (x, update, update_bias, gain, bias))
    forward = gpu.kernel("norm.norm_forward", width)
    forward(blocks, y, x_hat, inverse_sigmas, *inputs, rows, epsilon, *dropout)

    def backward(dy: Array) -> tuple[Array, ...]:
        dx, dupdate = gpu.empty(dy.shape), gpu.empty(dy.shape) if has_update else None
        gradients = dx, dupdate, *map(gpu.gradient, (update_bias, gain, bias))
        inputs = dense(dy), x_hat, inverse_sigmas, dense(gain), rows, *dropout
        # Few blocks, because each ends with an atomic addition for every column.
        gpu.kernel("norm.norm_backward", width)(at_most(blocks, 2), *gradients, *inputs)
        return gpu.for_engine(*gradients)

    return y, backward

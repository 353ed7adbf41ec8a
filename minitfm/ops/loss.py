"""Cross-entropy with label smoothing (§5.4), alone and fused with the projection before it.

With smoothing ε over V tokens, the model is asked to predict q = (1 − ε)·onehot(target) + ε/V.
For logits z and p = softmax(z):

    loss = −Σᵢ qᵢ ln pᵢ = ln Σᵢ exp(zᵢ) − (1 − ε)·z[target] − ε·mean(z)
    ∂loss/∂z = p − q
"""

import math

import numpy as np

from minitfm.autograd import Backward, op
from minitfm.backend import Array, array_module
from minitfm.context import recording
from minitfm.ops.arguments import as_targets
from minitfm.ops.fast_numpy import as_rows, in_blocks, row_sums, zero_unless

MOST_LOGITS = 8_000_000  # that exist at one time: 32 MB


def score_logits(z: Array, targets: Array, smoothing: float) -> Array:
    """Each row's loss, [rows, 1], for logits [rows, V]. It overwrites them with p − q."""
    xp, vocab_size, losses = array_module(z), z.shape[1], []
    for block, wanted in zip(in_blocks(z), in_blocks(targets[:, None], like=z), strict=True):
        at_target = xp.arange(len(block))[:, None], wanted
        block -= block.max(1, keepdims=True)  # the shift cancels, and keeps exp finite
        q_dot_z = (1 - smoothing) * block[at_target]
        if smoothing:  # else a token that is ruled out, at −∞, would give 0 · ∞
            q_dot_z += smoothing / vocab_size * row_sums(block)
        total = row_sums(xp.exp(block, out=block))
        losses.append(xp.log(total) - q_dot_z)
        block *= 1 / total  # p
        block -= smoothing / vocab_size
        block[at_target] -= 1 - smoothing  # p − q
    return xp.concatenate(losses)


def weights_in_mean(real: Array, dtype: np.dtype) -> Array:
    """Each position's weight in the mean, [rows, 1]: 1/n for the n real tokens, 0 for padding."""
    weights = real.astype(np.result_type(dtype, 1.0))[:, None]
    return weights / array_module(real).maximum(weights.sum(), 1)


@op
def cross_entropy(
    logits: Array, targets: Array, mask: Array | None = None, smoothing: float = 0.0
) -> tuple[Array, Backward]:
    """The mean loss of logits [..., V] for targets [...], over positions where `mask` is True."""
    targets, real = as_targets(targets, mask, logits, vocab_size=logits.shape[-1])
    shape, weights = logits.shape, weights_in_mean(real, logits.dtype)
    z = as_rows(logits).astype(weights.dtype, order="C")  # a copy
    losses = zero_unless(weights != 0, score_logits(z, targets, smoothing))
    return (weights * losses).sum(), lambda dloss: ((z * (weights * dloss)).reshape(shape),)


@op
def projected_cross_entropy(
    x: Array, table: Array, targets: Array, mask: Array | None = None, smoothing: float = 0.0
) -> tuple[Array, Backward]:
    """cross_entropy(x @ tableᵀ, ...) for x [..., width] and table [V, width].

    The logits are by far the largest array in a step, so they are never kept. Each chunk of rows
    is made, scored and differentiated at once, and backward has only to scale the gradients.
    """
    targets, real = as_targets(targets, mask, x, vocab_size=len(table))
    xp, shape, weights, x = array_module(x), x.shape, weights_in_mean(real, x.dtype), as_rows(x)
    losses, dx, dtable = xp.empty_like(weights), xp.empty_like(x), xp.zeros_like(table)
    chunks = min(math.ceil(len(x) * len(table) / MOST_LOGITS), len(x))
    for first in range(chunks):
        chunk = slice(first, None, chunks)  # rows dealt out like cards, so that no chunk is small
        z = x[chunk] @ table.T
        losses[chunk] = score_logits(z, targets[chunk], smoothing)
        if recording.get():  # z is now p − q, and the rest is a linear layer's backward
            dx[chunk] = z @ table
            dtable += z.T @ (x[chunk] * weights[chunk])

    def backward(dloss: Array) -> tuple[Array, Array]:
        return (dx * (weights * dloss)).reshape(shape), dtable * dloss

    return (weights * losses).sum(), backward

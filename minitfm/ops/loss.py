"""Cross-entropy with label smoothing (§5.4), alone and fused with the projection before it.

With smoothing ε over V tokens, the model is asked to predict q = (1 − ε)·onehot(target) + ε/V.
For logits z and p = softmax(z):

    loss = −Σᵢ qᵢ ln pᵢ = ln Σᵢ exp(zᵢ) − (1 − ε)·z[target] − ε·mean(z)
    ∂loss/∂z = p − q
"""

import math

from minitfm.autograd import Backward, is_recording, op
from minitfm.backend import Array, array_module, as_rows, column_sums, in_blocks, row_dots, row_sums
from minitfm.ops.activations import log_softmax

MOST_LOGITS = 8_000_000  # that exist at one time: 32 MB


def shares_of_mean(x: Array, mask: Array | None) -> Array:
    """Each position's weight in the mean, [rows, 1]: 1/n for the n real tokens, 0 for padding."""
    xp = array_module(x)
    real = xp.ones(x.shape[:-1], x.dtype) if mask is None else mask.astype(x.dtype)
    return real.reshape(-1, 1) / xp.maximum(real.sum(), 1)


@op
def cross_entropy(
    logits: Array, targets: Array, mask: Array | None = None, smoothing: float = 0.0
) -> tuple[Array, Backward]:
    """The mean loss of logits [..., V] for targets [...], over positions where `mask` is True."""
    xp, shape = array_module(logits), logits.shape
    shares = shares_of_mean(logits, mask)
    log_p, _ = log_softmax.on_arrays(as_rows(logits))
    q = xp.full_like(log_p, smoothing / shape[-1])
    q[xp.arange(len(q)), targets.reshape(-1)] += 1 - smoothing

    def backward(dloss: Array) -> tuple[Array]:
        return (((xp.exp(log_p) - q) * (shares * dloss)).reshape(shape),)

    return -(shares * q * log_p).sum(), backward


def exponentiate(z: Array) -> tuple[Array, Array]:
    """Overwrites each row with exp(z − max z). Returns the rows' maxima and their new sums."""
    xp, largest, total = array_module(z), [], []
    for block in in_blocks(z):
        largest.append(block.max(1, keepdims=True))
        block -= largest[-1]
        total.append(row_sums(xp.exp(block, out=block)))
    return xp.concatenate(largest), xp.concatenate(total)


@op
def projected_cross_entropy(
    x: Array, table: Array, targets: Array, mask: Array | None = None, smoothing: float = 0.0
) -> tuple[Array, Backward]:
    """cross_entropy(x @ tableᵀ, ...) for x [..., width] and table [V, width].

    The logits are by far the largest array in a step, so they are never kept. Each chunk of rows
    is made, scored and differentiated at once, and backward has only to scale the gradients.
    """
    xp, shape = array_module(x), x.shape
    shares = shares_of_mean(x, mask)
    x, targets = as_rows(x), targets.reshape(-1)

    # Σᵢ qᵢzᵢ needs no logits: it is x · Σᵢ qᵢ tableᵢ, a product with the "wanted" row.
    wanted = (1 - smoothing) * table[targets] + smoothing / len(table) * column_sums(table)
    losses = -row_dots(x, wanted)
    dx = -wanted
    dtable = -smoothing / len(table) * column_sums(x * shares)  # q's ε/V, the same for every word
    chunks = math.ceil(len(x) * len(table) / MOST_LOGITS)
    for first in range(min(chunks, len(x))):
        chunk = slice(first, None, chunks)  # rows dealt out like cards, so that no chunk is small
        e = x[chunk] @ table.T  # [chunk, V]
        largest, total = exponentiate(e)  # p = e / total, but narrow arrays are cheaper to divide
        losses[chunk] += largest + xp.log(total)
        if is_recording():
            dx[chunk] += e @ table / total
            e[xp.arange(len(e)), targets[chunk]] -= (1 - smoothing) * total[:, 0]
            part = e.T @ (x[chunk] * (shares[chunk] / total))
            dtable = xp.add(part, dtable, out=part)

    def backward(dloss: Array) -> tuple[Array, Array]:
        return (dx * (shares * dloss)).reshape(shape), dtable * dloss

    return (shares * losses).sum(), backward

"""The two ops with large weights, for when those weights are frozen, as under LoRA.

The usual ops would work out a weight's gradient only for the engine to drop it. That is a third
of a step's arithmetic, and as much memory as the weight itself.
"""

import math
from collections.abc import Callable
from typing import Any

from minitfm.autograd import Backward, Op, op, vertex_of
from minitfm.backend import Array, array_module
from minitfm.context import Overrides, recording
from minitfm.ops.arguments import as_targets
from minitfm.ops.fast_numpy import as_rows
from minitfm.ops.loss import MOST_LOGITS, projected_cross_entropy, score_logits, weights_in_mean
from minitfm.ops.projection import linear


@op
def frozen_linear(x: Array, weight: Array, bias: Array | None = None) -> tuple[Array, Backward]:
    """The gradient still passes through, to reach what learns further down: dx = dy Wᵀ."""
    shape, (y, _) = x.shape, linear.on_arrays(x, weight, bias)
    return y, lambda dy: ((as_rows(dy) @ weight.T).reshape(shape),)


@op
def frozen_projected_cross_entropy(
    x: Array, table: Array, targets: Array, mask: Array | None = None, smoothing: float = 0.0
) -> tuple[Array, Backward]:
    """Only the scored rows are projected. In a conversation they may be few: the answers."""
    targets, real = as_targets(targets, mask, x, vocab_size=len(table))
    xp, shape, weights, x = array_module(x), x.shape, weights_in_mean(real, x.dtype), as_rows(x)
    losses, dx, scored = xp.zeros_like(weights), xp.zeros_like(x), xp.flatnonzero(real)
    chunks = min(math.ceil(len(scored) * len(table) / MOST_LOGITS), len(scored))
    for chunk in (scored[first::chunks] for first in range(chunks)):
        z = x[chunk] @ table.T
        losses[chunk] = score_logits(z, targets[chunk], smoothing)
        if recording.get():
            dx[chunk] = z @ table
    return (weights * losses).sum(), lambda dloss: ((dx * (weights * dloss)).reshape(shape),)


def _unless_learned(usual: Op, frozen: Op) -> Callable[..., Any]:
    def either(x: Any, *others: Any, **settings: Any) -> Any:
        is_frozen = all(vertex_of(each) is None for each in others)
        return (frozen if is_frozen else usual.apply)(x, *others, **settings)

    return either


SPARING_FROZEN: Overrides = {
    linear: _unless_learned(linear, frozen_linear),
    projected_cross_entropy: _unless_learned(
        projected_cross_entropy, frozen_projected_cross_entropy
    ),
}

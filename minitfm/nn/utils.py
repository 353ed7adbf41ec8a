"""Gradient clipping. The direction is kept, and one freak batch cannot throw the weights far."""

import math
from collections.abc import Iterable

from minitfm.aliases import with_aliases
from minitfm.backend import array_module
from minitfm.tensors.creation import zeros
from minitfm.tensors.functions import stack
from minitfm.tensors.tensor import Tensor


def clip_grad_norm(parameters: Tensor | Iterable[Tensor], limit: float) -> float:
    """Shortens the whole gradient to length `limit` if it is longer, and returns its old length.

    A limit of 0 is none.
    """
    grads = _grads_of(parameters)
    norm = math.sqrt(sum(array_module(g.data).vdot(g.data, g.data) for g in grads))
    if 0 < limit < norm:
        for grad in grads:
            grad.data = grad.data * (limit / norm)  # a new array: those of a step may be shared
    return norm


@with_aliases
def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor], max_norm: float, norm_type: float = 2
) -> Tensor:
    """PyTorch's, which works in place, returns a tensor, and at a limit of 0 leaves nothing."""
    grads = _grads_of(parameters)
    norms = [grad.norm(float(norm_type)) for grad in grads]
    norm = stack(norms or [zeros(())]).norm(float(norm_type))
    factor = (max_norm / (norm + 1e-6)).clamp(max=1)
    for grad in grads:
        grad *= factor
    return norm


def _grads_of(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    parameters = [parameters] if isinstance(parameters, Tensor) else parameters
    return [parameter.grad for parameter in parameters if parameter.grad is not None]

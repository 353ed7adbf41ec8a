"""PyTorch's ways to give a weight its first values, in place."""

import math
from typing import Any

from minitfm.context import no_grad
from minitfm.seeding import generator
from minitfm.tensors.promotion import wrapped


@no_grad()
def constant_(weight: Any, val: Any) -> Any:
    wrapped(weight).copy_(val)
    return weight


def zeros_(weight: Any) -> Any:
    return constant_(weight, 0)


def ones_(weight: Any) -> Any:
    return constant_(weight, 1)


def normal_(weight: Any, mean: float = 0.0, std: float = 1.0) -> Any:
    return constant_(weight, generator().normal(mean, std, weight.shape))


def uniform_(weight: Any, a: float = 0.0, b: float = 1.0) -> Any:
    return constant_(weight, generator().uniform(a, b, weight.shape))


def xavier_uniform_(weight: Any, gain: float = 1.0) -> Any:
    """Variance 2 / (inputs + outputs) (Glorot and Bengio 2010)."""
    if weight.ndim != 2:
        raise ValueError(f"xavier_uniform_ is for a matrix, not shape {weight.shape}")
    limit = gain * math.sqrt(6 / sum(weight.shape))
    return uniform_(weight, -limit, limit)

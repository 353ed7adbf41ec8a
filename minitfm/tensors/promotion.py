"""Which dtype two operands meet in, by PyTorch's rule. NumPy's would turn much into float64.

The higher kind wins: floats over whole numbers over booleans. Within a kind, a tensor with axes
wins over one with none, and that over a plain number or array. Among equals, the finer one wins.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

import minitfm
from minitfm.autograd import vertex_of
from minitfm.backend import is_float, to_device
from minitfm.context import recording
from minitfm.ops import extras

if TYPE_CHECKING:
    from minitfm.tensors.tensor import Tensor

KINDS = {"b": 0, "u": 1, "i": 1, "f": 2, "V": 2}


def promoted(*operands: Any) -> tuple[Tensor, ...]:
    """As tensors of one dtype on one device."""
    a, b = operands[0], operands[-1]
    are_two = len(operands) == 2 and isinstance(a, minitfm.Tensor) and isinstance(b, minitfm.Tensor)
    if are_two and a.dtype == b.dtype and a.device == b.device:  # nearly always
        return operands
    tensors = list(map(wrapped, operands))
    ranks = [
        (KINDS[x.dtype.kind], (x is given) + (x is given and x.ndim > 0))
        for x, given in zip(tensors, operands, strict=True)
    ]
    highest = max(ranks)
    dtype = np.result_type(
        *(
            np.float32 if isinstance(given, float | list) and is_float(x.dtype) else x.dtype
            for x, given, rank in zip(tensors, operands, ranks, strict=True)
            if rank == highest
        )
    )
    device = "cuda" if any(x.device == "cuda" for x in tensors) else "cpu"
    return tuple(converted(x, dtype, device) for x in tensors)


def wrapped(value: Any) -> Tensor:
    if isinstance(value, tuple) and hasattr(value, "indices"):
        raise TypeError("over a dim, max, min and topk give a pair. Take its `.values`.")
    return value if isinstance(value, minitfm.Tensor) else minitfm.Tensor(value)


def converted(x: Tensor, dtype: Any, device: str) -> Tensor:
    """Whatever was made on the host, as a mask often is, goes over to the GPU."""
    if not x.requires_grad:
        fits = x.dtype == dtype and x.device == device
        return x if fits else minitfm.Tensor(to_device(x.data.astype(dtype, copy=False), device))
    if x.device != device:
        raise TypeError("one tensor is on cpu and the other on cuda: move them with .to()")
    return x if x.dtype == dtype else extras.cast(x, dtype)


def floating(x: Tensor) -> Tensor:
    """Whole numbers that are to give fractions become float32."""
    return x if is_float(x.dtype) else converted(x, np.float32, x.device)


def without_gradient(name: str) -> Callable[[Any, Any], Tensor]:
    """That function of Python's `operator`, for tensors."""

    def method(a: Any, b: Any) -> Tensor:
        result = getattr(operator, name)(*(x.data for x in promoted(a, b)))
        has_history = recording.get() and {vertex_of(a), vertex_of(b)} != {None}
        if has_history and is_float(result.dtype):
            raise TypeError(f"{name} has no gradient here. Call .detach() first.")
        return minitfm.Tensor(result)

    return method

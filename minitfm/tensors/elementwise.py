"""Methods that treat each number on its own."""

# mypy: disable-error-code="misc"
from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from minitfm import ops
from minitfm.aliases import with_aliases
from minitfm.backend import array_module, is_float, to_device
from minitfm.ops import basic, extras
from minitfm.tensors.promotion import converted, floating, promoted, wrapped

if TYPE_CHECKING:
    from minitfm.tensors.tensor import Tensor


class Elementwise:
    def exp(self: Tensor) -> Tensor:
        return ops.exp(floating(self))

    def log(self: Tensor) -> Tensor:
        return ops.log(floating(self))

    def sin(self: Tensor) -> Tensor:
        return extras.sin(floating(self))

    def cos(self: Tensor) -> Tensor:
        return extras.cos(floating(self))

    def tanh(self: Tensor) -> Tensor:
        return ops.tanh(floating(self))

    def sigmoid(self: Tensor) -> Tensor:
        return ops.sigmoid(floating(self))

    def silu(self: Tensor) -> Tensor:
        return ops.silu(floating(self))

    def relu(self: Tensor) -> Tensor:
        return ops.relu(self)

    def gelu(self: Tensor, approximate: str = "none") -> Tensor:
        if approximate not in ("none", "tanh"):
            raise ValueError(f"approximate must be 'none' or 'tanh', not {approximate!r}")
        return (ops.gelu if approximate == "none" else ops.gelu_tanh)(floating(self))

    @with_aliases
    def add(self: Tensor, other: Any, *, alpha: float = 1) -> Tensor:
        return self + (other if alpha == 1 else other * alpha)

    @with_aliases
    def sub(self: Tensor, other: Any, *, alpha: float = 1) -> Tensor:
        return self - (other if alpha == 1 else other * alpha)

    def mul(self: Tensor, other: Any) -> Tensor:
        return self * other

    def div(self: Tensor, other: Any) -> Tensor:
        return self / other

    def addcmul(self: Tensor, tensor1: Any, tensor2: Any, *, value: float = 1) -> Tensor:
        return self + value * tensor1 * tensor2

    def addcdiv(self: Tensor, tensor1: Any, tensor2: Any, *, value: float = 1) -> Tensor:
        return self + value * tensor1 / tensor2

    def pow(self: Tensor, exponent: Any) -> Tensor:
        if isinstance(exponent, Real) and is_float(self.dtype):
            return basic.power(self, float(exponent))
        base, exponent = promoted(self, exponent)
        return (extras.raise_to if exponent.requires_grad else basic.power)(base, exponent)

    def square(self: Tensor) -> Tensor:
        return self**2

    def sqrt(self: Tensor) -> Tensor:
        return self**0.5

    def rsqrt(self: Tensor) -> Tensor:
        return self**-0.5

    def sign(self: Tensor) -> Tensor:
        signs = (self > 0).to(self.dtype).masked_fill(self < 0, -1)
        return signs.where(np.True_, self)  # its gradient is zero, which is not the same as none

    def abs(self: Tensor) -> Tensor:
        return self * array_module(self.data).sign(self.data)

    __abs__ = abs

    def isnan(self: Tensor) -> Tensor:
        return self != self

    def maximum(self: Tensor, other: Any) -> Tensor:
        return extras.maximum(*promoted(self, other))

    def minimum(self: Tensor, other: Any) -> Tensor:
        a, b = promoted(self, other)
        return -extras.maximum(-a, -b)

    def clamp(self: Tensor, min: Any = None, max: Any = None) -> Tensor:
        x = self if min is None else self.where(~(self < min), min)
        return x if max is None else x.where(~(x > max), max)

    clip = clamp

    def where(self: Tensor, condition: Any, other: Any) -> Tensor:
        """Its own number where the condition holds, and elsewhere the other's."""
        if (condition := wrapped(condition)).dtype != bool:
            raise TypeError(f"a mask must be boolean, not {condition.dtype}: write mask == 0")
        a, b = promoted(self, other)
        return extras.where(a, b, to_device(condition.data, a.device))

    def masked_fill(self: Tensor, mask: Any, value: Any) -> Tensor:
        """Here, as in PyTorch, True means "fill". In attention's masks it means "may attend"."""
        return converted(wrapped(value), self.dtype, self.device).where(mask, self)

    def tril(self: Tensor, diagonal: int = 0) -> Tensor:
        return self.masked_fill(~_up_to(self, diagonal), 0)

    def triu(self: Tensor, diagonal: int = 0) -> Tensor:
        return self.masked_fill(_up_to(self, diagonal - 1), 0)


def _up_to(x: Tensor, diagonal: int) -> Any:
    if x.ndim < 2:
        raise ValueError(f"a triangle needs a matrix, not shape {x.shape}")
    return array_module(x.data).tri(*x.shape[-2:], diagonal, dtype=bool)

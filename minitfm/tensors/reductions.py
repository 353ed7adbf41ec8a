"""Methods that work along an axis: sums, products, statistics and the softmax."""

# mypy: disable-error-code="misc"
from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from minitfm import ops
from minitfm.aliases import with_aliases
from minitfm.backend import array_module
from minitfm.ops import basic, extras
from minitfm.tensors.promotion import floating, wrapped
from minitfm.tensors.shapes import axis_of

if TYPE_CHECKING:
    from minitfm.tensors.tensor import Tensor


class Reductions:
    @with_aliases
    def sum(self: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
        return basic.sum_over(self, axes(dim), keepdim)

    @with_aliases
    def mean(self: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
        total = self.sum(dim, keepdim)
        return total / _terms(self, total)

    def var(
        self: Tensor,
        dim: Any = None,
        unbiased: bool = True,
        keepdim: bool = False,
        *,
        correction: float | None = None,
        **numpys: Any,
    ) -> Tensor:
        """Divides by n − correction, which is n − 1 unless one is given."""
        if numpys:  # NumPy divides by n and PyTorch by n − 1, and either may be meant
            raise TypeError(
                f"var and std have no {', '.join(numpys)}. Write dim= and keepdim=, and to divide "
                "by n as NumPy does, correction=0."
            )
        if isinstance(dim, bool):  # var(False)
            dim, unbiased = None, dim
        total = ((self - self.mean(dim, keepdim=True)) ** 2).sum(dim, keepdim)
        return total / max(
            _terms(self, total) - (unbiased if correction is None else correction), 0
        )

    def std(self: Tensor, *arguments: Any, **settings: Any) -> Tensor:
        return _root(self.var(*arguments, **settings), 2)

    @with_aliases
    def norm(self: Tensor, p: Any = 2, dim: Any = None, keepdim: bool = False) -> Tensor:
        if isinstance(p, str) or p < 1:
            raise ValueError(f"norm takes a p from 1 to float('inf'), not {p!r}. The usual is 2.")
        if p == np.inf:
            return self.abs().amax(dim, keepdim)
        return _root((self.abs() ** p).sum(dim, keepdim), p)

    @with_aliases
    def amax(self: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
        return extras.max_over(self, axes(dim), keepdim)

    @with_aliases
    def any(self: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
        return wrapped(self.data.any(_as_tuple(dim), keepdims=keepdim))

    @with_aliases
    def all(self: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
        return wrapped(self.data.all(_as_tuple(dim), keepdims=keepdim))

    @with_aliases
    def cumsum(self: Tensor, dim: int) -> Tensor:
        return extras.cumsum(self, axis_of(self, dim))

    @with_aliases
    def logsumexp(self: Tensor, dim: Any, keepdim: bool = False) -> Tensor:
        x = floating(self)
        shift = x.data.max(axes(dim), keepdims=True)  # it cancels, and keeps exp finite
        shift = array_module(shift).nan_to_num(shift, posinf=0, neginf=0)
        with np.errstate(divide="ignore"):  # ln 0 is rightly −∞
            total = (x - shift).exp().sum(dim, keepdim).log()
        return total + shift.reshape(total.shape)

    def matmul(self: Tensor, other: Any) -> Tensor:
        return self @ other

    bmm = matmul

    def outer(self: Tensor, vec2: Any) -> Tensor:
        return self[:, None] * wrapped(vec2)

    @with_aliases
    def softmax(self: Tensor, dim: int | None = None) -> Tensor:
        return ops.softmax(floating(self), dim=_softmax_dim(self, dim))

    @with_aliases
    def log_softmax(self: Tensor, dim: int | None = None) -> Tensor:
        return ops.log_softmax(floating(self), _softmax_dim(self, dim))


def axes(dim: Any) -> basic.Axis:
    """To a sum, an empty list means all of them."""
    return None if _as_tuple(dim) == () else _as_tuple(dim)


def _as_tuple(dim: Any) -> basic.Axis:
    return tuple(dim) if isinstance(dim, list) else dim


def _terms(x: Tensor, total: Tensor) -> int:
    return x.numel() // max(total.numel(), 1)


def _root(x: Tensor, degree: float) -> Tensor:
    """At 0 the gradient is infinite, and as in PyTorch it is taken to be 0."""
    return (x.masked_fill(x == 0, 1) ** (1 / degree)).masked_fill(x == 0, 0)


def _softmax_dim(x: Tensor, dim: int | None) -> int:
    if dim is None and x.ndim > 2:  # where PyTorch would take one of the first two
        raise TypeError("say which axis the softmax is over, as in dim=-1")
    return -1 if dim is None else dim

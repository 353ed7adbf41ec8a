"""Methods that give a tensor in another precision, on another device, or as Python's numbers."""

# mypy: disable-error-code="misc"
from __future__ import annotations

import operator
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from minitfm.backend import Array, is_float
from minitfm.ops import basic, extras
from minitfm.tensors.promotion import wrapped

if TYPE_CHECKING:
    from builtins import bool as Bool
    from builtins import float as Float
    from builtins import int as Int

    from minitfm.tensors.tensor import Tensor


def device_named(device: Any) -> str:
    """An array's `.device` is an object of its library's own."""
    return "cuda" if "cuda" in str(device).lower() else str(device)


def device_and_dtype(places: tuple[Any, ...], device: Any, dtype: Any) -> tuple[Any, Any]:
    """What the arguments of `to` ask for. A tensor stands for both of its own."""
    for place in places:
        if isinstance(place, type | np.dtype):
            dtype = place
        elif hasattr(place, "dtype"):
            device, dtype = place.device, place.dtype
        else:
            device = place
    return device and device_named(device), dtype


def _to(place: Any) -> Callable[[Tensor], Tensor]:
    return lambda self: self.to(place)


class Conversions:
    float, double, bool = _to(np.float32), _to(np.float64), _to(np.bool_)
    int, long, cpu, cuda = _to(np.int32), _to(np.int64), _to("cpu"), _to("cuda")

    def to(
        self: Tensor,
        *places: Any,
        device: Any = None,
        dtype: Any = None,
        non_blocking: Bool = False,
    ) -> Tensor:
        """If nothing is to change, it is the very same tensor."""
        device, dtype = device_and_dtype(places, device, dtype)
        x = self if device in (None, self.device) else basic.move(self, device)
        return x if dtype is None else x.astype(dtype)

    def astype(self: Tensor, dtype: Any) -> Tensor:
        """Whole numbers cannot change a little, so the gradient stops at them."""
        if self.dtype == dtype:
            return self
        return extras.cast(self if is_float(dtype) else self.data, dtype)

    def type_as(self: Tensor, other: Any) -> Tensor:
        return self.to(other)

    def clone(self: Tensor) -> Tensor:
        return extras.cast(self, self.dtype)

    def tolist(self: Tensor) -> Any:
        return self.data.tolist()

    def allclose(
        self: Tensor, other: Any, rtol: Float = 1e-5, atol: Float = 1e-8, equal_nan: Bool = False
    ) -> Bool:
        return np.allclose(self.numpy(), wrapped(other).numpy(), rtol, atol, equal_nan)

    def equal(self: Tensor, other: Any) -> Bool:
        return np.array_equal(self.numpy(), wrapped(other).numpy())

    def retain_grad(self: Tensor) -> None:
        """Has backward fill in `.grad` for this result too, as it does for leaves."""
        if not self.requires_grad:
            raise RuntimeError("this tensor gets no gradient to retain: no input has requires_grad")
        if self.node is None or self.node.backward is None or "retains" in vars(self):
            return
        backward, holder = self.node.backward, weakref.ref(self)  # weak, so the graph has no cycle

        def retaining(dy: Array) -> tuple[Array, ...]:
            if (tensor := holder()) is not None:
                tensor.add_to_grad(dy)
            return backward(dy)

        self.node.backward, vars(self)["retains"] = retaining, True

    def __bool__(self: Tensor) -> Bool:
        return bool(self.data)

    def __float__(self: Tensor) -> Float:
        return float(self.item())

    def __int__(self: Tensor) -> Int:
        return int(self.item())

    def __index__(self: Tensor) -> Int:
        return operator.index(self.numpy())

    def __contains__(self: Tensor, value: Any) -> Bool:
        return bool((self == value).any())

    def __format__(self: Tensor, style: str) -> str:
        if style and self.numel() != 1:
            raise TypeError(f"a format such as {style!r} is for one number, not shape {self.shape}")
        return format(self.item(), style) if style or not self.ndim else str(self)

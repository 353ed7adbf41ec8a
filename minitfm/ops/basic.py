"""Arithmetic, sums and rearrangements: enough to write any layer as its equation.

Throughout, `dy` is the gradient of the loss with respect to the result `y`, and so on.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minitfm.autograd import Backward, op
from minitfm.backend import Array, array_module, device_of, to_device
from minitfm.ops.fast_numpy import sum_rows_by_id

Axis = int | tuple[int, ...] | None


def unbroadcast(gradient: Array, shape: tuple[int, ...]) -> Array:
    """Broadcasting uses one value in many places, so its gradient is the sum over those places."""
    if gradient.shape == shape:
        return gradient
    padded = (1,) * (gradient.ndim - len(shape)) + shape
    stretched = tuple(axis for axis, size in enumerate(padded) if size == 1)
    return gradient.sum(stretched).reshape(shape)


@op
def add(a: Array, b: Array) -> tuple[Array, Backward]:
    a_shape, b_shape = a.shape, b.shape  # the closure keeps only these, so a and b can be freed
    return a + b, lambda dy: (unbroadcast(dy, a_shape), unbroadcast(dy, b_shape))


@op
def subtract(a: Array, b: Array) -> tuple[Array, Backward]:
    a_shape, b_shape = a.shape, b.shape
    return a - b, lambda dy: (unbroadcast(dy, a_shape), -unbroadcast(dy, b_shape))


@op
def multiply(a: Array, b: Array) -> tuple[Array, Backward]:
    return a * b, lambda dy: (unbroadcast(dy * b, a.shape), unbroadcast(dy * a, b.shape))


@op
def divide(a: Array, b: Array) -> tuple[Array, Backward]:
    y = a / b  # ∂y/∂b = −a/b² = −y/b
    return y, lambda dy: (unbroadcast(dy / b, a.shape), -unbroadcast(dy * y / b, b.shape))


@op
def negate(x: Array) -> tuple[Array, Backward]:
    return -x, lambda dy: (-dy,)


@op
def power(x: Array, exponent: float | Array) -> tuple[Array, Backward]:
    def backward(dy: Array) -> tuple[Array]:
        lower = exponent - 1 + (exponent == 0)  # x⁰ is constant, but 0·x⁻¹ would be 0·∞ at x = 0
        with np.errstate(divide="ignore", invalid="ignore"):  # √x is rightly infinitely steep at 0
            return (unbroadcast(dy * exponent * x**lower, x.shape),)

    return x**exponent, backward


@op
def exp(x: Array) -> tuple[Array, Backward]:
    y = array_module(x).exp(x)
    return y, lambda dy: (dy * y,)


@op
def log(x: Array) -> tuple[Array, Backward]:
    return array_module(x).log(x), lambda dy: (dy / x,)


@op
def matmul(a: Array, b: Array) -> tuple[Array, Backward]:
    """Y = AB gives dA = dY Bᵀ and dB = Aᵀ dY. Leading axes broadcast, as they do in NumPy."""

    def backward(dy: Array) -> tuple[Array, Array]:
        left, right = a, b
        if b.ndim == 1:  # a vector on the right is a column
            right, dy = b[:, None], dy[..., None]
        if a.ndim == 1:  # a vector on the left is a row
            left, dy = a[None], dy[..., None, :]
        da = unbroadcast(dy @ right.swapaxes(-1, -2), left.shape)
        db = unbroadcast(left.swapaxes(-1, -2) @ dy, right.shape)
        return da.reshape(a.shape), db.reshape(b.shape)

    return a @ b, backward


@op
def sum_over(x: Array, axis: Axis = None, keepdims: bool = False) -> tuple[Array, Backward]:
    """Every term of a sum has derivative 1, so backward hands the same gradient to each."""
    xp, shape = array_module(x), x.shape
    y = x.sum(axis, keepdims=True)
    kept_shape = y.shape

    def backward(dy: Array) -> tuple[Array]:
        return (xp.broadcast_to(dy.reshape(kept_shape), shape),)

    return (y if keepdims else y.squeeze(axis)), backward


@op
def reshape(x: Array, shape: Sequence[int]) -> tuple[Array, Backward]:
    old_shape = x.shape
    return x.reshape(shape), lambda dy: (dy.reshape(old_shape),)


@op
def transpose(x: Array, first: int = -2, second: int = -1) -> tuple[Array, Backward]:
    """Swaps two axes."""
    return x.swapaxes(first, second), lambda dy: (dy.swapaxes(first, second),)


@op
def index(x: Array, key: Any) -> tuple[Array, Backward]:
    """x[key]. An element that is picked twice receives two gradients."""
    xp, shape, size = array_module(x), x.shape, x.size
    parts = key if isinstance(key, tuple) else (key,)

    def backward(dy: Array) -> tuple[Array]:
        if all(isinstance(part, slice | int | None) or part is ... for part in parts):
            dx = xp.zeros(shape, dy.dtype)
            dx[key] = dy  # slices pick nothing twice
            return (dx,)
        picked = xp.arange(size).reshape(shape)[key]  # where in x each result came from
        return (sum_rows_by_id(dy.reshape(-1, 1), picked.reshape(-1), size).reshape(shape),)

    return x[key], backward


@op
def concatenate(*parts: Array, axis: int = 0) -> tuple[Array, Backward]:
    if isinstance(parts[0], list | tuple):
        raise TypeError("write concatenate(a, b, axis=0), or with a list, minitfm.cat([a, b], 0)")
    xp = array_module(parts[0])
    seams = np.cumsum([part.shape[axis] for part in parts[:-1]], dtype=int).tolist()
    return xp.concatenate(parts, axis), lambda dy: tuple(xp.split(dy, seams, axis))


@op
def move(x: Array, device: str) -> tuple[Array, Backward]:
    """x on another device. Its gradient travels back."""
    home = device_of(x)
    return to_device(x, device), lambda dy: (to_device(dy, home),)

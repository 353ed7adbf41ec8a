"""Functions that make a tensor. As in PyTorch, their floats are float32."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minitfm.aliases import with_aliases
from minitfm.autograd import data_of
from minitfm.backend import is_float
from minitfm.seeding import generator
from minitfm.tensors.in_place import aliased
from minitfm.tensors.promotion import wrapped
from minitfm.tensors.shapes import numbers
from minitfm.tensors.tensor import Tensor


@with_aliases
def tensor(data: Any, dtype: Any = None, device: Any = None, requires_grad: bool = False) -> Tensor:
    """A copy of `data`. An array keeps its precision, and Python's floats become float32."""
    array = Tensor(data).data
    if dtype is None and is_float(array.dtype) and not hasattr(data, "dtype"):
        dtype = np.float32
    return Tensor(Tensor(array.astype(dtype or array.dtype)).to(device=device), requires_grad)


def as_tensor(data: Any, dtype: Any = None, device: Any = None) -> Tensor:
    """Like `tensor`, but it copies only if it must."""
    if not hasattr(data, "dtype"):
        return tensor(data, dtype, device)
    return (data if isinstance(data, Tensor) else from_numpy(data)).to(device=device, dtype=dtype)


def from_numpy(array: np.ndarray) -> Tensor:
    made = Tensor(array)
    aliased(made, made).aliases[id(array)] = made.data  # type: ignore[index]
    return made


def _new(values: np.ndarray, dtype: Any = None, **options: Any) -> Tensor:
    return tensor(values, dtype or (np.float32 if is_float(values.dtype) else None), **options)


def _of_shape(values: Callable[[tuple[int, ...]], np.ndarray]) -> Callable[..., Tensor]:
    def make(*shape: Any, size: Any = None, **options: Any) -> Tensor:
        return _new(values(numbers(shape if size is None else (size,))), **options)

    return make


def _like(make: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def like(x: Any, dtype: Any = None, device: Any = None, **options: Any) -> Tensor:
        return make(x.shape, dtype=dtype or x.dtype, device=device or wrapped(x).device, **options)

    return like


zeros, empty, ones = _of_shape(np.zeros), _of_shape(np.zeros), _of_shape(np.ones)
randn = _of_shape(lambda shape: generator().standard_normal(shape))
rand = _of_shape(lambda shape: generator().random(shape, np.float32))
zeros_like, empty_like, ones_like, randn_like, rand_like = map(
    _like, (zeros, empty, ones, randn, rand)
)


def full(size: Any, fill_value: Any, **options: Any) -> Tensor:
    return _new(np.full(size, fill_value), **options)


def eye(n: int, m: int | None = None, **options: Any) -> Tensor:
    return _new(np.eye(n, m), **options)


def arange(start: Any = 0, end: Any = None, step: Any = 1, **options: Any) -> Tensor:
    start, end = (0, start) if end is None else (start, end)
    return _new(np.arange(*map(data_of, (start, end, step))), **options)


def linspace(start: float, end: float, steps: int, **options: Any) -> Tensor:
    return _new(np.linspace(start, end, steps), **options)


def randint(
    *given: Any, low: int = 0, high: Any = None, size: Any = None, **options: Any
) -> Tensor:
    """randint(high, size), or randint(low, high, size)."""
    *given, high, size = (*given, *(each for each in (high, size) if each is not None))  # type: ignore[assignment]
    return _new(generator().integers(given[0] if given else low, high, tuple(size)), **options)


def randperm(n: int, **options: Any) -> Tensor:
    return _new(generator().permutation(n), **options)


@with_aliases
def multinomial(weights: Any, num_samples: int, replacement: bool = False) -> Tensor:
    """Draws places from each row, with chances in proportion to its weights."""
    weights = wrapped(weights)

    def draw(row: np.ndarray) -> np.ndarray:
        return generator().choice(len(row), num_samples, replacement, row / row.sum())

    return tensor(np.apply_along_axis(draw, -1, weights.numpy()), device=weights.device)

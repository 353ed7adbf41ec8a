"""What `x[key]` picks. Numbers and slices give a view, and lists and tensors give a copy."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from minitfm.autograd import data_of
from minitfm.backend import to_device
from minitfm.ops import basic
from minitfm.tensors.in_place import view, write

if TYPE_CHECKING:
    from minitfm.tensors.tensor import Tensor

PLAIN = int, slice, type(None), type(...)


def pick(x: Tensor, key: Any) -> Tensor:
    plain, arrays = _in_two_steps(x, key)
    x = view(x, basic.index, plain) if plain else x
    return basic.index(x, arrays) if arrays else x


def put(x: Tensor, key: Any, value: Any) -> None:
    plain, arrays = _in_two_steps(x, key)
    if plain and arrays:  # the places that it picks, numbered and then turned back into a key
        places = to_device(np.arange(x.numel()).reshape(x.shape), x.device)[plain][arrays]
        arrays = np.unravel_index(places, x.shape)
    write(x, arrays or plain, value)


def _in_two_steps(x: Tensor, key: Any) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """PyTorch applies numbers before arrays, unlike NumPy: x[0, :, [2, 1]] is x[0][:, [2, 1]]."""
    if isinstance(key, list) and any(np.ndim(part) for part in map(data_of, key)):
        raise IndexError("write x[rows, columns], or make the nested list a tensor first")
    parts = [_own(part, x.device) for part in (key if isinstance(key, tuple) else (key,))]
    if all(isinstance(part, PLAIN) for part in parts):
        return (*parts, *[...] * (... not in parts)), ()  # with `...`, even one element is a view
    if not any(isinstance(part, int) for part in parts):
        return (), tuple(parts)
    plain: list[Any] = []
    for part in parts:
        axes = 1 if isinstance(part, PLAIN) or part.dtype != bool else part.ndim
        plain += [part] if isinstance(part, PLAIN) else [slice(None)] * axes
    rest = (part for part in parts if not isinstance(part, int))
    return tuple(plain), tuple(slice(None) if isinstance(p, slice | None) else p for p in rest)


def _own(part: Any, device: str) -> Any:
    """A list or an array is copied, since backward will look at it again."""
    if isinstance(part, PLAIN) and not isinstance(part, bool):
        return part
    array = to_device(
        np.asarray(part) if isinstance(part, list | Integral) else data_of(part), device
    )
    if array.ndim == 0 and array.dtype != bool:
        return array.item()
    return array.astype(array.dtype if array.size or array.dtype == bool else int)

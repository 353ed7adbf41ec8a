"""Methods that rearrange a tensor. Most give a view of the same memory."""

# mypy: disable-error-code="misc"
from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from minitfm.aliases import with_aliases
from minitfm.autograd import data_of
from minitfm.backend import to_numpy
from minitfm.ops import basic, extras
from minitfm.tensors.in_place import view

if TYPE_CHECKING:
    from minitfm.tensors.tensor import Tensor


class Shapes:
    def dim(self: Tensor) -> int:
        return self.ndim

    def numel(self: Tensor) -> int:
        return math.prod(self.shape)

    def size(self: Tensor, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[axis_of(self, dim)]

    def reshape(self: Tensor, *shape: Any) -> Tensor:
        return view(self, basic.reshape, numbers(shape))

    def view(self: Tensor, *shape: Any) -> Tensor:
        if not self.aliases and not self.data.flags.c_contiguous:  # or NumPy's reshape would copy
            self.data = self.data.copy(order="C")
        return self.reshape(*shape)

    def contiguous(self: Tensor) -> Tensor:
        return self if self.data.flags.c_contiguous else extras.cast(self, self.dtype, "C")

    def flatten(self: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
        x = self if self.ndim else self[None]
        start, stop = axis_of(x, start_dim), axis_of(x, end_dim) + 1
        return x.reshape((*x.shape[:start], math.prod(x.shape[start:stop]), *x.shape[stop:]))

    @with_aliases
    def unsqueeze(self: Tensor, dim: int) -> Tensor:
        axis = axis_of(self, dim, extra=1)
        return self.reshape((*self.shape[:axis], 1, *self.shape[axis:]))

    @with_aliases
    def squeeze(self: Tensor, dim: Any = None) -> Tensor:
        axes = range(self.ndim) if dim is None else [axis_of(self, d) for d in numbers((dim,))]
        return self.reshape([n for axis, n in enumerate(self.shape) if n != 1 or axis not in axes])

    def permute(self: Tensor, *order: Any, dims: Any = None) -> Tensor:
        return view(self, extras.permute, numbers(order if dims is None else (dims,)))

    def transpose(self: Tensor, dim0: int = -2, dim1: int = -1) -> Tensor:
        """Swaps two axes, by default the last two."""
        return view(self, basic.transpose, axis_of(self, dim0), axis_of(self, dim1))

    def swapaxes(self: Tensor, axis0: int, axis1: int) -> Tensor:
        return self.transpose(axis0, axis1)

    def t(self: Tensor) -> Tensor:
        if self.ndim > 2:
            raise ValueError("for the last two axes of a stack, write x.mT. Or use x.permute(...).")
        return self.transpose() if self.ndim == 2 else self[...]

    T, mT = property(t), property(transpose)

    def expand(self: Tensor, *shape: Any) -> Tensor:
        """Broadcasts. A size of -1 stays as it is."""
        new = numbers(shape)
        new = tuple(self.shape[i - len(new)] if n == -1 else n for i, n in enumerate(new))
        return self[...] if new == self.shape else view(self, extras.expand, new)

    def expand_as(self: Tensor, other: Tensor) -> Tensor:
        return self.expand(other.shape)

    def repeat(self: Tensor, *times: Any, axis: None = None) -> Tensor:
        """Tiles the whole tensor."""
        if axis is not None or len(counts := numbers(times)) < self.ndim:
            raise ValueError(
                f"repeat needs a count for each axis of {self.shape}. To repeat each element, as "
                "NumPy does, write x.repeat_interleave(n, dim)."
            )
        pairs = list(zip(counts, (1,) * (len(counts) - self.ndim) + self.shape, strict=True))
        spaced = self.reshape([n for _, size in pairs for n in (1, size)])
        tiled = extras.cast(spaced.expand(sum(pairs, ())), self.dtype, "C")
        return tiled.reshape([count * size for count, size in pairs])

    @with_aliases
    def repeat_interleave(self: Tensor, repeats: Any, dim: int | None = None) -> Tensor:
        x, dim = (self.flatten(), 0) if dim is None else (self, dim)
        return along(x, dim, np.arange(x.size(dim)).repeat(to_numpy(data_of(repeats))))

    @with_aliases
    def split(self: Tensor, split_size: int | Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
        """Pieces of that size, or of those sizes."""
        length = self.size(dim)
        if not isinstance(sizes := split_size, Sequence):
            sizes = [sizes] * max(math.ceil(length / sizes), 1)
        elif sum(sizes) != length:
            raise ValueError(f"split takes the pieces' sizes, which must add up to {length}")
        return tuple(along(self, dim, slice(*ends)) for ends in pairwise([0, *accumulate(sizes)]))

    @with_aliases
    def chunk(self: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
        return self.split(math.ceil(self.size(dim) / chunks), dim)

    @with_aliases
    def unbind(self: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
        return tuple(along(self, dim, place) for place in range(self.size(dim)))


def numbers(given: tuple[Any, ...]) -> tuple[int, ...]:
    """A shape may be written as f(2, 3) or as f((2, 3))."""
    is_packed = len(given) == 1 and np.ndim(given[0]) > 0
    return tuple(map(operator.index, given[0] if is_packed else given))


def axis_of(x: Tensor, dim: int, extra: int = 0) -> int:
    """`dim`, counted from the left. `extra` is for an axis that is about to be added."""
    if not -(count := x.ndim + extra) <= dim < count:
        hint = f"choose from {-count} to {count - 1}" if count else "write x[None] to give it one"
        raise IndexError(f"shape {x.shape} has no dim {dim}: {hint}")
    return dim % count


def along(x: Tensor, dim: int, part: Any) -> Tensor:
    """x[:, :, part], with `part` at that axis."""
    return x[(slice(None),) * axis_of(x, dim) + (part,)]

"""Methods that pick numbers out of a tensor: the largest, in order, or by their places."""

# mypy: disable-error-code="misc"
from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from minitfm.aliases import with_aliases
from minitfm.backend import array_module, to_device
from minitfm.tensors.promotion import wrapped
from minitfm.tensors.shapes import along, axis_of

if TYPE_CHECKING:
    from minitfm.tensors.tensor import Tensor


class Picked(NamedTuple):
    values: Tensor
    indices: Tensor


class Selecting:
    @with_aliases
    def gather(self: Tensor, dim: int, index: Any) -> Tensor:
        """y[i, j] = x[i, index[i, j]] for dim 1, and likewise for the others."""
        axis, index = axis_of(self, dim), to_device(wrapped(index).data, self.device)
        sizes = enumerate(zip(index.shape, self.shape, strict=False))
        if index.ndim != self.ndim or any(size > most for i, (size, most) in sizes if i != axis):
            raise ValueError(f"gather: an index of {index.shape} does not fit in {self.shape}")
        if index.dtype.kind not in "iu" or ((index < 0) | (index >= self.shape[axis])).any():
            raise IndexError(f"gather: indices are whole numbers from 0 to {self.shape[axis] - 1}")
        xp = array_module(index)
        grid = xp.ix_(*map(xp.arange, index.shape))
        return self[(*grid[:axis], index, *grid[axis + 1 :])]

    @with_aliases
    def argmax(self: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
        return wrapped(self.data.argmax(dim, keepdims=keepdim))

    @with_aliases
    def argmin(self: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
        return wrapped(self.data.argmin(dim, keepdims=keepdim))

    @with_aliases
    def max(self: Tensor, dim: Any = None, keepdim: bool = False, *, axis: Any = None) -> Any:
        """The largest of all; or along a dim, values and indices; or the larger of two tensors.

        Along an `axis`, it gives only the values, as NumPy does.
        """
        if hasattr(dim, "requires_grad"):
            return self.maximum(dim)
        if dim is None:
            return self.amax(axis, keepdim)
        indices = self.argmax(dim, keepdim=True)
        return Picked(
            *(y if keepdim else y.squeeze(dim) for y in (self.gather(dim, indices), indices))
        )

    @with_aliases
    def min(self: Tensor, dim: Any = None, keepdim: bool = False, *, axis: Any = None) -> Any:
        if hasattr(dim, "requires_grad"):
            return self.minimum(dim)
        found = (-self).max(dim, keepdim, axis=axis)
        return Picked(-found.values, found.indices) if isinstance(found, Picked) else -found

    @with_aliases
    def argsort(
        self: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False
    ) -> Tensor:
        """Equal numbers always keep their order."""
        xp = array_module(self.data)
        if not descending:
            return wrapped(xp.argsort(self.data, dim, kind="stable"))
        from_the_end = xp.argsort(xp.flip(self.data, dim), dim, kind="stable")
        return wrapped(self.size(dim) - 1 - xp.flip(from_the_end, dim))

    @with_aliases
    def sort(
        self: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False
    ) -> Picked:
        return self.topk(self.size(dim), dim, descending)

    @with_aliases
    def topk(
        self: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
    ) -> Picked:
        if not 0 <= k <= self.size(dim):
            raise ValueError(f"topk cannot take {k} of {self.size(dim)}")
        indices = along(self.argsort(dim, largest), dim, slice(k)).contiguous()
        return Picked(self.gather(dim, indices), indices)

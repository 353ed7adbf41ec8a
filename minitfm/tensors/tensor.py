"""An array that remembers which op made it."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np

from minitfm.aliases import missing, with_aliases
from minitfm.autograd import Node, backpropagate, data_of
from minitfm.backend import Array, array_module, is_float, to_numpy
from minitfm.ops import basic
from minitfm.tensors import indexing
from minitfm.tensors.conversions import Conversions
from minitfm.tensors.elementwise import Elementwise
from minitfm.tensors.in_place import InPlace, aliased, in_place
from minitfm.tensors.promotion import floating, promoted, without_gradient
from minitfm.tensors.reductions import Reductions
from minitfm.tensors.selecting import Selecting
from minitfm.tensors.shapes import Shapes
from minitfm.tensors.with_numpy import WithNumPy


class Tensor(Shapes, Elementwise, Reductions, Selecting, Conversions, InPlace, WithNumPy):
    data: Array
    requires_grad: bool
    grad: Tensor | None
    node: Node | None  # None for a leaf, a tensor that no op made

    def __init__(self, data: Array, requires_grad: bool = False) -> None:
        data = data.data if isinstance(data, Tensor) else array_module(data).asarray(data)
        if requires_grad not in (True, False):
            raise TypeError("Tensor takes values, as in Tensor([2, 3]). For a shape: zeros(2, 3).")
        if requires_grad and not is_float(data.dtype):
            data = data.astype(np.float64)  # a gradient needs numbers that can change a little
        vars(self).update(data=data, requires_grad=requires_grad, grad=None, node=None)

    def record(self, node: Node) -> None:
        """Gives it a history. Backward may need its values, so they must now stay as they are."""
        vars(self).update(node=node, requires_grad=True, is_writable=False)

    @with_aliases
    def backward(self, gradient: Array | None = None) -> None:
        """Adds ∂self/∂leaf to the `.grad` of every leaf that this tensor was computed from."""
        for vertex, total in backpropagate(self, gradient):
            if isinstance(vertex, Tensor):
                vertex.add_to_grad(total)

    def add_to_grad(self, gradient: Array) -> None:
        if self.grad is None:
            self.grad = Tensor(gradient.copy())  # an op may have given others the same array
        else:
            self.grad.data += gradient

    def clear_grad(self, set_to_none: bool = True) -> None:
        self.grad = None if set_to_none or self.grad is None else self.grad.zero_()

    def detach(self) -> Tensor:
        """The same memory with no history: no gradient flows back through it."""
        return aliased(Tensor(self.data), self)

    def __add__(self, other: Any) -> Tensor:
        return basic.add(*promoted(self, other))

    def __sub__(self, other: Any) -> Tensor:
        return basic.subtract(*promoted(self, other))

    def __mul__(self, other: Any) -> Tensor:
        return basic.multiply(*promoted(self, other))

    def __truediv__(self, other: Any) -> Tensor:
        return basic.divide(*map(floating, promoted(self, other)))

    def __matmul__(self, other: Any) -> Tensor:
        return basic.matmul(*promoted(self, other))

    def __pow__(self, exponent: Any) -> Tensor:
        return self.pow(exponent)

    def __neg__(self) -> Tensor:
        return basic.negate(self)

    def __getitem__(self, key: Any) -> Tensor:
        return indexing.pick(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        indexing.put(self, key, value)

    # With the tensor on the right, as in `1 - x`.
    def __radd__(self, other: Any) -> Tensor:
        return basic.add(*promoted(other, self))

    def __rmul__(self, other: Any) -> Tensor:
        return basic.multiply(*promoted(other, self))

    def __rsub__(self, other: Any) -> Tensor:
        return basic.subtract(*promoted(other, self))

    def __rtruediv__(self, other: Any) -> Tensor:
        return basic.divide(*map(floating, promoted(other, self)))

    def __rmatmul__(self, other: Any) -> Tensor:
        return basic.matmul(*promoted(other, self))

    def __rpow__(self, base: Any) -> Tensor:
        return promoted(base, self)[0].pow(self)

    # For ids and masks, which have no gradient.
    __lt__, __le__ = without_gradient("lt"), without_gradient("le")
    __gt__, __ge__ = without_gradient("gt"), without_gradient("ge")
    __floordiv__, __mod__ = without_gradient("floordiv"), without_gradient("mod")
    __and__ = __rand__ = without_gradient("and_")
    __or__ = __ror__ = without_gradient("or_")
    __hash__ = object.__hash__  # in a set or a dictionary, a tensor is equal only to itself

    def __eq__(self, other: Any) -> Tensor:  # type: ignore[override]
        is_numeric = isinstance(other, Real | list | tuple) or hasattr(other, "dtype")
        return without_gradient("eq")(self, other) if is_numeric else NotImplemented

    def __ne__(self, other: Any) -> Tensor:  # type: ignore[override]
        equal = self.__eq__(other)
        return equal if equal is NotImplemented else ~equal

    def __invert__(self) -> Tensor:
        return Tensor(~self.data)

    __iadd__, __isub__, __imul__ = in_place(__add__), in_place(__sub__), in_place(__mul__)
    __itruediv__, __ipow__ = in_place(__truediv__), in_place(__pow__)
    __ifloordiv__, __imod__ = in_place(__floordiv__), in_place(__mod__)
    __iand__, __ior__ = in_place(__and__), in_place(__or__)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape

    @property
    def ndim(self) -> int:
        return self.data.ndim

    @property
    def dtype(self) -> np.dtype:
        return self.data.dtype

    @property
    def device(self) -> str:
        return "cpu" if isinstance(self.data, np.ndarray | np.generic) else "cuda"

    def numpy(self) -> np.ndarray:
        return to_numpy(self.data)

    def item(self) -> Any:
        return self.data.item()

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Iterator[Tensor]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        values = np.array2string(self.numpy(), prefix="Tensor(", separator=", ")
        return f"Tensor({values}{', requires_grad=True' if self.requires_grad else ''})"

    def __setattr__(self, name: str, value: Any) -> None:
        """Whichever of the two is assigned, `.data` stays an array and `.grad` a tensor."""
        if name == "data":
            value = array_module(value := data_of(value)).asarray(value)
        elif name == "grad" and not isinstance(value, Tensor | None):
            value = Tensor(value)
        object.__setattr__(self, name, value)

    def __getattr__(self, name: str) -> Any:
        """Each elementwise method has a twin that works in place, as `sqrt` has `sqrt_`."""
        if name.endswith("_") and name[0] != "_" and hasattr(Elementwise, name[:-1]):
            return in_place(getattr(Elementwise, name[:-1])).__get__(self)
        missing("a tensor", name)

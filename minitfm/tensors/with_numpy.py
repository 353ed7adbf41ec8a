"""NumPy and CuPy may compute with a tensor's values, so long as no gradient is lost by it."""

# mypy: disable-error-code="misc"
from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from minitfm.backend import Array, is_float
from minitfm.context import recording

if TYPE_CHECKING:
    from minitfm.tensors.tensor import Tensor

OPERATORS = {"subtract": "sub", "multiply": "mul", "divide": "truediv", "power": "pow"}
OPERATORS |= {"add": "add", "matmul": "matmul", "bitwise_and": "and", "bitwise_or": "or"}
OUR_NAMES = {"absolute": "abs", "concatenate": "cat", "expand_dims": "unsqueeze", "dot": "matmul"}


class HiddenFromCuPy:
    """NumPy looks `__array_ufunc__` up on the class, and CuPy on the instance.

    Only if CuPy finds None there does it leave `array * tensor` to the tensor.
    """

    def __init__(self, method: Callable[..., Any]) -> None:
        self.method = method

    def __get__(self, instance: object, _: type) -> Any:
        return self.method if instance is None else None


class WithNumPy:
    def __array__(self: Tensor, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(_values(self, self.numpy()), dtype, copy=copy)

    def __cupy_get_ndarray__(self: Tensor) -> Array:
        return _values(self, self.data)

    def __array_function__(self, function: Any, _: Any, arguments: Any, settings: Any) -> Any:
        return _numpy_call(function, function.__name__, arguments, settings)

    @HiddenFromCuPy
    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **settings: Any) -> Any:
        """NumPy sends `array * tensor` here, as np.multiply, and that must give a tensor."""
        if method == "__call__" and not settings and (name := OPERATORS.get(ufunc.__name__)):
            left, right = arguments
            if left is self:
                return getattr(self, f"__{name}__")(right)
            return getattr(self, f"__r{name}__")(left)
        return _numpy_call(getattr(ufunc, method), ufunc.__name__, arguments, settings)


def _values(x: Tensor, array: Array) -> Array:
    if x.requires_grad and recording.get():
        raise TypeError(
            "an array would lose this tensor's gradient. To join tensors, write minitfm.stack or "
            "minitfm.cat. If you want only its values, write x.numpy() or x.item()."
        )
    return array


def _numpy_call(function: Callable[..., Any], name: str, arguments: Any, settings: Any) -> Any:
    tensors: list[Any] = []

    def values(x: Any) -> Any:
        if isinstance(x, WithNumPy):
            tensors.append(x)
            return tensors[-1].data
        return type(x)(map(values, x)) if type(x) in (list, tuple) else x

    result = function(*values(arguments), **{key: values(x) for key, x in settings.items()})
    first = result[0] if isinstance(result, list | tuple) and result else result
    is_smooth = is_float(getattr(first, "dtype", int)) and not name.endswith("_like")
    if is_smooth and recording.get() and any(x.requires_grad for x in tensors):
        raise TypeError(
            f"np.{name} would lose this tensor's gradient. If docs/api.md lists it, write "
            f"minitfm.{OUR_NAMES.get(name, name)}(...). For the values alone, pass x.detach()."
        )
    return result

"""How several ops become one kernel, with no layer having to know.

An op that only touches each number once is not worth a trip to memory. So it returns a tensor that
is not yet computed, in the hope that the next op's kernel can do the work on its way. This is how
`norm(x + dropout(linear(h)))` comes to be one product and one kernel, whoever wrote it.
"""

import contextvars
import functools
import inspect
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from minitfm.context import recording
from minitfm.tensors.in_place import write
from minitfm.tensors.tensor import Tensor

# What can wait, in the order in which pointwise.cu does it:
# residual + Dropout(activation(x + bias) · factor), where `factor` is a gate.
# Attention alone takes up one more, `copies` of heads.
STEPS = "bias", "activation", "factor", "dropout", "residual"
_living: WeakValueDictionary[int, "Deferred"] = WeakValueDictionary()


class Deferred(Tensor):
    """make(x, **steps), not yet made. Whoever asks for its `.data` all the same gets the result."""

    def __init__(
        self, make: Callable[..., Tensor], x: Tensor, shape: tuple[int, ...], **steps: Any
    ) -> None:
        self.x, self.steps, self._shape = x, steps, shape
        # It is made as if now, inside or outside no_grad, whenever it comes to be asked for.
        self.is_recorded = recording.get()
        self._make = functools.partial(contextvars.copy_context().run, make, x, **steps)
        self.made: Tensor | None = None
        self.is_writable, _living[id(self)] = not self.is_recorded, self

    def __getattr__(self, name: str) -> Any:
        if name not in ("data", "requires_grad", "grad", "node"):
            return super().__getattr__(name)
        if self.made is None:
            self.made = self._make()
        return getattr(self.made, name)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def dtype(self) -> np.dtype:
        return self.x.dtype

    @property
    def device(self) -> str:
        return "cuda"

    def __len__(self) -> int:
        return self._shape[0]


def apart(x: Tensor, *able_to: str) -> tuple[Tensor, dict[str, Any]]:
    """What x starts from and the steps still to take, if the caller is able to take them all.

    For a linear layer's result, apart(x, "bias") is (product, {"bias": b}). After a ReLU as well,
    it is (x, {}), and x will get a kernel of its own.
    """
    if not isinstance(x, Deferred) or x.made is not None or x.is_recorded != recording.get():
        return x, {}
    return (x.x, x.steps) if x.steps.keys() <= set(able_to) else (x, {})


def write_after_deferred(x: Tensor, key: Any, value: Any) -> Tensor:
    """Whatever is still to be made from x must be made from the values that it has now."""
    for waiting in list(_living.values()):
        waiting.data  # noqa: B018
    return inspect.unwrap(write)(x, key, value)

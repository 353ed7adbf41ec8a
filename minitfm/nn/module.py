"""A module is a function with parameters, which it finds by looking at its own attributes."""

from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np

from minitfm.backend import Array, to_numpy
from minitfm.context import override_of
from minitfm.nn.outline import outline
from minitfm.nn.state import State
from minitfm.ops.noise import is_dropout_on
from minitfm.tensors.in_place import aliased, require_own_memory
from minitfm.tensors.promotion import floating
from minitfm.tensors.tensor import Tensor


class Parameter(Tensor):
    """A tensor that training changes. Made from plain numbers, it is float32 and on the CPU."""

    # A Linear's matrix is [inputs, outputs], and an Embedding's the other way round. If the two
    # are tied, each must know whose it has, and the shape of a square one would not tell.
    layout: Literal["linear", "table", None] = None

    def __init__(self, values: Array, requires_grad: bool = True) -> None:
        if values is None:
            raise TypeError("a Parameter needs values, as in Parameter(zeros(3))")
        if isinstance(values, Tensor) and values.dtype.kind == "i" and not values.ndim:
            raise TypeError(f"Tensor({values}) is one number. For a shape, write zeros({values}).")
        if isinstance(values, Tensor):  # as in PyTorch, the two share their memory
            if not values.is_writable:  # backward keeps the array that it may need
                require_own_memory(values)
                vars(values).update(data=values.data.copy(), is_writable=True)
            super().__init__(floating(values) if requires_grad else values, requires_grad)
            aliased(self, values)
        else:
            super().__init__(np.asarray(to_numpy(values), np.float32), requires_grad)


class Parameters(list[Parameter]):
    def __next__(self) -> Parameter:  # PyTorch's are an iterator: next(model.parameters())
        return self.pop(0)


class Module(State):
    """A subclass stores parameters, modules and lists of them, and defines `forward`."""

    forward: Any
    _training = True

    def __call__(self, *arguments: Any, **settings: Any) -> Tensor:
        return (override_of(self) or self.forward)(*arguments, **settings)

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(vars(self).get(name), Parameter) and not isinstance(value, Parameter | None):
            raise TypeError(
                f"{name} would stop being a parameter. Wrap the new value in nn.Parameter, or "
                f"write {name}[...] = values inside `with no_grad():`."
            )
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return outline(self, walk(self))

    def named_parameters(self) -> Iterator[tuple[str, Parameter]]:
        """Each parameter once, even if shared, named like "encoder.0.feed_forward.expand.bias"."""
        return _each_once(self, Parameter)

    def parameters(self) -> Parameters:
        return Parameters(parameter for _, parameter in self.named_parameters())

    def parameter_count(self) -> int:
        return sum(parameter.data.size for parameter in self.parameters())

    def named_modules(self) -> Iterator[tuple[str, "Module"]]:
        """Itself and every module inside it."""
        return _each_once(self, Module)

    @property
    def training(self) -> bool:
        """Whether dropout acts: in training mode, and in any mode inside `dropout_on`."""
        return self._training or is_dropout_on()

    @training.setter
    def training(self, mode: bool) -> None:
        self._training = mode

    def train(self, mode: bool = True) -> Self:
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def children(self) -> Iterator["Module"]:
        inside = (part for _, part in walk(vars(self), deep=False) if isinstance(part, Module))
        return iter(dict.fromkeys(inside))


def walk(value: object, path: str = "", deep: bool = True) -> Iterator[tuple[str, Any]]:
    """Every module and parameter in there, with its name: a module, its parameters, the rest."""
    if isinstance(value, Module | Parameter):
        yield path.removeprefix("."), value
    if isinstance(value, Module) and deep:
        own = {name: x for name, x in vars(value).items() if isinstance(x, Parameter)}
        yield from walk(own | vars(value), path)
    elif isinstance(value, dict | list | tuple):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from walk(child, f"{path}.{key}", deep)


def _each_once(module: Module, kind: type) -> Iterator[tuple[str, Any]]:
    seen = set()
    for name, part in walk(module):
        if isinstance(part, kind) and part not in seen:
            seen.add(part)
            yield name, part


def home_device(module: Module) -> str:
    """Where its parameters are."""
    return next(module.named_parameters())[1].device

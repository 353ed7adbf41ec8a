"""A module is a function with parameters, which it finds by looking at its own attributes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from minitfm.autograd import Tensor, data_of
from minitfm.backend import Array, is_float, to_device, to_numpy
from minitfm.context import forms_in_use
from minitfm.errors import InputError, misfit
from minitfm.nn.outline import outline


class Parameter(Tensor):
    """A tensor that training changes. It starts on the CPU, in float32."""

    def __init__(self, values: Array, requires_grad: bool = True) -> None:
        if isinstance(values, Tensor) and values.dtype.kind == "i" and not values.ndim:
            raise TypeError(f"Tensor({values}) is one number. For a shape, write zeros({values}).")
        super().__init__(np.asarray(to_numpy(data_of(values)), np.float32), requires_grad)


class Buffer(Tensor):
    """A tensor that is moved and saved with its module, and that training leaves alone."""

    is_storage = True


class Module:
    """A subclass stores parameters, modules and lists of them, and defines `forward`."""

    forward: Any

    def __call__(self, *arguments: Any, **settings: Any) -> Tensor:
        if watcher := forms_in_use().get(Module):  # inside a block of minitfm.watch
            return watcher(self, *arguments, **settings)
        return self.forward(*arguments, **settings)

    def __repr__(self) -> str:
        return outline(self, walk(self))

    def named_parameters(self) -> Iterator[tuple[str, Parameter]]:
        """Each parameter once, even if shared, named like "encoder.0.feed_forward.expand.bias"."""
        return named_tensors(self, Parameter)

    def parameters(self) -> list[Parameter]:
        return [parameter for _, parameter in self.named_parameters()]

    def parameter_count(self) -> int:
        return sum(parameter.data.size for parameter in self.parameters())

    def to(self, device: str) -> Self:
        """Moves the parameters to "cpu" or "cuda"."""
        for _, tensor in named_tensors(self):
            tensor.data, tensor.grad = to_device(tensor.data, device), None
        return self

    def astype(self, dtype: DTypeLike) -> Self:
        """Changes the precision of the parameters, and so of all that is computed from them."""
        for _, tensor in named_tensors(self):
            if is_float(tensor.dtype):
                tensor.data, tensor.grad = tensor.data.astype(dtype), None
        return self

    def state_dict(self) -> dict[str, np.ndarray]:
        """A copy of every parameter, on the host."""
        return {name: tensor.numpy().copy() for name, tensor in named_tensors(self)}

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> None:
        """Copies values into every parameter, or into none if any name or shape is wrong."""
        parameters = {
            n: x for n, x in named_tensors(self) if n in state or isinstance(x, Parameter)
        }
        for name in sorted(parameters.keys() | state.keys()):
            needed = parameters[name].shape if name in parameters else "none"
            given = tuple(state[name].shape) if name in state else "none"
            if needed != given:
                raise InputError(misfit(name, needed, given))
        for name, parameter in parameters.items():
            values = Tensor(state[name]).data.astype(parameter.dtype, copy=False)
            parameter.data[...] = to_device(values, parameter.device)


def walk(value: object, path: str = "") -> Iterator[tuple[str, Module | Tensor]]:
    """Every module and parameter in there, parents first, each with its name."""
    if isinstance(value, Module | Parameter | Buffer):
        yield path.removeprefix("."), value
    if isinstance(value, Module):
        yield from walk(vars(value), path)
    elif isinstance(value, dict | list | tuple):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from walk(child, f"{path}.{key}")


def named_tensors(module: Module, kind: type = Tensor) -> Iterator[tuple[str, Any]]:
    seen = set()
    for name, part in walk(module):
        if isinstance(part, kind) and part not in seen:
            seen.add(part)
            yield name, part


def home_device(module: Module) -> str:
    """Where its parameters are."""
    return next(module.named_parameters())[1].device


@contextmanager
def on_host(module: Module) -> Iterator[None]:
    """In this block it computes on the CPU. Afterwards it has the very arrays that it had."""
    arrays = {tensor: tensor.data for _, tensor in named_tensors(module)}
    try:
        for tensor in arrays:
            tensor.data = tensor.numpy()
        yield
    finally:
        for tensor, array in arrays.items():
            tensor.data = array

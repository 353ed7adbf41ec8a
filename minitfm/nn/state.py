"""The methods of a module that go through all that it holds: to move it, save it, or change it."""

# mypy: disable-error-code="misc"
from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from minitfm.aliases import missing
from minitfm.backend import is_float, to_device
from minitfm.errors import InputError, misfit
from minitfm.tensors.conversions import device_and_dtype
from minitfm.tensors.promotion import wrapped
from minitfm.tensors.tensor import Tensor

if TYPE_CHECKING:
    from minitfm.nn.module import Module

M = TypeVar("M", bound="Module")


class Unmatched(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


class State:
    def register_buffer(self, name: str, tensor: Any, persistent: bool = True) -> None:
        """A tensor that moves with its module, and that training leaves alone."""
        vars(self).setdefault("_is_persistent", {})[name] = persistent
        setattr(self, name, None if tensor is None else wrapped(tensor))

    def named_buffers(self: Module, persistent_only: bool = False) -> Iterator[tuple[str, Tensor]]:
        for path, module in self.named_modules():
            for name, persistent in vars(module).get("_is_persistent", {}).items():
                if vars(module).get(name) is not None and (persistent or not persistent_only):
                    yield f"{path}.{name}".removeprefix("."), vars(module)[name]

    def buffers(self: Module) -> Iterator[Tensor]:
        return (buffer for _, buffer in self.named_buffers())

    def modules(self: Module) -> Iterator[Module]:
        return (module for _, module in self.named_modules())

    def apply(self: M, fn: Callable[[Module], Any]) -> M:
        """Calls it on every module inside, children before their parents."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def zero_grad(self: Module, set_to_none: bool = True) -> None:
        for parameter in self.parameters():
            parameter.clear_grad(set_to_none)

    def requires_grad_(self: M, requires_grad: bool = True) -> M:
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def to(self: M, *places: Any, device: Any = None, dtype: Any = None) -> M:
        """Moves it to "cpu" or "cuda", or changes the precision of its floats."""
        device, dtype = device_and_dtype(places, device, dtype)
        for tensor in (*self.parameters(), *self.buffers()):
            for x in (tensor, tensor.grad) if tensor.grad is not None else (tensor,):
                x.data = to_device(x.data, device or x.device)
                if dtype and is_float(x.dtype):
                    x.data = x.data.astype(dtype, copy=False)
        return self

    def astype(self: M, dtype: Any) -> M:
        return self.to(dtype=dtype)

    def float(self: M) -> M:
        return self.to(np.float32)

    def double(self: M) -> M:
        return self.to(np.float64)

    def cpu(self: M) -> M:
        return self.to("cpu")

    def cuda(self: M) -> M:
        return self.to("cuda")

    def state_dict(self: Module) -> dict[str, Tensor]:
        """Every parameter and persistent buffer. As in PyTorch, they are views and not copies."""
        named = (*self.named_parameters(), *self.named_buffers(persistent_only=True))
        return {name: tensor.detach() for name, tensor in named}

    def load_state_dict(self: Module, state: Mapping[str, Any], strict: bool = True) -> Unmatched:
        """Copies values into all of those, or into none if any name or shape is wrong."""
        own = self.state_dict()
        for name in sorted(own.keys() | state.keys() if strict else own.keys() & state.keys()):
            needed = own[name].shape if name in own else "none"
            given = tuple(state[name].shape) if name in state else "none"
            if needed != given:
                raise InputError(misfit(name, needed, given))
        for name in own.keys() & state.keys():
            values = wrapped(state[name]).data.astype(own[name].dtype, copy=False)
            own[name].data[...] = to_device(values, own[name].device)
        return Unmatched([n for n in own if n not in state], [n for n in state if n not in own])

    if not TYPE_CHECKING:  # or no misspelt attribute would be found

        def __getattr__(self, name: str) -> NoReturn:
            missing(type(self).__name__, name)


def load_parameters(module: Module, arrays: Mapping[str, Any]) -> None:
    """As `load_state_dict`, but a buffer that is not given, or that had grown, stays as it is."""
    buffers = dict(module.named_buffers(persistent_only=True))
    kept = {n: b for n, b in buffers.items() if n not in arrays or arrays[n].shape != b.shape}
    module.load_state_dict({**arrays, **kept})


@contextmanager
def on_host(module: Module) -> Iterator[None]:
    """In this block it computes on the CPU. Afterwards it has the very arrays that it had."""
    arrays = {tensor: tensor.data for tensor in (*module.parameters(), *module.buffers())}
    try:
        for tensor in arrays:
            tensor.data = tensor.numpy()
        yield
    finally:
        for tensor, array in arrays.items():
            tensor.data = array

"""Activations and losses as modules, for a `Sequential` or an attribute."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar

import minitfm.nn.functional as functional
from minitfm.nn.module import Module
from minitfm.tensors.tensor import Tensor


class Function(Module):
    """Calls `function` on its inputs, with the settings that it was built with."""

    function: ClassVar[Callable[..., Tensor]]

    def __init__(self, *settings: Any, **named: Any) -> None:
        inspect.signature(self.function).bind_partial(None, *settings, **named)  # refuses a typo
        self.settings, self.named = settings, named

    def forward(self, *inputs: Any) -> Tensor:
        return type(self).function(*inputs, *self.settings, **self.named)


def _module(name: str, function: Any) -> type[Function]:
    return type(name, (Function,), {"function": staticmethod(function), "__module__": __name__})


Identity = _module("Identity", lambda x, *_, **__: x)
ReLU = _module("ReLU", functional.relu)
LeakyReLU = _module("LeakyReLU", functional.leaky_relu)
GELU = _module("GELU", Tensor.gelu)
SiLU = _module("SiLU", functional.silu)
Tanh = _module("Tanh", Tensor.tanh)
Sigmoid = _module("Sigmoid", Tensor.sigmoid)
Softmax = _module("Softmax", Tensor.softmax)
LogSoftmax = _module("LogSoftmax", Tensor.log_softmax)
CrossEntropyLoss = _module("CrossEntropyLoss", functional.cross_entropy)
MSELoss = _module("MSELoss", functional.mse_loss)

"""The checker works on copies in float64, so it changes nothing of the user's."""

import copy
import inspect
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from minitfm.autograd import data_of
from minitfm.backend import array_module
from minitfm.context import overriding
from minitfm.debug.audit import Use
from minitfm.nn.module import Module
from minitfm.ops import extras
from minitfm.ops.noise import dropout_on
from minitfm.tensors.tensor import Tensor


def in_float64(
    function: Any, inputs: Sequence[Any], seed: int, use: Use | None
) -> tuple[Callable[[], Tensor], dict[str, Tensor]]:
    """The function's forward pass on copies, and by name all that is to be checked."""
    arguments, variables = [], {}
    settings, wanted = (use.settings, use.needs_gradient) if use else ({}, [True] * len(inputs))
    for name, value, is_wanted in zip(_argument_names(function), inputs, wanted, strict=False):
        array, xp = data_of(value), array_module(data_of(value))
        if is_wanted and isinstance(array, xp.ndarray | np.generic) and array.dtype.kind == "f":
            value = variables[name] = Tensor(xp.array(array, np.float64), requires_grad=True)
        arguments.append(value)

    if isinstance(getattr(function, "__self__", function), Module):
        function = copy.deepcopy(function)  # copying a method copies its module too
        module: Any = getattr(function, "__self__", function)
        named = module.astype(np.float64).named_parameters()
        variables |= {name: parameter for name, parameter in named if parameter.requires_grad}
    if not variables:
        raise ValueError("nothing to check: pass floating-point arrays, as in gradcheck(f, a, b)")

    def cast(x: Tensor, dtype: Any, *order: str) -> Tensor:  # x.float() must not undo the float64
        return extras.cast.apply(x, np.float64 if np.dtype(dtype).kind == "f" else dtype, *order)

    def forward() -> Tensor:
        with dropout_on(seed), overriding({extras.cast: cast}):
            # Clones, so that an `x += ...` in the function changes no variable.
            return function(*(x.clone() if id(x) in ours else x for x in arguments), **settings)

    ours = set(map(id, variables.values()))
    return forward, variables


def _argument_names(function: Callable[..., Tensor]) -> Iterator[str]:
    signature = inspect.signature(function.forward if isinstance(function, Module) else function)
    names = [p.name for p in signature.parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    yield from names
    yield from (f"argument {position}" for position in itertools.count(len(names)))

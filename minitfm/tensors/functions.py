"""Functions of several tensors, and the table of all that `minitfm.NAME` offers."""

import string
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minitfm.aliases import with_aliases
from minitfm.ops import basic, extras
from minitfm.seeding import manual_seed
from minitfm.tensors import creation
from minitfm.tensors.conversions import Conversions, device_named
from minitfm.tensors.elementwise import Elementwise
from minitfm.tensors.promotion import promoted, wrapped
from minitfm.tensors.reductions import Reductions
from minitfm.tensors.selecting import Selecting
from minitfm.tensors.shapes import Shapes
from minitfm.tensors.tensor import Tensor


@with_aliases
def cat(tensors: Sequence[Any], dim: int = 0) -> Tensor:
    if isinstance(tensors, Tensor) or not tensors:
        raise TypeError("give a list of one or more tensors, as in cat([a, b], dim=0)")
    return basic.concatenate(*promoted(*tensors), axis=dim)


@with_aliases
def stack(tensors: Sequence[Any], dim: int = 0) -> Tensor:
    is_list = not isinstance(tensors, Tensor)
    return cat([wrapped(x).unsqueeze(dim) for x in tensors] if is_list else tensors, dim)


def where(condition: Any, input: Any, other: Any) -> Tensor:
    input, other = promoted(input, other)
    return (input.cuda() if wrapped(condition).device == "cuda" else input).where(condition, other)


def einsum(equation: str, *operands: Any) -> Tensor:
    """Gives the op a letter for every axis: it spells out `...`, and an output that is implied."""
    tensors = promoted(*(operands[0] if isinstance(operands[0], list | tuple) else operands))
    left, arrow, output = equation.replace(" ", "").partition("->")
    if len(terms := left.split(",")) != len(tensors):
        raise ValueError(f"einsum: {equation!r} is for {len(terms)} tensors, not {len(tensors)}")
    spare = "".join(letter for letter in string.ascii_letters if letter not in equation)
    dotted = [x.ndim + 3 - len(t) if "..." in t else 0 for t, x in zip(terms, tensors, strict=True)]
    inputs = [t.replace("...", spare[:n][::-1]) for t, n in zip(terms, dotted, strict=True)]
    if not arrow:  # the letters that stand only once
        output = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    output = output.replace("...", spare[: max(dotted)][::-1])
    return extras.einsum(*tensors, inputs=inputs, output=output)


def _as_function(name: str) -> Callable[..., Any]:
    """minitfm.sqrt(x) is x.sqrt(), where x may be an array too."""
    return lambda input, *others, **settings: getattr(wrapped(input), name)(*others, **settings)


METHODS = [
    name
    for methods in (Shapes, Elementwise, Reductions, Selecting, Conversions)
    for name, method in vars(methods).items()
    if name[0] != "_" and callable(method)
]
MAKERS = "tensor as_tensor from_numpy zeros ones empty full eye arange linspace rand randn randint"
MAKERS += " randperm multinomial zeros_like ones_like empty_like rand_like randn_like"
FUNCTIONS: dict[str, Any] = {
    **{name: _as_function(name) for name in METHODS},
    **{name: getattr(creation, name) for name in MAKERS.split()},
    **{"cat": cat, "stack": stack, "where": where, "einsum": einsum},
    **{"manual_seed": manual_seed, "device": device_named},
}
DTYPES: dict[str, type]
DTYPES = {"float32": np.float32, "float64": np.float64, "int32": np.int32, "int64": np.int64}
DTYPES |= {"float": np.float32, "double": np.float64, "int": np.int32, "long": np.int64}
DTYPES |= {"bool": np.bool_}

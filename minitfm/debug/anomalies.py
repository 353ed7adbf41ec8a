"""Finding the first NaN. It spreads to all that it touches, so the loss shows only the last."""

import functools
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from minitfm.autograd import Op
from minitfm.backend import Array, array_module
from minitfm.debug.intercepting import intercepting

PACKAGE = Path(__file__).parents[1]


@contextmanager
def detect_anomaly() -> Iterator[None]:
    """In this block, the op that makes a NaN, or an infinite gradient, raises FloatingPointError.

    An infinite result is allowed, since masks are made of them. But ∞ − ∞ and 0 · ∞ are NaN, so
    the error also says where an infinity came from.
    """
    infinities: list[str] = []  # the ops that made one from finite numbers

    def forward(op: Op, *arrays: Any, **settings: Any) -> Any:
        with np.errstate(all="ignore"):
            result, backward = op.on_arrays(*arrays, **settings)
        where, given = f"{op.name} ({_users_line()})", (*arrays, *settings.values())
        given_infinity = any(_has("isinf", x) for x in given)
        if _has("isnan", result):
            if holders := [n for n, x in enumerate(given) if _has("isnan", x)]:
                raise FloatingPointError(
                    f"{where} was given NaN in argument {holders[0]}, which no op in this block "
                    "made. Look at the data, the weights, and any array computed with NumPy."
                )
            cause = f" It was given ∞, last made by {infinities[-1]}." if infinities else ""
            raise FloatingPointError(f"{where} made the first NaN.{cause * given_infinity}")
        if _has("isinf", result) and not given_infinity:
            infinities.append(where)
        placed: Any = functools.partial(backward)  # the same closure, with room for a note
        placed.where = where
        return result, placed

    def backward(node: Any, dy: Array) -> Any:
        with np.errstate(all="ignore"):
            gradients = node.backward(dy)
        for position, (parent, dx) in enumerate(zip(node.inputs, gradients, strict=False)):
            for test, what in (("isnan", "the first NaN"), ("isinf", "an infinite gradient")):
                if parent is not None and _has(test, dx):
                    where = getattr(node.backward, "where", node.name)
                    raise FloatingPointError(
                        f"the backward of {where} made {what}, for argument {position}."
                    )
        return gradients

    with intercepting(forward, backward):
        yield


def _has(test: str, x: Any) -> bool:
    xp = array_module(x)
    is_float = isinstance(x, float | np.generic | xp.ndarray) and xp.asarray(x).dtype.kind == "f"
    return is_float and bool(getattr(xp, test)(x).any())


def _users_line() -> str:
    """The innermost line that is not the engine's: the user's own, or one of a built-in layer."""
    for frame, line in traceback.walk_stack(None):
        file = Path(frame.f_code.co_filename)
        if not file.is_relative_to(PACKAGE) or file.parent.name == "models":
            return f"{file.name}, line {line}"
    return "line unknown"

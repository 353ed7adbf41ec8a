"""Watches each op of a checked function for a write into an array that is not its own.

Such a write spoils a value that something else still needs, and finite differences need not show
it: a backward that zeroes `dy` also zeroes the very upstream gradient that it is compared with.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from minitfm.autograd import Op
from minitfm.backend import Array, array_module, to_numpy
from minitfm.debug.intercepting import intercepting
from minitfm.errors import GradientError, misshapen


class Use(NamedTuple):
    """One call of an op, kept so that it can be checked again on its own."""

    op: Op
    arguments: list[Any]
    settings: dict[str, Any]
    needs_gradient: tuple[bool, ...] = ()  # for each argument


@contextmanager
def audited() -> Iterator[list[Use]]:
    uses: list[Use] = []

    def forward(op: Op, *arguments: Any, **settings: Any) -> Any:
        copies = [x.copy() if _is_array(x) else x for x in arguments]
        watched = [("its input", x, copy) for x, copy in zip(arguments, copies, strict=True)]
        returned = op.on_arrays(*arguments, **settings)
        _require_unchanged(f"{op.name}'s forward", watched)
        if not (isinstance(returned, tuple) and len(returned) == 2 and callable(returned[1])):
            return returned  # the engine explains
        result, backward = returned
        watched.append(("its own result", result, result.copy() if _is_array(result) else None))

        def watched_backward(dy: Array) -> Any:
            lent = array_module(dy).array(dy)  # a copy, and an array even if it is one number
            gradients = backward(lent)
            _require_unchanged(f"{op.name}'s backward", [("dy", lent, dy), *watched])
            return gradients

        watched_backward.use = Use(op, copies, settings)  # type: ignore[attr-defined]
        return result, watched_backward

    def backward(node: Any, dy: Array) -> Any:
        gradients = node.backward(dy)
        if use := getattr(node.backward, "use", None):
            uses.append(use._replace(needs_gradient=tuple(x is not None for x in node.inputs)))
        given = gradients if isinstance(gradients, tuple) else ()
        for position, (parent, dx) in enumerate(zip(node.inputs, given, strict=False)):
            if parent is not None and dx is not None and np.shape(dx) != parent.shape:
                advice = misshapen(position, parent.shape, np.shape(dx))
                raise GradientError(f"wrong gradient in {node.name}: {advice}")
        return gradients

    with intercepting(forward, backward):
        yield uses


def _is_array(x: Any) -> bool:
    return isinstance(x, array_module(x).ndarray)


def _require_unchanged(who: str, watched: list[tuple[str, Any, Any]]) -> None:
    for what, now, before in watched:
        if _is_array(now) and not np.array_equal(to_numpy(now), to_numpy(before), equal_nan=True):
            name = "dy" if what == "dy" else "x"
            raise GradientError(
                f"{who} writes into {what}, which others still need. Do not write into {what}: "
                f"make a new array, with `{name} = {name} * ...` or `{name} = {name}.copy()`."
            )

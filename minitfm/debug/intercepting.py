"""Standing between the engine and every op, forward and backward, to see what passes."""

import copy
import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from minitfm.autograd import Op
from minitfm.context import overriding
from minitfm.tensors.tensor import Tensor


def intercepting(
    forward: Callable[..., Any], backward: Callable[..., Any]
) -> AbstractContextManager[None]:
    """Both stand in for the op's own functions, and must call them.

    They are called as forward(op, *arrays, **settings) and backward(node, dy).
    """

    def call(op: Op, *arguments: Any, **settings: Any) -> Tensor:
        on_arrays = functools.wraps(op.on_arrays)(functools.partial(forward, op))
        result = Op(on_arrays).apply(*arguments, **settings)
        if node := result.node:  # a copy of it, so that the graph still has no cycle
            node.backward = functools.partial(backward, copy.copy(node))
        return result

    return overriding({Op: call})

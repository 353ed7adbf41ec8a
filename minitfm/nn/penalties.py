"""A way for a layer to add to the training loss, as a mixture of experts does."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from minitfm.autograd import data_of
from minitfm.backend import Array, to_numpy
from minitfm.context import holding

collected: ContextVar[list[Any] | None] = ContextVar("penalties", default=None)
_real: ContextVar[Array] = ContextVar("real", default=None)


@contextmanager
def penalties() -> Iterator[list[Any]]:
    """Yields a list, in which layers leave what training is to add to the loss."""
    found: list[Any] = []
    with holding(collected, found):
        yield found


def counting_only(mask: Array) -> AbstractContextManager[None]:
    """In this block, a penalty leaves out the tokens at which the mask is False: the padding."""
    return holding(_real, mask)


def real_tokens(count: int) -> Any:
    """An index of that many tokens, laid end to end, which leaves out their padding."""
    real = None if _real.get() is None else np.ravel(to_numpy(data_of(_real.get())))
    return real != 0 if real is not None and len(real) == count and real.any() else slice(None)

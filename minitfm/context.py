"""What a `with` block can change about the ops inside it.

Context variables belong to the thread that sets them, so threads cannot disturb one another.
"""

import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any, TypeAlias, TypeVar

Overrides: TypeAlias = Mapping[Any, Callable[..., Any]]  # for an op or a module, what runs instead
T = TypeVar("T")

recording = ContextVar("recording", default=True)
snapshots = ContextVar("snapshots", default=True)
overrides: ContextVar[Overrides] = ContextVar("overrides", default=MappingProxyType({}))


@contextmanager
def holding(variable: ContextVar[T], value: T) -> Iterator[None]:
    """Gives `variable` this value until the block ends."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def no_grad() -> Iterator[None]:
    """In this block or decorated function, ops record nothing and keep no memory for backward."""
    with holding(recording, False):
        yield


def no_snapshots() -> AbstractContextManager[None]:
    """A promise that no array which an op is given in this block changes before backward."""
    return holding(snapshots, False)


def overriding(table: Overrides) -> AbstractContextManager[None]:
    """In this block, each op or module in the table is replaced by the function that it gives.

    The class `Op` stands for every op that has no entry, and its function is also given the op.
    """
    return holding(overrides, {**overrides.get(), **table})


def override_of(called: Any) -> Callable[..., Any] | None:
    table = overrides.get()
    if called not in table and type(called) in table:
        return functools.partial(table[type(called)], called)
    return table.get(called)


def overridable(function: Callable[..., T]) -> Callable[..., T]:
    """Lets that table replace a plain function too."""

    @functools.wraps(function)
    def dispatch(*arguments: Any, **settings: Any) -> T:
        return (override_of(dispatch) or function)(*arguments, **settings)

    return dispatch

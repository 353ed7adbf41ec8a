"""A digest of a class or a function, which changes if its code does and not if its file moves."""

import functools
import hashlib
import inspect
import re
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any

import numpy as np

LIBRARIES = {"minitfm", "numpy", *sys.stdlib_module_names}  # their code goes by its name
# A variable that the code itself changes, as it does a log or a count, is no part of its meaning.
CHANGED = re.compile(
    r"\b(\w+)(?:\.(?:append|extend|add|update|setdefault)\(|\[.*\] *[-+]?=(?!=)| *[-+]=)"
)


def digest_of_code(thing: Any) -> str:
    return hashlib.sha256(ascii(list(_words_of(thing, {}))).encode()).hexdigest()[:16]


def _words_of(thing: Any, seen: dict[int, Any]) -> Iterator[str]:
    """Its own source or value, and then that of all the user's code and data that it refers to."""
    if isinstance(thing, str | int | float | np.ndarray | np.generic | None):
        yield repr(thing.tolist() if isinstance(thing, np.ndarray | np.generic) else thing)
        return
    if id(thing) in seen or inspect.ismodule(thing):
        return
    seen[id(thing)] = thing
    parts = [getattr(thing, name, None) for name in ("__wrapped__", "fget", "__func__", "__self__")]
    if isinstance(thing, tuple | list | set | dict):
        items = thing.items() if isinstance(thing, dict) else thing
        parts = sorted(items, key=repr) if isinstance(thing, set) else list(items)
    elif isinstance(thing, functools.partial):
        parts = [thing.func, thing.args, thing.keywords]
    elif (getattr(thing, "__module__", None) or "builtins").partition(".")[0] in LIBRARIES:
        cells = (cell.cell_contents for cell in getattr(thing, "__closure__", None) or ())
        yield from [getattr(thing, "__name__", ""), *(x for x in cells if isinstance(x, str))]
    elif inspect.isfunction(thing):
        yield (source := _source_of(thing))
        cells = (cell.cell_contents for cell in thing.__closure__ or ())
        known = thing.__globals__ | dict(zip(thing.__code__.co_freevars, cells, strict=True))
        names = {*_names_in(thing.__code__)} & known.keys() - {*CHANGED.findall(source)}
        parts += [
            thing.__defaults__,
            thing.__kwdefaults__,
            *(known[name] for name in sorted(names)),
        ]
    elif isinstance(thing, type):
        members = vars(thing).items()
        parts = [*thing.__bases__, *(x for name, x in members if name[:2] != "__" or callable(x))]
    else:
        parts += [type(thing), getattr(thing, "__dict__", None)]
    for part in parts:
        yield from _words_of(part, seen) if part is not None else ()


def _source_of(function: Any) -> str:
    """Without comments. A lambda shares its line, and code typed at a prompt has none."""
    try:
        lines = inspect.getsource(function).splitlines() if function.__name__ != "<lambda>" else []
    except OSError:
        lines = []
    source = "\n".join(code for line in lines if (code := line.partition("#")[0].rstrip()))
    return source or _bytecode_of(function.__code__)


def _bytecode_of(code: CodeType) -> str:
    constants = [_bytecode_of(x) if inspect.iscode(x) else x for x in code.co_consts]
    return ascii((code.co_code, code.co_names, constants))


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names + code.co_freevars
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names_in(inner)

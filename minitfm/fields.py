"""Checks for settings. Each setting declares its type and range where it is defined."""

import dataclasses
import difflib
import functools
import math
import typing
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any, Literal

from minitfm.errors import InputError

_types_of: Any = functools.cache(typing.get_type_hints)


def setting(
    default: Any,
    meaning: str,
    *,
    least: float = 0,
    below: float = math.inf,
    built_in: Collection[str] = (),
) -> Any:
    """A dataclass field. A number must lie in [least, below). Text is `built_in`, or names code."""
    metadata = {"meaning": meaning, "least": least, "below": below, "built_in": built_in}
    return dataclasses.field(default=default, metadata=metadata)


def description(settings: Any, name: str) -> Mapping[str, Any]:
    """A setting's meaning and range. A subclass that changes only the default inherits them."""
    declared = (vars(kind).get("__dataclass_fields__", {}) for kind in type(settings).__mro__)
    return next(each[name].metadata for each in declared if each[name].metadata)


def nearest(word: str, choices: Collection[str]) -> str:
    """The choice that `word` abbreviates, as "lr" does learning_rate, or else most resembles."""
    backwards = list(choices)[::-1]  # so that the first of two with the same initials wins
    by_initials = {"".join(part[:1] for part in choice.split("_")): choice for choice in backwards}
    closest = difflib.get_close_matches(word.lower(), choices, n=1, cutoff=0)[0]
    return by_initials.get(word.lower(), closest)


def check_fields(settings: Any) -> None:
    """Refuses any value that its field does not allow, and reads text such as "0.3" as its type."""
    types = _types_of(type(settings))
    for field in dataclasses.fields(settings):
        name, value = field.name, getattr(settings, field.name)
        object.__setattr__(
            settings, name, checked(name, types[name], value, description(settings, name))
        )


def checked(name: str, kind: Any, value: Any, limits: Mapping[str, Any]) -> Any:
    def refusal(wanted: str) -> InputError:
        return InputError(f"{name} must be {wanted}, not {value!r}.")

    if typing.get_origin(kind) is Literal:
        if value not in typing.get_args(kind):
            raise refusal(" or ".join(typing.get_args(kind)))
        return value
    if kind is str:
        if not isinstance(value, str) or not (value in limits["built_in"] or ":" in value):
            raise refusal(" or ".join([*limits["built_in"], "your own, as FILE.py:NAME"]))
        return value
    if typing.get_origin(kind) is tuple:
        if not (isinstance(value, list | tuple) and value and {*map(type, value)} == {str}):
            raise refusal("a list of names")
        return tuple(value)
    if kind is bool:
        word = str(value).lower()
        if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
            raise refusal("true or false")
        return word in ("true", "yes", "on", "1")

    least, below = limits["least"], limits["below"]
    wanted = f"a {'whole ' if kind is int else ''}number of at least {least:g}"
    wanted += f" and below {below:g}" if below < math.inf else ""
    if isinstance(value, bool) or not isinstance(value, (str, Integral if kind is int else Real)):
        raise refusal(wanted)
    try:
        number = kind(value)
    except ValueError:
        raise refusal(wanted) from None
    if not least <= number < below:
        raise refusal(wanted)
    return number

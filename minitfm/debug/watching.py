"""Looking inside a model and intervening: record or replace the output of any module, by name."""

import functools
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from minitfm import ops
from minitfm.backend import to_device
from minitfm.context import holding, overridable, override_of, overrides, overriding
from minitfm.errors import InputError
from minitfm.fields import nearest
from minitfm.nn.module import Module, walk
from minitfm.ops import equations
from minitfm.tensors.tensor import Tensor

WEIGHTS = "attention_weights"  # the name, inside a module, of those that its attention uses

_running: ContextVar[Module | None] = ContextVar("running", default=None)  # the innermost


@overridable
def shown(weights: Tensor) -> Tensor:
    """Attention's weights pass through here, where every open block of `watch` can see them."""
    return weights


@contextmanager
def watch(
    model: Module, *names: str, replace: Mapping[str, Any] | None = None
) -> Iterator[dict[str, list[Any]]]:
    """Yields a dictionary in which each named module leaves its outputs, one for each call.

    Names are those that `print(model)` shows, joined by dots. `*` stands for one part of a name,
    and `**` for any number. `replace` gives, for a name, a function from the module's output to
    what the model is to use instead, or simply an array to use. The model itself is not changed.
    """
    if not isinstance(model, Module):
        raise InputError("watch takes a module: write watch(translator.model, ...).")
    outputs: dict[str, tuple[int, str]] = {}  # each name's module, and which of its outputs
    for name, part in walk(model):
        if isinstance(part, Module):
            outputs |= {name: (id(part), ""), f"{name}.{WEIGHTS}".lstrip("."): (id(part), WEIGHTS)}
    # A shared module has several names. Going backwards leaves it the first of them.
    recorded = {outputs[name]: name for each in names for name in _matches(each, outputs)[::-1]}
    replaced = {outputs[n]: each for each in replace or {} for n in _matches(each, outputs)}
    seen: dict[str, list[Any]] = {}
    unused = set(replace or {})

    def passed_on(output: Any, place: tuple[int, str]) -> Any:
        if replace and place in replaced:
            unused.discard(replaced[place])
            output = _in_place_of(output, replace[replaced[place]], replaced[place])
        if place in recorded:
            seen.setdefault(recorded[place], []).append(output)
        return output

    def usual(called: Any) -> Callable[..., Any]:
        with holding(overrides, outer):
            return override_of(called) or (
                called.forward if isinstance(called, Module) else called.apply
            )

    def call(module: Module, *arguments: Any, **settings: Any) -> Any:
        with holding(_running, module):
            return passed_on(usual(module)(*arguments, **settings), (id(module), ""))

    def attention(q: Tensor, k: Tensor, v: Tensor, *others: Any, **settings: Any) -> Tensor:
        """The op never shows its weights, so where they are wanted it runs as its equation."""
        if (id(_running.get()), WEIGHTS) not in recorded.keys() | replaced.keys():
            return usual(ops.attention)(q, k, v, *others, **settings)
        return equations.blend(shown(equations.attention_weights(q, k, *others, **settings)), v)

    def softmax(x: Tensor, *others: Any, **settings: Any) -> Tensor:
        """For attention that is written out by hand."""
        weights = usual(ops.softmax)(x, *others, **settings)
        return passed_on(weights, (id(_running.get()), WEIGHTS))

    def own_weights(weights: Tensor) -> Tensor:
        weights = outer[shown](weights) if shown in outer else weights
        return passed_on(weights, (id(_running.get()), WEIGHTS))

    outer = overrides.get()  # another block of `watch` may be open around this one
    table: dict[Any, Callable[..., Any]] = {m: functools.partial(call, m) for m in model.modules()}
    if any(which for _, which in (*recorded, *replaced)):
        table |= {ops.attention: attention, ops.softmax: softmax, shown: own_weights}
    with overriding(table):
        yield seen
    for pattern in names:
        if not any(recorded[outputs[name]] in seen for name in _matches(pattern, outputs)):
            warnings.warn(f"{pattern} never ran, so was not recorded", stacklevel=3)
    if unused:
        warnings.warn(f"{', '.join(sorted(unused))} never ran, so was not replaced", stacklevel=3)


def _matches(pattern: str, outputs: Mapping[str, Any]) -> list[str]:
    if not isinstance(pattern, str):
        raise InputError(f"{pattern!r} is not a name. Give each name as a string of its own.")
    rule = re.escape(pattern).replace(r"\*\*\.", r"(.+\.)?").replace(r"\*\*", ".+")
    rule = rule.replace(r"\*", "[^.]+")
    asks_for_weights = pattern.endswith(WEIGHTS)  # a star alone never does
    found = [
        n for n in outputs if re.fullmatch(rule, n) and n.endswith(WEIGHTS) == asks_for_weights
    ]
    if not found:
        raise InputError(
            f"this model has no module {pattern!r}. Did you mean {nearest(pattern, outputs)}? "
            "print(model) shows them all."
        )
    return found


def _in_place_of(output: Any, replacement: Any, name: str) -> Any:
    new = replacement(output) if callable(replacement) else replacement
    if not isinstance(output, Tensor):
        return new
    if new is None:
        raise InputError(f"the function that replaces {name} returned nothing. Add a `return`.")
    if not isinstance(new, Tensor):
        new = Tensor(to_device(Tensor(new).data.astype(output.dtype), output.device))
    if new.shape != output.shape:
        raise InputError(
            f"the output of {name} has shape {output.shape}, and its replacement {new.shape}. "
            "Give one of the same shape, as `lambda x: 0 * x` does."
        )
    return new

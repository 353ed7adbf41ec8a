"""What `minitfm gradcheck FILE.py` checks: each op in the file, on inputs given or guessed."""

import inspect
import itertools
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from minitfm.autograd import Op, data_of
from minitfm.debug.cases import Case
from minitfm.debug.gradcheck import Report
from minitfm.errors import GradientError, InputError

# The shapes to try, in this order: for the first input, for other inputs, for a weight, and for a
# vector such as a bias. Squares come last, since they hide a mistaken axis.
SHAPES = [
    ((3, 4), (3, 4), (4, 5), (5,)),
    ((3, 4), (3, 4), (5, 4), (5,)),
    ((3, 4), (3, 4), (4,), (4,)),
    ((3, 4), (4, 5), (4, 5), (5,)),
    ((2, 3, 4), (2, 3, 4), (4, 4), (4,)),
    ((4,), (4,), (4,), (4,)),
    ((4, 4), (4, 4), (4, 4), (4,)),
]
WEIGHTS = {"w", "weight", "weights", "table"}
VECTORS = {"b", "bias", "gain", "gamma", "beta", "shift"}
IDS = {"ids", "idx", "index", "indices", "target", "targets", "labels", "y"}
ALWAYS_LEARN = {"x", "a", "q", "k", "v", *WEIGHTS, *VECTORS} - {"beta"}


def cases_in(module: ModuleType, file: str) -> list[Any]:
    """`EXAMPLES = {function: inputs}` in the file gives the inputs, and may name any function."""
    examples = getattr(module, "EXAMPLES", {})
    if not isinstance(examples, dict) or not all(map(callable, examples)):
        raise InputError("EXAMPLES gives each op its inputs, as in EXAMPLES = {my_op: (x, 0.1)}.")
    ops = [x for x in vars(module).values() if isinstance(x, Op) and x not in examples]
    ops = [x for x in ops if x.__module__ == module.__name__]  # and not those that it imported
    if not ops and not examples:
        raise InputError(
            f"{file} has no function with @op above it. To check a model, write "
            f"`minitfm gradcheck --architecture {file}:Class`."
        )
    return [*map(_guessed, ops), *itertools.starmap(_given, examples.items())]


def _given(function: Callable[..., Any], given: Any) -> Case:
    inputs = tuple(map(data_of, given if isinstance(given, tuple) else (given,)))
    shown = (str(list(x.shape)) if hasattr(x, "shape") else repr(x) for x in inputs)
    name = getattr(function, "__name__", type(function).__name__)
    return Case("op", f"{name}({', '.join(shown)})", function, inputs, sample=100)


@dataclass(frozen=True)
class Guessed:
    """An op on inputs of our own choosing. It must pass on each of several."""

    name: str
    cases: list[Case]
    advice: str
    kind = "op"

    def check(self, device: str) -> Report:
        if not self.cases:
            raise GradientError(f"no inputs could be guessed. {self.advice}")
        try:
            with warnings.catch_warnings(action="ignore"):  # the ties are kinks on purpose
                reports = [case.check(device) for case in self.cases]
        except GradientError as error:
            raise GradientError(
                f"{error}. The inputs were guessed, and may not suit it. {self.advice}"
            ) from None
        reports[0].slopes = sum(report.slopes for report in reports)
        return reports[0]


def _guessed(op: Op) -> Guessed:
    parameters = inspect.signature(op).parameters.values()
    names = [p.name for p in parameters if p.default is p.empty]
    advice = f"Give some in the file, as in EXAMPLES = {{{op.name}: ({', '.join(names)},)}}."
    if not (found := _inputs_that_run(op, names)):
        return Guessed(op.name, [], advice)
    inputs, fixed = found
    # A default of 1 would hide a forgotten factor.
    settings = {p.name: 0.7 * p.default for p in parameters if isinstance(p.default, float)}
    cases = []
    for varied in _variations(inputs):
        if _runs(op, varied):
            held = {name: varied[name] for name in fixed} | settings
            checked = tuple(x for name, x in varied.items() if name not in fixed)
            cases.append(Case("op", op.name, partial(op, **held), checked, sample=100))
    shown = (f"{n}{list(x.shape)}{' fixed' * (n in fixed)}" for n, x in inputs.items())
    return Guessed(f"{op.name}({', '.join(shown)})", cases, advice)


def _inputs_that_run(op: Op, names: list[str]) -> tuple[dict[str, Any], list[str]] | None:
    """Best are those on which backward runs too. The last arguments may be given no gradient."""
    rng = np.random.default_rng(0)
    fallback: Any = None
    for shapes, has_ids, is_positive in itertools.product(SHAPES, (False, True), (False, True)):
        inputs = {name: _guess(name, names, shapes, has_ids, is_positive, rng) for name in names}
        if ran := _runs(op, inputs):
            fallback = fallback or (inputs, [])
            try:
                with np.errstate(all="ignore"):
                    gradients = [
                        np.shape(dx) for dx in ran[1](np.ones_like(ran[0])) if dx is not None
                    ]
            except Exception:  # it may be meant for other shapes
                continue
            if gradients == [x.shape for x in inputs.values()][: len(gradients)]:
                rest = names[len(gradients) :]
                return inputs, rest if gradients and ALWAYS_LEARN.isdisjoint(rest) else []
    return fallback


def _runs(op: Op, inputs: dict[str, Any]) -> Any:
    """The result and the backward, if the op gives finite numbers on these."""
    try:
        with np.errstate(all="ignore"):
            returned = op.on_arrays(*(x.copy() for x in inputs.values()))
            is_finite = np.isfinite(returned[0]).all()
    except Exception:  # the user's code, on inputs that it may not be meant for
        return None
    if not (isinstance(returned, tuple) and len(returned) == 2 and callable(returned[1])):
        raise InputError(f"{op.__name__} must return two things, as in `return y, backward`.")
    return returned if is_finite else None


def _variations(inputs: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """As they are; far from 0, where a clipped function is flat; and with ties."""

    def wide(x: np.ndarray) -> np.ndarray:
        return (
            x if (x > 0).all() else np.linspace(-8.1, 7.9, x.size)[x.argsort(None)].reshape(x.shape)
        )

    yield inputs
    (name, first), *_ = inputs.items()
    if first.dtype.kind == "f":
        yield inputs | {name: wide(first)}
        yield inputs | {name: np.resize([first.max(), first.min(), first.max()], first.shape)}


def _guess(
    name: str, names: list[str], shapes: Any, has_ids: bool, is_positive: bool, rng: Any
) -> np.ndarray:
    (first, other, weight, vector), word = shapes, name.lower()
    if word in IDS and has_ids:  # one of them repeats, which a careless backward forgets
        return np.resize([1, 1, 2], first[:-1] or (3,))
    if word == "mask":
        return np.resize([True, True, False], first)
    is_vector = word in VECTORS and not (word == "b" and "a" in names)
    plain = first if name == names[0] else other
    shape = weight if word in WEIGHTS else vector if is_vector else plain
    return rng.uniform(0.1, 0.9, shape) if is_positive else 2 * rng.standard_normal(shape)

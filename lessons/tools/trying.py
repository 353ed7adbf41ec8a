"""Puts one check to one answer, and says in a learner's terms what went wrong."""

import functools
import inspect
import sys
import traceback
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import decode_source
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from lessons.tools.exercises import Exercise, module_from
from lessons.tools.marking import Wrong, require
from lessons.tools.own_work import BORROWED, require_own_work
from minitfm import GradientError
from minitfm.autograd import Op

# Python's words for a few common slips in the workshop, and ours.
ADVICE = {
    "'memoryview'": "A plain array was given where a Tensor was wanted.",
    "'tuple' object has no attribute": "That is a tuple. `gpt` returns two things: logits, cache.",
    "operand type for unary -": "Your tensors have no minus sign. Multiply by Tensor(-1).",
    "contain NaN": "The exponential has overflowed. Your `log_softmax` never does.",
    "no attribute 'data'": "A plain number was given where a Tensor was wanted.",
    "unsupported operand": "Your tensors work only with +, * and @, and with each other. "
    "In a rule, use plain arrays.",
    "'Tensor' object is not subscriptable": "Index its `.data`.",
    "cannot be interpreted as an integer": "Divide a size with //, which gives an integer.",
    "to dtype('int64')": "An array of integers cannot take in fractions. Start from 0.0 or 1.0.",
}
LONGEST_FAULT = 2000  # characters


class Mark(NamedTuple):
    what: str
    fault: str  # empty if the answer passed, which earns one point
    was_tried: bool = True  # False if the answer was turned away before that


def marks_of(
    folder: Path, exercise: Exercise, attempt: Callable[[Path, Exercise, int | None], str]
) -> list[Mark]:
    """Every check, easiest first. If the answer does not load, all fail for that reason.

    `attempt` is `fault_in`, run wherever it can be stopped: in a process, or in a page's worker.
    """
    fault = attempt(folder, exercise, None)
    if not fault and BORROWED.encode() in (folder / exercise.name).read_bytes():
        fault = "This stage is borrowed. Later ones can build on it, but it earns no points."
    return [
        Mark(str(check.__doc__), fault or attempt(folder, exercise, number), not fault)
        for number, check in enumerate(exercise.checks())
    ]


def fault_in(folder: Path, exercise: Exercise, check: int | None) -> str:
    """Empty if the answer passes the check with this number. None only loads the answer."""
    try:
        with trying(folder, exercise) as answer:
            if check is not None:
                exercise.checks()[check](answer)
    except Wrong as error:
        return str(error)
    return ""


@contextmanager
def trying(folder: Path, exercise: Exercise) -> Iterator[SimpleNamespace]:
    """Loads the answer. Whatever then goes wrong is raised as Wrong, in a learner's terms."""
    files = {str(folder / each.name) for each in [*exercise.earlier, exercise]}
    try:
        with np.errstate(all="ignore"):  # an overflow will show in the result
            yield _loaded(folder, exercise)
    except (Wrong, GradientError) as error:
        raise Wrong(str(error) or "The answer raised an error with no message.") from error
    except BaseException as error:  # sys.exit() too
        raise Wrong(_explained(error, files)) from error


def _loaded(folder: Path, exercise: Exercise) -> SimpleNamespace:
    """All that the answer defines. For a stage, that includes all from the stages before it."""
    defined, may_change = {}, set()
    for each in [*exercise.earlier, exercise]:
        path = folder / each.name
        require(path.is_file(), f"There is no file {each.name} in {folder}.")
        try:
            source = decode_source(path.read_bytes())
        except (UnicodeError, SyntaxError):
            raise Wrong(f"Python cannot read the text of {path.name}. Save it as UTF-8.") from None
        require_own_work(source, path, each)
        sys.modules[path.stem] = module = module_from(source, path)  # for later stages to import
        defined |= vars(module)
        may_change.update(each.marking_scheme().get("MAY_CHANGE", ()))
    for name in defined.keys() - may_change:
        if inspect.isfunction(defined[name]):
            defined[name] = _leaving_inputs_alone(defined[name], name)
        elif isinstance(defined[name], Op):
            defined[name] = Op(_leaving_inputs_alone(defined[name].on_arrays, name))
    return SimpleNamespace(**defined)


def _leaving_inputs_alone(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """The same function, and any backward that it returns, but wrong if it changes an argument."""

    @functools.wraps(function)
    def watched(*arguments: Any, **settings: Any) -> Any:
        before = _fingerprint([arguments, settings])
        result = function(*arguments, **settings)
        require(
            _fingerprint([arguments, settings]) == before,
            f"`{name}` changes what it is given, which its caller may still need. "
            "`x -= y`, `x[i] = y` and `x.append(y)` change x itself. Make a new one: `x = x - y`.",
        )
        if type(result) is tuple and len(result) == 2 and inspect.isfunction(result[1]):
            return result[0], _leaving_inputs_alone(result[1], f"{name}'s backward")
        return result

    return watched


def _fingerprint(value: Any) -> Any:
    if isinstance(value, dict):
        return _fingerprint(list(value.items()))
    if isinstance(value, list | tuple):
        return list(map(_fingerprint, value))
    if isinstance(value, np.ndarray):
        return value.shape, zlib.crc32(np.ascontiguousarray(value))
    if isinstance(getattr(value, "data", None), np.ndarray):  # a tensor
        return _fingerprint(value.data)
    return repr(value) if isinstance(value, str | int | float) else None


def _explained(error: BaseException, files: set[str]) -> str:
    if isinstance(error, SyntaxError) and error.lineno:
        file = Path(str(error.filename)).name
        return f"Python cannot read line {error.lineno} of {file}: {error.msg}."
    if isinstance(error, AttributeError) and isinstance(error.obj, SimpleNamespace):
        return f"The answer does not define `{error.name}`. Keep the names that the blank has."
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in files]
    if not frames:
        return f"The check could not use what your code returned: {type(error).__name__}: {error}"
    last = frames[-1]
    where = f"line {last.lineno} of {Path(last.filename).name}"
    if isinstance(error, NotImplementedError):
        return f"`{last.name}` is not written yet. Replace {where}."
    called_from = "".join(
        f"\nIt was called from line {frame.lineno} of {Path(frame.filename).name}, `{frame.line}`."
        for frame in frames[-2:-5:-1]
        if (frame.filename, frame.lineno) != (last.filename, last.lineno)  # as in a comprehension
    )
    is_stage = Path(last.filename).parent.name == "workshop"
    fitting = (f"\n{ours}" for words, ours in ADVICE.items() if is_stage and words in str(error))
    advice = next(fitting, "")
    return f"At {where}, `{last.line}` raised {type(error).__name__}: {error}{called_from}{advice}"

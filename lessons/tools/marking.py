"""What a check is written with: `require` and `expect` say what is wrong with an answer."""

from collections.abc import Mapping
from typing import Any

import numpy as np

MOST_SHOWN = 24  # numbers
OVERFLOW = (
    "That overflowed: NumPy's integers have only 32 bits here, as in any web page. "
    "Python's have no limit, so use * or math.prod."
)


class Wrong(Exception):
    """The answer ran, and is not right. The message is for the learner."""


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise Wrong(fault)


def expect(
    what: str,
    got: Any,
    wanted: Any,
    hint: str = "",
    mistakes: Mapping[str, Any] | None = None,
    tolerance: float = 1e-5,
) -> None:
    """`got` must equal `wanted`. `mistakes` maps advice to the result that calls for it."""
    require(got is not None, f"{what} is None. Is a `return` missing?")
    got, wanted = _array(got), _array(wanted)
    if _same(got, wanted, tolerance):
        return
    known = (say for say, value in (mistakes or {}).items() if _same(got, _array(value), tolerance))
    advice = next(known, "")
    if got.dtype == np.int32 and wanted.dtype.kind in "if" and np.any(abs(wanted) >= 2**31):
        advice = OVERFLOW
    if got.shape != wanted.shape:
        fault = f"{what} has shape {got.shape}, and should have shape {wanted.shape}."
        if got.ndim == wanted.ndim == 1 and wanted.dtype.kind == "i":  # a list of ids
            fault = f"{what} has a length of {len(got)}, and not {len(wanted)}."
            fault += f"\nis        {got.tolist()}\nshould be {wanted.tolist()}"
    elif advice and got.size > MOST_SHOWN:  # the mistake has a name, which numbers would only bury
        fault = f"{what} is wrong."
    else:
        fault = f"{what}\nis        {_shown(got)}\nshould be {_shown(wanted)}"
    raise Wrong(f"{fault}\n{advice or hint}".rstrip())


def _shown(array: np.ndarray) -> str:
    with np.printoptions(precision=4, suppress=True, threshold=MOST_SHOWN, edgeitems=2):
        text = str(array)
    if array.ndim > 2 and array.size <= MOST_SHOWN:
        return " ".join(text.split())
    return text.replace("\n", "\n" + " " * 10)


def _array(value: Any) -> np.ndarray:
    """A tensor, whether minitfm's or the learner's own, stands for its data."""
    return np.asarray(value.data if hasattr(value, "grad") else value)


def _same(a: np.ndarray, b: np.ndarray, tolerance: float) -> bool:
    if a.shape != b.shape:
        return False
    numeric = a.dtype.kind in "biuf" and b.dtype.kind in "biuf"
    return bool(np.allclose(a, b, tolerance, tolerance) if numeric else np.array_equal(a, b))

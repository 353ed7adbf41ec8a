"""Is a hand-written backward right? Nudge each input, and see whether the output moves as it says.

Many outputs are reduced to one number, f = Σ upstream · output, with a random upstream. A plain
sum would not do: a softmax sums to 1 whatever its input, so a backward of zeros would pass.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from minitfm.autograd import Op
from minitfm.debug.analytic import analytic_gradients
from minitfm.debug.audit import Use
from minitfm.debug.copies import in_float64
from minitfm.debug.mistakes import kind_of_mistake
from minitfm.debug.numerical import STEP as STEP
from minitfm.debug.numerical import TOLERANCE as TOLERANCE
from minitfm.debug.numerical import FiniteDifferences, directions
from minitfm.errors import GradientError
from minitfm.tensors.tensor import Tensor

BLAME_SAMPLE = 20  # elements of each array, when an op is checked alone


@dataclass
class Report:
    """What a passed check covered."""

    slopes: int = 0  # how many were compared
    worst_error: float = 0.0  # the largest difference, as a share of the steepest slope
    kinks: list[str] = field(default_factory=list)  # elements that have no single slope
    unsure: list[str] = field(default_factory=list)  # those whose slope could not be measured


def gradcheck(
    function: Callable[..., Tensor], *inputs: Any, sample: int | None = None, seed: int = 0
) -> Report:
    """Checks the gradient of `function(*inputs)`, and raises GradientError at the first wrong one.

    Every element of every floating-point array or tensor is checked, and every parameter if
    `function` is a module or a module's method. Other inputs, such as ids and masks, are passed
    on as they are. Nothing is changed: the work is done on copies. Dropout is on, with the same
    masks in every pass. With `sample`, only that many elements of each array are nudged alone,
    and then all of them together, along a random direction.
    """
    try:
        report = _compare(function, inputs, sample, seed)
    except Disagreement as found:
        why = _explained(found, function, seed)
        message = f"wrong gradient for {found.element}: {why}. Here {found.numbers}"
        raise GradientError(message) from None
    for excused in (report.kinks, report.unsure):
        if excused:
            warnings.warn(f"{excused[0]}; {len(excused)} such could not be checked", stacklevel=2)
    return report


class Disagreement(GradientError):
    def __init__(self, element: str, mistake: str, numbers: str, uses: list[Use]) -> None:
        self.element, self.mistake, self.numbers, self.uses = element, mistake, numbers, uses


def _compare(
    function: Any, inputs: Sequence[Any], sample: int | None, seed: int, use: Use | None = None
) -> Report:
    forward, variables = in_float64(function, inputs, seed, use)
    rng = np.random.default_rng(seed)
    backward = analytic_gradients(forward, variables, rng)
    differences = FiniteDifferences(forward, backward.upstream, backward.output)
    report, steepest = Report(), 0.0
    for name, x in variables.items():
        at_kinks = np.zeros(x.shape)
        for where, direction in directions(np.isfinite(x.numpy()), sample, rng):
            moved = direction != 0
            analytic = float(backward.gradients[name][moved] @ direction[moved])
            verdict, numerical = differences.judge(x, direction, analytic)
            numbers = f"backward gives {analytic:.9g}, "
            numbers += f"finite differences give {numerical.value:.9g}"
            if verdict == "right":
                report.slopes += 1
                report.worst_error = max(report.worst_error, abs(analytic - numerical.value))
                if abs(numerical.value) > numerical.error:  # or it is only rounding
                    steepest = max(steepest, abs(numerical.value))
            elif verdict == "kink":
                at_kinks += direction == 1
                report.kinks.append(
                    f"{name}{where} is at a kink, where it has no single derivative"
                )
            elif verdict == "unsure":
                report.unsure.append(
                    f"cannot tell for {name}{where}: {numbers} ± {numerical.error:.2g} at the best "
                    f"step size, {numerical.step:g}. Try inputs and outputs nearer to 1"
                )
            else:
                mistake = kind_of_mistake(differences, backward, name, x)
                mistake += ", even for a kink" if differences.kink(x, direction) else ""
                raise Disagreement(f"{name}{where}", mistake, numbers, backward.uses)
        if numbers := differences.unfair_tie(x, at_kinks, backward.gradients[name]):
            mistake = (
                "elements that tie must share the gradient, and each has too much or too little"
            )
            raise Disagreement(name, mistake, numbers, backward.uses)
    for name, mistake in backward.nonlinear.items():
        raise Disagreement(name, mistake, "it happens to be right for the first dy", backward.uses)
    report.worst_error /= steepest or 1
    return report


def _explained(found: Disagreement, function: Any, seed: int) -> str:
    """Checks each op alone, on the values that it was given, to find the one at fault."""
    if isinstance(function.func if isinstance(function, partial) else function, Op):
        return found.mistake
    for use in found.uses:
        try:
            _compare(use.op, use.arguments, BLAME_SAMPLE, seed, use)
        except Disagreement as fault:
            return f"the op at fault is {use.op.name}. For its {fault.element}, {fault.mistake}"
        except GradientError:  # its output has no slope to measure
            continue
    return (
        f"{found.mistake}. No op is at fault alone, so look for a value that leaves the graph, "
        "through .detach(), .data or NumPy"
    )

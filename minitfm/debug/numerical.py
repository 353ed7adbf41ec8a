"""The numerical gradient: measuring a slope, and knowing how far to trust the measurement.

    ∂f/∂x ≈ (f(x + h) − f(x − h)) / 2h

The error of this central difference shrinks as h², and rounding grows as 1/h. In float64 both are
near 1e-10 at h = 1e-6; in float32 no h is good enough, so the checker always works in float64.
A function that bends sharply needs a smaller step, and one with large values a larger step.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from minitfm.backend import to_device
from minitfm.context import no_grad
from minitfm.tensors.tensor import Tensor

STEP = 1e-6  # h
TOLERANCE = 1e-6  # relative, on top of the rounding that the difference itself suffers
OTHER_STEPS = 1e-4, 1e-8, 1e-2, 1e-10, 1.0, 1e-12

Verdict = Literal["right", "wrong", "kink", "unsure"]


class NumericalGradient(NamedTuple):
    value: float
    error: float  # how far off it may be
    step: float

    def fits(self, analytic: float) -> bool:
        return abs(analytic - self.value) <= TOLERANCE * abs(self.value) + self.error < np.inf

    @property
    def is_sharp(self) -> bool:
        """Whether a fit means anything. A large enough error would fit every claim."""
        return self.error <= TOLERANCE * max(10 * abs(self.value), 1)


@dataclass
class FiniteDifferences:
    """Measures the slopes of f = Σ upstream · forward(), along a direction in one variable."""

    forward: Callable[[], Tensor]
    upstream: np.ndarray
    output: np.ndarray

    def __post_init__(self) -> None:
        self.counted = np.isfinite(self.output)  # a masked score stays at −∞, and has no slope
        sizes = abs(self.upstream * np.where(self.counted, self.output, 0))
        self.roundings = 20 * np.finfo(self.output.dtype).eps * sizes

    def terms(self, x: Tensor, direction: np.ndarray, low: float, high: float) -> np.ndarray:
        """Each output's part of the slope between x + low · direction and x + high · direction."""
        original, start = x.data, x.numpy()
        points, outputs = [start + h * direction for h in (low, high)], []
        with no_grad(), np.errstate(all="ignore"):
            for point in points:
                x.data = to_device(point, x.device)
                outputs.append(self.forward().numpy().astype(float))
            x.data = original
            step = np.sum(np.where(direction != 0, points[1] - points[0], 0) * direction)
            return np.where(self.counted, self.upstream * (outputs[1] - outputs[0]), 0) / step

    def slope(self, x: Tensor, direction: np.ndarray, low: float, high: float) -> NumericalGradient:
        terms, step = self.terms(x, direction, low, high), max(-low, high)
        # An output that did not move adds no rounding, so a huge one need not drown the others.
        rounding = self.roundings.sum()
        if terms.any():
            rounding = max(self.roundings[terms != 0].sum(), min(rounding, 1e-13))
        return NumericalGradient(float(terms.sum()), float(rounding / step), step)

    def refined(self, x: Tensor, direction: np.ndarray, step: float) -> NumericalGradient:
        """Half the step has a quarter of the error. That shows the error, and lets us remove it."""
        whole, half = (self.slope(x, direction, -h, h) for h in (step, step / 2))
        change = half.value - whole.value
        return NumericalGradient(half.value + change / 3, whole.error + 2 * abs(change), step)

    def judge(
        self, x: Tensor, direction: np.ndarray, analytic: float
    ) -> tuple[Verdict, NumericalGradient]:
        usual = self.slope(x, direction, -STEP, STEP)
        if usual.fits(analytic) and usual.is_sharp:  # nearly every right gradient ends here
            return "right", usual

        # At a corner, as ReLU has at 0, the two sides differ and any slope between is fair.
        if sides := self.kink(x, direction):
            margin = TOLERANCE * abs(analytic) + usual.error
            is_between = min(sides) - margin <= analytic <= max(sides) + margin
            return ("kink" if is_between else "wrong"), usual

        first, slopes = self.refined(x, direction, STEP), []
        for step in (STEP, *OTHER_STEPS):
            slope = first if step == STEP else self.refined(x, direction, step)
            # A step so long that it leaps the feature contradicts the first one, and is dropped.
            leeway = 10 * (first.error + slope.error + self.roundings.sum() / STEP)
            leaps = abs(slope.value - first.value) > leeway
            if np.isfinite(slope.error + slope.value) and not leaps:
                if slope.fits(analytic) and slope.is_sharp:
                    return "right", slope
                slopes.append(slope)
        best = sorted(slopes, key=lambda slope: slope.error)[:2]
        is_wrong = best and not any(slope.fits(analytic) for slope in best)
        return "wrong" if is_wrong else "unsure", best[0] if best else usual

    def kink(self, x: Tensor, direction: np.ndarray) -> tuple[float, float] | None:
        """The slopes on the left and on the right, if they stay apart as the step shrinks."""
        gaps = []
        for h in (STEP / 100, STEP):
            left, right = self.slope(x, direction, -h, 0), self.slope(x, direction, 0, h)
            gaps.append(abs(left.value - right.value))
            if not gaps[-1] > 1e-2 * max(abs(left.value), abs(right.value)) + 10 * right.error:
                return None
        return (left.value, right.value) if 0.5 < gaps[0] / gaps[1] < 2 else None

    def unfair_tie(self, x: Tensor, tied: np.ndarray, gradient: np.ndarray) -> str:
        """In max(a, b) at a = b, neither has a slope alone. Moved together, they do have one."""
        if tied.sum() < 2 or self.kink(x, together := tied / np.linalg.norm(tied)):
            return ""
        analytic = float(gradient[tied != 0] @ together[tied != 0])
        verdict, numerical = self.judge(x, together, analytic)
        numbers = f"backward gives {analytic:.9g} for all together, not {numerical.value:.9g}"
        return numbers if verdict == "wrong" else ""


def directions(
    is_finite: np.ndarray, sample: int | None, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    """The unit vectors along which to nudge an array, each with its name."""
    shape = is_finite.shape
    elements = [element for element in np.ndindex(shape) if is_finite[element]]
    sampled = sample is not None and sample < len(elements)
    if sampled:
        elements = [elements[i] for i in rng.permutation(len(elements))[:sample]]
    for element in elements:
        direction = np.zeros(shape)
        direction[element] = 1
        yield (str(list(element)) if element else ""), direction
    if sampled:
        direction = rng.standard_normal(shape) * is_finite
        yield " along a random direction", direction / np.linalg.norm(direction)

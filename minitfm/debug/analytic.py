"""The analytic gradients, which backward gives, and the faults that show with no nudging at all."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from minitfm.autograd import gradients
from minitfm.backend import to_numpy
from minitfm.debug.audit import Use, audited
from minitfm.errors import GradientError
from minitfm.tensors.tensor import Tensor

STRETCH = -64  # backward is linear in dy, so this many times dy must give this many times as much


class AnalyticGradients(NamedTuple):
    output: np.ndarray
    upstream: np.ndarray  # random, in the output's shape
    gradients: dict[str, np.ndarray]  # of Σ upstream · output, for each variable
    nonlinear: dict[str, str]  # those that did not stretch with the upstream, and how not
    uses: list[Use]  # of ops, from the output back to the inputs


def analytic_gradients(
    forward: Callable[[], Tensor], variables: dict[str, Tensor], rng: np.random.Generator
) -> AnalyticGradients:
    def backward(output: Tensor, upstream: np.ndarray) -> dict[str, np.ndarray]:
        found = gradients(output, list(variables.values()), upstream)
        return dict(zip(variables, map(to_numpy, found), strict=True))

    with audited() as uses:
        values = _measurable(output := forward())
        upstream = rng.standard_normal(output.shape) * np.isfinite(values)
        analytic = backward(output, upstream)
    with audited():
        if not np.allclose((again := forward()).numpy(), values, rtol=1e-12, atol=0):
            raise GradientError(
                "the function gave two answers for one input. For noise, use Dropout."
            )
        stretched = backward(again, STRETCH * upstream)

    finite = {name: gradient for name, gradient in analytic.items() if np.isfinite(gradient).all()}
    nonlinear, largest = {}, max((abs(each).max(initial=0) for each in finite.values()), default=0)
    for name, gradient in finite.items():
        if not np.allclose(stretched[name] / STRETCH, gradient, rtol=1e-9, atol=1e-9 * largest):
            is_deaf = np.array_equal(stretched[name], gradient)
            nonlinear[name] = "it ignores dy" if is_deaf else "it is not proportional to dy"
    return AnalyticGradients(values, upstream, analytic, nonlinear, uses)


def _measurable(output: object) -> np.ndarray:
    if not isinstance(output, Tensor) or not output.requires_grad:
        hint = ". Of several results, return one, such as `.values`" * isinstance(output, tuple)
        raise ValueError(f"nothing to check: return a Tensor made from its inputs{hint}")
    values = output.numpy().copy()
    if np.isnan(values).any() or (values.size and np.isinf(values).all()):
        raise GradientError(
            "the output is NaN or infinite, so it has no gradient: try other inputs"
        )
    return values

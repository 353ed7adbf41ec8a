"""From a wrong gradient to the kind of mistake, by comparing it with the measured one."""

import numpy as np

from minitfm.debug.analytic import AnalyticGradients
from minitfm.debug.numerical import STEP, FiniteDifferences
from minitfm.tensors.tensor import Tensor

MOST_ELEMENTS = 200  # that are measured for a diagnosis


def kind_of_mistake(
    differences: FiniteDifferences, backward: AnalyticGradients, name: str, x: Tensor
) -> str:
    if name in backward.nonlinear:
        return backward.nonlinear[name]
    analytic = backward.gradients[name]
    places = np.flatnonzero(np.isfinite(x.numpy()))
    places = np.random.default_rng(0).permutation(places)[:MOST_ELEMENTS]
    directions = ((np.arange(analytic.size) == place).reshape(x.shape) * 1.0 for place in places)
    # Each element has one term for each of its uses.
    terms = [(t := differences.terms(x, d, -STEP, STEP))[t != 0] for d in directions]
    measured, ours = np.array([each.sum() for each in terms]), analytic.ravel()[places]

    def close(a: np.ndarray, b: np.ndarray = measured) -> np.ndarray:
        return np.isclose(a, b, rtol=1e-4, atol=1e-7 * np.nanmax(abs(measured), initial=0))

    if not np.isfinite(ours).all():
        return "it is NaN or infinite"
    if not ours.any():
        return "it is zero throughout"
    if close(-ours).all():
        return "its sign is flipped"
    is_square = x.ndim > 1 and x.shape[-1] == x.shape[-2]
    if is_square and close(analytic.swapaxes(-1, -2).ravel()[places]).all():
        return "it is transposed"
    for rival, other in backward.gradients.items():
        if rival != name and other.shape == x.shape and close(other.ravel()[places]).all():
            return f"it has changed places with that of {rival}: keep to the arguments' order"
    wrong = np.flatnonzero(~close(ours))
    if len(wrong) and all(len(terms[i]) > 1 and close(terms[i], ours[i]).any() for i in wrong):
        return "it is not summed: an element is used several times, and only one use is counted"
    factor = ours @ measured / (measured @ measured or 1)
    if len(places) > 1 and factor and close(ours / factor).all():
        is_mean = len(terms[0]) > 1 and np.isclose(factor * len(terms[0]), 1, rtol=1e-4)
        why = ", as if the uses were averaged and not summed" if is_mean else ""
        return f"it is off by a constant factor, {factor:.6g} times the true one{why}"
    values = x.numpy().ravel()[places]
    for side, is_there in (("below", values < 0), ("above", values > 0)):
        if 0 < len(wrong) < len(places) and np.array_equal(wrong, np.flatnonzero(is_there)):
            return f"it is wrong only where the input is {side} 0"
    if 0 < len(wrong) < len(places):
        return "it is right for only some elements"
    return "check the formula"

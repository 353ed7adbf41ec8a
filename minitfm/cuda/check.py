"""Before the kernels are trusted with a model, they must agree with the array ops on this card."""

import copy
import functools
import itertools
from dataclasses import dataclass
from typing import Any

import cupy
import numpy as np

from minitfm.autograd import Node, backpropagate
from minitfm.backend import Array
from minitfm.cuda.context import Context
from minitfm.cuda.inputs import Controls, Inputs
from minitfm.cuda.overrides import has_kernel, kernel_overrides
from minitfm.cuda.precision import precision_named
from minitfm.cuda.step import FastStep, MicroBatch
from minitfm.cuda.update import FusedUpdate
from minitfm.models.contract import batch_loss
from minitfm.nn.penalties import penalties
from minitfm.nn.state import on_host
from minitfm.nn.utils import clip_grad_norm
from minitfm.ops.noise import dropout_on
from minitfm.optim.muon import Muon
from minitfm.optim.optimizers import Descent
from minitfm.tensors.tensor import Tensor

SEED = 0x9D2C5680_A1B2C3D4
SCALE = 4  # of the loss in fp16: so low that an overflow here would be a fault
# The relative error allowed in the loss, in each parameter's gradient, and in its change. The
# second is wide because rounding tips a few ReLUs over their kink. This is for a broken kernel; the
# tests, which choose their own inputs, are far stricter.
TOLERANCES = {
    "fp32": (1e-4, 0.02, 1e-4),
    "tf32": (2e-3, 0.1, 0.02),
    "fp16": (5e-3, 0.1, 0.02),
    "bf16": (2e-2, 0.25, 0.1),
}
# Made-up parameters for the update: two wide matrices, a tall one, a table and a bias.
SHAPES, IS_LINEAR = [(9, 20), (30,), (21, 8), (50, 30), (9, 20)], [True, False, True, False, True]


@dataclass(frozen=True)
class Reference:
    """What the array ops make of a small sample of a batch."""

    sample: Any
    loss: float
    gradients: dict[Tensor, Array]
    without_kernel: set[str]  # the names of such ops


def reference(model: Any, sample: Any, smoothing: float) -> Reference:
    """It is computed on the CPU: for the array ops, a GPU would first compile dozens of kernels."""
    gradients, without_kernel = {}, set()
    kernels = kernel_overrides(Context(precision_named("fp32")))
    with on_host(model), dropout_on(SEED), penalties() as extras:
        loss = sum(extras, batch_loss(model.loss, sample, smoothing))
        for vertex, gradient in backpropagate(loss):
            if not isinstance(vertex, Node):
                gradients[vertex] = gradient
            elif not has_kernel(vertex, kernels):
                without_kernel.add(vertex.name)
    return Reference(sample, loss.item(), gradients, without_kernel)


def check_step(step: FastStep, wanted: Reference) -> None:
    """Raises unless the step gets the loss, the gradient and the update right. It changes none."""
    weights, (loss_tolerance, tolerance, _) = step.weights, TOLERANCES[step.precision.name]
    loss, gradient = _by_the_kernels(step, wanted.sample)
    require("the loss", abs(loss - wanted.loss), loss_tolerance * max(wanted.loss, 1))

    exact = [wanted.gradients.get(parameter, 0) for parameter in weights.parameters]
    lengths = np.array([np.linalg.norm(part) for part in exact])
    errors = [np.linalg.norm(a - b) for a, b in zip(exact, weights.views(gradient), strict=True)]
    typical = np.sqrt(np.mean(lengths**2)) + 1e-6  # some gradients are nothing but rounding
    names = {parameter: name for name, parameter in step.model.named_parameters()}
    for parameter, error, length in zip(weights.parameters, errors, lengths, strict=True):
        require(f"the gradient of {names[parameter]}", error, tolerance * (length + typical))
    if step.update.has_kernel:
        check_update(step)


def _by_the_kernels(step: FastStep, sample: Any) -> tuple[float, np.ndarray]:
    """The mean loss and its flat gradient. The totals and the loss scale are put back."""
    weights, tokens, scaling = step.weights, sample.tokens, step.update.scaling
    scale = 1 if scaling is None else SCALE
    if scaling is not None:
        true_scale, scaling[0] = scaling[0].copy(), scale
    try:
        # A graph is recorded on other ids and another seed, so that one which froze them fails.
        weights.round()
        other = type(sample)(*(ids[::-1] for ids in sample))
        step.run_micro_batch(MicroBatch(other, Controls(seed=1)))
        weights.totals.fill(0)
        step.run_micro_batch(MicroBatch(sample, Controls(seed=SEED, micro_tokens=tokens)))
        return weights.loss.item() / tokens, weights.gradients.get() / (scale * tokens)
    finally:
        weights.totals.fill(0)
        if scaling is not None:
            scaling[0] = true_scale


def check_update(step: FastStep) -> None:
    """Two clipped steps on synthetic numbers, by the kernels and by a copy of this optimizer.

    On a path that replays, the second step is a replay.
    """
    rng = np.random.default_rng(0)
    start, *gradients = (
        [size * rng.standard_normal(shape, np.float32) for shape in SHAPES] for size in (0.1, 1, 3)
    )
    on_host, on_device = (_twin(step.optimizer, xp, start) for xp in (np, cupy))
    update, inputs = FusedUpdate(on_device, step.precision, clip=10.0), Inputs()
    report = cupy.empty(2, np.float32)
    scale = 1 if update.scaling is None else update.scaling[0].item()
    for number, gradient in enumerate(gradients, 1):
        for i, part in enumerate(gradient):
            update.weights.gradient_views[i].set(part * np.float32(scale))
            on_host.parameters[i].grad = Tensor(part)
        inputs.upload(Controls(report_at=report.data.ptr, step=number, rate=on_host.learning_rate))
        launch = functools.partial(update.launch, inputs)
        if step.recorder and number > 1:
            try:
                launch = step.recorder.record(launch).launch
            except Exception as refusal:  # which is no fault of the precision
                step.give_up_graphs(refusal)
        launch()
        norm = clip_grad_norm(on_host.parameters, update.clip)
        on_host.step()
        require("the gradient's length", abs(float(report[1]) - norm), 1e-4 * norm)
    for before, ours, theirs in zip(start, on_device.parameters, on_host.parameters, strict=True):
        error, change = (np.linalg.norm(theirs.data - other) for other in (ours.numpy(), before))
        allowed = TOLERANCES[step.precision.name][2] * change
        require("the optimizer's update", error, allowed)


def _twin(like: Descent, xp: Any, start: list[np.ndarray]) -> Descent:
    twin = copy.copy(like)
    parameters = [Tensor(xp.array(values)) for values in start]
    Descent.__init__(twin, parameters, **like.defaults | {"lr": 0.1})
    if isinstance(twin, Muon):
        twin.matrices = set(itertools.compress(parameters, IS_LINEAR))
    return twin


def require(what: str, error: Any, allowed: Any) -> None:
    if not (error <= allowed or np.isnan(allowed)):  # a model that has diverged is not our fault
        raise ArithmeticError(f"{what} is off by {error:.3g}, where {allowed:.3g} is allowed")

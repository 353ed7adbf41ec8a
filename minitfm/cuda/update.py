"""From the summed gradient to new weights, in a few launches and with no number sent to the host.

No kernel here allocates, so running out of memory cannot leave half an update.
"""

import itertools

import cupy
import numpy as np

from minitfm.backend import Array
from minitfm.cuda.context import Context
from minitfm.cuda.inputs import Inputs
from minitfm.cuda.muon import Stack
from minitfm.cuda.precision import Precision
from minitfm.cuda.weights import FlatWeights
from minitfm.optim.defaults import PaperAdam, PlainSGD
from minitfm.optim.muon import Muon
from minitfm.optim.optimizers import Adam, Descent
from minitfm.tensors.tensor import Tensor

FUSED_OPTIMIZERS = PlainSGD, PaperAdam, Muon  # these very classes: a subclass may have another rule
# The scale multiplies each token's own loss, and not their mean, so one value suits any batch.
FIRST_SCALE = 128
SKIPPED = -1.0  # reported in place of the gradient's length, for a step that overflowed
CALM_STEPS = 500  # after so many with no overflow, the scale doubles
BY_MUON, DECAYING, PLAIN = range(3)  # the kinds of parameter, in their order in the buffers


class FusedUpdate:
    """Does the work of `optimizer`, which still holds the settings, the count and the state."""

    def __init__(self, optimizer: Descent, precision: Precision, clip: float) -> None:
        self.optimizer, self.clip, parameters = optimizer, clip, optimizer.parameters
        self.has_kernel = type(optimizer) in FUSED_OPTIMIZERS

        def kind(i: int) -> tuple[int, ...]:
            if type(optimizer) is Muon and parameters[i] in optimizer.matrices:
                return BY_MUON, *parameters[i].shape
            return (DECAYING if parameters[i].ndim == 2 else PLAIN,)

        order = sorted(range(len(parameters)), key=kind)
        self.weights = flat = FlatWeights(parameters, precision.real, order)
        self.gpu = Context(precision, flat)
        is_adam = self.has_kernel and isinstance(optimizer, Adam)
        states = list(map(optimizer.state_of, parameters)) if is_adam else []  # type: ignore[attr-defined]
        names = ("exp_avg", "exp_avg_sq") if states else ()
        self.state = {name: flat.flattened([state[name] for state in states]) for name in names}
        self.first_decaying, self.first_plain = (
            next((flat.starts[i] for i in order if kind(i)[0] >= first), flat.count)
            for first in (DECAYING, PLAIN)
        )
        self.stacks = [
            Stack(list(alike), flat, self.state["exp_avg"], self.gpu)
            for (rule, *_), alike in itertools.groupby(order, kind)
            if rule == BY_MUON
        ]
        self.partial_sums, self.verdict = cupy.empty(flat.blocks, "f"), cupy.empty(4, "f")
        self.scaling: Array | None = None  # as update.cu describes it
        if precision.name == "fp16":
            stored = optimizer.extras.get("loss_scale", [FIRST_SCALE, 0, 0])
            self.scaling = cupy.array(stored, np.float32)

    def begin_backward(self, loss: Array, inputs: Inputs) -> Array:
        """Adds a micro-batch's loss to the total, and returns backward's first gradient."""
        dloss, launch = cupy.empty((), np.float32), self.gpu.kernel("update.begin_backward")
        launch(1, dloss, self.weights.loss, loss, inputs.micro_tokens, self.scaling)
        return dloss

    def launch(self, inputs: Inputs) -> None:
        """`judge` posts a Verdict, as common.cuh lays it out, and the other kernels act on it."""
        flat, kernel, (group,) = self.weights, self.gpu.kernel, self.optimizer.param_groups
        beta1, beta2 = group.get("betas", (0, 0))  # SGD has neither these nor epsilon
        forgetting = (1 - beta1, 1 - beta2)
        epsilon = group.get("eps", 0)
        decay = group["weight_decay"]

        kernel("update.sum_squares")(flat.blocks, self.partial_sums, flat.gradients, flat.count)
        kernel("update.judge")(
            1,
            *(self.verdict, self.scaling, flat.loss, self.partial_sums, flat.blocks),
            *(inputs.rate, inputs.step, inputs.step_tokens, inputs.report_at),
            *(self.clip, *forgetting, CALM_STEPS, SKIPPED),
        )
        if not self.has_kernel:
            return
        for stack in self.stacks:
            stack.launch(self.verdict, decay)

        first = self.first_decaying  # all that Muon has not taken
        buffers = (
            flat.values,
            flat.gradients,
            self.state.get("exp_avg"),
            self.state.get("exp_avg_sq"),
        )
        kernel("update.adam_or_sgd")(
            flat.blocks,
            *(None if buffer is None else buffer[first:] for buffer in buffers),
            *(flat.count - first, self.first_plain - first, self.verdict),
            *(decay, *forgetting, epsilon),
        )

    def finish(self) -> None:
        """An optimizer with no kernel takes its step here, after the graph, by the array ops."""
        steps, flat = self.optimizer.steps + 1, self.weights
        if not self.has_kernel:
            if factor := float(self.verdict[0]):  # it takes the mean and clips; 0 skips the step
                flat.gradients *= factor
                for parameter, gradient in zip(flat.parameters, flat.gradient_views, strict=True):
                    parameter.grad = Tensor(gradient.copy())  # which the optimizer may keep
                self.optimizer.step()
            flat.gradients.fill(0)
        self.optimizer.steps = steps

"""Clipping and Adam in two launches, for a model of any size, with no number sent to the host."""

from typing import TypeGuard

import cupy
import numpy as np

from minitfm.cuda.inputs import Inputs
from minitfm.cuda.launch import kernel
from minitfm.cuda.weights import FlatWeights
from minitfm.training.optimizers import Adam, Optimizer


def can_fuse(optimizer: Optimizer) -> TypeGuard[Adam]:
    """A subclass may have changed the rule, so only plain Adam itself will do."""
    return type(optimizer) is Adam and optimizer.weight_decay == 0


class FusedAdam:
    """Does the work of `adam`, which still holds the settings, the step count and the state."""

    def __init__(self, adam: Adam, weights: FlatWeights, clip: float) -> None:
        self.adam, self.weights, self.clip = adam, weights, clip
        self.means = weights.flattened(adam.state["mean"])
        self.mean_squares = weights.flattened(adam.state["mean_square"])
        self.partial_sums = cupy.empty(weights.blocks, np.float32)

    def next_rates(self) -> tuple[float, float]:
        (beta1, beta2), step = self.adam.betas, self.adam.steps + 1
        return self.adam.learning_rate / (1 - beta1**step), 1 / (1 - beta2**step)

    def launch(self, inputs: Inputs) -> None:
        flat, (beta1, beta2), real = self.weights, self.adam.betas, self.weights.rounded.dtype
        sum_squares = kernel("update.sum_squares", real)
        sum_squares(flat.blocks, self.partial_sums, flat.gradients, flat.count)
        buffers = flat.values, flat.gradients, self.means, self.mean_squares, flat.count
        changing = self.partial_sums, flat.loss, inputs.rates, inputs.report_at
        fixed = self.clip, 1 - beta1, 1 - beta2, self.adam.epsilon
        kernel("update.clip_and_adam", real)(flat.blocks, *buffers, *changing, *fixed)

"""All of a model's parameters end to end in one buffer, and their gradients in another.

Each parameter's `.data` becomes a view, so the model and the checkpoints notice nothing. But one
kernel can now update every weight, and their addresses never change, as a recorded graph demands.
"""

from collections.abc import Sequence

import cupy
import numpy as np

from minitfm.backend import Array
from minitfm.cuda.launch import THREADS, at_most, blocks_for, kernel
from minitfm.tensors.tensor import Tensor

ALIGNMENT = 64  # elements; tensor cores want each matrix to start on a round address


def aligned(size: int) -> int:
    return blocks_for(size, ALIGNMENT) * ALIGNMENT


class FlatWeights:
    def __init__(self, parameters: Sequence[Tensor], real: np.dtype, order: Sequence[int]) -> None:
        """`order` has the parameters' numbers, as they are to lie in the buffers."""
        self.parameters = list(parameters)
        self.starts, self.count = [0] * len(parameters), 0
        for i in order:
            self.starts[i] = self.count
            self.count += aligned(parameters[i].data.size)
        self.blocks = at_most(blocks_for(self.count, 4 * THREADS), 8)  # for update.cu

        self.values = cupy.zeros(self.count, np.float32)
        self.rounded = self.values if real == np.float32 else cupy.zeros(self.count, real)
        # The loss lies after the gradients, so that ranks can add up both in one exchange.
        self.totals = cupy.zeros(self.count + 1, np.float32)
        self.gradients, self.loss = self.totals[:-1], self.totals[-1:]

        self.value_views = self.views(self.values)
        self.gradient_views = self.views(self.gradients)
        # An op is given a parameter's array, and finds the rest by that array's identity.
        keys = list(map(id, self.value_views))
        self.rounded_of = dict(zip(keys, self.views(self.rounded), strict=True))
        self.gradient_of = dict(zip(keys, self.gradient_views, strict=True))
        self.gather()

    def views(self, flat: Array) -> list[Array]:
        """The part of a buffer that belongs to each parameter."""
        places = zip(self.starts, self.parameters, strict=True)
        return [flat[start : start + p.data.size].reshape(p.shape) for start, p in places]

    def gather(self) -> None:
        """Moves in any parameter that is not in the buffer: it is new, or was given a new array."""
        for parameter, view in zip(self.parameters, self.value_views, strict=True):
            if parameter.data is not view:
                view[...] = cupy.asarray(parameter.data)
                parameter.data = view

    def flattened(self, tensors: list[Tensor]) -> Array:
        """Moves the values of a tensor for each parameter into one new buffer."""
        flat = cupy.zeros(self.count, np.float32)
        for tensor, view in zip(tensors, self.views(flat), strict=True):
            view[...], tensor.data = tensor.data, view
        return flat

    def round(self) -> None:
        """Makes the 16-bit copy. Each step starts with this, so the copy cannot be out of date."""
        if self.rounded is not self.values:
            round_weights = kernel("update.round_weights", self.rounded.dtype)
            round_weights(self.blocks, self.rounded, self.values, self.count)

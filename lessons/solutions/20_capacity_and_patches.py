"""Lesson 20: experts that can be full, and an image put back together from its patches.

1. `within_capacity` is given `is_chosen`, a boolean array of shape [tokens, experts] that is True
   where a token chose an expert. Every token makes the same number of choices. An expert's capacity
   is the number of all the choices, divided by the number of experts, times `factor`, rounded up
   to a whole number. Each expert accepts the tokens that chose it, in order from the first, until
   it is full. Return a new array of the same shape, which is True only for the accepted choices.
2. `unpatch` undoes `minitfm.models.vision.patches`. It is given a NumPy array of shape
   [batch, patches, channels · side²], and returns the images, [batch, channels, height, width].
   The patches are in reading order, and each lists all of its first channel before its second.
   An image need not be square.

Check your answer with: python -m lessons.check 20
"""

import numpy as np


def within_capacity(is_chosen: np.ndarray, factor: float) -> np.ndarray:
    capacity = np.ceil(factor * is_chosen.sum() / is_chosen.shape[1])
    place_in_queue = is_chosen.cumsum(axis=0)  # 1 for the first token that chose each expert
    return is_chosen & (place_in_queue <= capacity)


def unpatch(patches: np.ndarray, side: int, height: int, width: int) -> np.ndarray:
    batch = len(patches)
    squares = patches.reshape(batch, height // side, width // side, -1, side, side)
    return squares.transpose(0, 3, 1, 4, 2, 5).reshape(batch, -1, height, width)

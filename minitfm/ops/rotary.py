"""Rotary positions: queries and keys are turned by where they stand, before they meet."""

import functools
from typing import NamedTuple

import numpy as np

from minitfm.autograd import Backward, op
from minitfm.backend import Array, array_module, device_of, to_device


class RopeScaling(NamedTuple):
    """Llama 3's way to read `factor` times more than the `context` that it first learned.

    A pair that makes many turns within that context has met every angle, and tells neighbours
    apart, so it is left alone. One that makes few would reach angles that it never met, so it is
    slowed by `factor`. Between `slow` and `fast` turns, the one rule fades into the other.
    """

    factor: float = 1.0
    context: int = 8192
    slow: float = 1.0
    fast: float = 4.0

    def slowing(self, turns: np.ndarray) -> np.ndarray:
        """What each pair's speed is divided by. `turns` is how many it makes in one position."""
        slowed = np.interp(turns * self.context, [self.slow, self.fast], [1, 0])
        return 1 / (1 + slowed * (1 / self.factor - 1))


NO_SCALING = RopeScaling()


def rotary_angles(
    length: int, d_head: int, base: float = 10_000, scaling: RopeScaling = NO_SCALING
) -> np.ndarray:
    """angle[pos, i] = pos / base^(2i/d_head): the angles of the paper's sinusoids."""
    slowness = base ** (np.arange(0, d_head, 2) / d_head)
    return np.arange(length)[:, None] / (slowness * scaling.slowing(1 / (2 * np.pi * slowness)))


@functools.cache
def cos_and_sin(
    length: int, d_head: int, base: float, scaling: RopeScaling, dtype: np.dtype, device: str
) -> Array:
    angles = rotary_angles(length, d_head, base, scaling)[:, None]  # the same for every head
    return to_device(np.stack([np.cos(angles), np.sin(angles)]).astype(dtype), device)


@op
def rotate(
    x: Array, d_head: int, start: int = 0, base: float = 10_000, scaling: RopeScaling = NO_SCALING
) -> tuple[Array, Backward]:
    """RoPE (Su et al. 2021): turns pairs of numbers, as points in a plane, by their position.

    x is [batch, time, width], and its first position is `start`. The i-th number of each head is
    paired with the i-th of its second half: (a, b) → (a cos − b sin, a sin + b cos).
    """
    batch, time, width = x.shape
    length = 1 << (start + time).bit_length()  # a few round lengths, so that the tables are reused
    table = cos_and_sin(length, d_head, base, scaling, x.dtype, device_of(x))
    cos, sin = table[:, start : start + time]

    def turned(x: Array, sin: Array) -> Array:
        pairs = x.reshape(batch, time, -1, 2, d_head // 2)
        a, b = pairs[..., 0, :], pairs[..., 1, :]
        halves = [a * cos - b * sin, a * sin + b * cos]
        return array_module(x).concatenate(halves, axis=-1).reshape(batch, time, width)

    # Backward multiplies by the transpose, and the transpose of a rotation turns the other way.
    return turned(x, sin), lambda dy: (turned(dy, -sin),)

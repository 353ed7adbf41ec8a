"""Dropout (Srivastava et al. 2014): zero some values at random, and scale the others up to match.

A mask is a pure function of a seed, the site and the element. So with the seed pinned, a run
resumes exactly, threads do not interfere, and a CPU and a GPU draw the same masks.
"""

import itertools
import math
from collections.abc import Iterator
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np

from minitfm.autograd import Backward, op
from minitfm.backend import Array, array_module
from minitfm.context import holding, overridable
from minitfm.seeding import generator
from minitfm.special_tokens import END, UNKNOWN


class DropoutSpec(NamedTuple):
    """Everything that decides one dropout mask."""

    rate: float
    seed: int | Array  # a GPU keeps it in its own memory
    site: int  # 0 for the first mask drawn under this seed, 1 for the next, and so on

    def kept(self, x: Array) -> Array:
        """For each element of x: False with probability `rate`."""
        xp = array_module(x)
        counters = xp.arange(math.ceil(x.size / 4), dtype=np.uint64) + np.uint64(self.site << 32)
        draws = splitmix64(counters, self.seed).view(np.uint16)[: x.size]  # 4 from each 64 bits
        return (draws >= np.uint16(self.rate * 2**16)).reshape(x.shape)

    def multipliers(self, x: Array) -> Array:
        """For each element of x: 0 with probability `rate`, else 1/(1 − rate). The mean is 1."""
        return self.kept(x) * x.dtype.type(1 / (1 - self.rate))


def splitmix64(counters: Array, seed: int | Array) -> Array:
    """64 random bits for each counter: the SplitMix generator (Steele, Lea and Flood 2014)."""
    bits = counters * np.uint64(0x9E3779B97F4A7C15) + array_module(counters).asarray(seed, "uint64")
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(multiplier)
    return bits ^ (bits >> np.uint64(31))


@op
def dropout(x: Array, spec: DropoutSpec | None) -> tuple[Array, Backward]:
    """With no spec, which is how a model is evaluated, this is the identity."""
    if spec is None:
        return x, lambda dy: (dy,)
    multipliers = spec.multipliers(x)
    return x * multipliers, lambda dy: (dy * multipliers,)


@overridable
def word_dropout(ids: Array, spec: DropoutSpec | None) -> Array:
    """Turns some words into UNKNOWN (Bowman et al. 2016). Ids have no slope, so it needs no op.

    A model that cannot count on any one word finds it harder to learn sentences by heart.
    """
    if spec is None:
        return ids
    return array_module(ids).where(spec.kept(ids) | (ids <= END), ids, UNKNOWN)


_pinned: ContextVar[tuple[int | Array, Iterator[int]] | None] = ContextVar("dropout", default=None)


def dropout_on(seed: int | Array) -> AbstractContextManager[None]:
    """In this block every module is in training mode, and the same seed gives the same masks."""
    return holding(_pinned, (seed, itertools.count()))


def is_dropout_on() -> bool:
    return _pinned.get() is not None


def next_dropout(rate: float, training: bool) -> DropoutSpec | None:
    """What decides the next mask, or None if there is to be none."""
    if not training or rate == 0:
        return None
    seed, sites = _pinned.get() or (int(generator().integers(2**63)), itertools.count())
    return DropoutSpec(rate, seed, next(sites))


def dropout_seed(seed: int, step: int, shard: int) -> int:
    """Unrelated masks for every shard of every step, and the same ones when a run is repeated."""
    return int(np.random.SeedSequence([seed, step, shard]).generate_state(1, np.uint64)[0])

"""The generator that is drawn from by whatever is given none of its own."""

from contextlib import AbstractContextManager
from contextvars import ContextVar

import numpy as np
from numpy.random import Generator

from minitfm.context import holding

_shared = np.random.default_rng(0)  # so a program that sets no seed still repeats
_generator = ContextVar("generator", default=_shared)


def generator(rng: Generator | None = None) -> Generator:
    """`rng`, or else the generator that `manual_seed` sets."""
    if rng is not None and not hasattr(rng, "uniform"):
        raise TypeError(f"{rng!r} is in the place of `rng`. Give it by name, as in bias=False.")
    return rng or _generator.get()


def manual_seed(seed: int) -> None:
    generator().bit_generator.state = np.random.PCG64(seed).state


def drawing_from(rng: Generator) -> AbstractContextManager[None]:
    """In this block, whatever is given no `rng` uses that one."""
    return holding(_generator, rng)

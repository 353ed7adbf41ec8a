"""All that changes from one micro-batch to the next, sent to the device in a single copy.

A replayed graph repeats its kernels' arguments exactly. So the batch, and even the learning rate
and the dropout seed, must lie at fixed addresses in device memory, where kernels read them.
"""

import itertools
import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import cupy
import cupyx
import numpy as np

from minitfm.backend import Array

HEADER_WORDS = 4  # of 8 bytes: two whole numbers and four floats
TURNS_AHEAD = 2  # enough that the device never idles, and so few that the clock and Ctrl-C keep up

# A copy that does not wait reads its pinned memory later. That memory is kept here until the copy
# is done, since its Inputs, or the whole step, may be dropped sooner.
_in_flight: deque[tuple[cupy.cuda.Event, np.ndarray]] = deque()


class Controls(NamedTuple):
    seed: int = 0  # of dropout
    report_at: int = 0  # the address at which to leave the loss and the gradient's length
    micro_tokens: float = 1
    step_tokens: float = 1
    step: float = 1
    rate: float = 0.0


class Fields:
    """Named views of a buffer of 64-bit words, on the host or on the device."""

    def __init__(self, words: Array, shapes: Sequence[tuple[int, ...]]) -> None:
        self.words = words
        whole, floats = words[:2].view(np.uint64), words[2:HEADER_WORDS].view(np.float32)
        self.seed, self.report_at = (whole[i, ...] for i in range(2))
        self.micro_tokens, self.step_tokens, self.step, self.rate = (
            floats[i, ...] for i in range(4)
        )
        ends = itertools.pairwise(
            itertools.accumulate(map(math.prod, shapes), initial=HEADER_WORDS)
        )
        self.ids = [words[a:b].reshape(shape) for (a, b), shape in zip(ends, shapes, strict=True)]


class Inputs(Fields):
    """The place on the device for the controls, and for arrays of ids with these shapes."""

    def __init__(self, shapes: Sequence[tuple[int, ...]] = ()) -> None:
        super().__init__(cupy.empty(HEADER_WORDS + sum(map(math.prod, shapes)), np.int64), shapes)
        self.shapes = shapes

    def upload(self, controls: Controls, arrays: Sequence[np.ndarray] = ()) -> None:
        """Waits only if the device has yet to begin the micro-batch before last."""
        while _in_flight and (_in_flight[0][0].done or len(_in_flight) >= TURNS_AHEAD):
            if not _in_flight[0][0].done:
                _in_flight[0][0].synchronize()
            _in_flight.popleft()
        host = Fields(cupyx.zeros_pinned(self.words.shape, np.int64), self.shapes)
        for name, value in controls._asdict().items():
            getattr(host, name)[...] = value
        for place, array in zip(host.ids, arrays, strict=True):
            place[...] = array
        stream, done = cupy.cuda.get_current_stream(), cupy.cuda.Event(disable_timing=True)
        self.words.data.copy_from_host_async(host.words.ctypes.data, host.words.nbytes, stream)
        _in_flight.append((stream.record(done), host.words))

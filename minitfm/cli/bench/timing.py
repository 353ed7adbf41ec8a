"""How long a call takes, on a device that answers before it has finished."""

import math
import statistics
from collections.abc import Callable
from time import perf_counter

SAMPLE_SECONDS = 0.02  # quick calls are timed in runs this long, so that the wait is a small part
FEWEST_SAMPLES, MOST_SAMPLES = 3, 9
ENOUGH_SECONDS = 0.5


def wait_for(device: str) -> None:
    """A launch returns at once. Without this, a clock would time the asking and not the work."""
    if device == "cuda":
        import cupy

        cupy.cuda.Device().synchronize()


def median_seconds(work: Callable[[], object], device: str) -> float:
    def timed(calls: int) -> float:
        wait_for(device)
        began = perf_counter()
        for _ in range(calls):
            work()
        wait_for(device)
        return (perf_counter() - began) / calls

    timed(1)  # the first call compiles kernels, records graphs and finds memory
    calls = math.ceil(SAMPLE_SECONDS / max(timed(1), 1e-6))
    samples: list[float] = []
    while len(samples) < FEWEST_SAMPLES or (
        len(samples) < MOST_SAMPLES and calls * sum(samples) < ENOUGH_SECONDS
    ):
        samples.append(timed(calls))
    return statistics.median(samples)

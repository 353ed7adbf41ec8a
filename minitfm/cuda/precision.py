"""How many bits a product gets. Weights, their gradients and every sum are always float32.

fp32   24 bits
tf32   a product rounds its inputs to 11 bits, which lets it use the tensor cores
fp16   activations are stored in those 11 bits too, and their range ends at 65,504
bf16   they are stored in only 8, with the whole range of float32
"""

import functools
import importlib.util
from typing import NamedTuple

import cupy
import numpy as np

from minitfm.cuda import cublas

# Best first, each with the compute capability of the first cards whose tensor cores have it.
NEEDS = {"bf16": 80, "fp16": 70, "tf32": 80, "fp32": 0}
TIMED_SIDE = 2048  # of a product that takes far longer than its launch, on any card


class Precision(NamedTuple):
    name: str
    real: np.dtype  # of the activations
    compute: int  # what cuBLAS is told


def precision_named(name: str) -> Precision:
    if name == "bf16":
        import ml_dtypes

        return Precision(name, np.dtype(ml_dtypes.bfloat16), cublas.COMPUTE_FP32)
    real = np.dtype(np.float16 if name == "fp16" else np.float32)
    return Precision(name, real, cublas.COMPUTE_TF32 if name == "tf32" else cublas.COMPUTE_FP32)


def compute_capability() -> int:
    """75 for a T4, 80 for an A100, 90 for an H100."""
    return int(cupy.cuda.Device().compute_capability)


def obstacle_to(name: str) -> str | None:
    """Why this machine cannot train in that precision, if it cannot."""
    if (capability := compute_capability()) < NEEDS[name]:
        return (
            f"it needs compute capability {NEEDS[name] / 10}, and this card has {capability / 10}"
        )
    if name == "bf16" and importlib.util.find_spec("ml_dtypes") is None:
        return "it needs `pip install ml_dtypes`"
    if name == "bf16" and np.lib.NumpyVersion(np.__version__) < "2.1.2":
        return "CuPy has it only with NumPy 2.1.2 or later"
    return None


def is_worth_using(name: str) -> bool:
    """A GTX 1650 has a T4's compute capability but no tensor cores, which only a clock can tell."""
    return name == "fp32" or product_time(name) < 0.8 * product_time("fp32")


@functools.cache
def product_time(name: str) -> float:
    _, real, compute = precision_named(name)
    x, y = cupy.zeros((2, TIMED_SIDE, TIMED_SIDE), real)
    stream, events = cupy.cuda.get_current_stream(), []
    for _ in range(4):  # the first loads cuBLAS's kernel, and is not timed
        cublas.multiply(x, x, y, compute)
        events.append(stream.record(cupy.cuda.Event()))
    stream.synchronize()
    return min(map(cupy.cuda.get_elapsed_time, events, events[1:]))


def best_precision() -> Precision:
    return precision_named(next(n for n in NEEDS if not obstacle_to(n) and is_worth_using(n)))

"""NumPy or CuPy. The array decides: whatever computes with `x` asks `array_module(x)`.

There is no global switch, so a CPU model and a GPU model can share a process.
"""

import sys
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any  # a numpy.ndarray or a cupy.ndarray; they share no base class


def array_module(x: Array) -> ModuleType:
    """The library that `x` belongs to, which by custom is called `xp`."""
    cupy = sys.modules.get("cupy")  # if nobody has imported CuPy, x cannot be one of its arrays
    is_on_gpu = cupy and (isinstance(x, cupy.ndarray) or getattr(x, "device", None) == "cuda")
    return cupy if cupy and is_on_gpu else np


def device_of(x: Array) -> str:
    return "cpu" if array_module(x) is np else "cuda"


def is_float(dtype: Any) -> bool:
    return np.dtype(dtype).kind in "fV"  # to NumPy, a GPU's bfloat16 is of the kind "void"


def to_numpy(x: Array) -> np.ndarray:
    return np.asarray(x) if array_module(x) is np else x.get()


def to_device(x: Array, device: str) -> Array:
    """`x` on "cpu" or "cuda". It is copied only if it is not there already."""
    if device == "cpu":
        return to_numpy(x)
    if device != "cuda":
        raise ValueError(f"unknown device {device!r}: use 'cpu' or 'cuda'")
    import cupy

    return cupy.asarray(x)

"""What the kernel for an op needs besides its inputs: a precision, and a home for gradients."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cupy
import numpy as np

from minitfm.backend import Array
from minitfm.cuda import cublas
from minitfm.cuda.launch import Kernel, kernel
from minitfm.cuda.precision import Precision
from minitfm.cuda.weights import FlatWeights
from minitfm.ops.noise import DropoutSpec


@dataclass(frozen=True)
class AlreadyAdded:
    """Stands for a parameter's gradient that a kernel has added straight to the flat buffer.

    To the engine, which sums a parameter's gradients, it is a zero that costs no launch.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    __array_ufunc__ = None  # makes `array + this` ask this

    def __add__(self, other: Any) -> Any:
        return other

    __radd__ = __add__


@dataclass(frozen=True)
class Context:
    precision: Precision
    weights: FlatWeights | None = None  # without these, ops return their gradients like any other

    def kernel(self, path: str, width: int = 0) -> Kernel:
        return kernel(path, self.precision.real, width)

    def empty(self, shape: Sequence[int]) -> Array:
        """Room for an activation."""
        return cupy.empty(shape, self.precision.real)

    def product(self, a: Array, b: Array, out: Array = None, add: bool = False) -> Array:
        """a @ b. A float32 `out` keeps every bit of the sums, even when a and b have 16."""
        out = self.empty((*a.shape[:-1], b.shape[-1])) if out is None else out
        cublas.multiply(a, b, out, self.precision.compute, add)
        return out

    def rounded(self, weight: Array) -> Array:
        """A matrix of weights in the dtype of the activations."""
        if self.weights and id(weight) in self.weights.rounded_of:
            return self.weights.rounded_of[id(weight)]
        weight = weight.astype(self.precision.real, copy=False)
        return weight if weight.flags.f_contiguous else cupy.ascontiguousarray(weight)

    def gradient(self, parameter: Array | None) -> Array | None:
        """The array to which a kernel is to add this parameter's gradient."""
        if self.weights and id(parameter) in self.weights.gradient_of:
            return self.weights.gradient_of[id(parameter)]
        return None if parameter is None else cupy.zeros(parameter.shape, np.float32)

    def for_engine(self, *gradients: Array | None) -> tuple[Any, ...]:
        """What backward returns. Whatever lies in the flat buffer must not be added again."""
        if self.weights is None:
            return gradients
        flat = self.weights.totals
        return tuple(
            AlreadyAdded(g.shape, g.dtype) if g is not None and g.base is flat else g
            for g in gradients
        )


def dropout_arguments(spec: DropoutSpec | None) -> tuple[Array | None, int, int, float]:
    """A mask as common.cuh's Dropout takes it: seed, site, threshold, scale."""
    if spec is None:
        return None, 0, 0, 1.0
    rate, seed, site = spec
    return cupy.asarray(seed, np.uint64), site, int(rate * 2**16), 1 / (1 - rate)


def dense(x: Array | None) -> Array | None:
    """x, copied only if it is not contiguous. Kernels know nothing of strides."""
    return x if x is None or x.flags.c_contiguous else cupy.ascontiguousarray(x)

"""The one place where a kernel is started.

CuPy hands a kernel the bytes of its arguments and checks nothing: a Python 0.5 reaches a `float` as
0, and a transposed array arrives untransposed. So the launcher reads each kernel's signature from
its source, casts the scalars to match, and refuses an array of the wrong dtype or layout.
"""

import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cupy
import numpy as np

SOURCES = Path(__file__).parent / "kernels"
LANES, WARPS = 32, 8  # the shape of every block, as in common.cuh
THREADS = LANES * WARPS
C_TYPES = {"float": "float32", "int": "int32", "int64": "int64", "uint64": "uint64", "bool": "bool"}
NULL = np.uint64(0)


class Argument(NamedTuple):
    name: str
    dtype: np.dtype
    is_array: bool


def source_of(file: str) -> str:
    """Joined rather than included, so that CuPy's cache of compiled code sees every change."""
    names = "common.cuh", f"{file}.cu"
    return "".join(f'#line 1 "{name}"\n{(SOURCES / name).read_text("utf-8")}' for name in names)


def compiler_options(real: np.dtype, width: int) -> tuple[str, ...]:
    return "-std=c++17", f"-DWIDTH={width}", f"-D{real.name.upper()}"


def signatures(source: str, real: np.dtype) -> dict[str, list[Argument]]:
    """The arguments of each kernel in the source."""

    def argument(declaration: str) -> Argument:
        c_type, name = re.findall(r"\b(?!const\b|__restrict__)\w+", declaration)
        return Argument(name, np.dtype((C_TYPES | {"real": real})[c_type]), "*" in declaration)

    found = re.findall(r"^KERNEL (\w+)\(([^)]*)\)", source, re.MULTILINE)
    return {name: [argument(d) for d in declared.split(",")] for name, declared in found}


class Kernel:
    def __init__(self, name: str, function: Any, arguments: Sequence[Argument]) -> None:
        self.name, self.function, self.arguments = name, function, arguments

    def __call__(self, grid: int | tuple[int, int], *values: Any) -> None:
        """Starts `grid` blocks, and returns without waiting for them. None is a null pointer."""
        if len(values) != len(self.arguments):
            raise TypeError(f"{self.name} takes {len(self.arguments)} arguments, not {len(values)}")
        checked = tuple(map(self._checked, self.arguments, values))
        grid = grid if isinstance(grid, tuple) else (grid, 1)
        self.function(grid, (LANES, WARPS), checked)

    def _checked(self, argument: Argument, value: Any) -> Any:
        if not argument.is_array:
            return argument.dtype.type(value)  # raises if a whole number does not fit
        if value is None:
            return NULL
        if not isinstance(value, cupy.ndarray):
            fault = f"an array on the GPU, not {type(value).__module__}.{type(value).__name__}"
        elif value.dtype != argument.dtype:
            fault = f"{argument.dtype}, not {value.dtype}"
        elif not value.flags.c_contiguous:
            fault = "contiguous"
        else:
            return value
        raise TypeError(f"{self.name}: {argument.name} must be {fault}")


def kernel(path: str, real: np.dtype, width: int = 0) -> Kernel:
    """The kernel named "file.function", compiled on first use for activations of dtype `real`."""
    file, name = path.split(".")
    return _compiled(file, real, width, cupy.cuda.runtime.getDevice())[name]


@functools.cache
def _compiled(file: str, real: np.dtype, width: int, _device: int) -> dict[str, Kernel]:
    source = source_of(file)
    # CuPy writes the source to a file in the locale's encoding, and only comments are not ASCII.
    code = source.encode("ascii", "ignore").decode()
    module = cupy.RawModule(code=code, options=compiler_options(real, width))
    return {
        name: Kernel(name, module.get_function(name), arguments)
        for name, arguments in signatures(source, real).items()
    }


def blocks_for(items: int, per_block: int) -> int:
    return -(-items // per_block)


def at_most(blocks: int, per_multiprocessor: int) -> int:
    """A kernel that loops over its work needs only enough blocks to fill the card."""
    return min(blocks, per_multiprocessor * _multiprocessors(cupy.cuda.runtime.getDevice()))


@functools.cache
def _multiprocessors(device: int) -> int:
    return cupy.cuda.Device(device).attributes["MultiProcessorCount"]

"""A device whose launches do nothing and check nothing, so that only the host's time is left.

CuPy's own compiler and its cache stay in place, and NVRTC builds real machine code.
"""

import ctypes

from . import jobs, memory
from .cuda_api import implements


@implements("launchKernel", "graphLaunch", "memset", "memsetAsync", "moduleUnload")
def do_nothing(*_arguments: object) -> int:
    return 0


@implements("moduleLoadData", "moduleGetFunction", "funcGetAttribute")
def make_up(*_arguments: object) -> int:
    return 1024  # as a handle, or as the most threads in a block


@implements("memcpyAsync", "memcpy")
def copy(target: int, _source: int, size: int, *_others: int) -> None:
    """Every download reads as 0."""
    if not memory.is_device(target):
        ctypes.memset(target, 0, size)


jobs.is_dry = True

"""What this machine offers: its cores, its memory allocator, and perhaps a GPU."""

import contextlib
import ctypes
import functools
import importlib.util
import math
import os
import platform
from pathlib import Path

from minitfm.errors import InputError

# A GPU compiles its kernels on first use, which takes seconds. In that time two cores get through
# about this many operations, so `auto` leaves any smaller job on the CPU.
SMALL_JOB = 5e11
OLDEST_CUPY = 14
DRIVERS_BYTES = 256 << 20  # of a GPU's memory, left for compiled kernels and recorded graphs


def usable_cores() -> int:
    """The cores that this process may use. A container's quota can be far below what it sees."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    for files in (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")):
        try:
            text = " ".join(Path("/sys/fs/cgroup", name).read_text() for name in files)
            quota, period = map(int, text.split())
        except (OSError, ValueError):  # no such file, or a quota of "max"
            continue
        if quota > 0:
            cores = min(cores, math.ceil(quota / period))
    return cores


def usable_memory() -> int:
    """In bytes: the machine's, unless a container or `ulimit -v` allows less."""
    import psutil

    limits = [psutil.virtual_memory().total]
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limit for limit in limits if limit > 0)


def blas_kernel() -> str:
    """The routines that NumPy's products run on, such as SkylakeX, which is OpenBLAS's AVX-512."""
    from threadpoolctl import threadpool_info

    importlib.import_module("numpy")  # which loads the library
    kernels = (pool.get("architecture") for pool in threadpool_info() if pool["user_api"] == "blas")
    asked = os.environ.get("OPENBLAS_CORETYPE")  # OpenBLAS ignores a name that it does not know
    remark = f" (with OPENBLAS_CORETYPE={asked})" if asked else ""
    return next((kernel + remark for kernel in kernels if kernel), "")


@functools.cache
def reuse_freed_memory() -> None:
    """Asks glibc to keep freed memory for the next array, for the rest of the process.

    By default it hands large blocks back to the kernel, which must then zero them again, page by
    page, in every training step.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3  # from malloc.h
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(mmap_threshold, 32 << 20)
        mallopt(trim_threshold, 1 << 30)
        mallopt(top_pad, 64 << 20)


@functools.cache
def gpu_problem() -> str | None:
    """Why no GPU can be used, with what to do, or None if one has just computed a right answer."""
    if importlib.util.find_spec("cupy") is None:  # a broken one must not be given a second
        return (
            "CuPy is not installed. In the minitfm folder run `pip install '.[cuda13]'`, or "
            "'.[cuda12]' if nvidia-smi shows CUDA 12"
        )
    try:
        import cupy

        if int(cupy.__version__.partition(".")[0]) < OLDEST_CUPY:
            return f"CuPy {cupy.__version__} is too old. Run `minitfm doctor` for advice"
        if cupy.cuda.runtime.driverGetVersion() == 0:  # CuPy would call it "insufficient"
            return "there is no NVIDIA driver. Install one, and check it with nvidia-smi"
        if cupy.cuda.runtime.getDeviceCount() == 0:
            return "the driver sees no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES"
        twos = cupy.ones((2, 2), "float32") + 1  # a kernel needs NVRTC, and a product cuBLAS
        if float((twos @ twos)[0, 0]) != 8:
            return "the GPU computed a wrong product. Reinstall its driver"
    except Exception as error:  # each missing piece of CUDA fails with its own kind of error
        return f"CuPy failed ({first_line(error)}). Run `minitfm doctor` for advice"
    return None


def free_gpu_memory() -> int:
    """The bytes that arrays may still take."""
    import cupy

    return max(cupy.cuda.runtime.memGetInfo()[0] - DRIVERS_BYTES, 1)


def is_gpu_error(error: BaseException) -> bool:
    """The runtime, the driver, the compiler and cuBLAS each have their own kind, all in CuPy."""
    return type(error).__module__.startswith("cupy")


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def has_kernels() -> bool:
    """Whether minitfm/cuda may be used: it has not been deleted, and MINITFM_KERNELS is not 0."""
    is_there = Path(__file__).with_name("cuda").joinpath("__init__.py").is_file()
    return is_there and os.environ.get("MINITFM_KERNELS") != "0"


def choose_device(requested: str = "auto", operations: float = math.inf) -> str:
    """Returns "cpu" or "cuda". "auto" takes a GPU that works, if the job is large enough."""
    if requested not in ("auto", "cpu", "cuda"):
        raise InputError(f"unknown device {requested!r}. Use auto, cpu or cuda.")
    if requested == "cpu" or (requested == "auto" and operations < SMALL_JOB):
        return "cpu"
    problem = gpu_problem()
    if problem and requested == "cuda":
        raise InputError(f"cannot use the GPU: {problem}. Or use --device cpu.")
    return "cpu" if problem else "cuda"


def describe_device(device: str, requested: str = "", operations: float = math.inf) -> str:
    """The device in words, and why `auto` passed over the GPU if it did."""
    if device == "cuda":
        import cupy

        name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"]
        return f"cuda ({name.decode()})"
    if requested == "auto" and operations < SMALL_JOB and importlib.util.find_spec("cupy"):
        return "cpu (the job is too small to look for a GPU; --device cuda asks for one)"
    problem = gpu_problem() if requested == "auto" else None
    return f"cpu (no GPU: {problem.split('. ')[0]})" if problem else "cpu"

"""What `minitfm doctor` looks at. Each piece is tried for real, and each failure comes with a hint.

The GPU's pieces are examined in the order in which they depend on one another, up to the first
that is not right: what follows could only fail for the same reason.
"""

import ctypes
import importlib.util
import os
import platform
import re
import sys
from collections.abc import Callable, Iterator
from importlib import metadata
from typing import Literal, NamedTuple

import numpy as np

from minitfm.machine import OLDEST_CUPY, blas_kernel, first_line, has_kernels, usable_cores
from minitfm.terminal import command
from minitfm.version import __version__

# Each extra that adds a feature, a module that shows that it is there, and what it is for.
EXTRAS = {
    "hub": ("huggingface_hub", "published models"),
    "parquet": ("pyarrow", "Parquet corpora"),
    "mpi": ("mpi4py", "training over several processes"),
    "lessons": ("jupytext", "lessons as notebooks"),
}


class Finding(NamedTuple):
    subject: str
    status: Literal["ok", "absent", "FAILED"]  # what is absent is optional; what failed is broken
    detail: str
    hint: str = ""


class Driver(NamedTuple):
    cuda: int  # the newest CUDA that it can run: 12040 is 12.4
    card: str = ""  # the first GPU's name, if it sees one
    capability: int = 0  # 75 is compute capability 7.5

    @property
    def extra(self) -> str:
        """CUDA 13 dropped the cards before 7.5, whatever the driver says."""
        return "cuda13" if self.cuda >= 13000 and self.capability >= 75 else "cuda12"


def examine() -> Iterator[Finding]:
    yield from _examine_cpu()
    for finding in _examine_gpu():
        yield finding
        if finding.status != "ok":
            break
    for extra, (module, purpose) in EXTRAS.items():
        if importlib.util.find_spec(module):
            yield Finding(extra, "ok", purpose)
        else:
            yield Finding(extra, "absent", f"needed only for {purpose}", install_command(extra))


def install_command(extra: str) -> str:
    """A command for this very Python, which works from any folder if minitfm is installed."""
    try:
        requirements = [line.partition(";") for line in metadata.requires("minitfm") or []]
    except metadata.PackageNotFoundError:
        requirements = []
    wanted = [
        name.strip() for name, _, marker in requirements if re.search(rf"\b{extra}\b", marker)
    ]
    return (
        _pip("install", *wanted)
        if wanted
        else f"in the minitfm folder, {_pip('install', f'.[{extra}]')}"
    )


def _pip(*arguments: str) -> str:
    return command(sys.executable, "-m", "pip", *arguments)


def _examine_cpu() -> Iterator[Finding]:
    from threadpoolctl import threadpool_info

    versions = f"{__version__}, Python {platform.python_version()}, NumPy {np.__version__}"
    yield Finding("minitfm", "ok", f"{versions}, {platform.system()} {platform.machine()}")

    built_with = np.show_config("dicts")["Build Dependencies"]["blas"]
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    reinstall = _pip("install", "--force-reinstall", "--only-binary=:all:", "numpy")
    twos = np.full((64, 64), 2, np.float32)
    if not np.all(twos @ twos == 256):
        yield Finding("BLAS", "FAILED", "it computed a wrong product", reinstall)
    elif not built_with.get("found"):
        yield Finding("BLAS", "FAILED", "NumPy was built without one, so it is slow", reinstall)
    else:
        name = " ".join(str(built_with.get(key, "")) for key in ("name", "version"))
        tuning = f", tuned for {kernel}" if (kernel := blas_kernel()) else ""
        hint = "unset OPENBLAS_CORETYPE: an older kernel than the processor's can halve the speed"
        name = name.removesuffix(" unknown")
        yield Finding("BLAS", "ok", name + tuning, hint * ("OPENBLAS_CORETYPE" in kernel))

    blas = f"BLAS uses {pools[0]['num_threads']}" if pools else "BLAS manages its own"
    cores = f"{usable_cores()} of {os.cpu_count()} cores usable"
    yield Finding("threads", "ok", f"{cores}; {blas} outside training")


def _examine_gpu() -> Iterator[Finding]:
    driver = find_driver()
    if driver is None:
        hint = "with an NVIDIA card, install its driver and check it with nvidia-smi"
        yield Finding("driver", "absent", "no NVIDIA driver, so minitfm runs on the CPU", hint)
        return
    version = f"CUDA {driver.cuda // 1000}.{driver.cuda % 1000 // 10}"
    if driver.cuda < 12000:
        yield Finding(
            "driver", "FAILED", f"it runs only {version}", "update it to CUDA 12 or later"
        )
    yield Finding("driver", "ok", f"runs up to {version}")
    if not driver.card:
        hint = "check nvidia-smi, and that CUDA_VISIBLE_DEVICES does not hide the card"
        yield Finding("GPU", "absent", "the driver sees none", hint)
    yield Finding("GPU", "ok", f"{driver.card}, compute capability {driver.capability / 10}")

    cupy = _examine_cupy(driver)
    yield cupy
    # With [ctk], pip brings the compiler, the headers and cuBLAS that go with CuPy.
    hint = install_command("cuda12" if "cuda12" in cupy.detail else driver.extra)
    yield _attempt("test kernel", _test_kernel, hint)
    yield _attempt("test product", _test_product, hint)
    if not has_kernels():
        hint = "restore minitfm/cuda and unset MINITFM_KERNELS"
        yield Finding("fast path", "absent", "the GPU will use the slower array ops", hint)
    hint = "please report this. Training falls back by itself; if it crashes, set MINITFM_KERNELS=0"
    yield _attempt("fast path", _test_fast_path, hint)


def find_driver() -> Driver | None:
    """Asks the driver itself, since the answer decides which CuPy to install."""
    if cupy := sys.modules.get("cupy"):  # it has the driver open already
        runtime = cupy.cuda.runtime
        try:
            name = runtime.getDeviceProperties(0)["name"].decode()
            return Driver(
                runtime.driverGetVersion(), name, int(cupy.cuda.Device(0).compute_capability)
            )
        except runtime.CUDARuntimeError:
            pass
    try:
        library = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return None
    version, device, major, minor = (ctypes.c_int(0) for _ in range(4))
    library.cuDriverGetVersion(ctypes.byref(version))
    if library.cuInit(0) or library.cuDeviceGet(ctypes.byref(device), 0):
        return Driver(version.value) if version.value else None
    text = ctypes.create_string_buffer(256)
    library.cuDeviceGetName(text, len(text), device)
    for result, attribute in ((major, 75), (minor, 76)):  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_*
        library.cuDeviceGetAttribute(ctypes.byref(result), attribute, device)
    return Driver(version.value, text.value.decode(), 10 * major.value + minor.value)


def installed_cupys() -> dict[str, str]:
    """The version of each package that provides CuPy."""
    named = ((d.metadata["Name"] or "", d.version) for d in metadata.distributions())
    return {n: version for n, version in named if re.fullmatch(r"cupy([-_](cuda|rocm).*)?", n)}


def _examine_cupy(driver: Driver) -> Finding:
    found, install = installed_cupys(), install_command(driver.extra)
    if not found:
        return Finding("CuPy", "absent", "not installed, so minitfm runs on the CPU", install)
    detail = ", ".join(f"{name} {version}" for name, version in found.items())
    (name, version), *others = found.items()
    if others:
        fault = "they overwrite one another"
    elif int(version.partition(".")[0]) < OLDEST_CUPY:
        fault = f"minitfm needs CuPy {OLDEST_CUPY}"
    elif name.endswith("13x") and driver.extra != "cuda13":
        fault = "this driver or card cannot run CUDA 13"
    else:
        return Finding("CuPy", "ok", detail)
    hint = f"{_pip('uninstall', '-y', *found)}\n{install}"
    return Finding("CuPy", "FAILED", f"{detail}: {fault}", hint)


def _attempt(subject: str, test: Callable[[], str], hint: str) -> Finding:
    try:
        return Finding(subject, "ok", test())
    except Exception as error:  # each missing piece of CUDA fails with its own kind of error
        return Finding(subject, "FAILED", first_line(error), hint)


def _test_kernel() -> str:
    import cupy

    if (cupy.ones(2, "float32") + 1).tolist() != [2, 2]:
        raise ArithmeticError("1 + 1 came out wrong")
    free, total = cupy.cuda.runtime.memGetInfo()
    return f"compiled and ran; {free / 1e9:.1f} of {total / 1e9:.1f} GB free"


def _test_product() -> str:
    import cupy

    ones = cupy.ones((2, 2), "float32")
    if (ones @ ones).tolist() != [[2, 2], [2, 2]]:
        raise ArithmeticError("a product came out wrong")
    return "cuBLAS gave the right answer"


def _test_fast_path() -> str:
    """A step of a very small model, which begins with the self-check of a real run."""
    from minitfm.cli.bench.workloads import training_step
    from minitfm.cuda.precision import best_precision
    from minitfm.data.synthetic import synthetic_batch
    from minitfm.models import TransformerConfig

    config = TransformerConfig(vocab_size=29, d_model=16, heads=2, layers=1, d_ff=24)
    with training_step(config, "graphs", optimizer="muon") as step:
        float(step(synthetic_batch(3, 4, config.vocab_size)).loss)
    return f"kernels and graphs in {best_precision().name} agree with the array ops"

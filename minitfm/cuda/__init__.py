"""The fast path for a GPU: the same model, with kernels for its ops. docs/gpu.md is the guide.

    kernels/     the CUDA sources          ops/         the ops that launch them
    launch.py    starts a kernel           cublas.py    every matrix product
    overrides.py which op runs as which    deferred.py  how several ops become one kernel
    step.py      a training step           graphs.py    records a step, and replays it
    weights.py   all parameters in one     update.py    clipping, the loss scale and Adam
    muon.py      Muon's part of that       inference.py validation and decoding
    check.py     kernels against arrays

training/gpu_path.py picks the fastest path that passes that check. These files need CuPy. Without
this folder, everything runs on the array ops.
"""

from minitfm.machine import gpu_problem


def is_available() -> bool:
    return gpu_problem() is None

"""Launches every kernel at small, awkward sizes, for compute-sanitizer to watch.

compute-sanitizer --tool memcheck python -m benchmarks.gpu_every_kernel
"""

import numpy as np

from benchmarks.gpu_workloads import new_model, on_gpu, shipped, synthetic_batches
from minitfm.decoding import beam_search, cached_step
from minitfm.pipelines.kernels import on_kernels


def launch_every_kernel() -> None:
    translator = shipped("tiny", small=True).changed({"dropout": 0.1})
    llama = shipped("llama", small=True).changed({"kv_heads": 1, "context": 35, "batch_tokens": 70})
    for settings in (llama, translator):
        (batch,) = synthetic_batches(settings, 1, typical_length=4)
        with on_gpu(settings, gpu_path="kernels") as step:
            if not np.isfinite(float(step(batch).loss)):
                raise ArithmeticError("the loss is not finite")
    model, limits = new_model(translator).to("cuda"), np.full(len(batch.source), 3)
    with on_kernels(model):
        beam_search(cached_step(model, batch.source, 3), limits)


if __name__ == "__main__":
    import cupy

    cupy.cuda.set_allocator(None)  # inside a pool's block, a stray access would look like any other
    launch_every_kernel()

"""The timed part of benchmarks/gpu.py: python -m benchmarks.gpu_speed graphs eager

Prints a line of JSON for each contender and preset as soon as it is measured.
"""

import argparse
import gc
import json
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import metadata, util
from pathlib import Path

import numpy as np

import minitfm
from benchmarks import decoding
from benchmarks.gpu_workloads import on_gpu, shipped, synthetic_batches
from benchmarks.turns import timed
from minitfm.cli.bench.timing import wait_for
from minitfm.machine import first_line, gpu_problem
from minitfm.pipelines.scoring import score
from minitfm.runs.settings import Settings

OURS, THEIRS = ("graphs", "kernels", "arrays"), ("eager", "compiled", "compiled+graphs")
DECODERS = ("minitfm", "transformers")
# Each preset's typical sentence: `tiny` as on image captions, and `base` as on news.
LENGTHS = {"tiny": 14, "base": 26, "gpt": 0}
BATCHES, ROUNDS = {"tiny": 16, "base": 4, "gpt": 16}, 5


def workload(preset: str, rehearse: bool) -> tuple[Settings, list]:
    settings = shipped(preset, small=rehearse)
    count, length = (1, 3) if rehearse else (BATCHES[preset], LENGTHS[preset])
    return settings, synthetic_batches(settings, count, length)


def measure(step: Callable, batches: list, rounds: int) -> dict:
    """The first round sees every shape, and is not counted."""
    seconds = []
    for _ in range(1 + rounds):
        wait_for("cuda")  # the whole device, so PyTorch's work too
        began = time.perf_counter()
        losses = [step(batch) for batch in batches]
        wait_for("cuda")
        seconds.append(time.perf_counter() - began)
        if len(seconds) > 2 and sum(seconds[1:]) > 2:
            break
    if not np.isfinite(loss := float(losses[-1])):
        raise ArithmeticError("the loss is not finite")
    median = statistics.median(seconds[1:])
    return {
        "tokens_a_second": round(sum(batch.tokens for batch in batches) / median),
        "step_milliseconds": [round(1000 * s / len(batches), 3) for s in seconds[1:]],
        "warm_up_seconds": round(seconds[0], 2),
        "last_loss": round(loss, 3),
    }


def train(name: str, preset: str, rehearse: bool) -> dict:
    from minitfm.cuda.precision import best_precision

    settings, batches = workload(preset, rehearse)
    precision = "fp32" if name == "arrays" else best_precision().name
    race = race_ours if name in OURS else race_theirs
    return {"precision": precision} | race(name, settings, batches, precision, rehearse)


def race_ours(name: str, settings: Settings, batches: list, precision: str, rehearse: bool) -> dict:
    with on_gpu(settings, gpu_path=name, precision=precision) as step:
        result = measure(lambda batch: step(batch).loss, batches, 1 if rehearse else ROUNDS)
        return result | {"micro_batches": step.accumulate}


def race_theirs(
    name: str, settings: Settings, batches: list, precision: str, rehearse: bool
) -> dict:
    """By minitfm's rule: the whole batch at once, and twice as many parts until they fit."""
    import torch

    from benchmarks.gpu_torch import Rival

    def in_parts(parts: int) -> dict:
        device, cut = "cpu" if rehearse else "cuda", settings.changed({"accumulate": parts})
        rival = Rival(cut, precision, device, compiled=name != "eager")
        step = rival.replayed if name == "compiled+graphs" else rival
        return measure(step, batches, 1 if rehearse else ROUNDS) | {"micro_batches": parts}

    for parts in (2**n for n in range(8)):
        with suppress(torch.OutOfMemoryError):
            return in_parts(parts)
        gc.collect()
        torch.cuda.empty_cache()
    raise MemoryError(f"even {parts} micro-batches do not fit")


def decode(name: str, rehearse: bool) -> dict:
    """The bundled model on test2016. The rival takes the batch size that suits it on validation."""
    corpus, beam = minitfm.load_corpus("multi30k"), decoding.BEAM
    trial, lines = list(corpus.val.sources), list(corpus.test.sources)
    if name == "minitfm":
        ours = minitfm.load(device="cuda")
        choices = [lambda lines: ours.translate(lines, beam, split=False)]
    else:
        with tempfile.TemporaryDirectory() as scratch:
            folder = minitfm.export(minitfm.load(), Path(scratch, "marian"))
            device = "cpu" if rehearse else "cuda"
            choices = [decoding.with_transformers(folder, n, device) for n in (256, 1024)]
    choices[0](trial)  # compiles
    translate = min(choices, key=lambda choice: timed(choice, trial)[0])
    runs = [timed(translate, lines) for _ in range(1 if rehearse else 3)]
    bleu = score(runs[-1][1], corpus.test.targets).bleu
    return {"seconds": statistics.median(seconds for seconds, _ in runs), "bleu": round(bleu, 2)}


def card() -> dict:
    import cupy

    properties = cupy.cuda.runtime.getDeviceProperties(0)
    rivals = [name for name in ("torch", "transformers") if util.find_spec(name)]
    return {
        "name": properties["name"].decode(),
        "compute_capability": f"{properties['major']}.{properties['minor']}",
        "gigabytes": round(properties["totalGlobalMem"] / 1e9),
        "driver": cupy.cuda.runtime.driverGetVersion(),
        "versions": {"cupy": cupy.__version__} | {name: metadata.version(name) for name in rivals},
    }


def race(contenders: list[str], presets: list[str], rehearse: bool) -> Iterator[dict]:
    import cupy

    entries = [(name, p) for p in presets for name in contenders if name not in DECODERS]
    for name, preset in entries + [(name, "bundled") for name in contenders if name in DECODERS]:
        try:
            result = decode(name, rehearse) if name in DECODERS else train(name, preset, rehearse)
        except Exception as error:  # the other contenders may still run
            result = {"error": first_line(error)}
        yield {"contender": name, "preset": preset} | result
        gc.collect()
        cupy.get_default_memory_pool().free_all_blocks()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contenders", nargs="+", choices=["card", *OURS, *THEIRS, *DECODERS])
    parser.add_argument("--preset", nargs="+", choices=LENGTHS, default=list(LENGTHS))
    parser.add_argument("--rehearse", action="store_true", help="tiny sizes; PyTorch on the CPU")
    arguments = parser.parse_args()
    if {*THEIRS, "transformers"} & set(arguments.contenders):
        import torch  # before CuPy, so that it loads its own CUDA libraries

        if arguments.rehearse:  # it traces as on a GPU, but writes no code for the CPU
            torch.compiler.set_stance(force_backend="aot_eager")
    if problem := gpu_problem():
        sys.exit(problem)
    if "card" in arguments.contenders:
        print(json.dumps(card()))
        return 0
    warnings.filterwarnings("error", "the GPU's .* failed")  # a fallback is not to be timed
    failed = False
    for result in race(arguments.contenders, arguments.preset, arguments.rehearse):
        print(json.dumps(result), flush=True)
        failed |= "error" in result
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

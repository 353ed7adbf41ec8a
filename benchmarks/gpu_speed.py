"""The timed part of benchmarks/gpu.py: python -m benchmarks.gpu_speed graphs eager

Prints a line of JSON for each contender, preset and precision as soon as it is measured.
"""

import argparse
import gc
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import metadata, util

import numpy as np

from minitfm import TransformerConfig
from minitfm.bench.timing import wait_for
from minitfm.bench.workloads import training_step
from minitfm.data.batching import Batch, Examples
from minitfm.machine import first_line, gpu_problem
from minitfm.special_tokens import END
from minitfm.training.presets import PRESETS

OURS, THEIRS = ("graphs", "kernels", "arrays"), ("eager", "compile")
# Each preset's vocabulary, target tokens in a batch, and typical sentence length: `tiny` as on
# image captions, and `base` as on news, with one GPU's share of the paper's batch.
SETTINGS = {"tiny": (8000, 2048, 14), "base": (37_000, 3125, 26)}
BATCHES, ROUNDS = 16, 5
SMOOTHING, CLIP, LEARNING_RATE = 0.1, 1.0, 1e-4

Contender = tuple[Callable[[Batch], object], Callable[[], None]]  # a step, and a wait for it


class Numbers:
    """A tokenizer for sentences that are ids already."""

    def __init__(self, size: int) -> None:
        self.size = size

    def __len__(self) -> int:
        return self.size

    def encode_all(self, lines: list) -> list:
        return lines


def made_up_batches(vocab_size: int, tokens: int, typical_length: int, count: int) -> list[Batch]:
    """From the real batcher. Lengths are log-normal and words follow Zipf's law, as in text."""
    rng, sentences = np.random.default_rng(0), 150 * tokens // typical_length
    lengths = rng.lognormal(np.log(typical_length), 0.4, sentences)
    sides = []
    for side in (lengths * rng.lognormal(0, 0.2, sentences), lengths):
        ends = np.cumsum(np.clip(side, 1, 200).astype(int))
        ranks = (vocab_size - END - 1) ** rng.random(ends[-1])
        sides.append([ids.tolist() for ids in np.split(END + ranks.astype(int), ends[:-1])])
    stream = Examples(*sides, Numbers(vocab_size)).stream(tokens)
    return [next(stream) for _ in range(count)]


@contextmanager
def ours(path: str, config: TransformerConfig, precision: str) -> Iterator[Contender]:
    changes = {"smoothing": SMOOTHING, "clip": CLIP, "learning_rate": LEARNING_RATE}
    with training_step(config, path, precision=precision, **changes) as step:
        yield lambda batch: step(batch).loss, lambda: wait_for("cuda")


@contextmanager
def pytorch(
    mode: str, config: TransformerConfig, precision: str, device: str
) -> Iterator[Contender]:
    import torch

    from benchmarks.torch_translator import TorchTranslator, make_adam

    torch.set_float32_matmul_precision("highest" if precision == "fp32" else "high")
    model = TorchTranslator(config).to(device)
    optimizer = make_adam(model, LEARNING_RATE)
    loss_of = torch.compile(model.loss, dynamic=True) if mode == "compile" else model.loss

    def step(batch: Batch) -> object:  # nothing here waits for the device either
        arrays = [torch.from_numpy(ids) for ids in batch]
        if device == "cuda":
            arrays = [ids.pin_memory().to(device, non_blocking=True) for ids in arrays]
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=precision == "bf16"):
            loss = loss_of(*arrays, SMOOTHING)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), CLIP, foreach=True)
        optimizer.step()
        return loss.detach()

    yield step, getattr(torch, device).synchronize


def measure(contender: Contender, batches: list[Batch], rounds: int) -> dict:
    """The first round sees every shape, and is not counted."""
    (step, wait), seconds = contender, []
    for _ in range(1 + rounds):
        wait()
        began = time.perf_counter()
        losses = [step(batch) for batch in batches]
        wait()
        seconds.append(time.perf_counter() - began)
        if len(seconds) > 2 and sum(seconds[1:]) > 3:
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


def card() -> dict:
    import cupy

    properties = cupy.cuda.runtime.getDeviceProperties(0)
    versions = {"cupy": cupy.__version__}
    versions |= {"torch": metadata.version("torch")} if util.find_spec("torch") else {}
    return {
        "name": properties["name"].decode(),
        "compute_capability": f"{properties['major']}.{properties['minor']}",
        "gigabytes": round(properties["totalGlobalMem"] / 1e9),
        "driver": cupy.cuda.runtime.driverGetVersion(),
        "versions": versions,
    }


def race(contenders: list[str], preset: str, rehearse: bool) -> Iterator[dict]:
    import cupy

    from minitfm.cuda.precision import choose_precision

    vocab_size, tokens, length = (29, 12, 3) if rehearse else SETTINGS[preset]
    config = replace(PRESETS[preset].model, vocab_size=vocab_size, dropout=0.1, word_dropout=0)
    config = replace(config, d_model=16, heads=2, layers=1, d_ff=24) if rehearse else config
    batches = made_up_batches(vocab_size, tokens, length, 1 if rehearse else BATCHES)
    best = choose_precision().name
    for name in contenders:
        precisions = {"arrays": ["fp32"], "compile": [best]}.get(name, [best, "fp32"])
        for precision in dict.fromkeys(precisions):
            if name in OURS:
                opened = ours(name, config, precision)
            else:
                opened = pytorch(name, config, precision, "cpu" if rehearse else "cuda")
            try:
                with opened as contender:
                    result = measure(contender, batches, 1 if rehearse else ROUNDS)
            except Exception as error:  # the other contenders may still run
                result = {"error": first_line(error)}
            yield {"contender": name, "preset": preset, "precision": precision} | result
            contender = None
            gc.collect()
            cupy.get_default_memory_pool().free_all_blocks()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contenders", nargs="+", choices=["card", *OURS, *THEIRS])
    parser.add_argument("--preset", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--rehearse", action="store_true", help="tiny sizes; PyTorch on the CPU")
    arguments = parser.parse_args()
    if set(THEIRS) & set(arguments.contenders):
        import torch  # noqa: F401 (before CuPy, so that it loads its own CUDA libraries)
    if problem := gpu_problem():
        sys.exit(problem)
    if "card" in arguments.contenders:
        print(json.dumps(card()))
        return 0
    failed = False
    for preset in arguments.preset:
        for result in race(arguments.contenders, preset, arguments.rehearse):
            print(json.dumps(result), flush=True)
            failed |= "error" in result
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

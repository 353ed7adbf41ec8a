"""A `gpt` step on long texts, against PyTorch: python -m benchmarks.long_context"""

import math
import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from operator import truediv
from unittest import mock

import numpy as np

from benchmarks import record
from benchmarks.turns import by_turns
from minitfm import LanguageModel
from minitfm.data.windows import Windows
from minitfm.machine import reuse_freed_memory, usable_cores
from minitfm.ops import chunked_attention
from minitfm.parallel.ranks import World
from minitfm.runs.presets import PRESETS
from minitfm.runs.settings import Settings
from minitfm.training.hardware import fitted_step, make_optimizer

LENGTHS, TEXTS = (1024, 4096), 2  # in a batch
TURNS = {1024: (9, 3), 4096: (3, 1)}  # timed turns, and steps in each
CHUNKED, WHOLE, PYTORCH = "minitfm, chunked", "minitfm, all scores at once", "PyTorch, fused"


def settings_for(length: int, **changes: int) -> Settings:
    return PRESETS["gpt"].changed({"context": length, "batch_tokens": TEXTS * length} | changes)


def synthetic_texts(settings: Settings) -> Windows:
    shape = TEXTS, settings.model.context + 1
    return Windows(np.random.default_rng(0).integers(settings.model.vocab_size, size=shape))


@contextmanager
def ours(settings: Settings, name: str) -> Iterator[Callable]:
    model, recipe = LanguageModel(settings.model), settings.training
    long = math.inf if name == WHOLE else chunked_attention.LONG
    optimizer = make_optimizer(model, recipe)
    with (
        mock.patch.object(chunked_attention, "LONG", long),
        fitted_step(model, optimizer, recipe, World()) as take_step,
    ):
        yield take_step


@contextmanager
def pytorch(settings: Settings) -> Iterator[Callable]:
    import torch

    from benchmarks.characters_torch import Twin

    torch.set_num_threads(usable_cores())
    reuse_freed_memory()
    model, recipe = Twin(LanguageModel(settings.model)), settings.training
    optimizer = torch.optim.Adam(model.parameters(), recipe.learning_rate, fused=True)

    def take_step(batch: Windows) -> None:
        optimizer.zero_grad()
        model.loss(batch.ids).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), recipe.clip, foreach=True)
        optimizer.step()

    yield take_step


def timed_turns(name: str, length: int) -> Iterator[float]:
    """Yields the seconds of a step in each turn. The first turn is a warm-up."""
    settings, (turns, steps) = settings_for(length), TURNS[length]
    batch = synthetic_texts(settings)
    with pytorch(settings) if name == PYTORCH else ours(settings, name) as take_step:
        for _ in range(1 + turns):
            began = time.perf_counter()
            for _ in range(steps):
                take_step(batch)
            yield round((time.perf_counter() - began) / steps, 4)


def megabytes(name: str, length: int) -> float:
    """The most that a step holds at once, beyond the weights and Adam's state."""
    settings = settings_for(length, threads=1, accumulate=TEXTS)
    with ours(settings, name) as take_step:
        tracemalloc.start()
        take_step(synthetic_texts(settings))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return round(peak / 1e6, 1)


def ratios(results: dict) -> tuple[float, float]:
    """Chunked: the speed against PyTorch at the shorter length, and how the memory grows."""
    seconds = results["seconds"][str(LENGTHS[0])]
    short, long = (results["megabytes"][str(length)][CHUNKED] for length in LENGTHS)
    return statistics.median(map(truediv, seconds[PYTORCH], seconds[CHUNKED])), long / short


def section(results: dict) -> str:
    def cells(name: str, length: int) -> list[str]:
        seconds, memory = (results[key][str(length)] for key in ("seconds", "megabytes"))
        turns = list(map(truediv, seconds[PYTORCH], seconds[name]))
        ratio = f"**{statistics.median(turns):.2f}×** ({min(turns):.2f} to {max(turns):.2f})"
        size = f"{memory[name]:,.0f}" if name in memory else ""
        return [f"{statistics.median(seconds[name]):.2f} s", ratio * (name != PYTORCH), size]

    header = ["tokens", "attention", "a step", "speed against PyTorch", "MB"]
    rows = [
        [f"{n:,}", name, *cells(name, n)] for n in LENGTHS for name in (CHUNKED, WHOLE, PYTORCH)
    ]
    short, long = (results["megabytes"][str(length)] for length in LENGTHS)
    chunked, whole = (long[name] / short[name] for name in (CHUNKED, WHOLE))
    return f"""## Long contexts

`python -m benchmarks.long_context` times whole training steps of the `gpt` preset with a longer
context, on {TEXTS} texts of synthetic tokens. The processes take turns after a warm-up, and a
figure is the median over turns, with the range of the ratio. The rival is eager PyTorch in float32
on all cores, with fused causal attention, fused Adam and the allocator setting that minitfm uses.

{record.table(header, rows)}

Four times the length takes **{chunked:.1f} times** the memory in chunks, and {whole:.1f} times
without them. That is the most that one worker holds in a step, as `tracemalloc` counts it, beyond
the weights and Adam's state.

Measured on {record.describe(results["environment"])}.
"""


def main() -> None:
    results = {"environment": record.environment("torch"), "seconds": {}, "megabytes": {}}
    for length in LENGTHS:
        names = CHUNKED, WHOLE, PYTORCH
        found = by_turns({name: partial(timed_turns, name, length) for name in names})
        results["seconds"][str(length)] = {name: turns[1:] for name, turns in found.items()}
        results["megabytes"][str(length)] = {name: megabytes(name, length) for name in names[:2]}
    record.save("long_context", results)
    print(section(results))


if __name__ == "__main__":
    main()

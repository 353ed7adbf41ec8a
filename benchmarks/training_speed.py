"""Training speed and peak memory against PyTorch: python -m benchmarks.training_speed"""

import operator
import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import minitfm
from benchmarks import record
from benchmarks.arithmetic import peak_gigaflops, training_flops
from benchmarks.turns import by_turns
from minitfm.data.batching import Batch, Examples
from minitfm.data.tokenizer import Tokenizer
from minitfm.machine import reuse_freed_memory, usable_cores
from minitfm.parallel.ranks import World
from minitfm.runs.presets import PRESETS
from minitfm.runs.settings import Settings
from minitfm.training.hardware import fitted_step, make_optimizer

COMMON = {"vocab_size": 8000, "batch_tokens": 2048, "accumulate": 1, "clip": 1.0, "dropout": 0.1}
COMMON |= {"optimizer": "adam", "learning_rate": 1e-4, "weight_decay": 0, "word_dropout": 0}
EAGER, COMPILED = ("pytorch", "pytorch, keeping freed memory"), "torch.compile"
BF16 = "pytorch in bf16"
CONTENDERS = ("minitfm", *EAGER, COMPILED)
TURNS = {"tiny": (9, 3), "base": (5, 1)}  # timed turns, and steps in each
WARM_UP = 1  # turns


@contextmanager
def ours(settings: Settings) -> Iterator[Callable[[Batch], float]]:
    model, recipe = minitfm.Transformer(settings.model), settings.training
    with fitted_step(model, make_optimizer(model, recipe), recipe, World()) as take_step:
        yield lambda batch: take_step(batch).loss


@contextmanager
def pytorch(settings: Settings, contender: str) -> Iterator[Callable[[Batch], float]]:
    import torch

    from benchmarks.torch_translator import TorchTranslator, make_adam, train_step

    torch.set_num_threads(usable_cores())
    model, recipe = TorchTranslator(settings.model), settings.training
    if contender == COMPILED:
        model.compile_parts()
    optimizer = make_adam(model, recipe.learning_rate)
    options = recipe.smoothing, recipe.clip, contender == BF16
    yield lambda batch: train_step(model, optimizer, batch, *options).item()


def graphs_compiled() -> int:
    from torch._dynamo.utils import counters

    return counters["stats"]["unique_graphs"]


def peak_turns(count: int) -> Iterator[float]:
    return (peak_gigaflops() for _ in range(count))


def pytorchs_peak_turns(count: int, size: int = 1024, repeats: int = 24) -> Iterator[float]:
    import torch

    torch.set_num_threads(usable_cores())
    square = torch.ones(size, size)
    for _ in range(count):
        began = time.perf_counter()
        for _ in range(repeats):
            square @ square
        yield round(2 * size**3 * repeats / (time.perf_counter() - began) / 1e9, 1)


def timed_turns(contender: str, preset: str, turns: list[list[Batch]]) -> Iterator:
    """Yields the tokens a second of each turn, and then the memory that the process took."""
    if contender != "minitfm":
        import torch  # noqa: F401
    if contender in (EAGER[1], COMPILED, BF16):
        reuse_freed_memory()
    imported = record.peak_megabytes()
    settings, compiled = PRESETS[preset].changed(COMMON), contender == COMPILED
    with ours(settings) if contender == "minitfm" else pytorch(settings, contender) as take_step:
        for batches in turns:
            while True:
                graphs, began = compiled and graphs_compiled(), time.perf_counter()
                for batch in batches:
                    take_step(batch)
                if not compiled or graphs == graphs_compiled():  # else it compiled: time it again
                    break
            yield round(sum(batch.tokens for batch in batches) / (time.perf_counter() - began), 1)
        forks = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
        processes = ["self", *forks] if contender == "minitfm" else ["self"]  # not its compilers
        peak = sum(map(record.peak_megabytes, processes))
    yield {"peak": round(peak), "after_import": round(imported)}


def race(preset: str, batches: Iterator[Batch]) -> dict:
    """Every contender gets the same batches."""
    rounds, steps = TURNS[preset]
    turns = [[next(batches) for _ in range(steps)] for _ in range(WARM_UP + rounds)]
    has_bf16 = "_bf16" in Path("/proc/cpuinfo").read_text()  # without it, bf16 is imitated, slowly
    names = [*CONTENDERS, BF16] if has_bf16 else CONTENDERS
    meters = {"peak_gigaflops": peak_turns, "pytorchs_gigaflops": pytorchs_peak_turns}
    found = by_turns(
        {name: partial(meter, len(turns) + 1) for name, meter in meters.items()}
        | {name: partial(timed_turns, name, preset, turns) for name in names}
    )
    config = PRESETS[preset].changed(COMMON).model
    peaks = {name: found.pop(name)[WARM_UP:-1] for name in meters}
    flops_a_token = [
        round(sum(training_flops(config, b) for b in turn) / sum(b.tokens for b in turn))
        for turn in turns[WARM_UP:]
    ]
    return {**peaks, "flops_a_token": flops_a_token} | {
        name: {"tokens_a_second": speeds[WARM_UP:], "megabytes": megabytes}
        for name, (*speeds, megabytes) in found.items()
    }


def main() -> None:
    results = {"environment": record.environment("torch"), "presets": {}}
    pairs = minitfm.load_corpus("multi30k").train
    tokenizer = Tokenizer.train(pairs.sources, pairs.targets, vocab_size=COMMON["vocab_size"])
    examples = Examples(pairs.sources, pairs.targets, tokenizer)
    for preset in TURNS:
        results["presets"][preset] = race(preset, examples.stream(COMMON["batch_tokens"]))
    record.save("training_speed", results)
    print(section(results))


def speeds(runs: dict, *names: str) -> list[float]:
    """Those of whichever of these contenders is fastest."""
    return max((runs[name]["tokens_a_second"] for name in names), key=statistics.median)


def speed_ratios(runs: dict, *rivals: str) -> list[float]:
    """One for each turn."""
    return list(map(operator.truediv, speeds(runs, "minitfm"), speeds(runs, *rivals)))


def megabytes(runs: dict, *names: str) -> int:
    return min(runs[name]["megabytes"]["peak"] for name in names)


def ratios(runs: dict) -> tuple[float, float]:
    """Speed and memory, as multiples of those of PyTorch's fastest set-up and of its leanest."""
    speed = statistics.median(speed_ratios(runs, *EAGER, COMPILED))
    return speed, megabytes(runs, "minitfm") / megabytes(runs, *EAGER, COMPILED)


def caveats(presets: dict) -> str:
    """What must be said wherever the ratios of float32 are claimed."""
    ours, theirs = (
        statistics.median(rate for runs in presets.values() for rate in runs[name])
        for name in ("peak_gigaflops", "pytorchs_gigaflops")
    )
    products = f"PyTorch's float32 products run at {theirs:.0f} GFLOPS here, NumPy's at {ours:.0f}."
    if BF16 not in presets["base"]:
        return f"{products} This processor has no bf16, with which PyTorch would be faster."
    tiny, base = (statistics.median(speed_ratios(presets[name], BF16)) for name in TURNS)
    speeds = f"{tiny:.2f}× on `tiny` and {base:.2f}× on `base`"
    return f"{products} Against PyTorch in bf16, minitfm's speed is {speeds}."


def rows(preset: str, runs: dict) -> Iterator[list[str]]:
    groups = {"minitfm": ["minitfm"], "eager": EAGER, "compiled": [COMPILED]}
    for label, names in (groups | ({"eager in bf16": [BF16]} if BF16 in runs else {})).items():
        turns, found = speed_ratios(runs, *names), speeds(runs, *names)
        ratio = f"**{statistics.median(turns):.2f}×** ({min(turns):.2f} to {max(turns):.2f})"
        each = zip(found, runs["flops_a_token"], runs["peak_gigaflops"], strict=True)
        share = statistics.median(speed * flops / 1e9 / peak for speed, flops, peak in each)
        yield [
            f"`{preset}`",
            label if label == "minitfm" else f"PyTorch, {label}",
            f"{statistics.median(found):,.0f}",
            "" if label == "minitfm" else ratio,
            f"{share:.0%}",
            f"{megabytes(runs, *names):,}",
        ]


def section(results: dict) -> str:
    presets = results["presets"]
    header = ["preset", "", "tokens/s", "minitfm's speed against it", "share of the peak", "MB"]
    table = record.table(header, [row for item in presets.items() for row in rows(*item)])
    imports = presets["tiny"]["pytorch"]["megabytes"]["after_import"]
    return f"""## Training speed and memory against PyTorch

`python -m benchmarks.training_speed` counts real target tokens a second over whole steps: forward,
backward, clipping and Adam. All get the same length-sorted Multi30k batches (vocabulary
8,000, about 2,048 target tokens), dropout of 0.1 at the same sites, and all cores. The processes
take short turns after a warm-up; a figure is the median over turns, with the range of the ratio.

{table}

The rival is `nn.Transformer` with fused attention and fused Adam. Eager, it runs with and without
the allocator setting that minitfm uses, and its better figure counts. Compiled, it has that
setting, and `torch.compile` with dynamic shapes on each layer and on the output projection with the
loss. The time that compiling takes is not counted. Where the processor has bf16, eager PyTorch also
runs under autocast, which multiplies in 16 bits. The rest is in float32, since NumPy has no bf16.

The peak is the rate of 1,024 × 1,024 products on all cores, in NumPy, measured in the same turns.
The share counts the model's matrix products on real tokens. Memory is the peak resident
size of the process, plus that of minitfm's forked workers, which counts what they share twice.
{imports} MB of PyTorch's is there as soon as it is imported.

Measured on {record.describe(results["environment"])}.
The ratio depends on the processor, because NumPy multiplies with OpenBLAS and PyTorch with MKL. MKL
is tuned for Intel's processors, so on AMD's a part of the lead can be PyTorch's slow products.
{caveats(presets)}
"""


if __name__ == "__main__":
    main()

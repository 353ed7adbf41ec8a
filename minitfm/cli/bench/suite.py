"""Series of workloads that grow in one direction, and their times on every path there is."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

from minitfm.cli.bench import workloads
from minitfm.cli.bench.timing import median_seconds
from minitfm.cli.bench.workloads import Work, device_for
from minitfm.data.synthetic import synthetic_batch
from minitfm.machine import describe_device, first_line, gpu_problem, has_kernels, usable_cores
from minitfm.models import TransformerConfig
from minitfm.runs.presets import PRESETS

Workload = Callable[[str], AbstractContextManager[Work]]  # takes a path


@dataclass(frozen=True)
class Sizes:
    """Whatever a series does not vary is held at the first three."""

    model: TransformerConfig
    tokens: int
    length: int
    op_tokens: Sequence[int]
    batch_tokens: Sequence[int]
    lengths: Sequence[int]
    sentences: Sequence[int]
    models: dict[str, TransformerConfig]


def _preset(name: str) -> TransformerConfig:
    return replace(PRESETS[name].model, vocab_size=4000, dropout=0.1, word_dropout=0)


FULL = Sizes(
    _preset("tiny"),
    tokens=512,
    length=16,
    op_tokens=(16, 128, 1024, 8192),
    batch_tokens=(16, 256, 4096),
    lengths=(8, 32, 128, 512),
    sentences=(1, 16, 256),
    models={name: _preset(name) for name in ("toy", "tiny", "small", "base")},
)
QUICK = replace(
    FULL,
    tokens=128,
    op_tokens=(16, 1024),
    batch_tokens=(16, 256),
    lengths=(8, 128),
    sentences=(1, 16),
    models={name: FULL.models[name] for name in ("toy", "tiny")},
)


@dataclass(frozen=True)
class Series:
    title: str
    axis: str  # what grows
    fast: str  # the fastest path that this work has
    points: dict[Any, Workload]


def all_series(sizes: Sizes) -> list[Series]:
    def point(workload: Any, model: Any = sizes.model, **changes: int) -> Workload:
        tokens, length = changes.get("tokens", sizes.tokens), changes.get("length", sizes.length)
        batch = synthetic_batch(max(1, tokens // length), length, model.vocab_size)
        return functools.partial(workload, model, batch)

    def op_series(name: str) -> Series:
        workload = functools.partial(workloads.one_op, name)
        points = {n: point(workload, tokens=n) for n in sizes.op_tokens}
        return Series(name, "tokens", "kernels", points)

    train, decode = workloads.training, workloads.decoding
    steps: dict[str, dict[Any, Workload]] = {
        "model": {name: point(train, model) for name, model in sizes.models.items()},
        "tokens": {n: point(train, tokens=n) for n in sizes.batch_tokens},
        "sentence length": {n: point(train, length=n) for n in sizes.lengths},
    }
    searches = {n: point(decode, tokens=n * sizes.length) for n in sizes.sentences}
    return [
        *map(op_series, workloads.OPS),
        *(Series("training step", axis, "graphs", points) for axis, points in steps.items()),
        Series("greedy decoding", "sentences", "kernels", searches),
    ]


def describe_machine(sizes: Sizes) -> dict[str, Any]:
    problem, precision = gpu_problem(), None
    if problem is None and has_kernels():
        from minitfm.cuda.precision import best_precision

        precision = best_precision().name
    model = sizes.model
    return {
        "cpu_cores": usable_cores(),
        "gpu": None if problem else describe_device("cuda").removeprefix("cuda (")[:-1],
        "no_gpu_because": problem,
        "fast_precision": precision,  # None if there is no fast path
        "unless_varied": f"{model.layers}+{model.layers} layers of width {model.d_model}, "
        f"{model.vocab_size:,} subwords, {sizes.tokens} tokens in sentences of {sizes.length}",
    }


def paths_for(series: Series, machine: dict[str, Any]) -> dict[str, str]:
    """The path behind each column of the results."""
    paths = {"cpu": "cpu"}
    if machine["gpu"] and not (machine["fast_precision"] and series.axis == "sentences"):
        paths["gpu_arrays"] = "arrays"  # decoding always takes the kernels if there are any
    if machine["fast_precision"]:
        paths["gpu_fast"] = series.fast
    return paths


def measure(sizes: Sizes, machine: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A row for each point of each series. A path that fails leaves its error, and no time."""
    for series in all_series(sizes):
        for size, workload in series.points.items():
            seconds, errors = {}, {}
            for column, path in paths_for(series, machine).items():
                try:
                    with workload(path) as work:
                        seconds[column] = median_seconds(work, device_for(path))
                except Exception as error:  # the other measurements are still worth having
                    errors[column] = first_line(error)
            place = {"work": series.title, "axis": series.axis, "size": size}
            yield place | {"seconds": seconds, "errors": errors}


def speed_up(row: dict[str, Any]) -> float | None:
    """How many times faster than the CPU the GPU is, on its better path."""
    on_gpu = [seconds for column, seconds in row["seconds"].items() if column != "cpu"]
    return row["seconds"]["cpu"] / min(on_gpu) if on_gpu and "cpu" in row["seconds"] else None


def first_lasting_win(rows: Sequence[dict[str, Any]]) -> int | None:
    """The place in a series from which the GPU is always faster, if there is one."""
    wins = [(speed_up(row) or 0) > 1 for row in rows]
    return next((i for i in range(len(rows)) if all(wins[i:])), None)

"""Trains a run for each of several settings and seeds, and compares them."""

import itertools
import json
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from minitfm.data.corpus import Corpus
from minitfm.data.load_corpus import Data
from minitfm.data.readers.reading import counted
from minitfm.data.running_text import Text
from minitfm.errors import InputError, RunStopped
from minitfm.experiments.compare import Comparison, compare
from minitfm.parallel.ranks import launched_ranks
from minitfm.runs import storage
from minitfm.runs.architecture import Architecture, class_of
from minitfm.runs.folder import RunFolder
from minitfm.runs.settings import Recipe
from minitfm.training.plan import choose_family
from minitfm.training.reporter import Reporter, clock
from minitfm.training.tasks import TASKS
from minitfm.training.train import train

MOST_RUNS = 1000


class Sweep(NamedTuple):
    comparison: Comparison
    failures: dict[str, str]  # for each run that failed, why


def sweep(
    data: Data | Corpus | Text = (),
    *,
    vary: Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Any]] = (),
    seeds: int = 1,
    out: str | Path,
    pair: str | None = None,
    encoding: str | None = None,
    preset: str | None = None,
    init: str | Path | None = None,
    device: str = "auto",
    quiet: bool = False,
    architecture: Architecture = None,
    **settings: Any,
) -> Sweep:
    """`minitfm sweep`. Started again, it goes on where it stopped.

    `vary={"heads": [1, 4], "dropout": [0, 0.1]}` tries every combination. A list, such as
    `[{}, {"heads": 1}, {"dropout": 0.1}]`, tries just those.
    """
    if launched_ranks() > 1:
        raise InputError("a sweep runs in one process. Start it without mpiexec.")
    kind, family = class_of(architecture), choose_family(data, out, preset, init, resume=False)
    if "evaluate" not in family.commands:
        raise InputError(f"{family.in_words} has no score to compare. Train each with `train`.")
    variants = _variants(vary, seeds, Recipe(seed=settings.get("seed", 0)).seed)
    family.usual.check_keys({*settings, *(key for each in variants for key in each)})
    corpus, folder = TASKS[family.learns].read(data, pair, encoding), Path(out).expanduser()
    common = {"data": corpus.fingerprint, "preset": preset, "init": init, **settings}
    _claim(folder, common | {"architecture": kind and kind.__name__})

    options: dict[str, Any] = {"preset": preset, "init": init, "architecture": kind}
    options |= {"resume": True, "device": device, "quiet": quiet}
    reporter, began, finished, failures = Reporter(quiet), time.monotonic(), [], {}
    for number, variant in enumerate(variants):
        name = ",".join(re.sub(r"[^\w.=+-]", "_", f"{k}={v}") for k, v in variant.items())
        so_far = f", after {clock(time.monotonic() - began)}" if number else ""
        reporter.note(f"\nRun {number + 1} of {len(variants)}{so_far}: {name}", "bold blue")
        try:
            train(corpus, out=folder / name, **options | settings | variant)
            finished.append(folder / name)
        except Exception as error:  # one bad setting, or a bug that it wakes, must not end the rest
            if isinstance(error, RunStopped) and not isinstance(error.__cause__, MemoryError):
                raise  # but a lost GPU would fail them all
            what = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            failures[name] = f"{what}{error}"
            reporter.warn(f"{name} failed: {failures[name]}")
    if not finished:
        raise InputError(f"every run failed. The first said: {next(iter(failures.values()))}")
    reporter.note(f"\nScoring {counted(len(finished), 'run')}")
    return Sweep(compare(finished, corpus, split="val", device=device, architecture=kind), failures)


def _variants(vary: Any, seeds: int, first_seed: int) -> list[dict[str, Any]]:
    """Each with its seed. All are run with one seed before any is run with the next."""
    if isinstance(vary, str) or not isinstance(seeds, int):
        raise InputError('write it as in sweep(vary={"heads": [1, 4]}, seeds=3).')
    if isinstance(vary, Mapping):
        if any(isinstance(values, str | int | float) or not values for values in vary.values()):
            raise InputError("give each varied setting a list of values, as in heads=1,2,4.")
        choices = itertools.islice(itertools.product(*vary.values()), MOST_RUNS + 1)
        vary = [dict(zip(vary, values, strict=True)) for values in choices]
    vary = list(vary) or [{}]
    if not 1 <= seeds * len(vary) <= MOST_RUNS:
        raise InputError(f"a sweep has from 1 to {MOST_RUNS:,} runs. Change --seeds or --vary.")
    variants = []
    for seed, variant in itertools.product(range(first_seed, first_seed + seeds), vary):
        if (seeded := {**variant, "seed": variant.get("seed", seed)}) not in variants:
            variants.append(seeded)
    return variants


def _claim(folder: Path, common: dict[str, Any]) -> None:
    """Runs that are finished stay as they are, so what they all share must not change."""
    file, common = folder / "sweep.json", {k: str(v) for k, v in common.items() if v is not None}
    if file.exists():
        before = storage.read(file, json.loads)
        if changed := sorted(k for k in common | before if common.get(k) != before.get(k)):
            raise InputError(
                f"{folder} holds a sweep with other {', '.join(changed)}. Give the same as in "
                f"{file}, or another --out."
            )
    elif folder.is_file() or not RunFolder(folder).is_empty():
        raise InputError(f"{folder} holds other files. Give --out a new or empty folder.")
    else:
        folder.mkdir(parents=True, exist_ok=True)
        storage.write_atomically(file, json.dumps(common, indent=2).encode())

"""Trains a run for each of several settings and seeds, and compares them."""

import itertools
import json
import re
import time
from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from minitfm.data.corpus import Corpus
from minitfm.data.load_corpus import Data
from minitfm.data.readers.reading import counted
from minitfm.errors import InputError, RunStopped
from minitfm.experiments.compare import Comparison, compare, labels_of
from minitfm.files import is_empty, write_file
from minitfm.machine import choose_device
from minitfm.parallel.ranks import launched_ranks
from minitfm.runs import storage
from minitfm.runs.folder import RunFolder
from minitfm.runs.load import digest_of, find
from minitfm.runs.own_code import KINDS, Architecture, Code, code_of, name_in
from minitfm.runs.settings import Recipe
from minitfm.training.hardware import tokens_a_second
from minitfm.training.reporter import Reporter, clock
from minitfm.training.request import Request
from minitfm.training.train import carry_out

MOST_RUNS = 1000
EARLIER_START = (
    "Put that model back. For the earlier bundled one, run `git -C CLONE archive --prefix=bundled/ "
    "c14e0c6:minitfm/bundled | tar -x` here, where CLONE is a clone of minitfm."
)


class Sweep(NamedTuple):
    comparison: Comparison
    failures: dict[str, str]  # for each run that failed, why


def sweep(
    data: Data | Corpus = (),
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
    folder, reporter = Path(out).expanduser(), Reporter(quiet)
    loaded: dict[Any, Code | None] = {}
    settings = _with_code(settings | {"architecture": architecture}, loaded)
    common = Request(data, pair, encoding, None, preset, init, False, device, quiet, settings)
    variants = _variants(vary, seeds, Recipe(seed=settings.get("seed", 0)).seed)
    runs = _runs(common, [_with_code(variant, loaded) for variant in variants])
    first, begun = next(iter(runs.values())), [*folder.glob("*/resume.safetensors")]
    for request in runs.values():
        request.possible.check_keys(request.settings)
        if request.family is not first.family:
            raise InputError("these presets are for different families. Sweep each by itself.")
    task = (replace(first, out=begun[0].parent, resume=True) if begun else first).read_task()
    is_timed = any("minutes" in r.settings and not (r.preset or r.init) for r in runs.values())
    has_its_start = _has_its_start(init, [file.parent for file in begun])
    pace = _claim(folder, common, task.data.fingerprint, list(runs), is_timed, has_its_start)

    began, finished, failures = time.monotonic(), [], {}
    for number, (name, request) in enumerate(runs.items()):
        so_far = f", after {clock(time.monotonic() - began)}" if number else ""
        reporter.note(f"\nRun {number + 1} of {len(runs)}{so_far}: {name}", "bold blue")
        try:
            if not (has_its_start or RunFolder(folder / name).resume in begun):
                raise InputError(f"the other runs began from another {init}. {EARLIER_START}")
            carry_out(replace(request, data=task, out=folder / name, resume=True, pace=pace))
            finished.append(folder / name)
        except Exception as error:  # one bad setting, or a bug that it wakes, must not end the rest
            if isinstance(error, RunStopped) and not isinstance(error.__cause__, MemoryError):
                raise  # but a lost GPU would fail them all
            what = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            failures[name] = f"{what}{error}"
            reporter.warn(f"{name} failed: {failures[name]}")
    if not finished:
        if not any(folder.glob("*/config.json")):
            (folder / "sweep.json").unlink()  # so that the command can be put right
        raise InputError(f"every run failed. The first said: {next(iter(failures.values()))}")
    reporter.note(f"\nScoring {counted(len(finished), 'run')}")
    code = {key: [c for r in runs.values() if (c := r.code.get(key))] for key in KINDS}
    own: dict[str, Any] = {key: code[key] for key in ("architecture", "logits_processor")}
    return Sweep(compare(finished, task, split="val", device=device, **own), failures)  # type: ignore[arg-type]


def _with_code(settings: Mapping[str, Any], loaded: dict[Any, Code | None]) -> dict[str, Any]:
    """Each file is run once, at the start, so that a later edit cannot change a sweep halfway."""
    for key, given in settings.items():
        if key in KINDS and (key, given) not in loaded:
            loaded[key, given] = code_of(key, given)
    return {k: (k in KINDS and loaded[k, x]) or x for k, x in settings.items()}


def _variants(vary: Any, seeds: int, first_seed: int) -> list[dict[str, Any]]:
    """Each with its seed. All are run with one seed before any is run with the next."""
    if isinstance(vary, str) or not isinstance(seeds, int):
        raise InputError('write it as in sweep(vary={"heads": [1, 4]}, seeds=3).')
    if isinstance(vary, Mapping):
        if not all(isinstance(x, Sized) and len(x) and type(x) is not str for x in vary.values()):
            raise InputError("give each varied setting a list of values, as in heads=1,2,4.")
        choices = itertools.islice(itertools.product(*vary.values()), MOST_RUNS + 1)
        vary = [dict(zip(vary, values, strict=True)) for values in choices]
    vary = list(vary) or [{}]
    if not 1 <= seeds * len(vary) <= MOST_RUNS:
        raise InputError(f"a sweep has from 1 to {MOST_RUNS:,} runs. Change --seeds or --vary.")
    every = itertools.product(range(first_seed, first_seed + seeds), vary)
    return [{**variant, "seed": variant.get("seed", seed)} for seed, variant in every]


def _runs(common: Request, variants: list[dict[str, Any]]) -> dict[str, Request]:
    """By the names of their folders. A keyword of one architecture is not for the others."""
    requests = [replace(common, settings={**common.settings, **variant}) for variant in variants]
    keywords = {key for request in requests for key in request.keywords}
    code = (x for variant in variants for x in variant.values() if isinstance(x, Code))
    labels = labels_of({(each.noted, each.digest) for each in code})
    runs: dict[str, Request] = {}
    for request, variant in zip(requests, variants, strict=True):
        request = replace(request, preset=variant.get("preset", common.preset))
        idle = keywords - request.possible.flat().keys()
        words = (
            f"{key}={labels[x.noted, x.digest] if isinstance(x, Code) else x}"
            for key, x in variant.items()
            if key not in idle
        )
        settings = {k: x for k, x in request.settings.items() if k not in {*idle, "preset"}}
        name = re.sub(r"[^\w.=+,-]", "_", ",".join(words))
        if runs.setdefault(name, replace(request, settings=settings)).settings != settings:
            raise InputError(
                f"two of these runs would both be {name}. Leave one out, or rename it."
            )
    return runs


def _has_its_start(init: str | Path | None, begun: list[Path]) -> bool:
    """A sweep may have noted only its start's name, but each of its runs has that tokenizer."""
    if init is None or not begun or not isinstance(start := find(init), RunFolder):
        return True
    return (
        len({run.read_config().get("tokenizer_crc32") for run in (start, RunFolder(begun[0]))}) == 1
    )


def _claim(
    folder: Path,
    common: Request,
    fingerprint: str,
    runs: list[str],
    is_timed: bool,
    has_its_start: bool,
) -> float:
    """Finished runs stay as they are, so what they all share must not change.

    That includes the pace of the machine, from which their minutes became a budget. It is returned.
    """
    named: dict[str, Any] = {
        "data": fingerprint,
        "preset": common.preset,
        "init": common.init,
        **common.settings,
    }
    named |= {key: name_in(code.noted) for key, code in common.code.items()}
    named = {key: str(value) for key, value in named.items() if value is not None}
    now = named | {key: code.digest for key, code in common.code.items()}
    if common.init is not None and has_its_start:
        now["init"] = digest_of(find(common.init))
    if (file := folder / "sweep.json").exists():
        if not isinstance(before := storage.read(file, json.loads), dict):
            raise storage.damaged(file, "it is not a sweep's")
        now["pace"] = before.setdefault("pace", 0)
        before.pop("runs", None)
        # Code and a start go by their content. A file that did not note that has their names.
        if changed := [
            k for k in now | before if before.get(k) not in (now.get(k), named.get(k, now.get(k)))
        ]:
            raise InputError(
                f"{folder} holds a sweep with other {', '.join(sorted(changed))}. Give the same as "
                "when it began, or another --out."
            )
    elif not is_empty(folder):
        raise InputError(f"{folder} holds other files. Give --out a new or empty folder.")
    if is_timed and not now.get("pace"):
        hardware = {k: x for k, x in named.items() if k in ("threads", "gpu_path", "precision")}
        now["pace"] = tokens_a_second(choose_device(common.device), Recipe(**hardware))
    folder.mkdir(parents=True, exist_ok=True)
    write_file(file, json.dumps(now | {"runs": runs}, indent=2).encode())
    return float(now.get("pace", 0))

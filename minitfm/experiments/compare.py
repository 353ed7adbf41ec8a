"""Several runs, scored on the same sentences: what differs between them, and whether it matters."""

import statistics
import warnings
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minitfm.data.corpus import Corpus, Pairs
from minitfm.data.load_corpus import Data
from minitfm.data.running_text import Text
from minitfm.errors import InputError
from minitfm.experiments.evaluate import folder_of, measure, test_for, tokens_in
from minitfm.experiments.report import as_picture, as_text
from minitfm.machine import choose_device
from minitfm.pipelines.scoring import p_values, sentence_scores
from minitfm.pipelines.translator import Translator
from minitfm.runs.architecture import Architecture, class_of
from minitfm.runs.families import family_of
from minitfm.runs.folder import RunFolder
from minitfm.runs.load import find, load_for
from minitfm.training.tasks import TASKS

BOOKKEEPING = ("log_every", "save_every")  # settings that cannot change a model
DIFFERENCES = 3  # sentences shown


@dataclass(frozen=True)
class Comparison:
    data: str  # which sentences were scored
    rows: list[dict[str, Any]]  # one for each run. Its "settings" are those that vary
    groups: list[dict[str, Any]]  # runs that differ only in their seed, with their mean and spread
    differences: list[dict[str, Any]]  # sentences on which two of the runs differ most

    def __str__(self) -> str:
        return as_text(self)

    def picture(self) -> Any:
        return as_picture(self)


def compare(
    runs: Sequence[str | Path],
    data: Data | Corpus | Text | None = None,
    *,
    pair: str | None = None,
    encoding: str | None = None,
    split: str | None = None,
    beam: int | None = None,
    prefix: str = "",
    device: str = "auto",
    architecture: Architecture | Sequence[Architecture] = None,
) -> Comparison:
    """`minitfm compare`. With no `data`, it scores the validation split of the first run's own."""
    if isinstance(runs, str | Path) or not runs:
        raise InputError("compare takes a list of runs, as in compare(['runs/a', 'runs/b']).")
    runs = [each for run in runs for each in _runs_in(run)]
    several: Any = architecture if isinstance(architecture, list | tuple) else [architecture]
    kinds = [kind for each in several if (kind := class_of(each))]
    models = [load_for("evaluate", run, _class_for(run, kinds)) for run in runs]
    if not models:
        raise InputError("none of these is a run. Name the folders that hold them.")
    if len({isinstance(loaded, Translator) for loaded in models}) > 1:
        raise InputError(
            "a translator and a language model have no score in common. Give one kind."
        )
    if data is None:
        data, split = _own_data(models[0], runs[0]), split or "val"
    test = test_for(models, data, pair, split, encoding)
    work = sum(loaded.operations(tokens_in(test, loaded, beam)) for loaded in models)

    rows, outputs = [], []
    for run, loaded in zip(runs, models, strict=True):
        found = measure(loaded.to(choose_device(device, work)), test, beam, prefix, name=str(run))
        loaded.to("cpu")
        rows.append({"run": str(run), **_history(loaded, run), **found.figures})
        if beam is not None:
            rows[-1]["settings"]["beam"] = beam
        outputs.append(found.translations)
    _keep_what_varies([row["settings"] for row in rows])

    differences = []
    if isinstance(test.content, Pairs):
        for row, p_value in zip(rows, p_values(outputs, test.content.targets), strict=True):
            row["p_value"] = p_value
        differences = _differences(rows, outputs, test.content)
    return Comparison(test.description, rows, _groups(rows), differences)


def _runs_in(run: Any) -> list[Any]:
    """A sweep's folder stands for its runs, and its other files for nothing."""
    if not isinstance(run, str | Path) or not Path(run).name:
        return [run]
    if Path(run, "sweep.json").exists():
        return sorted(file.parent for file in Path(run).glob("*/model.safetensors")) or [run]
    return [] if Path(run).is_file() and Path(run).with_name("sweep.json").exists() else [run]


def _class_for(run: str | Path, kinds: list[type]) -> type | None:
    """Each run is opened with the class that it was trained with, and a built-in one with none."""
    found = find(run)
    noted = found.read_origins().architecture if isinstance(found, RunFolder) else None
    return next((k for k in kinds if k.__name__ == str(noted).rpartition(":")[2]), None)


def _own_data(loaded: Any, run: str | Path) -> Corpus | Text:
    hint = "Say which sentences to score, with --data."
    record = folder.read_description()[1] if (folder := folder_of(loaded)) else None
    if record is None or not record.location:
        raise InputError(f"{run} does not say where its data is. {hint}")
    try:
        task = TASKS[family_of(loaded.model.config).learns]
        corpus = task.read(record.location, record.pair, record.encoding)
    except InputError as error:
        raise InputError(f"{run} was trained on {record.description}, now gone. {hint}") from error
    if corpus.fingerprint != record.fingerprint:
        raise InputError(f"{record.description} has changed since {run} was trained. {hint}")
    return corpus


def _history(loaded: Any, run: str | Path) -> dict[str, Any]:
    """What made this model. A published one tells only its shape."""
    settings, last = vars(loaded.model.config).copy(), {}
    if folder := folder_of(loaded):
        stored, record, _ = folder.read_description()
        origins, last = folder.read_origins(), (folder.read_metrics() or [{}])[-1]
        settings = {key: value for key, value in stored.flat().items() if key not in BOOKKEEPING}
        settings["data"] = f"{record.description} ({record.fingerprint[:6]})"
        settings["architecture"] = origins.architecture and origins.architecture.rpartition(":")[2]
        settings["init"] = origins.init
        if last and last["step"] < stored.training.steps:
            told = f"{run} has taken {last['step']:,} of its {stored.training.steps:,} steps."
            warnings.warn(f"{told} Finish it with --resume for a fair comparison.", stacklevel=3)
    totals = {"steps": last.get("step"), "seconds": last.get("seconds")}
    totals["tokenizer"] = zlib.crc32(loaded.tokenizer.serialized)
    return {"settings": settings, "parameters": loaded.model.parameter_count(), **totals}


def _keep_what_varies(all_settings: list[dict[str, Any]]) -> None:
    for key in {key for settings in all_settings for key in settings}:
        if len({settings.get(key) for settings in all_settings}) == 1:
            for settings in all_settings:
                settings.pop(key, None)


def _groups(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    def alike(row: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in row["settings"].items() if key != "seed"}

    groups: list[dict[str, Any]] = []
    for first in rows:
        if all(group["settings"] != alike(first) for group in groups):
            members = [row for row in rows if alike(row) == alike(first)]
            groups.append({"settings": alike(first), "runs": [row["run"] for row in members]})
            for key in ("loss", "loss_per_character", "perplexity", "bleu", "chrf"):
                values: list[Any] = [row.get(key) for row in members]
                if None not in values:
                    spread = statistics.stdev(values) if len(values) > 1 else None
                    groups[-1][key] = {"mean": statistics.fmean(values), "std": spread}
    return groups


def _differences(
    rows: list[dict[str, Any]], outputs: list[list[str]], pairs: Pairs
) -> list[dict[str, Any]]:
    """Between the first run and the one that is farthest from it. chrF suits a single sentence."""
    if len(rows) < 2:
        return []
    other = max(range(1, len(rows)), key=lambda i: abs(rows[i]["bleu"] - rows[0]["bleu"]))
    scores = {i: sentence_scores(outputs[i], pairs.targets) for i in (0, other)}
    gaps = [abs(a - b) for a, b in zip(*scores.values(), strict=True)]
    widest = sorted((n for n, gap in enumerate(gaps) if gap), key=lambda n: -gaps[n])
    return [
        {
            "source": pairs.sources[n],
            "reference": pairs.targets[n],
            "translations": [
                {"run": rows[i]["run"], "text": outputs[i][n], "chrf": scores[i][n]} for i in scores
            ],
        }
        for n in widest[:DIFFERENCES]
    ]

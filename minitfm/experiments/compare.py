"""Several runs, scored on the same sentences: what differs between them, and whether it matters."""

import hashlib
import json
import statistics
import warnings
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minitfm.data.corpus import Corpus, Pairs
from minitfm.data.load_corpus import Data
from minitfm.errors import InputError
from minitfm.experiments.evaluate import folder_of, measure, test_for, tokens_in
from minitfm.experiments.report import MEANS, as_picture, as_text
from minitfm.machine import choose_device
from minitfm.pipelines.scoring import p_values, sentence_scores
from minitfm.runs import storage
from minitfm.runs.folder import RunFolder
from minitfm.runs.load import find, load
from minitfm.runs.own_code import Architecture, Code, CodeNeeded, code_of, name_in
from minitfm.runs.settings import BOOKKEEPING

DIFFERENCES = 3  # sentences shown


@dataclass(frozen=True)
class Comparison:
    data: str  # what was scored
    rows: list[dict[str, Any]]  # one for each run. Its "settings" are those that vary
    groups: list[dict[str, Any]]  # runs that differ only in their seed, with their mean and spread
    differences: list[dict[str, Any]]  # sentences on which two of the runs differ most
    measure: str  # the key of the score that counts most

    def __str__(self) -> str:
        return as_text(self)

    def picture(self) -> Any:
        return as_picture(self)


def compare(
    runs: Sequence[str | Path],
    data: Data | Corpus | None = None,
    *,
    pair: str | None = None,
    encoding: str | None = None,
    split: str | None = None,
    beam: int | None = None,
    prefix: str = "",
    device: str = "auto",
    architecture: Architecture | Sequence[Architecture] = None,
    logits_processor: Any = None,
) -> Comparison:
    """`minitfm compare`. With no `data`, it scores the validation split of the first run's own."""
    if isinstance(runs, str | Path) or not runs:
        raise InputError("compare takes a list of runs, as in compare(['runs/a', 'runs/b']).")
    runs = [each for run in runs for each in _runs_in(run)]
    if not runs:
        raise InputError("none of these is a run. Name the folders that hold them.")
    classes = _code_for(runs, "architecture", architecture)
    processors = _code_for(runs, "logits_processor", logits_processor)
    models = [load(run, architecture=own) for run, own in zip(runs, classes, strict=True)]
    test = test_for(models, data, pair, split if data else split or "val", encoding)
    work = sum(loaded.operations(tokens_in(test, loaded, beam)) for loaded in models)

    rows, outputs = [], []
    for run, loaded, processor in zip(runs, models, processors, strict=True):
        decoding = {
            "beam": beam,
            "prefix": prefix,
            "logits_processor": processor and processor.value,
        }
        found = measure(loaded.to(choose_device(device, work)), test, str(run), **decoding)
        loaded.to("cpu")
        rows.append({"run": str(run), **_history(loaded, run), **found.figures})
        rows[-1]["settings"] |= {"beam": beam} if beam is not None else {}
        outputs.append(found.translations)
    _keep_what_varies([row["settings"] for row in rows])

    differences = []
    if any(outputs):
        for row, p_value in zip(rows, p_values(outputs, test.content.targets), strict=True):
            row["p_value"] = p_value
        differences = _differences(rows, outputs, test.content)
    return Comparison(test.description, rows, _groups(rows), differences, test.task.measure)


def labels_of(things: Collection[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """For each (FILE.py:NAME, digest), its name, and as much more as tells it from a namesake."""
    names = {thing: name_in(thing[0]) for thing in things}
    digests = {name: {d for (_, d), n in names.items() if n == name} for name in names.values()}
    return {
        t: name if len(digests[name]) == 1 else f"{name}-{t[1][:6]}" for t, name in names.items()
    }


def _runs_in(run: Any) -> list[Any]:
    """A sweep's folder stands for its runs, and its other files for nothing."""
    if not isinstance(run, str | Path) or not Path(run).name:
        return [run]
    if (noted := Path(run, "sweep.json")).exists():
        order = json.dumps(storage.read(noted, json.loads))  # it lists them, the baseline first
        runs = sorted(file.parent for file in Path(run).glob("*/model.safetensors"))
        return sorted(runs, key=lambda each: order.find(json.dumps(each.name))) or [run]
    return [] if Path(run).is_file() and Path(run).with_name("sweep.json").exists() else [run]


def _code_for(runs: list[Any], key: str, given: Any) -> list[Code | None]:
    """Each run gets the code that it was trained with, and never another run's namesake."""
    several = given if isinstance(given, list | tuple) else [given]
    offered = [code for each in several if (code := code_of(key, each))]

    def its_own(run: Any) -> Code | None:
        if not isinstance(run, RunFolder) or not (
            noted := run.read_description()[0].code().get(key)
        ):
            return None
        named = [code for code in offered if name_in(code.noted) == name_in(noted)]
        digest = run.read_origins().digests.get(key)
        fitting = [c for c in named if c.digest == digest] + [c for c in named if c.noted == noted]
        if not fitting and (digest or len({code.digest for code in named}) != 1):
            raise CodeNeeded(run.path, {key: noted})
        return (fitting or named)[0]

    chosen = [its_own(find(run)) for run in runs]
    is_for_all = key == "logits_processor" and len(offered) == 1 and not any(chosen)
    return [offered[0]] * len(runs) if is_for_all else chosen


def _history(loaded: Any, run: str | Path) -> dict[str, Any]:
    """What made this model. A published one tells only its name and its shape."""
    settings, last = {"model": str(run), **vars(loaded.model.config)}, {}
    if folder := folder_of(loaded):
        stored, record, _ = folder.read_description()
        origins, last = folder.read_origins(), (folder.read_metrics() or [{}])[-1]
        settings = {key: value for key, value in stored.flat().items() if key not in BOOKKEEPING}
        for key, noted in (stored.code() | {"init": origins.init}).items():
            by_name = hashlib.sha256(ascii(noted).encode()).hexdigest()  # if no digest was stored
            settings[key] = noted and (noted, origins.digests.get(key, by_name))
        settings["data"] = record.description, record.fingerprint
        settings["version"] = str(folder.read_config().get("minitfm"))
        settings["changed"] = " and ".join(origins.changes) or None
        if not folder.is_finished():
            settings["unfinished_at_step"] = last.get("step", 0)
            warnings.warn(
                f"{run} is unfinished. Finish it with --resume for a fair comparison.", stacklevel=3
            )
    totals = {"steps": last.get("step"), "seconds": last.get("seconds")}
    totals["tokenizer"] = zlib.crc32(loaded.tokenizer.serialized)
    return {"settings": settings, "parameters": loaded.model.parameter_count(), **totals}


def _keep_what_varies(all_settings: list[dict[str, Any]]) -> None:
    """Data, code and a start are the same if their content is, and are then shown by one name."""
    for key in {key for settings in all_settings for key in settings}:
        having = [s for s in all_settings if key != "labels" and isinstance(s.get(key), tuple)]
        first = {settings[key][1]: settings[key] for settings in reversed(having)}
        labels = labels_of(first.values())
        for settings in having:
            settings[key] = labels[first[settings[key][1]]]
        if len({settings.get(key) for settings in all_settings}) == 1:
            for settings in all_settings:
                settings.pop(key, None)


def _groups(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    def alike(row: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in row["settings"].items() if key != "seed"}

    together: list[list[dict[str, Any]]] = []
    for row in rows:  # two runs with one seed differ in something unrecorded, or not at all
        seed = row["settings"].get("seed")
        fitting = (g for g in together if alike(g[0]) == alike(row))
        if group := next(
            (g for g in fitting if all(r["settings"].get("seed") != seed for r in g)), None
        ):
            group.append(row)
        else:
            together.append([row])

    groups: list[dict[str, Any]] = []
    for members in together:
        groups.append({"settings": alike(members[0]), "runs": [row["run"] for row in members]})
        for key in MEANS:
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

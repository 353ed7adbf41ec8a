"""Scores one model of any family, and says how much of the test it had seen beforehand."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from minitfm.data.corpus import Corpus
from minitfm.data.held_out import SPLITS
from minitfm.data.load_corpus import Data
from minitfm.data.seen import UNKNOWN
from minitfm.decoding.processors import LogitsProcessor
from minitfm.errors import InputError
from minitfm.machine import choose_device
from minitfm.runs.folder import RunFolder
from minitfm.runs.load import find, load
from minitfm.runs.own_code import Architecture
from minitfm.runs.tasks import task_of
from minitfm.runs.tasks.task import Evaluation, Test


def evaluate(
    model: Any,
    data: Data | Corpus | None = None,
    *,
    pair: str | None = None,
    encoding: str | None = None,
    split: str | None = None,
    beam: int | None = None,
    prefix: str = "",
    device: str = "auto",
    architecture: Architecture = None,
    logits_processor: LogitsProcessor = None,
) -> Evaluation:
    """`minitfm evaluate`: BLEU, perplexity or accuracy. With no `data`, that of the run's own."""
    loaded = load(model, architecture=architecture) if isinstance(model, str | Path) else model
    test = test_for([loaded], data, pair, split, encoding)
    loaded.to(choose_device(device, loaded.operations(tokens_in(test, loaded, beam))))
    return measure(loaded, test, beam=beam, prefix=prefix, logits_processor=logits_processor)


def test_for(
    models: Sequence[Any], data: Any, pair: str | None, split: str | None, encoding: str | None
) -> Test:
    """One test for all these models. If it is the training data of any, its held-out part."""
    if split not in (None, *SPLITS):
        raise InputError(f"there is no split {split!r} to score. Choose from {', '.join(SPLITS)}.")
    families = [task_of(loaded.model.config) for loaded in models]
    family, folders = families[0], list(map(folder_of, models))
    for other in (f for f in families if (f.preset, f.measure) != (family.preset, family.measure)):
        raise InputError(f"{family.in_words} and {other.in_words} have no score in common.")
    if not data:
        if not folders[0]:
            raise InputError("a published model has no data of its own. Name the data to score.")
        data = folders[0].read_data((), pair, encoding)
    records = [folder.read_description()[1] for folder in folders if folder]
    known = {record.fingerprint: record for record in records}
    return family.test(data, pair, encoding, split, models[0], known)


def tokens_in(test: Test, loaded: Any, beam: int | None) -> float:
    """Half of a translator reads each token once, and half writes one for each hypothesis."""
    tokens = test.task.tokens_in(test.content, loaded.model.config)
    return tokens * (1 + (beam or loaded.search.beam)) / 2 if hasattr(loaded, "search") else tokens


def folder_of(loaded: Any) -> RunFolder | None:
    """None for a published model."""
    found = find(loaded.folder) if loaded.folder else None
    return found if isinstance(found, RunFolder) else None


def measure(loaded: Any, test: Test, name: str = "the model", **decoding: Any) -> Evaluation:
    seen = folder.read_seen() if (folder := folder_of(loaded)) else UNKNOWN
    figures = (found := test.task.score(loaded, test, seen, name, **decoding)).figures
    figures |= {"data": test.description, "seen_is_complete": seen.is_complete}
    if not len(seen.hashes):
        figures["seen"] = None
    total, what = counted_in(figures)
    if (figures["seen"] or 0) > 0.02 * total:  # a few repeats, such as "Yes.", hardly move a score
        warnings.warn(
            f"{name} has trained on {figures['seen']:,} of these {total:,} {what}, so its score "
            "is too good. Score it on data that it has not seen.",
            stacklevel=2,
        )
    return found


def counted_in(figures: dict[str, Any]) -> tuple[int, str]:
    """How many things `seen` is a part of, and what they are."""
    units = {"sentences": "pairs, on either side", "lines": "lines", "examples": "examples"}
    return next((figures[key], words) for key, words in units.items() if key in figures)

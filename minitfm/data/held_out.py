"""Which pairs to score a model on, and freezing that choice in a folder."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from minitfm.data import checks
from minitfm.data.cleaning import Part, keep_pairs
from minitfm.data.corpus import Corpus, Pairs
from minitfm.data.load_corpus import (
    Contents,
    Data,
    Origin,
    TooFewPairs,
    locate,
    read_contents,
    split_contents,
)
from minitfm.data.multi30k import NAMED_TESTS
from minitfm.data.readers.languages import UNNAMED, Side, language_of, parse_pair
from minitfm.errors import InputError
from minitfm.files import new_folder, write_folder

SPLITS = ("val", "test", "all", *NAMED_TESTS)


def pairs_to_score(
    data: Data | Corpus,
    pair: str | None,
    split: str | None,
    languages: tuple[str, str],
    fingerprints: Collection[str],
    encoding: str | None = None,
) -> tuple[Pairs, str]:
    """The pairs, and a few words on which they are.

    `languages` are the model's, and `fingerprints` those of the corpora that were trained on.
    With no `split`, it is the test split, except that a file which no model knows is taken whole.
    """
    if isinstance(data, Corpus):
        if split not in NAMED_TESTS or data.location != ("multi30k",):
            return _split_of(data, split or "test")
        pair = "-".join(data.languages)
        data = data.location
    request = parse_pair(pair) if pair else None
    if request is None and languages != UNNAMED:
        request = Side(languages[0]), Side(languages[1])
    origin = locate(data, request, encoding)
    if split in origin.named_tests:
        origin = replace(origin, splits=origin.named_tests)
    if split == "all":
        return _as_given(origin, origin.splits, f"every pair in {origin.description}")
    if (name := split or "test") in origin.splits:
        return _as_given(origin, [name], f"the {name} split of {origin.description}")
    refuse_named_test(split)
    if origin.is_loose and (corpus := _as_in_training(origin, pair, fingerprints)):
        pairs, which = _split_of(corpus, name)
        return pairs, f"{which} in training"
    if origin.is_loose and split is None:
        return _as_given(origin, origin.splits, f"every pair in {origin.description}")
    return _split_of(split_contents(read_contents(origin)), name)


def freeze(corpus: Corpus, folder: str | Path) -> list[Path]:
    """Writes the three splits as aligned files, which `train` and `evaluate` read as they are."""
    are_codes = all(language_of(name) == name for name in corpus.languages)
    endings, files = corpus.languages if are_codes else UNNAMED, {}
    for split in ("train", "val", "test"):
        pairs = getattr(corpus, split)
        for ending, sentences in zip(endings, (pairs.sources, pairs.targets), strict=True):
            files[f"{split}.{ending}"] = (f"{sentence}\n".encode() for sentence in sentences)
    write_folder(folder := new_folder(folder, "--split-to"), files)
    return [folder / name for name in files]


def refuse_named_test(split: str | None) -> None:
    if split in NAMED_TESTS:
        raise InputError(
            f"{split} is a test set of Multi30k alone, for a translator. Score one on multi30k "
            "(with compare, --data multi30k), or choose the split val, test or all."
        )


def _split_of(corpus: Corpus, split: str) -> tuple[Pairs, str]:
    refuse_named_test(split)
    if split == "all":
        whole = _joined([corpus.train, corpus.val, corpus.test])
        return whole, f"every pair in {corpus.description}"
    return getattr(corpus, split), f"the {split} split held out from {corpus.description}"


def _as_given(origin: Origin, splits: Collection[str], which: str) -> tuple[Pairs, str]:
    parts = []
    for split in splits:
        parts.append(part := keep_pairs(reading := origin.splits[split](), for_scoring=True))
        checks.refuse_faults(part, reading.languages)
        checks.refuse_damage(part)
    remarks = (line.rstrip(".") for part in parts for line in part.report.lines())
    return _joined([part.pairs() for part in parts]), "; ".join([which, *remarks])


def _joined(several: list[Pairs]) -> Pairs:
    sources = [sentence for pairs in several for sentence in pairs.sources]
    return Pairs(sources, [sentence for pairs in several for sentence in pairs.targets])


def _as_in_training(
    origin: Origin, pair: str | None, fingerprints: Collection[str]
) -> Corpus | None:
    """Scoring the training file whole would reward memory, so look for a model's own split."""
    try:
        contents = read_contents(origin)
        corpora = map(split_contents, [contents] if pair else [contents, _reversed(contents)])
        return next((corpus for corpus in corpora if corpus.fingerprint in fingerprints), None)
    except TooFewPairs:  # then nothing was trained on it
        return None


def _reversed(contents: Contents) -> Contents:
    """The same pairs the other way round, as a model trained with `--pair 2,1` saw them."""
    part: Part = contents.parts["train"]
    part = replace(
        part,
        sources=part.targets,
        targets=part.sources,
        source_hashes=part.target_hashes,
        target_hashes=part.source_hashes,
    )
    return replace(contents, parts={"train": part})

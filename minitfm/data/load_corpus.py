"""From what the user names, such as `multi30k`, a folder or some files, to a corpus."""

import hashlib
import importlib
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from minitfm.data import checks, multi30k, tatoeba
from minitfm.data.cleaning import Part, keep_pairs
from minitfm.data.corpus import RULES, Corpus
from minitfm.data.download import data_folder
from minitfm.data.readers.aligned import read_aligned
from minitfm.data.readers.files import File
from minitfm.data.readers.folder import find_splits
from minitfm.data.readers.formats import format_of
from minitfm.data.readers.languages import UNNAMED, Request, parse_pair
from minitfm.data.readers.reading import Reading, Report, counted
from minitfm.data.splitting import TooFewPairs, hold_out
from minitfm.data.toy import toy_splits
from minitfm.errors import InputError

Data = str | Path | Sequence[str | Path]
DOWNLOADED = {"tatoeba": tatoeba, "multi30k": multi30k}


@dataclass(frozen=True)
class Origin:
    """Where a corpus comes from: a way to open each split that it provides."""

    name: str
    description: str
    splits: Mapping[str, Callable[[], Reading]]
    location: tuple[str, ...]  # names that find it from any folder
    is_loose: bool = False  # files that name no split, which may as well be a test set
    is_toy: bool = False
    named_tests: Mapping[str, Callable[[], Reading]] = field(default_factory=dict)  # Multi30k's


@dataclass(frozen=True)
class Contents:
    """The pairs as they were given, before any are held out."""

    origin: Origin
    languages: tuple[str, str]
    parts: dict[str, Part]


def load_corpus(data: Data = (), pair: str | None = None, encoding: str | None = None) -> Corpus:
    """Reads built-in corpora (by default the toy), a folder, an archive, two files or one table.

    Validation and test pairs that `data` does not provide are held out from its training pairs.
    """
    return read_corpus(data, pair, encoding, RULES)


def read_corpus(data: Data, pair: str | None, encoding: str | None, rules: int) -> Corpus:
    origin = locate(data, parse_pair(pair) if pair else None, encoding)
    contents = read_contents(origin)
    for part in contents.parts.values() if rules > 1 else ():
        checks.refuse_faults(part, contents.languages)
    corpus = split_contents(contents, rules)
    return replace(corpus, location=origin.location, pair=pair, encoding=encoding, rules=rules)


def _names_in(data: Data) -> list[str | Path]:
    names = [data] if isinstance(data, str | Path) else data
    if not isinstance(names, Iterable) or not all(isinstance(n, str | os.PathLike) for n in names):
        raise InputError(
            "give the names of files, or for a translator, a corpus from minitfm.load_corpus."
        )
    return list(names)


def paths_in(data: Data) -> list[Path]:
    return [Path(name).expanduser() for name in _names_in(data)]


def name_of(data: Data) -> str:
    """The words that the files' names share: news, for news_en and news_de."""
    if names := _downloaded_in(data):
        return "-".join(names)
    stems = [
        path.resolve().name if path.is_dir() else File(path).plain_name.rsplit(".", 1)[0]
        for path in paths_in(data or "toy")
    ]
    words = [re.findall(r"[^\W_]+", stem) for stem in stems]
    return "-".join(word for word in words[0] if word in words[-1])[:40] or "corpus"


def locate(data: Data, request: Request | None, encoding: str | None = None) -> Origin:
    paths = paths_in(data)
    if _names_in(data) in ([], ["toy"]):
        return _toy(_english_and_german("The toy corpus", request))
    if chosen := _downloaded_in(data):
        return _downloaded(chosen, request)

    for path in paths:
        if not path.exists():
            raise InputError(
                f"{path} does not exist. Give files, a folder, `toy`, or one or both of `tatoeba` "
                "and `multi30k`."
            )
    if len(paths) > 2 or (len(paths) == 2 and any(path.is_dir() for path in paths)):
        raise InputError(
            f"{' '.join(map(str, paths))} is not one table, two aligned files or one folder. "
            "For several splits, put train.*, val.* and test.* in a folder, and give that."
        )
    files = [File(path, encoding) for path in paths]
    splits = {"": files}
    if len(files) == 1 and ((inside := files[0].contents()) or paths[0].is_dir()):
        splits = find_splits(files[0], inside, request)
    return Origin(
        name_of(data),
        " and ".join(str(path) if path.is_dir() else path.name for path in paths),
        {split or "train": partial(_open, chosen, request) for split, chosen in splits.items()},
        tuple(os.path.abspath(path) for path in paths),
        is_loose="" in splits,
    )


def read_contents(origin: Origin) -> Contents:
    readings = {split: open_split() for split, open_split in origin.splits.items()}
    languages = next(iter(readings.values())).languages
    parts = {}
    for split, reading in readings.items():
        if reading.languages != languages and UNNAMED not in (reading.languages, languages):
            raise InputError(
                f"{reading.report.name} reads as {'-'.join(reading.languages)}, but the split "
                f"before it as {'-'.join(languages)}. Settle it with --pair {'-'.join(languages)}."
            )
        parts[split] = keep_pairs(reading, for_scoring=split != "train")
    return Contents(origin, languages, parts)


def split_contents(contents: Contents, rules: int = RULES) -> Corpus:
    origin, parts = contents.origin, contents.parts
    if "train" not in parts:
        raise TooFewPairs(f"{origin.description} has no train.* files. Add them to train on it.")
    train = parts["train"]
    findings = checks.findings(parts)
    chosen: dict[str, tuple[Part, np.ndarray | slice]] = {
        split: (part, slice(None)) for split, part in parts.items()
    }
    if missing := [split for split in ("val", "test") if split not in parts]:
        rows = hold_out(train.source_hashes, len(missing), origin.description)
        chosen |= {split: (train, r) for split, r in zip(["train", *missing], rows, strict=True)}
        findings.append(f"Held out {' and '.join(missing)} at random, by source sentence.")

    fingerprint = hashlib.sha256()
    pairs = []
    for split in ("train", "val", "test"):
        part, kept = chosen[split]
        pairs.append(part.pairs(kept))
        fingerprint.update(f"{split} {len(pairs[-1])}".encode())
        fingerprint.update(part.source_hashes[kept].data)
        fingerprint.update(part.target_hashes[kept].data)
    if rules > 1 and len(parts) > 1:  # a split that was given may have sources that train has too
        kept = np.arange(len(train))[chosen["train"][1]]
        given = np.hstack([part.source_hashes for part in parts.values() if part is not train])
        if (is_copy := np.isin(train.source_hashes[kept], given)).all():
            raise TooFewPairs(f"{origin.description}: val and test repeat all of train. Divide it.")
        if is_copy.any():
            pairs[0] = train.pairs(kept[~is_copy])
            findings.append(f"Left {counted(int(is_copy.sum()), 'pair')} out of training for that.")
    return Corpus(
        origin.name,
        origin.description,
        contents.languages,
        train=pairs[0],
        val=pairs[1],
        test=pairs[2],
        fingerprint=fingerprint.hexdigest(),
        findings=tuple(findings),
        is_toy=origin.is_toy,
    )


def _open(files: list[File], request: Request | None) -> Reading:
    if len(files) == 2:
        return read_aligned(files[0], files[1], request)
    reader = importlib.import_module(f"minitfm.data.readers.{format_of(files[0])}")
    return reader.read(files[0], request)


def _toy(languages: tuple[str, str]) -> Origin:
    splits = toy_splits()

    def read(split: str) -> Reading:
        source = 0 if languages[0] == "en" else 1
        candidates = ((n, p[source], p[1 - source]) for n, p in enumerate(splits[split], 1))
        return Reading(languages, candidates, Report(split))

    readers = {split: partial(read, split) for split in splits}
    return Origin("toy", "the synthetic toy corpus", readers, ("toy",), is_toy=True)


def _downloaded_in(data: Data) -> tuple[str, ...]:
    """The names, if all are of built-in corpora. In whatever order, they give the same corpus."""
    names = _names_in(data)
    if not all(isinstance(name, str) and name in DOWNLOADED for name in names):
        return ()
    return tuple(name for name in DOWNLOADED if name in names)


def _downloaded(names: tuple[str, ...], request: Request | None) -> Origin:
    if "tatoeba" in names and Path("tatoeba").exists() and data_folder().resolve() != Path.cwd():
        raise InputError(
            "tatoeba is the name of a built-in corpus, and of something in this folder. Give "
            "./tatoeba for your own, or rename it."
        )
    description = " and ".join(DOWNLOADED[name].NAME for name in names)
    languages = _english_and_german(description, request)

    def read(split: str) -> Reading:
        first, *others = readings = [DOWNLOADED[name].read(split, languages) for name in names]
        joined = chain.from_iterable(reading.candidates for reading in readings)
        return Reading(languages, joined, Report(description)) if others else first

    readers = {split: partial(read, split) for split in ("train", "val", "test")}
    named = {
        split: partial(read, split) for split in multi30k.NAMED_TESTS if "tatoeba" not in names
    }
    return Origin("-".join(names), description, readers, names, named_tests=named)


def _english_and_german(corpus: str, request: Request | None) -> tuple[str, str]:
    if request is None:
        return "en", "de"
    for languages in (("en", "de"), ("de", "en")):
        if (request[0].language, request[1].language) == languages:
            return languages
    raise InputError(
        f"{corpus} is in English and German, not {request[0].name} and {request[1].name}. "
        "Use --pair en-de or --pair de-en, or give files of your own."
    )

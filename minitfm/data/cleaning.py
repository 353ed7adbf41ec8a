"""From candidate pairs to kept pairs, in one pass and in little memory."""

import re
import unicodedata
from array import array
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from minitfm.data import limits
from minitfm.data.buffer import Buffer
from minitfm.data.corpus import Pairs, Sentences
from minitfm.data.readers.reading import Reading, Report
from minitfm.data.readers.text import DAMAGED
from minitfm.errors import InputError

LINE_BREAK = re.compile(r"\s*\n\s*")


@dataclass(frozen=True, eq=False)
class Part:
    """The pairs kept from one file, or from two aligned files, in their order."""

    sources: Sentences
    targets: Sentences
    # Eight bytes stand in for each sentence, so that NumPy can find equal ones by sorting.
    source_hashes: np.ndarray
    target_hashes: np.ndarray
    places: np.ndarray  # the line that each pair came from
    report: Report

    def __len__(self) -> int:
        return len(self.places)

    def pairs(self, rows: np.ndarray | slice = slice(None)) -> Pairs:
        return Pairs(self.sources[rows], self.targets[rows])


def keep_pairs(reading: Reading, *, for_scoring: bool) -> Part:
    """Tidies each pair, and drops a faulty one whole, so that the two sides never shift.

    Pairs for scoring are all kept, and their references unchanged: a score on a part of a test
    set could not be compared with anyone else's.
    """
    sources, targets, places = _Store(), _Store(), array("q")
    report = reading.report
    for place, source, target in reading.candidates:
        source = unicodedata.normalize("NFC", _tidy(source))
        target = _tidy(target) if for_scoring else unicodedata.normalize("NFC", _tidy(target))
        if not source and not target:
            continue  # an empty row is layout, and changes no score
        if not for_scoring and (fault := _fault(source, target)):
            report.drop(fault, place)
            continue
        sources.append(source)
        targets.append(target)
        places.append(place)
        if sources.offsets[-1] > limits.FILE_BYTES or targets.offsets[-1] > limits.FILE_BYTES:
            raise InputError(
                f"{report.name} unpacks to over the limit of {limits.FILE_BYTES // 10**9} GB. "
                "Train on a part of it."
            )
    if not places:
        why = "".join(f"; {count:,} dropped {reason}" for reason, count in report.dropped.items())
        hint = "Check its encoding" if "damaged" in why else "Check that this is the corpus"
        raise InputError(f"{report.name}: no sentence pairs{why}. {hint}.")
    rows = np.arange(len(places), dtype=np.int32)
    return Part(
        sources.sentences(rows),
        targets.sentences(rows),
        np.frombuffer(sources.hashes, "<u8"),
        np.frombuffer(targets.hashes, "<u8"),
        np.frombuffer(places, np.int64),
        report,
    )


def _tidy(sentence: str) -> str:
    if "\n" in sentence:  # from a spreadsheet's cell, say
        sentence = LINE_BREAK.sub(" ", sentence.strip())
    return sentence.lstrip("\ufeff").strip()  # joined files have byte-order marks inside


def _fault(source: str, target: str) -> str | None:
    if not source or not target:
        return "with one side blank"
    if len(source) > limits.TRAINING_CHARACTERS or len(target) > limits.TRAINING_CHARACTERS:
        return f"with a side of over {limits.TRAINING_CHARACTERS:,} characters"
    if DAMAGED in source or DAMAGED in target or "\0" in source or "\0" in target:
        return "with damaged characters"
    return None


class _Store:
    """One side of a corpus while it grows."""

    def __init__(self) -> None:
        self.utf8, self.hashes, self.offsets = Buffer(), bytearray(), array("q", [0])

    def append(self, sentence: str) -> None:
        encoded = sentence.encode()
        try:
            self.offsets.append(self.offsets[-1] + self.utf8.append(encoded))
        except OSError as error:
            raise InputError(
                f"a large corpus needs its own size in temporary space: {error.strerror}. "
                "Set TMPDIR to a folder with room."
            ) from error
        self.hashes += blake2b(encoded, digest_size=8).digest()

    def sentences(self, rows: np.ndarray) -> Sentences:
        return Sentences(self.utf8, np.frombuffer(self.offsets, np.int64), rows)

"""Which sentences a model has trained on, at eight bytes for each."""

import string
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b

import numpy as np

IGNORED = str.maketrans("", "", string.punctuation + string.whitespace)
BYTES_COMPARED = 6  # the lowest of a hash. The bundled model keeps no more, to be small
SHORTEST_LINE = 30  # of running text. A shorter one, such as a speaker's name, recurs by itself


def hashes_of(sentences: Iterable[str]) -> np.ndarray:
    """A sentence that is lowercased or tokenised is still the same sentence."""
    plain = (unicodedata.normalize("NFC", s).casefold().translate(IGNORED) or s for s in sentences)
    digests = (blake2b(s.encode(errors="replace"), digest_size=8).digest() for s in plain)
    return np.fromiter((int.from_bytes(digest) for digest in digests), np.uint64)


def long_lines(text: str) -> list[str]:
    return [line for line in text.split("\n") if len(line) >= SHORTEST_LINE]


@dataclass(frozen=True)
class Seen:
    hashes: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    is_complete: bool = True  # not if the model began as one whose training text is unknown

    def adding(self, sentences: Iterable[str]) -> "Seen":
        return Seen(np.union1d(self.hashes, hashes_of(sentences)), self.is_complete)

    def has(self, sentences: Iterable[str]) -> np.ndarray:
        lowest = 256**BYTES_COMPARED - 1
        return np.isin(hashes_of(sentences) & lowest, self.hashes & lowest)


UNKNOWN = Seen(is_complete=False)

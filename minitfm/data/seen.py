"""Which sentences a model has trained on, at eight bytes for each."""

import itertools
import string
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b

import numpy as np

from minitfm.data.corpus import Corpus
from minitfm.data.image_folder import ImageFolder
from minitfm.data.running_text import Text

IGNORED = str.maketrans("", "", string.punctuation + string.whitespace)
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

    def adding(self, corpus: Corpus | Text | ImageFolder) -> "Seen":
        """Both sides go into one set, so a pair is known in either direction."""
        if isinstance(corpus, ImageFolder):
            return self
        if isinstance(corpus, Text):
            new = hashes_of(long_lines(corpus.train))
        else:
            new = hashes_of(itertools.chain(corpus.train.sources, corpus.train.targets))
        return Seen(np.union1d(self.hashes, new), self.is_complete)

    def has(self, sentences: Iterable[str]) -> np.ndarray:
        return np.isin(hashes_of(sentences), self.hashes)


UNKNOWN = Seen(is_complete=False)

"""Sentence pairs in memory, and a corpus: pairs to train on, to validate on and to test on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np

from minitfm.data.buffer import Buffer

# The version of the rules by which data is checked and split. A run keeps those that it began with.
# Under 1, running text holds out its last tenth, and no pairs are refused or kept from training.
RULES = 2


class Sentences(Sequence[str]):
    """Many strings kept as one run of UTF-8 bytes.

    Sentence `i` of the run lies between `offsets[i]` and `offsets[i + 1]`; `rows` picks among
    them, so that a slice copies no text.
    """

    def __init__(self, utf8: Buffer, offsets: np.ndarray, rows: np.ndarray) -> None:
        self._utf8, self._offsets, self._rows = utf8, offsets, rows

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice | np.ndarray) -> "Sentences": ...
    def __getitem__(self, index: int | slice | np.ndarray) -> "str | Sentences":
        if isinstance(index, slice | np.ndarray):
            return Sentences(self._utf8, self._offsets, self._rows[index])
        row = self._rows[index]
        return self._utf8.read(int(self._offsets[row]), int(self._offsets[row + 1])).decode()

    def __iter__(self) -> Iterator[str]:
        for first in range(0, len(self), 4096):  # Python integers are quick, but large
            rows = self._rows[first : first + 4096]
            starts, stops = self._offsets[rows].tolist(), self._offsets[rows + 1].tolist()
            for start, stop in zip(starts, stops, strict=True):
                yield self._utf8.read(start, stop).decode()

    def byte_lengths(self) -> np.ndarray:
        return np.diff(self._offsets).astype(np.int32)[self._rows]


@dataclass(frozen=True, eq=False)
class Pairs:
    """`targets[i]` is the translation of `sources[i]`."""

    sources: Sequence[str]
    targets: Sequence[str]

    def __post_init__(self) -> None:
        if len(self.sources) != len(self.targets):
            raise ValueError(f"{len(self.sources)} sources, but {len(self.targets)} targets.")

    def __len__(self) -> int:
        return len(self.sources)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return zip(self.sources, self.targets, strict=True)


@dataclass(frozen=True, eq=False)
class Corpus:
    name: str  # short, and fit to name a folder
    description: str
    languages: tuple[str, str]  # codes such as "en" where known, else "source" and "target"
    train: Pairs
    val: Pairs
    test: Pairs
    fingerprint: str  # of the text and its split; the same from any path or file format
    findings: tuple[str, ...] = ()
    is_toy: bool = False
    location: tuple[str, ...] = ()  # with the next two, what `load_corpus` needs to read it again
    pair: str | None = None
    encoding: str | None = None
    rules: int = RULES

    def summary(self) -> list[str]:
        """A few lines for people: the counts, then whatever was dropped or looks wrong."""
        source, target = self.languages
        counts = (
            f"Data: {self.description}, {source} → {target}: {len(self.train):,} pairs to train "
            f"on, {len(self.val):,} to validate, {len(self.test):,} to test."
        )
        return [counts, *self.findings]

"""Sentences of similar length go together, so that little of a batch is padding (§5.1)."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from minitfm.special_tokens import END, PAD, START

if TYPE_CHECKING:  # ids can be batched where there is no sentencepiece, as in a browser
    from minitfm.data.tokenizer import Tokenizer

LINES_AT_ONCE = 20_000  # as Python lists, ids take ten times the memory that they do as an array
MOST_PADDED = 2  # with padding, either side of a batch holds at most this many token budgets


def pad(rows: Sequence[Sequence[int]], filler: int = PAD) -> np.ndarray:
    """Rows of different lengths → [rows, longest], filled out."""
    padded = np.full((len(rows), max(map(len, rows))), filler)
    for padded_row, row in zip(padded, rows, strict=True):
        padded_row[: len(row)] = row
    return padded


def round_up(n: int, bits: int) -> int:
    """The next number with only that many leading bits: with 3, ..., 8, 10, 12, 14, 16, 20, ..."""
    unit = 1 << max(0, n.bit_length() - bits)
    return -(-n // unit) * unit


class Sides(NamedTuple):
    source: np.ndarray  # [sentences, time]: tokens, END, padding
    target: np.ndarray  # [sentences, time]: START, tokens, END, padding


class Batch(Sides):
    """The arguments of `Transformer.loss`."""

    pad = PAD

    def padded_by(self, pad: int) -> Self:
        """Notes which id its padding is, for a published model that has another."""
        self.pad = pad
        return self

    @property
    def tokens(self) -> int:
        """How many predictions are scored."""
        return int((self.target[:, 1:] != self.pad).sum())

    def split(self, parts: int) -> list["Batch"]:
        """Deals the sentences out like cards, so that the parts are equal work. None is empty."""
        hands = range(min(parts, len(self.source)))
        shards = ([self._trimmed(side[i::parts]) for side in self] for i in hands)
        return [Batch(*sides).padded_by(self.pad) for sides in shards]

    def filled_out(self) -> "Batch":
        """With more padding, up to one of a few round shapes, for each of which a GPU has a graph.

        Batches are sorted by target length, which then nearly fixes the number of sentences. Those
        two can be rounded finely at little cost in shapes. The source's length varies freely.
        """
        rows, (_, source), (_, target) = len(self.source), self.source.shape, self.target.shape
        lengths = round_up(source, 3), round_up(target - 1, 4) + 1  # the decoder sees one fewer
        sides = [np.full((round_up(rows, 4), length), self.pad) for length in lengths]
        for filled, ids in zip(sides, self, strict=True):
            filled[:rows, : ids.shape[1]] = ids
        return Batch(*sides).padded_by(self.pad)

    def _trimmed(self, ids: np.ndarray) -> np.ndarray:
        return ids[:, : np.flatnonzero((ids != self.pad).any(0))[-1] + 1]


def dealt(batch: Any, parts: int) -> list[Any]:
    """A batch of arrays with a row for each example, cut into at most that many."""
    return [batch._make(array[i::parts] for array in batch) for i in range(len(batch[0]))[:parts]]


@dataclass(frozen=True)
class Encoded:
    """The ids of many sentences, end to end in one array."""

    ids: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def encode(cls, lines: Sequence[str], tokenizer: "Tokenizer") -> "Encoded":
        dtype = np.min_scalar_type(len(tokenizer))
        id_blocks, length_blocks = [np.empty(0, dtype)], [np.empty(0, np.int32)]
        for first in range(0, len(lines), LINES_AT_ONCE):
            rows = tokenizer.encode_all(lines[first : first + LINES_AT_ONCE])
            id_blocks.append(np.fromiter(itertools.chain.from_iterable(rows), dtype))
            length_blocks.append(np.fromiter(map(len, rows), np.int32))
        return cls.of(np.concatenate(id_blocks), np.concatenate(length_blocks))

    @classmethod
    def of(cls, ids: np.ndarray, lengths: np.ndarray) -> "Encoded":
        return cls(ids, lengths.cumsum() - lengths, lengths)

    def __getitem__(self, row: int) -> np.ndarray:
        return self.ids[self.starts[row] :][: self.lengths[row]]

    def __add__(self, more: "Encoded") -> "Encoded":
        return self.of(np.append(self.ids, more.ids), np.append(self.lengths, more.lengths))

    def padded(self, rows: np.ndarray, opening: list[int], end: int, filler: int) -> np.ndarray:
        """`pad` of these rows, each between `opening` and `end`. A GPU would wait for a loop."""
        lengths, first = self.lengths[rows], len(opening)
        padded = np.full((len(rows), first + lengths.max() + 1), filler)
        row, column = np.nonzero(np.arange(lengths.max()) < lengths[:, None])
        padded[row, first + column] = self.ids[self.starts[rows][row] + column]
        padded[:, :first], padded[np.arange(len(rows)), first + lengths] = opening, end
        return padded


class Bucketed:
    """Examples of many lengths, served in batches. A subclass gives the first three of these."""

    @property
    def rows(self) -> np.ndarray:
        """The numbers of the examples that are used."""
        raise NotImplementedError

    def lengths(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of their sources and of their targets. A single sequence counts as both."""
        raise NotImplementedError

    def batch(self, rows: np.ndarray) -> Any:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def tokens(self) -> int:
        """The target tokens in one epoch."""
        return int(self.lengths(self.rows)[1].sum())

    def epoch(self, batch_tokens: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Every row once, in groups of up to `batch_tokens` target tokens, in random order."""
        rows = rng.permutation(self.rows)  # so that equal lengths meet new neighbours each epoch
        source, target = self.lengths(rows)
        # By target length, then by source length: up and down by turns, so that it never jumps.
        order = np.lexsort((np.where(target % 2, source, -source), target))
        rows, source, target = rows[order], source[order], target[order]

        groups, first = [], 0
        while first < len(rows):
            ahead = slice(first, first + batch_tokens)
            width = np.maximum.accumulate(np.maximum(source[ahead], target[ahead]))
            padded = width * np.arange(1, len(width) + 1)
            fits = (target[ahead].cumsum() <= batch_tokens) & (padded <= MOST_PADDED * batch_tokens)
            count = max(int(fits.sum()), 1)
            groups.append(rows[first : first + count])
            first += count
        return [groups[i] for i in rng.permutation(len(groups))]

    def stream(self, batch_tokens: int, seed: int = 0, skip: int = 0) -> Iterator[Any]:
        """Batches for ever. The seed fixes their order, so a resumed run need only `skip` some."""
        for number in itertools.count():
            rng = np.random.default_rng([seed, number])
            examples = self.for_an_epoch(rng)
            groups = examples.epoch(batch_tokens, rng)
            yield from map(examples.batch, groups[skip:])
            skip = max(skip - len(groups), 0)

    def cover(self, batch_tokens: int) -> list[Any]:
        """Every row once, in the same batches each time."""
        return list(map(self.batch, self.epoch(batch_tokens, np.random.default_rng(0))))

    def for_an_epoch(self, rng: np.random.Generator) -> "Bucketed":
        """These are the same every time. Those of variations.py are not."""
        return self


class Examples(Bucketed):
    """Tokenized sentence pairs, served in batches. Pairs over `max_length` tokens are left out."""

    def __init__(
        self,
        sources: Sequence[str],
        targets: Sequence[str],
        tokenizer: "Tokenizer",
        max_length: float = np.inf,
        start: int = START,
        end: int = END,
    ) -> None:
        self.start, self.end, self.pad = start, end, getattr(tokenizer, "pad", PAD)
        self.sources = Encoded.encode(sources, tokenizer)
        self.targets = Encoded.encode(targets, getattr(tokenizer, "for_targets", tokenizer))
        self.max_length = max_length

    @property
    def rows(self) -> np.ndarray:
        longer_side = np.maximum(self.sources.lengths, self.targets.lengths)
        return np.flatnonzero(longer_side <= self.max_length)

    def lengths(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.sources.lengths[rows] + 1, self.targets.lengths[rows] + 1

    def batch(self, rows: np.ndarray) -> Batch:
        source = self.sources.padded(rows, [], self.end, self.pad)
        target = self.targets.padded(rows, [self.start], self.end, self.pad)
        return Batch(source, target).padded_by(self.pad)

"""Batches from running text: stretches of equal length, so that nothing is padding."""

import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from minitfm.data.batching import Encoded, dealt
from minitfm.data.text_tokenizer import TextTokenizer

HIDDEN = 0.15  # the share of its tokens that an encoder has to guess
# Text is tokenized in pieces, cut where no subword could span the cut if there is such a place.
PIECE = re.compile(r".{1,2000}(?:\Z|(?<=\S)(?=\s))|.{1,2000}", re.DOTALL)


class Windows(NamedTuple):
    """The argument of `LanguageModel.loss`."""

    ids: np.ndarray  # [rows, window + 1]: each token is read, and the next one predicted

    @property
    def tokens(self) -> int:
        return self.ids[:, 1:].size

    def split(self, parts: int) -> list["Windows"]:
        return dealt(self, parts)


class MaskedWindows(NamedTuple):
    """The arguments of `Encoder.loss`."""

    ids: np.ndarray  # [rows, window], with some tokens hidden
    places: np.ndarray  # [rows, hidden]: where
    wanted: np.ndarray  # [rows, hidden]: what stood there

    @property
    def tokens(self) -> int:
        return self.wanted.size

    def split(self, parts: int) -> list["MaskedWindows"]:
        return dealt(self, parts)


class NextTokens:
    """A text, served to a language model. A text shorter than the window is one short window."""

    overlap = 1  # the last token of a row is only predicted, so the next row may begin with it

    def __init__(self, text: str, tokenizer: TextTokenizer, window: int) -> None:
        self.ids = Encoded.encode(PIECE.findall(text), tokenizer).ids
        self.tokenizer, self.window, self.tokens = tokenizer, window, len(self.ids)
        wrapping = len(tokenizer.opening) + len(tokenizer.closing)
        self.length = min(max(window - wrapping, 1) + self.overlap, self.tokens)

    def rows(self, starts: np.ndarray) -> np.ndarray:
        """The stretches that begin there, each wrapped as the model expects a text to be."""
        before, after = (
            np.tile(np.array(ids, int), (len(starts), 1))
            for ids in (self.tokenizer.opening, self.tokenizer.closing)
        )
        return np.hstack(
            [before, self.ids[starts[:, None] + np.arange(self.length)], after], dtype=int
        )

    def batch(self, starts: np.ndarray, rng: Generator) -> Any:
        return Windows(self.rows(starts))

    def stream(self, batch_tokens: int, seed: int = 0, skip: int = 0) -> Iterator[Any]:
        """Batches from random places. Each follows from the seed and its step alone."""
        for step in itertools.count(skip):
            rng = np.random.default_rng([seed, step])
            count = max(batch_tokens // self.window, 1)
            yield self.batch(rng.integers(0, self.tokens - self.length + 1, count), rng)

    def cover(self, most_tokens: int, batch_tokens: int) -> list[Any]:
        """Windows that lie end to end. If they hold over `most_tokens`, an even spread of them."""
        starts = np.arange(0, self.tokens - self.length + 1, max(self.length - self.overlap, 1))
        starts = starts[:: -(-len(starts) // max(most_tokens // self.window, 1))]
        count, rng = max(batch_tokens // self.window, 1), np.random.default_rng(0)
        return [self.batch(starts[i : i + count], rng) for i in range(0, len(starts), count)]


class MaskedTokens(NextTokens):
    """A text, served to an encoder."""

    overlap = 0

    def batch(self, starts: np.ndarray, rng: Generator) -> Any:
        """Of the chosen tokens 80% become [MASK], 10% a random token, and 10% stay as they are.

        So the model cannot tell which tokens it will be asked about, and must understand them all.
        """
        ids, tokenizer = self.rows(starts), self.tokenizer
        shuffled = rng.random((len(ids), self.length)).argsort(1)
        places = len(tokenizer.opening) + shuffled[:, : max(round(HIDDEN * self.length), 1)]
        wanted, luck = np.take_along_axis(ids, places, 1), rng.random(places.shape)
        strangers = rng.integers(tokenizer.reserved, len(tokenizer), places.shape)
        shown = np.where(luck < 0.8, tokenizer.mask or 0, np.where(luck < 0.9, strangers, wanted))
        np.put_along_axis(ids, places, shown, 1)
        return MaskedWindows(ids, places, wanted)

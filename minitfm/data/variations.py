"""A corpus that is read many times is learned by heart, unless it differs a little each time.

Two things can change while a pair stays a right translation: the subwords that it is spelled in,
and the names and numbers that both of its sentences share.
"""

import copy
import re

import numpy as np
from numpy.random import Generator

from minitfm.data.batching import Encoded, Examples
from minitfm.data.corpus import Pairs
from minitfm.data.tokenizer import Tokenizer, sample_of

WORD_OR_NUMBER = re.compile(r"[0-9]+|[^\W\d_]+")
MOST_PAIRS_SEARCHED = 100_000  # for names and numbers
MOST_RENAMINGS = 4  # of one pair in one epoch; more would teach the sentence, not the copying


def halves_of(tokenizer: Tokenizer) -> np.ndarray:
    """[vocabulary, 2]: the two subwords that each one is made of, or −1 if there are none.

    Of several ways to cut it, the one taken has the commonest parts, which have the lowest ids.
    """
    pieces = tokenizer.pieces(range(len(tokenizer)))
    ids, halves = {piece: i for i, piece in enumerate(pieces)}, np.full((len(pieces), 2), -1)
    for i, piece in enumerate(pieces):
        cuts = [(piece[:n], piece[n:]) for n in range(1, len(piece))]
        ways = [(ids[left], ids[right]) for left, right in cuts if left in ids and right in ids]
        if ways and not piece.startswith("<"):  # which marks a byte or a special token
            halves[i] = min(ways, key=max)
    return halves


def with_subwords_split(text: Encoded, halves: np.ndarray, rate: float, rng: Generator) -> Encoded:
    """Each subword falls into its halves with probability `rate`, and so may each of those.

    Like BPE-dropout (Provilkov et al. 2020), this shows the model what its subwords are made of.
    """
    ids, sentence = text.ids, np.repeat(np.arange(len(text.lengths)), text.lengths)
    is_new = np.ones(len(ids), bool)
    while (falls := is_new & (halves[ids, 0] >= 0) & (rng.random(len(ids)) < rate)).any():
        parts = halves[ids[falls]].ravel()
        ids, sentence, is_new = (np.repeat(each, 1 + falls) for each in (ids, sentence, falls))
        ids[is_new] = parts
    return Encoded.of(ids, np.bincount(sentence, minlength=len(text.lengths)))


class Renamer:
    """Makes new pairs from those that have a name or a number, by giving both sides another.

    A model that has met only Tom can translate him from memory. Of a name that it meets just once,
    all that it can learn is to copy.
    """

    def __init__(self, pairs: Pairs) -> None:
        sides = (sample_of(side, MOST_PAIRS_SEARCHED) for side in (pairs.sources, pairs.targets))
        sample = list(zip(*sides, strict=True))
        words = {word for pair in sample for word in WORD_OR_NUMBER.findall(" ".join(pair))}
        self.words = sorted(word for word in words if word.isalpha())
        # A name has a capital wherever it stands, unlike "In" at the start of a sentence.
        names = {
            w for w in words if w.isdigit() or (w[1:] and w.istitle() and w.lower() not in words)
        }
        self.patterns = []
        for source, target in sample:
            ours, theirs = (set(WORD_OR_NUMBER.findall(side)) for side in (source, target))
            # With nothing else in it, a pair may be numbers to sort, which new ones would spoil.
            if (shared := ours & theirs & names) and shared != ours:
                self.patterns.append((source, target, sorted(shared)))
        self.most = MOST_RENAMINGS * len(self.patterns)

    def pairs(self, count: int, rng: Generator) -> Pairs:
        """That many new pairs, or the most that it can make."""
        sources, targets = [], []
        for i in rng.permutation(self.most)[:count]:
            source, target, shared = self.patterns[i % len(self.patterns)]
            new = {word: self.another(word, rng) for word in shared}
            sources.append(_replaced(source, new))
            targets.append(_replaced(target, new))
        return Pairs(sources, targets)

    def another(self, word: str, rng: Generator) -> str:
        """A number of up to four digits, or a name made of the ends of two words."""
        if word.isdigit():
            return str(rng.integers(2, 10 ** rng.integers(1, 5)))  # 1 would need a singular
        first, second = (self.words[i] for i in rng.integers(len(self.words), size=2))
        return (first[: rng.integers(2, 5)] + second[-rng.integers(2, 5) :]).capitalize()


def _replaced(sentence: str, new: dict[str, str]) -> str:
    return WORD_OR_NUMBER.sub(lambda word: new.get(word[0], word[0]), sentence)


class VariedExamples(Examples):
    """`splitting` is the rate of subword dropout. `renaming` is the share of new pairs to add."""

    def __init__(
        self, pairs: Pairs, tokenizer: Tokenizer, max_length: int, splitting: float, renaming: float
    ) -> None:
        ends = tokenizer.start, tokenizer.end
        super().__init__(pairs.sources, pairs.targets, tokenizer, max_length, *ends)
        self.tokenizer, self.splitting, self.renaming = tokenizer, splitting, renaming
        self.halves = halves_of(tokenizer) if splitting else None
        self.renamer = Renamer(pairs) if renaming else None

    def for_an_epoch(self, rng: Generator) -> Examples:
        varied = copy.copy(self)
        if self.renamer:
            new = self.renamer.pairs(round(self.renaming * len(self)), rng)
            varied.sources += Encoded.encode(new.sources, self.tokenizer)
            varied.targets += Encoded.encode(new.targets, self.tokenizer.for_targets)
        if self.halves is not None:
            varied.sources = with_subwords_split(varied.sources, self.halves, self.splitting, rng)
            varied.targets = with_subwords_split(varied.targets, self.halves, self.splitting, rng)
        return varied if len(varied) else self  # in case every pair has grown too long

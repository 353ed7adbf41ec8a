"""A corpus that is read many times is learned by heart, unless it differs a little each time.

Three things can change while a pair stays a right translation: the subwords that it is spelled in,
the names and numbers that both of its sentences share, and the care with which its source is typed.
"""

import copy
import re
from itertools import chain

import numpy as np
from numpy.random import Generator

from minitfm.data.batching import Encoded, Examples
from minitfm.data.corpus import Pairs
from minitfm.data.tokenizer import Tokenizer, sample_of

WORD_OR_NUMBER = re.compile(r"[0-9]+|[^\W\d_]+")
DIGIT = re.compile(r"[0-9]")
INNER_MARK = re.compile(r",(?= )|(?<=\w)['’](?=\w)")  # but not the comma in 1,000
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
        names = {word for word in words if self.is_name(word, words)}
        self.patterns = []
        for source, target in sample:
            ours, theirs = (set(WORD_OR_NUMBER.findall(side)) for side in (source, target))
            # With nothing else in it, a pair may be numbers to sort, which new ones would spoil.
            if (shared := ours & theirs & names) and shared != ours:
                self.patterns.append((source, target, sorted(shared)))
        self.most = MOST_RENAMINGS * len(self.patterns)

    def is_name(self, word: str, words: set[str]) -> bool:
        """A name has a capital wherever it stands, unlike "In" at the start of a sentence."""
        return word.isdigit() or (len(word) > 1 and word.istitle() and word.lower() not in words)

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


class Renumberer(Renamer):
    """Numbers are too rare to get their turn among the names, so they have one of their own."""

    def __init__(self, pairs: Pairs) -> None:
        kept = [pair for pair in pairs if all(map(DIGIT.search, pair))]
        super().__init__(Pairs([source for source, _ in kept], [target for _, target in kept]))

    def is_name(self, word: str, words: set[str]) -> bool:
        return word.isdigit()

    def another(self, word: str, rng: Generator) -> str:
        """Most keep their count of digits, so that a time is still a time, and a year a year."""
        if rng.random() < 0.25:
            return super().another(word, rng)
        lowest = 0 if word.startswith("0") else 1
        return "".join(map(str, [rng.integers(lowest, 10), *rng.integers(10, size=len(word) - 1)]))


def _replaced(sentence: str, new: dict[str, str]) -> str:
    return WORD_OR_NUMBER.sub(lambda word: new.get(word[0], word[0]), sentence)


def typed_casually(sentence: str, rng: Generator) -> str:
    """As in a chat: "Hi, I'm Tom." may become "hi, i'm tom." or "Hi, I'm Tom" or "hi im tom"."""
    if rng.random() < 0.7:
        sentence = sentence.lower()
    if rng.random() < 0.7:
        sentence = sentence.rstrip(".!?") or sentence
    if rng.random() < 0.3:
        sentence = INNER_MARK.sub("", sentence)
    return sentence


class VariedExamples(Examples):
    """Each rate is the setting of the same name."""

    def __init__(
        self,
        pairs: Pairs,
        tokenizer: Tokenizer,
        max_length: int,
        subword_dropout: float = 0,
        renaming: float = 0,
        renumbering: float = 0,
        casual_typing: float = 0,
    ) -> None:
        ends = tokenizer.start, tokenizer.end
        super().__init__(pairs.sources, pairs.targets, tokenizer, max_length, *ends)
        self.pairs, self.tokenizer = pairs, tokenizer
        self.subword_dropout, self.casual_typing = subword_dropout, casual_typing
        self.halves = halves_of(tokenizer) if subword_dropout else None
        rates = {"renaming": (Renamer, renaming), "renumbering": (Renumberer, renumbering)}
        self.renamers = {key: (kind(pairs), rate) for key, (kind, rate) in rates.items() if rate}

    def for_an_epoch(self, rng: Generator) -> Examples:
        varied, sources = copy.copy(self), [self.pairs.sources]
        for renamer, rate in self.renamers.values():
            new = renamer.pairs(round(rate * len(self)), rng)
            sources.append(new.sources)
            varied.sources += Encoded.encode(new.sources, self.tokenizer)
            varied.targets += Encoded.encode(new.targets, self.tokenizer.for_targets)
        if rate := self.casual_typing:
            typed = [typed_casually(s, rng) if rng.random() < rate else s for s in chain(*sources)]
            varied.sources = Encoded.encode(typed, self.tokenizer)
        if self.halves is not None:
            rate = self.subword_dropout
            varied.sources = with_subwords_split(varied.sources, self.halves, rate, rng)
            varied.targets = with_subwords_split(varied.targets, self.halves, rate, rng)
        return varied if len(varied) else self  # in case every pair has grown too long

"""Text in, text out: a model, its tokenizer, and the search that joins them."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from minitfm.data.tokenizer import Tokenizer, composed
from minitfm.decoding.processors import LogitsProcessor
from minitfm.decoding.search import Ending
from minitfm.errors import InputError
from minitfm.models import Transformer
from minitfm.pipelines.base import Pipeline
from minitfm.pipelines.batched_search import SearchConfig as SearchConfig
from minitfm.pipelines.batched_search import longest_translation, search_all
from minitfm.pipelines.long_lines import divide, joined, sentences_in, set_aside
from minitfm.pipelines.scoring import Scores, score
from minitfm.viz.attention_maps import AttentionMap, translation_maps

MOST_CANDIDATES = 100
SHORT = 24  # subwords. If the search for a longer sentence never ends, it is tried in parts
UNENDED = " […]"  # follows a translation that was cut off


class Candidate(NamedTuple):
    text: str
    score: float  # ln p / length penalty, summed over the line's sentences


class Part(NamedTuple):
    """What is translated at once, and the text to put around its translation."""

    ids: list[int]
    before: str = ""
    after: str = ""

    def divided(self, tokenizer: Tokenizer, limit: int) -> list["Part"]:
        parts = [Part(ids) for ids in divide(self.ids, tokenizer, limit)]
        parts[0] = parts[0]._replace(before=self.before)
        parts[-1] = parts[-1]._replace(after=self.after)
        return parts


@dataclass
class Translator(Pipeline):
    """What `minitfm.load` and `minitfm.train` return for a translator."""

    model: Transformer
    tokenizer: Tokenizer
    search: SearchConfig
    languages: tuple[str, str] = ("source", "target")
    corpus_fingerprint: str = ""  # tells its own training corpus from any other
    knows_lower_case: bool = False  # whether it was trained with casual_typing
    folder: Path | None = None
    logits_processor: LogitsProcessor = None  # the run's own, for a call that gives none

    def translate(
        self,
        lines: Sequence[str],
        beam: int | None = None,
        alpha: float | None = None,
        *,
        prefix: str = "",
        split: bool | None = None,
        logits_processor: LogitsProcessor = None,
        first_number: int = 1,
    ) -> list[str]:
        """One translation for each line, in order. A blank line gives an empty one.

        With `split`, each sentence of a line is translated alone. `prefix` is put before each.
        Messages count the lines from `first_number`.
        """
        search = self._search(beam=beam, alpha=alpha, split=split)
        parts = self._parts_of(lines, prefix, search.split, first_number)
        return [best.text for (best,) in self._ranked(parts, prefix, search, 0, logits_processor)]

    def n_best(
        self,
        lines: Sequence[str],
        n: int,
        beam: int | None = None,
        alpha: float | None = None,
        *,
        prefix: str = "",
        split: bool | None = None,
        logits_processor: LogitsProcessor = None,
        first_number: int = 1,
    ) -> list[list[Candidate]]:
        """For each line, up to n different translations, best first. The beam is at least n."""
        if n not in range(1, MOST_CANDIDATES + 1):
            raise InputError(f"an n-best list holds 1 to {MOST_CANDIDATES} translations, not {n}.")
        search = self._search(beam=beam, alpha=alpha, split=split)
        parts = self._parts_of(lines, prefix, search.split, first_number)
        return self._ranked(
            parts, prefix, replace(search, beam=max(search.beam, n)), n, logits_processor
        )

    def hypotheses(
        self,
        sources: Sequence[str],
        beam: int | None = None,
        prefix: str = "",
        logits_processor: LogitsProcessor = None,
    ) -> list[str]:
        """What is scored: the model's own words for each whole source, however its search ended."""
        parts, search = self._parts_of(sources, prefix, False, 1), self._search(beam=beam)
        found = iter(self._endings([*chain(*parts)], prefix, search, 0, logits_processor))
        return [joined([self._spelled(part, next(found)[0]) for part in line]) for line in parts]

    def evaluate(
        self,
        sources: Sequence[str],
        references: Sequence[str],
        beam: int | None = None,
        *,
        logits_processor: LogitsProcessor = None,
    ) -> Scores:
        """Translates each source whole, and scores the result against the references."""
        written = self.hypotheses(sources, beam, logits_processor=logits_processor)
        return score(written, list(map(composed, references)))

    def source_ids(self, text: str) -> list[int]:
        """CAPITALS would be spelled letter by letter, so they are read in lower case."""
        encode = self.tokenizer.encode

        def lowered_if_known(word: re.Match[str]) -> str:  # VERY, and not NASA
            return word[0].lower() if len(encode(word[0].lower())) == 1 else word[0]

        if self.knows_lower_case:
            is_shouted = sum(map(str.isupper, text)) > sum(map(str.islower, text))
            text = text.lower() if is_shouted else re.sub(r"\b[A-Z]{3,}\b", lowered_if_known, text)
        return encode(text.strip())

    def attention_maps(self, text: str) -> list[AttentionMap]:
        tokenizer, limit = self.tokenizer, self.search.max_length
        if len(ids := self.source_ids(text)) > limit:
            raise InputError(
                f"the text has {len(ids)} subwords, and this model takes {limit}. "
                "Give one sentence."
            )
        (translation,) = self.search_ids([ids], self.search)
        source, target = [*ids, tokenizer.end], [tokenizer.start, *translation, tokenizer.end]
        return translation_maps(self.model, source, target, tokenizer.pieces)

    def search_ids(self, sources: list[list[int]], search: SearchConfig) -> list[list[int]]:
        """The ids of each source's translation. Neither side has START or END."""
        return [best.ids for (best,) in search_all(self.model, self.tokenizer, sources, search, 0)]

    def _search(self, **chosen: Any) -> SearchConfig:
        return replace(self.search, **{k: v for k, v in chosen.items() if v is not None})

    def _parts_of(
        self, lines: Sequence[str], prefix: str, split: bool, first_number: int
    ) -> list[list[Part]]:
        """For each line, each part that is to be translated alone."""
        if isinstance(lines, str):
            raise InputError("translate takes a list of lines: write translate([text]).")
        tokenizer, language = self.tokenizer, self.languages[0]
        limit = max(self.search.max_length - len(tokenizer.encode(prefix.strip())), 1)
        is_of_words = self.search.split and tokenizer.is_of_words

        def parts_of(line: str, number: int) -> list[Part]:
            if not isinstance(line, str):
                raise InputError(f"line {number} is {line!r}, not text. Pass a list of strings.")
            is_whole = not split and len(self.source_ids(line)) <= limit
            sentences, parts = [line.strip()] if is_whole else sentences_in(line, language), []
            for sentence in sentences:
                before, text, after = (
                    ("", sentence, "") if is_whole else set_aside(sentence, tokenizer)
                )
                letters = [*filter(str.isalpha, text)]
                if is_of_words and not any(is_whole or tokenizer.has_seen(x) for x in letters):
                    parts.append(Part([], sentence))  # such as "7" or "...": nothing to translate
                    if letters:
                        script = f"line {number} is in a script that this model has never seen"
                        warnings.warn(f"{script}, so it was left as it is.", stacklevel=2)
                elif ids := self.source_ids(text):
                    parts += Part(ids, before, after).divided(tokenizer, limit)
            if len(parts) > (len(sentences) if split else 1):
                warnings.warn(
                    f"line {number} has more subwords than the {limit} that this model takes at "
                    f"once, so it was translated in {len(parts)} parts.",
                    stacklevel=2,
                )
            return parts

        return [parts_of(line, number) for number, line in enumerate(lines, first_number)]

    def _endings(
        self,
        parts: list[Part],
        prefix: str,
        search: SearchConfig,
        n: int,
        processor: LogitsProcessor,
    ) -> list[list[Ending]]:
        opening = self.tokenizer.encode(prefix.strip())
        spare = max(2 * n - 1, 0)  # two may spell alike
        sources = [opening + part.ids for part in parts if part.ids]
        processor = processor or self.logits_processor
        found = iter(
            search_all(self.model, self.tokenizer, sources, search, spare, None, processor)
        )
        return [next(found) if part.ids else [Ending(0.0, [])] for part in parts]

    def _spelled(self, part: Part, ending: Ending) -> str:
        text = " ".join(self.tokenizer.decode(ending.ids).splitlines())  # bytes can spell a newline
        return part.before + text.strip() + part.after

    def _ranked(
        self,
        lines: list[list[Part]],
        prefix: str,
        search: SearchConfig,
        n: int,
        processor: LogitsProcessor,
    ) -> list[list[Candidate]]:
        """Each line's n best translations. With 0, its best, perhaps with no score."""
        opening = len(self.tokenizer.encode(prefix.strip()))

        def has_ended(part: Part, ending: Ending) -> bool:
            return len(ending.ids) < longest_translation(opening + len(part.ids), self.model.config)

        found = iter(self._endings([*chain(*lines)], prefix, search, n, processor))
        ranked = []
        for line in lines:
            choices = []
            for part, endings in zip(line, found, strict=False):
                # A model loses its place in a sentence longer than those it knows, and goes round.
                if not has_ended(part, endings[0]) and len(part.ids) > SHORT and search.split:
                    halves = part.divided(self.tokenizer, (2 * len(part.ids)) // 3)
                    choices += self._ranked([halves], prefix, search, n, processor)
                    continue
                texts = (
                    self._spelled(part, e) + UNENDED * (not has_ended(part, e)) for e in endings
                )
                choices.append([Candidate(t, e.score) for t, e in zip(texts, endings, strict=True)])
            ranked.append(_best_combinations(choices, max(n, 1)))
        return ranked


def _best_combinations(choices: list[list[Candidate]], n: int) -> list[Candidate]:
    """The n best ways to take one translation of each part."""
    ways: list[tuple[float, Any]] = [(0.0, None)]  # each is its last text, and the way before that
    for candidates in choices:
        scores = {each.text: each.score for each in reversed(candidates)}
        longer = (
            (total + score, (text, way)) for total, way in ways for text, score in scores.items()
        )
        ways = sorted(longer, key=lambda each: -each[0])[:n]
    found = []
    for total, way in ways:
        texts = []
        while way:
            text, way = way
            texts.append(text)
        found.append(Candidate(joined(texts[::-1]), total))
    return found

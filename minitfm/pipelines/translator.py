"""Text in, text out: a model, its tokenizer, and the search that joins them."""

import itertools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from minitfm.data.tokenizer import Tokenizer
from minitfm.decoding.next_token import LogitsProcessor
from minitfm.decoding.search import Ending
from minitfm.errors import InputError
from minitfm.models import Transformer
from minitfm.pipelines.base import Pipeline
from minitfm.pipelines.batched_search import SearchConfig as SearchConfig
from minitfm.pipelines.batched_search import search_all
from minitfm.pipelines.long_lines import divide, sentences_in
from minitfm.pipelines.scoring import Scores, score
from minitfm.viz.attention_maps import AttentionMap, translation_maps

MOST_CANDIDATES = 100


class Candidate(NamedTuple):
    text: str
    score: float  # ln p / length penalty, summed over the line's sentences


@dataclass
class Translator(Pipeline):
    """What `minitfm.load` and `minitfm.train` return for a translator."""

    model: Transformer
    tokenizer: Tokenizer
    search: SearchConfig
    languages: tuple[str, str] = ("source", "target")
    corpus_fingerprint: str = ""  # tells its own training corpus from any other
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
        Warnings count the lines from `first_number`.
        """
        search = self._search(beam=beam, alpha=alpha, split=split)
        parts = self._parts_of(lines, prefix, search.split, first_number)
        return [best.text for best, *_ in self._ranked(parts, search, 0, logits_processor)]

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
        spare = 2 * n - 1  # two sequences of subwords can spell the same text
        found = self._ranked(
            parts, replace(search, beam=max(search.beam, n)), spare, logits_processor
        )
        return [candidates[:n] for candidates in found]

    def evaluate(
        self,
        sources: Sequence[str],
        references: Sequence[str],
        beam: int | None = None,
        *,
        logits_processor: LogitsProcessor = None,
    ) -> Scores:
        """Translates each source whole, and scores the result against the references."""
        written = self.translate(sources, beam, split=False, logits_processor=logits_processor)
        return score(written, references)

    def attention_maps(self, text: str) -> list[AttentionMap]:
        tokenizer, limit = self.tokenizer, self.search.max_length
        if len(ids := tokenizer.encode(text.strip())) > limit:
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
    ) -> list[list[list[int]]]:
        """For each line, the ids of each part that is to be translated alone."""
        if isinstance(lines, str):
            raise InputError("translate takes a list of lines: write translate([text]).")
        opening = self.tokenizer.encode(prefix.strip())
        limit, language = max(self.search.max_length - len(opening), 1), self.languages[0]

        def parts_of(line: str, number: int) -> list[list[int]]:
            if not isinstance(line, str):
                raise InputError(f"line {number} is {line!r}, not text. Pass a list of strings.")
            pieces = sentences_in(line, language) if split else [line.strip()]
            parts = [ids for piece in pieces if (ids := self.tokenizer.encode(piece))]
            if (longest := max(map(len, parts), default=0)) > limit:
                parts = divide(line, self.tokenizer, limit, language)
                warnings.warn(
                    f"line {number} has {longest} subwords in one piece, and this model takes "
                    f"{limit} at once, so it was translated in {len(parts)} parts.",
                    stacklevel=2,
                )
            return [opening + ids for ids in parts]

        return list(map(parts_of, lines, itertools.count(first_number)))

    def _ranked(
        self,
        parts_of_lines: list[list[list[int]]],
        search: SearchConfig,
        scored: int,
        processor: LogitsProcessor,
    ) -> list[list[Candidate]]:
        sources = [ids for parts in parts_of_lines for ids in parts]
        processor = processor or self.logits_processor
        found = iter(
            search_all(self.model, self.tokenizer, sources, search, scored, None, processor)
        )
        return [self._joined([next(found) for _ in parts]) for parts in parts_of_lines]

    def _joined(self, parts: list[list[Ending]]) -> list[Candidate]:
        """The best ways to take one translation of each part."""
        lines = [Candidate("", 0.0)]
        for endings in parts:
            scores: dict[str, float] = {}
            texts = (self.tokenizer.decode(ending.ids) for ending in endings)
            for text, ending in zip(texts, endings, strict=True):
                text = " ".join(text.splitlines()).strip()  # bytes can spell a newline
                for line in lines:
                    scores.setdefault(f"{line.text} {text}".strip(), line.score + ending.score)
            ranked = sorted(itertools.starmap(Candidate, scores.items()), key=lambda c: -c.score)
            lines = ranked[:MOST_CANDIDATES]
        return lines

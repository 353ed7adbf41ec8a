"""T5 with its tokenizer. Every task is a translation to it, named by a prefix to the text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minitfm.data.text_tokenizer import TextTokenizer
from minitfm.decoding.next_token import cached_step
from minitfm.decoding.processors import LogitsProcessor, as_asked
from minitfm.decoding.search import Step
from minitfm.errors import InputError
from minitfm.models import T5
from minitfm.pipelines.base import encoded, fitting
from minitfm.pipelines.generator import Generating
from minitfm.pipelines.kernels import on_kernels
from minitfm.pipelines.translator import Part, Translator

LONGEST_ANSWER = 10_000  # its cache is set aside in advance
OWN_PREFIX = re.compile(r"\s*[A-Za-z][\w ]*:")


@dataclass
class TextToText(Translator, Generating):
    """What `minitfm.load` returns for T5. It can `translate` lines, or `generate` an answer."""

    model: T5
    tokenizer: TextTokenizer
    usual_temperature = 0.0

    def _parts_of(
        self, lines: Sequence[str], prefix: str, split: bool, first_number: int
    ) -> list[list[Part]]:
        """Only a translation is split into sentences. A summary needs them all at once."""
        split = split and prefix.strip().lower().startswith("translate")
        parts = super()._parts_of(lines, prefix, split, first_number)
        if self.tokenizer.config.needs_prefix and not (prefix or self.corpus_fingerprint):
            for number, line in enumerate(lines, first_number):
                if line.strip() and not OWN_PREFIX.match(line):
                    raise InputError(
                        f"T5 must be told its task, and line {number} has none. Give a prefix, as "
                        'in --prefix "translate English to German:", or --prefix " " for none.'
                    )
        return parts

    def _source(self, text: str) -> list[int]:
        ids = [*encoded(text, self.tokenizer), self.tokenizer.end]
        return fitting(ids, self.model.config.context, "the prompt")

    def _prompted(
        self, prompt: str, tokens: int, processor: LogitsProcessor
    ) -> tuple[Step, list[int]]:
        if tokens > LONGEST_ANSWER:
            raise InputError(f"T5 writes at most {LONGEST_ANSWER:,} tokens here. Ask for fewer.")
        source, processor = np.array([self._source(prompt)]), processor or self.logits_processor
        processor = as_asked(self.tokenizer.generation, processor)
        with on_kernels(self.model):
            step = cached_step(self.model, source, tokens, self.tokenizer.reserved, processor)
        return on_kernels(self.model)(step), []

"""Text in, more text out: a language model, its tokenizer, and the sampling that joins them."""

import functools
import secrets
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minitfm.data.chat_template import Message, transcript
from minitfm.data.text_tokenizer import TextTokenizer
from minitfm.decoding.next_token import prompted_step
from minitfm.decoding.processors import LogitsProcessor, as_asked
from minitfm.decoding.search import Step
from minitfm.models import LanguageModel
from minitfm.models.contract import logits_of
from minitfm.pipelines.base import Pipeline, encoded, fitting
from minitfm.pipelines.chat import Chat
from minitfm.pipelines.kernels import on_kernels
from minitfm.pipelines.writing import TOKENS, Request, spelled
from minitfm.viz.attention_maps import AttentionMap, maps_of, weights_in


class Generating:
    """`generate` and `stream`, for any model that can make a step function from a prompt."""

    tokenizer: TextTokenizer
    usual_temperature = 0.8

    def generate(self, prompt: str = "", tokens: int = TOKENS, **sampling: Any) -> str:
        """All that `stream` yields, as one string. The prompt is not part of it."""
        return "".join(self.stream(prompt, tokens, **sampling))

    def stream(
        self,
        prompt: str = "",
        tokens: int = TOKENS,
        *,
        logits_processor: LogitsProcessor = None,
        **sampling: Any,
    ) -> Iterator[str]:
        """Yields text as it is written, until the model ends it or has written `tokens` tokens."""
        request, tokenizer = self.request(tokens, **sampling), self.tokenizer
        step, before = self._prompted(prompt, request.tokens, logits_processor)
        start = before[-1] if before else tokenizer.start
        return spelled(
            request.drawn(step, start, tokenizer.stops, request.tokens), before, tokenizer
        )

    def request(
        self,
        tokens: int,
        *,
        temperature: float | None = None,
        top_k: int = 0,
        top_p: float = 1.0,
        seed: int | None = None,
    ) -> Request:
        temperature = self.usual_temperature if temperature is None else temperature
        seed = secrets.randbits(63) if seed is None else seed
        return Request(tokens=tokens, temperature=temperature, top_k=top_k, top_p=top_p, seed=seed)

    def _prompted(
        self, prompt: str, tokens: int, processor: LogitsProcessor
    ) -> tuple[Step, list[int]]:
        """The step function, and the ids of the text that is to be continued, if any."""
        raise NotImplementedError


@dataclass
class TextGenerator(Pipeline, Generating):
    """What `minitfm.load` returns for a language model."""

    model: LanguageModel
    tokenizer: TextTokenizer
    folder: Path | None = None

    def generate(self, prompt: str = "", tokens: int = TOKENS, **sampling: Any) -> str:
        text = super().generate(prompt, tokens, **sampling)
        if prompt and tokens and not text.strip() and self.tokenizer.config.template:
            warnings.warn("the model wrote nothing. To have it answer, use chat().", stacklevel=2)
        return text

    def chat(self, system: str | None = None) -> Chat:
        """A new conversation, for a model that has a chat template."""
        return Chat(self, system)

    def transcript(self, messages: Sequence[Message], to_answer: bool = True) -> str:
        """The text that the model reads for a conversation."""
        return transcript(self.tokenizer.config, messages, to_answer)

    def prompt_ids(self, prompt: str) -> list[int]:
        ids = [*self.tokenizer.opening, *encoded(prompt, self.tokenizer)] or [self.tokenizer.start]
        return fitting(ids, self.model.config.context, "the prompt")

    def attention_maps(self, text: str) -> list[AttentionMap]:
        ids = self.prompt_ids(text)
        tokens, run = self.tokenizer.pieces(ids), functools.partial(logits_of, self.model)
        return maps_of(
            {"causal self-attention": (tokens, tokens, weights_in(self.model, run, ids))}
        )

    def _prompted(
        self, prompt: str, tokens: int, processor: LogitsProcessor
    ) -> tuple[Step, list[int]]:
        ids = self.prompt_ids(prompt)
        processor = as_asked(self.tokenizer.generation, processor)
        opening = len(self.tokenizer.opening)
        step = prompted_step(
            self.model, ids, tokens, self.tokenizer.reserved, None, processor, opening
        )
        return on_kernels(self.model)(step), ids

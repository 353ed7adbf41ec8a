"""A conversation. Each turn the model reads only what is new: the rest is in its KV cache."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from minitfm.data.chat_template import Message, conversation_ids
from minitfm.decoding.next_token import prompted_step
from minitfm.decoding.processors import LogitsProcessor, as_asked
from minitfm.nn import KVCache
from minitfm.pipelines.base import encoded, fitting
from minitfm.pipelines.kernels import on_kernels
from minitfm.pipelines.writing import Request, spelled

ANSWER_TOKENS = 500


class Chat:
    """What a language model's `chat()` returns. You may read or change `messages` between turns."""

    def __init__(self, generator: Any, system: str | None = None) -> None:
        self.generator = generator
        self.messages: list[Message] = [{"role": "system", "content": system}] if system else []
        self.cache, self.read = KVCache(0), np.empty(0, int)  # and the ids that it has been given
        self.was_cut_short = False  # whether the latest answer ran out of tokens
        generator.transcript([*self.messages, {"role": "user", "content": "?"}])  # fail early

    def say(self, text: str, tokens: int = ANSWER_TOKENS, **sampling: Any) -> str:
        return "".join(self.stream(text, tokens, **sampling))

    def stream(
        self,
        text: str,
        tokens: int = ANSWER_TOKENS,
        *,
        logits_processor: LogitsProcessor = None,
        **sampling: Any,
    ) -> Iterator[str]:
        """Yields the answer as it is written. `sampling` is as for `generate`."""
        model, tokenizer = self.generator.model, self.generator.tokenizer
        request, context = self.generator.request(tokens, **sampling), model.config.context
        encoded(text, tokenizer)  # refuses what is not text, before a template could stumble on it
        messages, prompt = self._fitted(
            [*self.messages, {"role": "user", "content": text}], request
        )
        most = min(request.tokens, context + 1 - len(prompt))

        # A template may rewrite earlier turns, so the cache holds only as far as the ids agree.
        shared = min(self.cache.length, len(prompt) - 1)
        agrees = np.append(self.read[:shared] == prompt[:shared], False)
        self.cache.length, self.read = int(agrees.argmin()), np.array(prompt)
        processor = as_asked(tokenizer.generation, logits_processor)
        step = prompted_step(model, prompt, most, tokenizer.reserved, self.cache, processor)

        def noted(token: int) -> int:
            self.read = np.append(self.read, token)
            return token

        answer = {"role": "assistant", "content": ""}
        self.messages = [*messages, answer]
        ids = map(noted, request.drawn(on_kernels(model)(step), prompt[-1], tokenizer.stops, most))
        for piece in spelled(ids, prompt[-1:], tokenizer):
            answer["content"] += piece
            yield piece
        self.was_cut_short = len(self.read) == len(prompt) + most

    def _fitted(self, messages: list[Message], request: Request) -> tuple[list[Message], list[int]]:
        """The messages and their ids, less the oldest turns if the answer would have no room."""
        context, first = self.generator.model.config.context, messages[0]["role"] == "system"
        room, count = context - min(request.tokens, context // 4), len(messages)
        while True:
            ids, _ = conversation_ids(self.generator.tokenizer, messages, to_answer=True)
            if len(ids) <= room or len(messages) - first < 3:
                break
            messages = messages[:first] + messages[first + 2 :]
        ids = fitting(ids, context, "the message")
        if len(messages) < count:
            warnings.warn(
                f"the conversation has outgrown the model's {context:,} tokens, so it has "
                f"forgotten the oldest {count - len(messages)} messages.",
                stacklevel=2,
            )
        return messages, ids

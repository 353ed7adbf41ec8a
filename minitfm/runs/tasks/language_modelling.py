"""Learning to predict a text's next token, an assistant's answers, or tokens that were hidden."""

# mypy: disable-error-code="assignment"
import math
import sys
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from minitfm import models
from minitfm.data.chat_template import CHAT_MODEL
from minitfm.data.conversations import (
    Conversations,
    holds_conversations,
    load_conversations,
    refuse_conversations,
)
from minitfm.data.corpus import RULES
from minitfm.data.dataset import NoSuchColumns
from minitfm.data.labelled_text import load_labelled_text
from minitfm.data.load_corpus import paths_in
from minitfm.data.readers.reading import counted
from minitfm.data.readers.tables import SUFFIXES
from minitfm.data.readers.text import DAMAGED
from minitfm.data.running_text import WHOLE, Text, load_text
from minitfm.data.seen import long_lines
from minitfm.data.source import Source
from minitfm.data.text_tokenizer import MASK
from minitfm.data.tokenizer import require_spelled
from minitfm.data.windows import PIECE, MaskedTokens, NextTokens, Windows
from minitfm.errors import InputError
from minitfm.pipelines.base import encoded
from minitfm.pipelines.encoder import TextEncoder
from minitfm.pipelines.generator import TextGenerator
from minitfm.runs.settings import Settings
from minitfm.runs.tasks.classification import TextClassification
from minitfm.runs.tasks.task import Stored, Task, Test, Warn
from minitfm.runs.tasks.validation import BATCH_TOKENS, Validator, loss_figures, spread

LONGEST_CONVERSATION = 2048  # tokens, unless `window` says otherwise. It bounds a step's memory
AS_IT_IS = f"To learn the file as it is, add --pair {WHOLE}."


class LanguageModelling(Task):
    """Its data is a running `Text`, and a part is a string."""

    family, in_words, commands, preset = "language_model", "a language model", ("generate",), "gpt"
    model, config, pipeline = models.LanguageModel, models.LanguageModelConfig, TextGenerator
    usual_pair, windows = WHOLE, NextTokens
    columns = "conversations, name the question and the answer"

    @classmethod
    def read(cls, data: Any, pair: str | None, encoding: str | None, rules: int = RULES) -> Task:
        """A table is running text only if `pair` says so: it names one column, or "none"."""
        source = Source(data, encoding)
        if pair == WHOLE or not (pair or source.has_tables):
            return cls(load_text(source, WHOLE, rules))
        if not source.has_tables and "," not in str(pair):
            raise InputError(
                f"{source.description} is running text, with no columns. Leave out --pair."
            )
        try:
            if pair and "," not in pair and not holds_conversations(source, pair):
                return cls(load_text(source, pair, rules))
            return cls.read_table(source, pair)
        except NoSuchColumns as table:
            both = f"To learn {cls.columns}, as in --pair {table.pair}. " * ("," in table.pair)
            one = f"For running text, name one column, as in --pair {table.longest}."
            raise InputError(f"{table.has}. {both}{one} {AS_IT_IS}") from None
        except InputError as error:
            if pair or source.files[0].suffix in SUFFIXES:
                raise
            raise InputError(f"{error} It is read as a table, by its lines. {AS_IT_IS}") from error

    @classmethod
    def read_table(cls, source: Source, pair: str | None) -> Task:
        return InstructionTuning(load_conversations(source, pair))

    def tokens_in(self, part: str, config: Any) -> float:
        return len(part.encode()) / 3

    def sentences(self, part: str) -> Iterable[str]:
        return long_lines(part)

    def check(self) -> None:
        if (useful := len(self.data.train.strip())) < 200:
            raise InputError(
                f"{self.data.description}: {useful} characters are too few to train on. Add text."
            )
        if (damaged := self.data.whole.count(DAMAGED)) > len(self.data.whole) / 1000:
            raise InputError(
                f"{self.data.description} has {damaged:,} damaged characters, as if its parts had "
                "different encodings. Save it all as UTF-8, or give another --encoding."
            )

    def shortage(self) -> str | None:
        few = len(self.data.train) < 200_000
        return f"{len(self.data.train):,} characters will be memorised." if few else None

    def text(self) -> str:
        return self.data.train

    def adapted(self, start: Stored, name: str, warn: Warn) -> Stored:
        require_spelled([(PIECE.findall(self.data.whole), start.tokenizer)], name, warn)
        return start

    def examples(self, part: str, pipeline: Any, window: int, warn: Warn) -> NextTokens:
        windows = self.windows(part, pipeline.tokenizer, window)
        if windows.tokens < 2:
            raise InputError("the text, or its held-out tenth, is under two tokens long. Add text.")
        return windows

    def validator(self, pipeline: Any, settings: Settings, warn: Warn) -> Validator:
        held_out = self.examples(self.data.val, pipeline, settings.window, warn)
        batches = held_out.cover(settings.text.val_tokens, BATCH_TOKENS // 2)
        return Validator(pipeline.model, batches, lambda: self.glance(pipeline, batches))

    def glance(self, pipeline: Any, batches: list[Any]) -> tuple[dict[str, float], list[str]]:
        return {}, [pipeline.generate(tokens=40, seed=0).strip()]

    def part(self, split: str) -> tuple[str, str]:
        text: Text = self.data
        return (text.whole, "all") if split == "all" else (text.val, "the held-out tenth")

    def figures(self, pipeline: Any, test: Test) -> dict[str, Any]:
        """Each token but the first is predicted once, in windows that lie end to end."""
        text, tokenizer, context = test.content, pipeline.tokenizer, pipeline.model.config.context
        # A character that only the run's own held-out text has is unknown, as it was in validation.
        spelled = tokenizer.encode(text) if test.is_own else encoded(text, tokenizer)
        opening = list(tokenizer.opening)
        if len(opening) + len(spelled) < 2:
            raise InputError("the text is under two tokens long, so there is nothing to predict.")
        # Each window begins as a text does, or else with the last token of the window before it.
        overlap = 0 if opening else 1
        room = max(context + 1 - len(opening), overlap + 1)
        starts = range(0, len(spelled) - overlap, room - overlap)
        *whole, last = (np.array(opening + spelled[first : first + room]) for first in starts)
        rows = max(BATCH_TOKENS // context, 1)
        batches = [Windows(np.stack(whole[i : i + rows])) for i in range(0, len(whole), rows)]
        figures = _per_token(pipeline.model, [*batches, Windows(last[None])], len(text))
        return figures | {"lines": len(long_lines(text))}

    def showcase(self, pipeline: Any) -> tuple[list[str], list[list[Any]]]:
        prompt = self.data.train.split(maxsplit=1)[0][:8].lstrip("-")
        lines = ["Something that the model wrote:", "", pipeline.generate(seed=0).strip()]
        return lines, [["generate", "--prompt", prompt]]


class InstructionTuning(Task):
    """What a language model does with conversations. It stays in its family."""

    family, in_words, preset = "language_model", "a language model", "gpt"
    model, config, pipeline = models.LanguageModel, models.LanguageModelConfig, TextGenerator

    def new_tokenizer(self, settings: Settings) -> Any:
        raise InputError(
            f"{self.data.description} holds conversations, which are for a model that has a chat "
            f"template. In place of the preset, give --init {CHAT_MODEL} --set lora_rank=8."
        )

    def fitted(self, settings: Settings) -> Settings:
        return settings.changed({"window": min(settings.model.context, LONGEST_CONVERSATION)})

    def examples(self, part: Any, pipeline: Any, window: int, warn: Warn) -> Conversations:
        examples = Conversations(part, pipeline.tokenizer, window)
        may_grow = window < pipeline.model.config.context
        hint = f"over {window:,} tokens. Shorten them{', or raise window with --set' * may_grow}."
        if not len(examples):
            raise InputError(f"every conversation in a split has {hint}")
        if long := examples.too_long:
            warn(f"left out {counted(len(long), 'conversation')}, such as {long[0]}, for {hint}")
        return examples

    def validator(self, pipeline: Any, settings: Settings, warn: Warn) -> Validator:
        each = self.tokens_in(self.data.val, None) / len(self.data.val)
        held_out = spread(self.data.val, max(round(settings.text.val_tokens / each), 16))
        batches = self.examples(held_out, pipeline, settings.window, warn).cover(BATCH_TOKENS // 2)
        return Validator(pipeline.model, batches, lambda: ({}, [self.exchange(pipeline, 30)]))

    def exchange(self, pipeline: Any, tokens: int) -> str:
        """The shortest held-out question, and the model's answer to it."""
        messages = min((example.input for example in self.data.val), key=lambda m: len(str(m)))
        first = {message["role"]: message["content"] for message in reversed(messages)}
        answer = pipeline.chat(first.get("system")).say(first["user"], tokens, temperature=0)
        return f"{first['user']}  →  {answer}"

    def figures(self, pipeline: Any, test: Test) -> dict[str, Any]:
        model, tokenizer = pipeline.model, pipeline.tokenizer
        examples = self.examples(test.content, pipeline, model.config.context, warnings.warn)
        answers = [i for each in examples.kept for i in each.ids[each.mask]]
        ends = np.isin(answers, tokenizer.stops)  # each stands for a line's end
        characters = len(tokenizer.decode(np.array(answers)[~ends])) + int(ends.sum())
        figures = _per_token(model, examples.cover(BATCH_TOKENS // 2), characters)
        return figures | {"examples": len(examples)}

    def showcase(self, pipeline: Any) -> tuple[list[str], list[list[Any]]]:
        lines = ["A held-out question, and the model's answer:", "", self.exchange(pipeline, 100)]
        return lines, [["generate", "--chat"]]


class MaskedLanguageModelling(LanguageModelling):
    family, in_words, commands, preset = "encoder", "an encoder", ("fill",), "bert"
    model, config, pipeline = models.Encoder, models.EncoderConfig, TextEncoder
    windows, columns = MaskedTokens, "labels, name the text and the label"

    @classmethod
    def read_table(cls, source: Source, pair: str | None) -> Task:
        if not pair:
            refuse_conversations(paths_in(source.data), source.encoding)
        return TextClassification(load_labelled_text(source, pair))

    def examples(self, part: str, pipeline: Any, window: int, warn: Warn) -> NextTokens:
        if not pipeline.model.config.guesses or pipeline.tokenizer.mask is None:
            raise InputError(
                "an encoder learns by predicting masked tokens, and this one has no head or no "
                f"{MASK} for that. Start from one that has, such as google-bert/bert-base-uncased."
            )
        return super().examples(part, pipeline, window, warn)

    def glance(self, pipeline: Any, batches: list[Any]) -> tuple[dict[str, float], list[str]]:
        return {}, ["  →  ".join(self.gap(pipeline))]

    def gap(self, encoder: TextEncoder) -> tuple[str, str]:
        """A held-out line with its middle token hidden, and the encoder's guesses."""
        tokenizer = encoder.tokenizer
        line = max(self.data.val[:2000].split("\n")[-12:], key=len)
        line = line.translate(dict.fromkeys(map(ord, tokenizer.unknown_characters(line))))
        ids = tokenizer.encode(line)[: min(encoder.model.config.context // 3, 40)]
        before, hidden, whole = (
            tokenizer.decode(ids[:n]) for n in (len(ids) // 2, len(ids) // 2 + 1, None)
        )
        space = " " * (hidden[len(before) :].startswith(" ") and not tokenizer.by_characters)
        question = f"{before}{space}{MASK}{whole[len(hidden) :]}"
        return question, ", ".join(repr(guess.text) for guess in encoder.fill(question)[0])

    def figures(self, pipeline: Any, test: Test) -> dict[str, Any]:
        """The same tokens are hidden every time. They stand for their share of the characters."""
        text, context = test.content, pipeline.model.config.context
        windows = self.examples(text, pipeline, context, warnings.warn)
        batches = windows.cover(sys.maxsize, BATCH_TOKENS)
        share = sum(batch.tokens for batch in batches) / windows.tokens
        figures = _per_token(pipeline.model, batches, share * len(text))
        return figures | {"lines": len(long_lines(text))}

    def showcase(self, pipeline: Any) -> tuple[list[str], list[list[Any]]]:
        question, guesses = self.gap(pipeline)
        lines = ["Held-out text, and the model's predictions:", "", f"  {question}", f"  {guesses}"]
        return lines, [["fill", "--text", question]]


def _per_token(model: Any, batches: list[Any], characters: float) -> dict[str, Any]:
    figures, tokens = loss_figures(model, batches), sum(batch.tokens for batch in batches)
    figures |= {"perplexity": math.exp(figures["loss"]), "tokens": tokens}
    return figures | {"loss_per_character": figures["loss"] * tokens / characters}

"""What a model learns from: pairs of sentences, the next token, hidden tokens, or labels.

A task reads the data, and makes the tokenizer, the batches and the validator. The rest of
training is the same for all.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from minitfm.data.batching import Examples
from minitfm.data.corpus import Corpus
from minitfm.data.load_corpus import load_corpus
from minitfm.data.running_text import Text, load_text
from minitfm.data.text_tokenizer import MASK, TextTokenizer
from minitfm.data.tokenizer import Tokenizer
from minitfm.data.variations import VariedExamples
from minitfm.data.windows import MaskedTokens, NextTokens
from minitfm.errors import InputError
from minitfm.pipelines.encoder import TextEncoder
from minitfm.runs.settings import Settings
from minitfm.training.image_task import Labelling
from minitfm.training.reporter import Reporter
from minitfm.training.validation import (
    BATCH_TOKENS,
    TextValidator,
    TranslationValidator,
    Validation,
    reads_better_reversed,
)

FEW_PAIRS = 10_000  # below this, a model trained from nothing learns phrases, not a language
FEW_CHARACTERS = 200_000  # and below this, it learns the text by heart
TEXT_HINT = "To learn from running text instead, add --preset gpt, or --init a language model."


class Task(Protocol):
    """`data` is a Corpus of pairs, a running Text or an ImageFolder, whichever `read` gave."""

    def read(self, data: Any, pair: str | None, encoding: str | None, /) -> Any: ...
    def warning(self, data: Any, /) -> str | None: ...
    def warning_about_start(self, loaded: Any, data: Any, /) -> str | None: ...
    def tokenizer(self, data: Any, settings: Settings, /) -> tuple[Any, str]: ...
    def examples(
        self, data: Any, settings: Settings, tokenizer: Any, reporter: Reporter, /
    ) -> Any: ...
    def validator(
        self, loaded: Any, data: Any, settings: Settings, /
    ) -> Callable[[], Validation]: ...


class Translation:
    def read(self, data: Any, pair: str | None, encoding: str | None) -> Corpus:
        if isinstance(data, Text):
            raise InputError(f"a translator learns from pairs of sentences. {TEXT_HINT}")
        try:
            return data if isinstance(data, Corpus) else load_corpus(data, pair, encoding)
        except InputError as error:
            names = [data] if isinstance(data, str | Path) else list(data)
            if len(names) == 1 and Path(names[0]).suffix == ".txt" and Path(names[0]).is_file():
                raise InputError(f"{error} {TEXT_HINT}") from error
            if len(names) == 1 and any(Path(names[0]).glob("*/*.[jp][pn]g")):
                raise InputError(
                    f"{error} To learn from images, add --preset vit, or --init a ViT."
                ) from error
            raise

    def warning(self, corpus: Corpus) -> str | None:
        if len(corpus.train) >= FEW_PAIRS or corpus.is_toy:
            return None
        return (
            f"{len(corpus.train):,} pairs are too few to learn to translate well; that takes "
            f"{FEW_PAIRS:,} or more."
        )

    def warning_about_start(self, translator: Any, corpus: Corpus) -> str | None:
        if not reads_better_reversed(translator, corpus.val):
            return None
        return (
            "the starting model translates these pairs the other way round. Unless you mean to "
            "turn it, swap the two files, or the columns with --pair 2,1."
        )

    def tokenizer(self, corpus: Corpus, settings: Settings) -> tuple[Tokenizer, str]:
        """And what its tokens are."""
        sides, size = (corpus.train.sources, corpus.train.targets), settings.model.vocab_size
        return Tokenizer.train(*sides, vocab_size=size), "subwords for both languages"

    def examples(
        self, corpus: Corpus, settings: Settings, tokenizer: Tokenizer, reporter: Reporter
    ) -> Examples:
        limit, recipe = settings.search.max_length, settings.training
        variations = recipe.subword_dropout, recipe.renaming
        examples = VariedExamples(corpus.train, tokenizer, limit, *variations)
        hint = "Put one sentence in each pair, or raise max_length with --set."
        if len(examples) == 0:
            raise InputError(f"every training pair is longer than {limit} subwords. {hint}")
        if long := len(corpus.train) - len(examples):
            reporter.warn(f"{long:,} training pairs of over {limit} subwords are left out. {hint}")
        if examples.renamer and (most := examples.renamer.most) < recipe.renaming * len(examples):
            reporter.warn(
                f"few pairs have a capitalised name or a number on both sides, so renaming="
                f"{recipe.renaming:g} adds only {most:,} to each epoch."
            )
        return examples

    def validator(self, loaded: Any, corpus: Corpus, _: Settings) -> Callable[[], Validation]:
        return TranslationValidator(loaded, corpus.val)


class NextToken:
    windows = NextTokens

    def read(self, data: Any, pair: str | None, encoding: str | None) -> Text:
        if isinstance(data, Corpus) or pair:
            raise InputError("this model learns from running text, not from pairs. Name a file.")
        return data if isinstance(data, Text) else load_text(data, encoding=encoding)

    def warning(self, text: Text) -> str | None:
        few = len(text.train) < FEW_CHARACTERS
        return f"{len(text.train):,} characters will be learned by heart." if few else None

    def warning_about_start(self, loaded: Any, text: Text) -> None:
        return None

    def tokenizer(self, text: Text, settings: Settings) -> tuple[Tokenizer, str]:
        by_characters = settings.text.tokenizer == "characters"
        tokenizer = TextTokenizer.learn(text.train, settings.model.vocab_size, by_characters)
        return tokenizer, "characters and special tokens" if by_characters else "subwords"

    def examples(self, text: Text, settings: Settings, tokenizer: Any, _: Reporter) -> Any:
        return self._cut(text.train, tokenizer, settings)

    def validator(self, loaded: Any, text: Text, settings: Settings) -> TextValidator:
        held_out = self._cut(text.val, loaded.tokenizer, settings)
        batches = held_out.cover(settings.text.val_tokens, BATCH_TOKENS // 2)
        return TextValidator(loaded.model, batches, lambda: self.sample(loaded, text))

    def sample(self, loaded: Any, text: Text) -> str:
        return loaded.generate(tokens=40, seed=0).strip()

    def _cut(self, text: str, tokenizer: TextTokenizer, settings: Settings) -> NextTokens:
        windows = self.windows(text, tokenizer, settings.window)
        if windows.tokens < 2:
            raise InputError("the text, or its last tenth, is under two tokens long. Add text.")
        return windows


class MaskedToken(NextToken):
    windows = MaskedTokens

    def examples(self, text: Text, settings: Settings, tokenizer: Any, _: Reporter) -> Any:
        if not settings.model.guesses or tokenizer.mask is None:
            raise InputError(
                f"an encoder learns by guessing, and this one has no head or no {MASK} for that. "
                "Start from one that has, such as google-bert/bert-base-uncased."
            )
        return super().examples(text, settings, tokenizer, _)

    def sample(self, loaded: Any, text: Text) -> str:
        return "  →  ".join(held_out_gap(loaded, text))


def held_out_gap(encoder: TextEncoder, text: Text) -> tuple[str, str]:
    """A held-out line with its middle token hidden, and the encoder's guesses."""
    tokenizer = encoder.tokenizer
    line = max(text.val[:2000].split("\n")[-12:], key=len)
    line = line.translate(dict.fromkeys(map(ord, tokenizer.unknown_characters(line))))
    ids = tokenizer.encode(line)[: min(encoder.model.config.context // 3, 40)]
    before, hidden, whole = (
        tokenizer.decode(ids[:n]) for n in (len(ids) // 2, len(ids) // 2 + 1, None)
    )
    space = " " * (hidden[len(before) :].startswith(" ") and not tokenizer.by_characters)
    question = f"{before}{space}{MASK}{whole[len(hidden) :]}"
    return question, ", ".join(repr(guess.text) for guess in encoder.fill(question)[0])


TASKS: dict[str, Task] = {  # by what a family learns
    "pairs": Translation(),
    "the next token": NextToken(),
    "hidden tokens": MaskedToken(),
    "labels": Labelling(),
}

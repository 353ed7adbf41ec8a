"""Learning from pairs of sentences."""

# mypy: disable-error-code="assignment"
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from minitfm import models
from minitfm.data import checks
from minitfm.data.batching import Examples
from minitfm.data.conversations import refuse_conversations
from minitfm.data.corpus import RULES, Corpus, Pairs
from minitfm.data.held_out import pairs_to_score
from minitfm.data.load_corpus import name_of, paths_in, read_corpus
from minitfm.data.readers.languages import language_of, parse_pair
from minitfm.data.seen import Seen
from minitfm.data.tokenizer import Tokenizer, composed, require_spelled
from minitfm.data.variations import VariedExamples
from minitfm.errors import InputError
from minitfm.pipelines.long_lines import sentences_in
from minitfm.pipelines.scoring import bleu_against, score
from minitfm.pipelines.text_to_text import TextToText
from minitfm.pipelines.translator import SearchConfig, Translator
from minitfm.pretrained.marian_tokenizer import MarianTokenizer
from minitfm.runs.defaults import BYTES_A_TOKEN, default_settings
from minitfm.runs.presets import PRESETS, PUBLISHED_RECIPE
from minitfm.runs.settings import VARIATIONS, Settings
from minitfm.runs.tasks.task import Evaluation, Known, Stored, Task, Test, Warn
from minitfm.runs.tasks.validation import (
    BATCH_TOKENS,
    MOST_EXAMPLES,
    Validator,
    loss_figures,
    mean_loss,
    spread,
)
from minitfm.terminal import own_command

MOST_UNEVEN = 0.03  # of the pairs may differ in their count of sentences, in a true translation
FOR_TEXT = "To learn from running text instead, add --preset gpt, or --init a language model."
FOR_IMAGES = "To learn from images, add --preset vit, or --init a ViT."


class Translation(Task):
    family, in_words, commands, preset = "translator", "a translator", ("translate",), "tiny"
    model, config, pipeline = models.Transformer, models.TransformerConfig, Translator
    tokenizer, measure = Tokenizer, "bleu"
    name_of = staticmethod(name_of)

    @classmethod
    def open(cls, model: Any, tokenizer: Any, settings: Settings, data: Any = None) -> Translator:
        is_casual = settings.training.casual_typing > 0
        translator = cls.pipeline(model, tokenizer, settings.search, knows_lower_case=is_casual)
        if data:
            translator.languages, translator.corpus_fingerprint = data.languages, data.fingerprint
        return translator

    @classmethod
    def published_settings(cls, config: Any) -> Settings:
        return Settings(
            config, PUBLISHED_RECIPE, SearchConfig(max_length=max(config.context - 1, 1))
        )

    @classmethod
    def read(cls, data: Any, pair: str | None, encoding: str | None, rules: int = RULES) -> Task:
        try:
            return cls(
                data if isinstance(data, Corpus) else read_corpus(data, pair, encoding, rules)
            )
        except InputError as error:
            if len(paths := paths_in(data)) != 1:
                raise
            refuse_conversations(paths, encoding)
            if paths[0].suffix == ".txt" and paths[0].is_file():
                raise InputError(f"{error} {FOR_TEXT}") from error
            if any(paths[0].glob("*/*.[jp][pn]g")):
                raise InputError(f"{error} {FOR_IMAGES}") from error
            raise

    def tokens_in(self, part: Pairs, config: Any = None) -> float:
        """Those of the targets. It goes by bytes, which suit any script."""
        sample = range(0, len(part), max(1, len(part) // 1000))
        text = "".join(part.sources[i] + part.targets[i] for i in sample)
        return len(text.encode()) * len(part) / len(sample) / BYTES_A_TOKEN

    def sentences(self, part: Pairs) -> Iterable[str]:
        """Both sides, so that a pair is known in either direction."""
        return itertools.chain(part.sources, part.targets)

    def check(self) -> None:
        if not self.data.pair:  # with it, the user has said that these are the two sides
            refuse_conversations(paths_in(self.data.location), self.data.encoding)
        # To write labels as words is a fair task, if it is asked for. To read only labels is not.
        splits = [self.data.train, self.data.val, self.data.test]
        checks.refuse_labels(splits, self.data.description, may_write_them=bool(self.data.pair))

    def shortage(self) -> str | None:
        if (count := len(self.data.train)) >= 10_000 or self.data.is_toy:
            return None
        return f"{count:,} pairs are too few to learn to translate well; that takes 10,000 or more."

    def defaults(self, budget: float = 0) -> Settings:
        if self.data.is_toy:
            return PRESETS["toy"]
        return default_settings(len(self.data.train), self.tokens_in(self.data.train), budget)

    def fitted(self, settings: Settings) -> Settings:
        """A line is translated sentence by sentence only if the pairs go so."""
        pairs, (ours, theirs) = _sample(self.data.train, 500), self.data.languages
        uneven = [
            len(sentences_in(a, ours)) > len(sentences_in(b, theirs))
            or (a != b and not any(map(str.isalpha, a)))
            for a, b in pairs
        ]
        return settings.changed({"split": np.mean(uneven) <= MOST_UNEVEN})

    def new_tokenizer(self, settings: Settings) -> tuple[Tokenizer, str]:
        sides, size = (self.data.train.sources, self.data.train.targets), settings.model.vocab_size
        return Tokenizer.train(*sides, vocab_size=size), "subwords for both languages"

    def adapted(self, start: Stored, name: str, warn: Warn) -> Stored:
        pairs, tokenizer, languages = self.data.train, start.tokenizer, self.data.languages
        sides = (pairs.sources, tokenizer), (pairs.targets, tokenizer.for_targets)
        require_spelled(sides, name, warn)
        if not self.data.pair and reads_better_reversed(self.open(*start), self.data.val):
            raise InputError(
                f"{name} translates these pairs the other way round. Give --pair 2,1, or if you "
                "mean to train it in the opposite direction, --pair 1,2."
            )
        if start.data and (change := other_languages(name, start.data.languages, languages)):
            warn(change)
        return start

    def training_examples(self, pipeline: Any, settings: Settings, warn: Warn) -> Examples:
        pairs, limit, recipe = self.data.train, settings.search.max_length, settings.training
        rates = {key: getattr(recipe, key) for key in VARIATIONS}
        examples = VariedExamples(pairs, pipeline.tokenizer, limit, **rates)
        hint = "Put one sentence in each pair, or raise max_length with --set."
        if len(examples) == 0:
            raise InputError(f"every training pair is longer than {limit} subwords. {hint}")
        if long := len(pairs) - len(examples):
            warn(f"{long:,} training pairs of over {limit} subwords are left out. {hint}")
        for key, (renamer, rate) in examples.renamers.items():
            if renamer.most < rate * len(examples):
                warn(
                    f"few pairs have the same name or number on both sides, so {key}={rate:g} "
                    f"adds only {renamer.most:,} to each epoch."
                )
        return examples

    def validator(self, pipeline: Any, settings: Settings, warn: Warn) -> Validator:
        """It also gives the BLEU of greedy translations."""
        pairs = _sample(self.data.val, MOST_EXAMPLES)
        if not len(examples := _examples(pipeline, pairs)):
            limit, hint = settings.search.max_length, "Raise max_length with --set."
            raise InputError(f"every validation pair is longer than {limit} subwords. {hint}")
        sources = [pairs.sources[row] for row in examples.rows]
        bleu = bleu_against([composed(pairs.targets[row]) for row in examples.rows])

        def glance() -> tuple[dict[str, float], list[str]]:
            written = pipeline.hypotheses(sources, beam=1)
            samples = spread(list(zip(sources, written, strict=True)), 2)
            return {"val_bleu": bleu(written)}, ["  →  ".join(sample) for sample in samples]

        return Validator(pipeline.model, examples.cover(BATCH_TOKENS), glance)

    @classmethod
    def test(
        cls,
        data: Any,
        pair: str | None,
        encoding: str | None,
        split: str | None,
        pipeline: Any,
        known: Known,
    ) -> Test:
        data = data.data if isinstance(data, Task) else data
        pairs, which = pairs_to_score(data, pair, split, pipeline.languages, known, encoding)
        # A pair with a blank side tests nothing. A translation has its accents composed.
        kept = [(source, composed(target)) for source, target in pairs if source and target]
        if not kept:
            raise InputError(f"one side is blank in {which}.")
        if blank := len(pairs) - len(kept):
            which += f", less {blank:,} with one side blank"
        pairs = Pairs(*map(list, zip(*kept, strict=True)))
        named = [side.name for side in parse_pair(pair)] if pair else getattr(data, "languages", ())
        return Test(cls(data), pairs, which, languages=named)

    def score(
        self, pipeline: Any, test: Test, seen: Seen, name: str, **decoding: Any
    ) -> Evaluation:
        pairs, beam, prefix = test.content, decoding["beam"], decoding["prefix"].strip()
        if fault := other_languages(name, pipeline.languages, test.languages):
            raise InputError(f"{fault} To score them anyway, number the sides, as in --pair 1,2.")
        # A published model has no direction of its own: its prefix gives it one.
        is_unsaid = pipeline.corpus_fingerprint and not test.languages
        if is_unsaid and reads_better_reversed(pipeline, pairs):
            raise InputError(
                f"these pairs are the wrong way round: {name} translates "
                f"{' to '.join(pipeline.languages)}, and fits them far better reversed. "
                "Give --pair 2,1, or if they are right, --pair 1,2."
            )

        written = pipeline.hypotheses(pairs.sources, **decoding)
        figures = score(written, pairs.targets)._asdict() | {"beam": beam or pipeline.search.beam}
        examples = _examples(
            pipeline, Pairs([f"{prefix} {s}".strip() for s in pairs.sources], pairs.targets)
        )
        figures |= {"loss": None, "loss_per_character": None}
        if len(examples):
            figures |= loss_figures(pipeline.model, examples.cover(BATCH_TOKENS))
        if len(examples) == len(pairs):
            characters = sum(len(t) + 1 for t in pairs.targets)  # END stands for the line's end
            figures["loss_per_character"] = figures["loss"] * examples.tokens / characters

        new = np.flatnonzero(~(seen.has(pairs.sources) | seen.has(pairs.targets))).tolist()
        figures["seen"] = len(pairs) - len(new)
        if 0 < len(new) < len(pairs):
            unseen = [written[i] for i in new], [pairs.targets[i] for i in new]
            figures["bleu_unseen"] = score(*unseen).bleu
        return Evaluation(figures, written)

    def showcase(self, pipeline: Any) -> tuple[list[str], list[list[Any]]]:
        corpus, lines = self.data, ["Sentences that the model was not trained on:"]
        shown = _sample(pairs := corpus.test or corpus.val, 5)
        written = pipeline.hypotheses(shown.sources)
        for (source, reference), text in zip(shown, written, strict=True):
            lines += ["", f"  {source}", f"  {text}"]
            lines += [f"  (reference: {reference})"] * (text != reference)
        if corpus.is_toy:
            scores = pipeline.evaluate(pairs.sources, pairs.targets)
            lines.append(
                f"\n{scores.exact:.1%} of {scores.sentences} held-out synthetic sentences are "
                "exactly right. This model knows the toy grammar's words and no others. For real "
                f"English and German, run:\n  {own_command('train', 'tatoeba', '--minutes', 10)}"
            )
        sentence = corpus.val.sources[len(corpus.val) // 2].lstrip("-")
        return lines, [["translate", "--text", sentence], ["evaluate"]]


class MarianTranslation(Translation):
    family, in_words = "marian", "a Marian translator"
    model, config = models.Marian, models.MarianConfig
    tokenizer, published_tokenizer = MarianTokenizer, MarianTokenizer.of


class T5Translation(Translation):
    family, in_words, commands = "t5", "a T5", ("generate", "translate")
    model, config, pipeline = models.T5, models.T5Config, TextToText


def reads_better_reversed(translator: Translator, pairs: Pairs) -> bool:
    """A file need not name its languages. But the model can tell which of them it writes."""
    sample = _sample(pairs, 40)
    ways = sample, Pairs(sample.targets, sample.sources)
    given, turned = (_examples(translator, way).cover(BATCH_TOKENS) for way in ways)
    model = translator.model
    return bool(given and turned) and mean_loss(model, turned) < 0.8 * mean_loss(model, given)


def other_languages(who: object, own: Sequence[str], given: Sequence[str]) -> str | None:
    """What to say, if both a model and some pairs name their languages, and these differ."""
    codes = [[language_of(name) for name in names] for names in (own, given)]
    if any(a and b and a != b for a, b in zip(*codes, strict=False)):
        return f"{who} translates {' to '.join(own)}, and these pairs are {' to '.join(given)}."
    return None


def _examples(translator: Translator, pairs: Pairs) -> Examples:
    tokenizer, limit = translator.tokenizer, translator.search.max_length
    return Examples(pairs.sources, pairs.targets, tokenizer, limit, tokenizer.start, tokenizer.end)


def _sample(pairs: Pairs, most: int) -> Pairs:
    return Pairs(spread(pairs.sources, most), spread(pairs.targets, most))

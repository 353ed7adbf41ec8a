"""Learning to give a label to an image, or to a text."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from minitfm import models
from minitfm.context import no_grad
from minitfm.data.corpus import RULES
from minitfm.data.dataset import Example
from minitfm.data.image_folder import LAYOUT, LabelledImages, load_image_folder
from minitfm.data.images import ImageProcessor
from minitfm.data.labelled_text import LabelledTexts, load_labelled_text
from minitfm.data.source import Source
from minitfm.data.tokenizer import require_spelled
from minitfm.errors import InputError
from minitfm.models.contract import logits_of
from minitfm.pipelines.classifier import ImageClassifier, TextClassifier
from minitfm.pipelines.kernels import on_kernels
from minitfm.pretrained.image_processor import image_processor
from minitfm.runs.presets import PUBLISHED_RECIPE
from minitfm.runs.settings import Settings
from minitfm.runs.tasks.task import Stored, Task, Test, Warn
from minitfm.runs.tasks.validation import BATCH_TOKENS, loss_figures
from minitfm.terminal import quoted


class Classification(Task):
    commands, measure = ("classify",), "accuracy"

    def check(self) -> None:
        if len(labels := self.data.labels) < 2:
            raise InputError(f"{self.data.description} has only one label. It needs two or more.")
        if len(labels) > len(self.data.examples) / 2 and self.data.pair:
            turned = quoted(",".join(self.data.pair.split(",")[::-1]))
            raise InputError(
                f"{self.data.description} has {len(labels):,} different labels, too many to learn "
                f"from so few texts. If the columns are the wrong way round, give --pair {turned}."
            )
        super().check()
        self.numbers(self.data.val + self.data.test, sorted({e.label for e in self.data.train}))

    def numbers(self, part: Sequence[Example], labels: Sequence[str]) -> list[int]:
        """Each example's label, as its place among these."""
        places = {label: place for place, label in enumerate(labels)}
        if stranger := next((each for each in part if each.label not in places), None):
            raise InputError(
                f"{stranger.place} has the label {stranger.label!r:.40}, which is not among those "
                f"trained on: {', '.join(labels[:10])}{', ...' * (len(labels) > 10)}. Leave it out."
            )
        return [places[each.label] for each in part]

    def glance(self, pipeline: Any, batches: list[Any]) -> tuple[dict[str, float], list[str]]:
        return {"val_accuracy": float(np.mean(np.equal(*_true_and_guessed(pipeline, batches))))}, []

    def figures(self, pipeline: Any, test: Test) -> dict[str, Any]:
        if test.is_published and {*self.data.labels}.isdisjoint(pipeline.labels):
            names = {str(number): name for number, name in enumerate(pipeline.labels)}  # id2label
            content = [e._replace(label=names.get(e.label, e.label)) for e in test.content]
            test = test._replace(content=content)
        examples = self.examples(
            test.content, pipeline, pipeline.model.config.context, warnings.warn
        )
        true, guessed = _true_and_guessed(pipeline, batches := examples.cover(BATCH_TOKENS))
        met, places = np.unique([true, guessed], return_inverse=True)
        np.add.at(confusion := np.zeros((len(met), len(met)), int), tuple(places.reshape(2, -1)), 1)
        labels, counts = [pipeline.labels[i] for i in met], confusion.sum(1)
        return loss_figures(pipeline.model, batches) | {
            "accuracy": float(confusion.trace() / len(true)),
            "baseline": float(counts.max() / len(true)),  # of always guessing the commonest
            "commonest": labels[counts.argmax()],
            "examples": len(true),
            "labels": labels,
            "confusion": confusion.tolist(),  # a row for each true label, a column for each guess
        }


class ImageClassification(Classification):
    family, in_words, preset = "classifier", "a classifier of images", "vit"
    model, config, pipeline = models.VisionTransformer, models.VisionConfig, ImageClassifier
    tokenizer, published_tokenizer = ImageProcessor, staticmethod(image_processor)

    @classmethod
    def published_settings(cls, config: Any) -> Settings:
        return Settings(
            config, replace(PUBLISHED_RECIPE, batch_tokens=8 * config.context, steps=50)
        )

    @classmethod
    def read(cls, data: Any, pair: str | None, encoding: str | None, rules: int = RULES) -> Task:
        if pair or encoding:
            raise InputError(f"this model learns from images, not from text. {LAYOUT}")
        return cls(load_image_folder(data))

    def tokens_in(self, part: Any, config: Any) -> float:
        return len(part) * config.context

    def new_tokenizer(self, settings: Settings) -> tuple[ImageProcessor, str]:
        if settings.model.channels not in (1, 3):
            raise InputError("an image's file is grey or in colour. Set channels to 1 or 3.")
        halfway = [127.5] * settings.model.channels  # brings bytes to between −1 and 1
        processor = ImageProcessor(self.data.labels, settings.model.image_size, halfway, halfway)
        return processor, "labels"

    def adapted(self, start: Stored, name: str, warn: Warn) -> Stored:
        if set(labels := self.data.labels) <= set(start.tokenizer.labels):
            return start
        settings = start.settings.changed({"vocab_size": len(labels)})
        return start._replace(tokenizer=replace(start.tokenizer, labels=labels), settings=settings)

    def examples(self, part: Any, pipeline: Any, window: int, warn: Warn) -> LabelledImages:
        files, labels = [each.input for each in part], self.numbers(part, pipeline.labels)
        return LabelledImages(files, labels, pipeline.tokenizer, window)

    def showcase(self, pipeline: Any) -> tuple[list[str], list[list[Any]]]:
        return [], [["classify", self.data.val[0].input], ["evaluate"]]


class TextClassification(Classification):
    family, in_words, preset = "text_classifier", "a classifier of texts", "bert"
    model, config, pipeline = models.SequenceClassifier, models.ClassifierConfig, TextClassifier
    new_layer = "classifier"

    @classmethod
    def published_settings(cls, config: Any) -> Settings:
        """A text gives one label to learn from, so a step needs more tokens than usual."""
        recipe = {"batch_tokens": 1024, "steps": 1000, "validate_every": 250, "save_every": 250}
        return super().published_settings(config).changed(recipe)

    @classmethod
    def read(cls, data: Any, pair: str | None, encoding: str | None, rules: int = RULES) -> Task:
        return cls(load_labelled_text(Source(data, encoding), pair))

    def fitted(self, settings: Settings) -> Settings:
        """An encoder's settings, with labels in place of the guessing head."""
        shape: dict[str, Any] = asdict(settings.model) | {"guesses": False}
        if not set(self.data.labels) <= set(shape.get("labels", ())):
            shape["labels"] = self.data.labels
        return replace(settings, model=self.config(**shape)).changed({"window": 0})

    def adapted(self, start: Stored, name: str, warn: Warn) -> Stored:
        # It only reads, so an emoji that it cannot spell costs little.
        require_spelled(
            [(list(self.sentences(self.data.train)), start.tokenizer)], name, warn, 0.05
        )
        if (settings := self.fitted(start.settings)).model == start.settings.model:
            return start
        return start._replace(settings=settings)

    def examples(self, part: Any, pipeline: Any, window: int, warn: Warn) -> LabelledTexts:
        texts, labels = [each.input for each in part], self.numbers(part, pipeline.labels)
        examples = LabelledTexts(texts, labels, pipeline.tokenizer, window)
        if cut := examples.cut_short:
            warn(
                f"texts are read up to token {window:,}. That cuts {cut:,} of {len(part):,} short."
            )
        return examples

    def showcase(self, pipeline: Any) -> tuple[list[str], list[list[Any]]]:
        text = " ".join(self.data.val[0].input.split()[:15]).lstrip("-")
        return [], [["classify", "--text", text], ["evaluate"]]


@no_grad()
def _true_and_guessed(pipeline: Any, batches: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    with on_kernels(model := pipeline.model):
        guesses = [logits_of(model, *inputs).numpy().argmax(1) for *inputs, _ in batches]
    return np.hstack([batch.labels for batch in batches]), np.hstack(guesses)

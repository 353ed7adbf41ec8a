"""The task of labelling images. tasks.py says what a task is."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from minitfm.context import no_grad
from minitfm.data.corpus import Corpus
from minitfm.data.image_folder import LAYOUT, ImageFolder, LabelledImages, load_image_folder
from minitfm.data.images import ImageProcessor
from minitfm.data.running_text import Text
from minitfm.errors import InputError
from minitfm.models.contract import logits_of
from minitfm.runs.load import Stored
from minitfm.runs.settings import Settings
from minitfm.training.validation import BATCH_TOKENS, TextValidator, Validation, evenly_spread

FEW_PICTURES = 1000
MOST_VALIDATED = 1000


class Labelling:
    def read(self, data: Any, pair: str | None, encoding: str | None) -> ImageFolder:
        if pair or encoding or isinstance(data, Corpus | Text):
            raise InputError(f"this model learns from images, not from text. {LAYOUT}")
        return data if isinstance(data, ImageFolder) else load_image_folder(data)

    def warning(self, dataset: ImageFolder) -> str | None:
        few = len(dataset.train) < FEW_PICTURES
        return f"{len(dataset.train):,} images will be learned by heart." if few else None

    def warning_about_start(self, loaded: Any, dataset: ImageFolder) -> None:
        return None

    def tokenizer(self, dataset: ImageFolder, settings: Settings) -> tuple[ImageProcessor, str]:
        if settings.model.channels not in (1, 3):
            raise InputError("an image's file is grey or in colour. Set channels to 1 or 3.")
        halfway = [127.5] * settings.model.channels  # brings bytes to between −1 and 1
        return ImageProcessor(dataset.labels, settings.model.image_size, halfway, halfway), "labels"

    def examples(
        self, dataset: ImageFolder, settings: Settings, reader: Any, _: Any
    ) -> LabelledImages:
        return LabelledImages(dataset.train, reader, settings.model.context)

    def validator(
        self, loaded: Any, dataset: ImageFolder, settings: Settings
    ) -> Callable[[], Validation]:
        files = [dataset.val[i] for i in evenly_spread(len(dataset.val), MOST_VALIDATED)]
        held_out = LabelledImages(files, loaded.reader, settings.model.context)
        by_loss = TextValidator(loaded.model, batches := held_out.cover(BATCH_TOKENS), str)

        @no_grad()
        def validate() -> Validation:
            guesses = [logits_of(loaded.model, b.images).numpy().argmax(1) for b in batches]
            accuracy, found = float(np.mean(np.hstack(guesses) == held_out.labels)), by_loss()
            return replace(found, figures=found.figures | {"val_accuracy": accuracy}, samples=[])

        return validate


def relabelled(start: Stored, dataset: ImageFolder, weights: dict[str, np.ndarray]) -> Stored:
    """For other labels, the head in `weights` starts again from zero. The rest knows how to see."""
    if set(dataset.labels) <= set(start.tokenizer.labels):
        return start
    for name in (name for name in weights if name.startswith("head.")):
        weights[name] = np.zeros((*weights[name].shape[:-1], len(dataset.labels)), np.float32)
    settings = start.settings.changed({"vocab_size": len(dataset.labels)})
    return start._replace(
        tokenizer=replace(start.tokenizer, labels=dataset.labels), settings=settings
    )

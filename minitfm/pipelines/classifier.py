"""An image or a text in, labels out: a classifier, and what prepares its input."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from minitfm.context import no_grad
from minitfm.data.images import ImageProcessor
from minitfm.errors import InputError
from minitfm.models import SequenceClassifier, VisionTransformer
from minitfm.models.contract import logits_of
from minitfm.pipelines.base import Pipeline, encoded, require_top
from minitfm.pipelines.encoder import Guess, TextEncoder
from minitfm.pipelines.kernels import on_kernels


@dataclass
class ImageClassifier(Pipeline):
    """What `minitfm.load` returns for a Vision Transformer."""

    model: VisionTransformer
    tokenizer: ImageProcessor
    folder: Path | None = None

    @property
    def labels(self) -> Sequence[str]:
        return self.tokenizer.labels

    def classify(self, image: Any, top: int = 5) -> list[Guess]:
        """The likeliest labels, best first, for a file, a Pillow image or an array of bytes."""
        pixels = self.tokenizer.normalised(self.tokenizer.pixels(image))
        return _likeliest(self, top, pixels[None])

    def attention_maps(self, text: str) -> NoReturn:
        raise InputError(
            "this model reads images, not text. To see its attention, use minitfm.watch."
        )


class TextClassifier(TextEncoder):
    """What `minitfm.load` returns for an encoder with a head that scores labels."""

    model: SequenceClassifier

    @property
    def labels(self) -> Sequence[str]:
        return self.model.config.labels  # type: ignore[attr-defined]

    def classify(self, text: str, top: int = 5) -> list[Guess]:
        """The likeliest labels, best first."""
        if not encoded(text, self.tokenizer):
            raise InputError("there is no text to classify. Give a sentence or more.")
        ids = np.array(self.cut_to_fit([self._all_ids(text)], self.model.config.context))
        return _likeliest(self, top, ids, np.ones(ids.shape, bool))


@no_grad()
def _likeliest(classifier: Any, top: int, *inputs: np.ndarray) -> list[Guess]:
    require_top(top)
    with on_kernels(classifier.model):
        (logits,) = logits_of(classifier.model, *inputs)
    p = (logits.softmax(0) if len(logits) > 1 else logits.sigmoid()).numpy()  # one is yes or no
    return [Guess(classifier.labels[i], float(p[i])) for i in np.argsort(-p)[:top]]

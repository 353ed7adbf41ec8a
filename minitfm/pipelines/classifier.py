"""An image in, labels out: a Vision Transformer, and the reader that prepares its images."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from minitfm import ops
from minitfm.context import no_grad
from minitfm.data.images import ImageProcessor
from minitfm.errors import InputError
from minitfm.models import VisionTransformer
from minitfm.models.contract import logits_of
from minitfm.pipelines.base import Pipeline, require_top
from minitfm.pipelines.encoder import Guess
from minitfm.pipelines.kernels import on_kernels


@dataclass
class Classifier(Pipeline):
    """What `minitfm.load` returns for a Vision Transformer."""

    model: VisionTransformer
    reader: ImageProcessor
    folder: Path | None = None

    @no_grad()
    def classify(self, image: Any, top: int = 5) -> list[Guess]:
        """The likeliest labels, best first, for a file, a Pillow image or an array of bytes."""
        require_top(top)
        pixels = self.reader.normalised(self.reader.pixels(image))
        with on_kernels(self.model):
            (p,) = ops.softmax(logits_of(self.model, pixels[None])).numpy()
        return [Guess(self.reader.labels[i], float(p[i])) for i in np.argsort(-p)[:top]]

    def attention_maps(self, text: str) -> NoReturn:
        raise InputError(
            "this model reads images, not text. To see its attention, use minitfm.watch."
        )

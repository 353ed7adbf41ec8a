"""Labelled images to learn from: a folder for each label. A tenth of each is held out."""

import hashlib
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from minitfm.data.batching import dealt
from minitfm.data.dataset import Dataset, Example
from minitfm.data.images import ImageProcessor
from minitfm.data.load_corpus import Data, paths_in
from minitfm.data.source import Source
from minitfm.data.tokenizer import composed
from minitfm.errors import InputError
from minitfm.machine import usable_memory

LAYOUT = "Name one folder that holds a folder for each label, such as pets/cat and pets/dog."
SUFFIXES = ".png .jpg .jpeg .jfif .webp .gif .bmp .tif .tiff .ppm .pgm".split()  # noqa: SIM905
HIDDEN = re.compile(r"(^|/)(\.|__MACOSX)")


def load_image_folder(data: Data) -> Dataset:
    named = paths_in(data)
    if len(named) != 1 or not (root := named[0]).is_dir():
        raise InputError(f"this model learns from images. {LAYOUT}")
    if splits := [each for each in root.iterdir() if each.name.lower() in ("train", "training")]:
        raise InputError(f"{root} is divided into splits. Name {splits[0]}. {LAYOUT}")
    found, passed_over = _images_in(root)
    # In the order of the hashes, which is as good as random and does not depend on names.
    files: dict[str, list[Example]] = {}
    for digest, (path, label) in sorted(found.items()):
        files.setdefault(label, []).append(Example(path, label, digest.hex(), str(path)))
    if not files:
        raise InputError(f"{root} has no labelled images. {LAYOUT}")
    train = [file for each in files.values() for i, file in enumerate(each) if i % 10 != 1]
    val = [file for each in files.values() for file in each[1::10]]
    content = repr(sorted((digest, label) for digest, (_, label) in found.items()))
    unused = [f"Files left out, as copies or as no labelled image: {passed_over:,}."]
    source, fingerprint = Source(data), hashlib.sha256(content.encode()).hexdigest()
    origin = source.name, root.resolve().name, source.location
    return Dataset(*origin, "image", train, val, [], fingerprint, unused * bool(passed_over))


def _images_in(root: Path) -> tuple[dict[bytes, tuple[Path, str]], int]:
    """Each one's file and label, by the hash of its content; and how many files are not used."""
    found: dict[bytes, tuple[Path, str]] = {}
    paths = [
        path for path in sorted(root.glob("*")) + sorted(root.glob("*/**/*")) if path.is_file()
    ]
    paths = [path for path in paths if not HIDDEN.search(path.relative_to(root).as_posix())]
    for path in paths:
        label, *inner = path.relative_to(root).parts
        if not inner or path.suffix.lower() not in SUFFIXES:
            continue
        if len(inner) > 1:
            raise InputError(f"the label {label} has folders inside it, as {path.parent}. {LAYOUT}")
        digest = hashlib.sha256(path.read_bytes()).digest()
        twin, twins_label = found.setdefault(digest, (path, composed(label)))
        if twins_label != composed(label):
            raise InputError(f"{twin} and {path} are one image with two labels. Remove one.")
    return found, len(paths) - len(found)


class Labelled(NamedTuple):
    """The arguments of `VisionTransformer.loss`."""

    images: np.ndarray
    labels: np.ndarray

    @property
    def tokens(self) -> int:
        """How many predictions are scored."""
        return len(self.labels)

    def split(self, parts: int) -> list["Labelled"]:
        return dealt(self, parts)


class LabelledImages:
    """Images, held in memory at the model's size and served in batches."""

    def __init__(
        self, files: Sequence[Path], labels: Sequence[int], reader: ImageProcessor, tokens: int
    ) -> None:
        """`tokens` is how many the model makes of one image."""
        if (needed := 2 * len(files) * len(reader.mean) * reader.size**2) > usable_memory():
            raise InputError(f"these images need {needed / 1e9:,.0f} GB of memory. Give fewer.")
        self.pixels, self.labels = np.stack(list(map(reader.pixels, files))), np.array(labels)
        self.reader, self.each, self.tokens = reader, tokens, tokens * len(files)

    def batch(self, rows: np.ndarray | slice) -> Labelled:
        return Labelled(self.reader.normalised(self.pixels[rows]), self.labels[rows])

    def stream(self, batch_tokens: int, seed: int = 0, skip: int = 0) -> Iterator[Labelled]:
        """Each batch follows from the seed and its step alone."""
        for step in itertools.count(skip):
            rng, count = np.random.default_rng([seed, step]), max(batch_tokens // self.each, 1)
            yield self.batch(rng.integers(0, len(self.labels), count))

    def cover(self, batch_tokens: int) -> list[Labelled]:
        count = max(batch_tokens // self.each, 1)
        return [self.batch(slice(i, i + count)) for i in range(0, len(self.labels), count)]

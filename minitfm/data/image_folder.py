"""Labelled images to learn from: a folder for each label. A tenth of each is held out."""

import hashlib
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from minitfm.data.images import ImageProcessor
from minitfm.data.load_corpus import Data, paths_in
from minitfm.data.running_text import name_of
from minitfm.data.tokenizer import composed
from minitfm.errors import InputError
from minitfm.machine import usable_memory

LAYOUT = "Name one folder that holds a folder for each label, such as pets/cat and pets/dog."
SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".jfif",
    ".webp",
    ".gif",
    ".bmp",
    ".tif",
    ".tiff",
    ".ppm",
    ".pgm",
)
HIDDEN = re.compile(r"(^|/)(\.|__MACOSX)")


@dataclass(frozen=True, eq=False)
class ImageFolder:
    name: str
    description: str
    labels: list[str]
    train: list[tuple[Path, str]]  # each file, and its label
    val: list[tuple[Path, str]]
    passed_over: int
    fingerprint: str
    location: tuple[str, ...]
    languages, pair, encoding = (), None, None

    def summary(self) -> list[str]:
        labels = ", ".join(self.labels[:10]) + ", ..." * (len(self.labels) > 10)
        unused = f" Files left out, as copies or as no labelled image: {self.passed_over:,}."
        return [
            f"Data: {self.description}: {len(self.train):,} images to train on, and "
            f"{len(self.val):,} to validate.{unused * bool(self.passed_over)}",
            f"Labels: {labels}",
        ]


def load_image_folder(data: Data) -> ImageFolder:
    named = paths_in(data)
    if len(named) != 1 or not (root := named[0]).is_dir():
        raise InputError(f"this model learns from images. {LAYOUT}")
    if splits := [each for each in root.iterdir() if each.name.lower() in ("train", "training")]:
        raise InputError(f"{root} is divided into splits. Name {splits[0]}. {LAYOUT}")
    found, passed_over = _images_in(root)
    # In the order of the hashes, which is as good as random and does not depend on names.
    files: dict[str, list[tuple[Path, str]]] = {}
    for _, (path, label) in sorted(found.items()):
        files.setdefault(label, []).append((path, label))
    train = [file for each in files.values() for i, file in enumerate(each) if i % 10 != 1]
    val = [file for each in files.values() for file in each[1::10]]
    if len(files) < 2 or not val:
        raise InputError(f"{root} needs two labels or more, with several images each. {LAYOUT}")
    digest = hashlib.sha256(repr(sorted((h, label) for h, (_, label) in found.items())).encode())
    place, split = root.resolve(), (sorted(files), train, val, passed_over)
    return ImageFolder(name_of(data), place.name, *split, digest.hexdigest(), (str(place),))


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
        hands = range(min(parts, self.tokens))
        return [Labelled(self.images[i::parts], self.labels[i::parts]) for i in hands]


class LabelledImages:
    """Images, held in memory at the model's size and served in batches."""

    def __init__(
        self, files: Sequence[tuple[Path, str]], reader: ImageProcessor, tokens: int
    ) -> None:
        """`tokens` is how many the model makes of one image."""
        if (needed := 2 * len(files) * len(reader.mean) * reader.size**2) > usable_memory():
            raise InputError(f"these images need {needed / 1e9:,.0f} GB of memory. Give fewer.")
        self.pixels = np.stack([reader.pixels(path) for path, _ in files])
        self.labels = np.array([reader.labels.index(label) for _, label in files])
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

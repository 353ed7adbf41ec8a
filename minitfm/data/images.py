"""From an image's file to the numbers that a Vision Transformer reads."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from minitfm.errors import InputError

if TYPE_CHECKING:
    from PIL import Image

MOST_PIXELS = 80_000_000
ORIENTATION = 274  # the tag in EXIF
TURNS = {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}  # from its values to Pillow's
FORMATS = ["PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "PPM"]  # some others would run a program


@dataclass(frozen=True)
class ImageProcessor:
    """It is to images what a tokenizer is to text. The labels are its vocabulary."""

    file: ClassVar[str] = "pictures.json"  # its name in a run folder
    labels: Sequence[str]
    size: int
    mean: Sequence[float]  # of each channel, on the scale from 0 to 255
    spread: Sequence[float]
    resample: int = 2  # Pillow's number for bilinear

    @classmethod
    def from_bytes(cls, serialized: bytes) -> Self:
        return cls(**json.loads(serialized))

    @property
    def serialized(self) -> bytes:
        return json.dumps(asdict(self), indent=2).encode()

    def __len__(self) -> int:
        return len(self.labels)

    def pixels(self, image: Any) -> np.ndarray:
        """A file, a Pillow image or an array of bytes → bytes, [channels, size, size]."""
        image, mode = _flattened(opened(image)), "L" if len(self.mean) == 1 else "RGB"
        image = image if image.mode == mode else image.convert(mode)  # a large one is not copied
        image = image.resize((self.size, self.size), self.resample)
        return np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)

    def normalised(self, pixels: np.ndarray) -> np.ndarray:
        mean, spread = (np.array(x, np.float32)[:, None, None] for x in (self.mean, self.spread))
        return (pixels - mean) / spread


def opened(image: Any) -> "Image.Image":
    from PIL import Image

    if isinstance(image, np.ndarray):
        if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,), (4,)):
            raise InputError("give an array as uint8, [height, width] or [height, width, 3].")
        return Image.fromarray(image)
    if isinstance(image, Image.Image):
        return _upright(image)
    if isinstance(image, str | Path) and Path(image).is_dir():
        raise InputError(f"{image} is a folder. Name its images, as in {Path(image, '*.jpg')}.")
    if not isinstance(image, str | Path) or not Path(image).expanduser().is_file():
        raise InputError(f"there is no file {str(image)[:200]}. Name an image on this machine.")
    try:
        with Image.open(Path(image).expanduser(), formats=FORMATS) as stored:
            if stored.width * stored.height <= MOST_PIXELS:
                return _upright(stored)
    except Image.DecompressionBombError:
        pass
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(
            f"{image} is damaged, or is not an image that minitfm reads. "
            "Save it as PNG or JPEG, or leave it out."
        ) from error
    raise InputError(f"{image} has over {MOST_PIXELS:,} pixels. Save a smaller copy.")


def _upright(image: "Image.Image") -> "Image.Image":
    """A camera stores its pixels as the sensor lay, with a note of how to turn them."""
    image.load()
    turn = TURNS.get(image.getexif().get(ORIENTATION, 1))
    return image if turn is None else image.transpose(turn)  # type: ignore[arg-type]


def _flattened(image: "Image.Image") -> "Image.Image":
    """As a viewer shows it: 8 bits deep, and on white where it is transparent."""
    from PIL import Image

    if image.mode.startswith(("I", "F")):
        deep = np.asarray(image, np.float32)  # floats and 32-bit numbers do not say where white is
        whites = [65_535] if "16" in image.mode else [1, 255, 65_535]
        brightest = np.nan_to_num(deep, posinf=0).max()  # after a filter, it may be past white
        deep = deep / next((white for white in whites if brightest < 2 * white), brightest)
        image = Image.fromarray(np.rint(255 * np.nan_to_num(deep).clip(0, 1)).astype(np.uint8))
    if not image.has_transparency_data:
        return image
    paper = Image.new("RGB", image.size, "white")
    paper.paste(image := image if image.mode == "RGBA" else image.convert("RGBA"), mask=image)
    return paper

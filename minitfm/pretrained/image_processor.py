"""A published ViT's way of preparing an image, from its preprocessor_config.json."""

import numpy as np

from minitfm.data.images import ImageProcessor
from minitfm.errors import InputError
from minitfm.pretrained.checkpoint import LAYOUTS, blaming
from minitfm.pretrained.files import Files
from minitfm.pretrained.options import Options


def image_processor(files: Files) -> ImageProcessor:
    files.require(name := "preprocessor_config.json")
    config = LAYOUTS["vit"].config(Options(files.config), ())
    options, side = Options(files.read_json(name) or {}, file=name), config.image_size
    with blaming(files):
        options.require(do_center_crop=False, do_pad=False)
        if (size := options.get("size", 224)) not in (side, {"height": side, "width": side}):
            raise InputError(
                f"its {name} has size={size}, and its model reads {side} × {side}. Fix it."
            )
        try:
            # They multiply the bytes by `scale` first. Dividing the other two by it is the same.
            scale = options.get("rescale_factor", 1 / 255) if options.get("do_rescale", True) else 1
            given = options.get("image_mean", 0.5), options.get("image_std", 0.5)
            mean, spread = (
                (np.broadcast_to(x, config.channels) / scale).tolist()
                for x in (given if options.get("do_normalize", True) else (0, 1))
            )
            fits = options.get("resample", 2) in range(6) and min(spread) > 0
        except (TypeError, ValueError, AttributeError):
            fits = False
        if not fits or config.channels not in (1, 3):
            raise InputError(f"its {name} does not describe grey or colour images. Fix it.")
    labels = Options(files.config).labels()
    return ImageProcessor(labels, side, mean, spread, options.get("resample", 2))

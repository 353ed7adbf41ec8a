"""minitfm classify: the likeliest labels for each image, one a line, best first."""

import glob
from argparse import ArgumentParser, Namespace
from pathlib import Path

from minitfm.cli.options import add_architecture, add_device, place, print_json, show_guesses
from minitfm.data.image_folder import SUFFIXES
from minitfm.errors import InputError
from minitfm.runs.load import load_for
from minitfm.terminal import show


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a run folder, a Hugging Face folder or a hub name")
    add("images", nargs="+", metavar="IMAGE", help="a PNG, JPEG, WebP, GIF, BMP or TIFF file")
    add("--top", type=int, default=5, metavar="K", help="labels for each image (default: 5)")
    add("--json", action="store_true", help="print one JSON object for each image")
    add_device(parser)
    add_architecture(parser)


def run(arguments: Namespace) -> int:
    if Path(arguments.model).suffix.lower() in SUFFIXES and Path(arguments.model).is_file():
        raise InputError("name the model before the images, such as google/vit-base-patch16-224.")
    classifier = load_for("classify", arguments.model, arguments.architecture)
    files = [file for name in arguments.images for file in _expanded(name)]
    place(classifier, arguments.device, len(files) * classifier.model.config.context)
    for number, file in enumerate(files):
        guesses = classifier.classify(file, arguments.top)
        if arguments.json:
            labels = [{"label": text, "probability": p} for text, p in guesses]
            print_json({"image": file, "labels": labels})
            continue
        if len(files) > 1:
            show("\n" * bool(number) + f"{file}:")
        show_guesses(guesses)
    return 0


def _expanded(name: str) -> list[str]:
    """Windows' shells pass *.jpg on as it is."""
    return [name] if Path(name).exists() else sorted(glob.glob(name)) or [name]

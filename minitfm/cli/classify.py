"""minitfm classify: the likeliest labels for each image or text, one a line, best first."""

import glob
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from minitfm.cli.options import (
    add_architecture,
    add_device,
    add_encoding,
    place,
    print_json,
    show_guesses,
)
from minitfm.data.image_folder import SUFFIXES
from minitfm.data.readers.text import TextReader
from minitfm.errors import InputError
from minitfm.pipelines.classifier import TextClassifier
from minitfm.runs.load import load_for
from minitfm.terminal import END_OF_INPUT, show


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a run folder, a Hugging Face folder or a hub name")
    add("images", nargs="*", metavar="IMAGE", help="a PNG, JPEG, WebP, GIF, BMP or TIFF file")
    add("--text", metavar="TEXT", help="label this (default: each line of standard input)")
    add("--top", type=int, default=5, metavar="K", help="labels for each (default: 5)")
    add("--json", action="store_true", help="print one JSON object for each")
    add_encoding(parser)
    add_device(parser)
    add_architecture(parser)


def run(arguments: Namespace) -> int:
    if Path(arguments.model).suffix.lower() in SUFFIXES and Path(arguments.model).is_file():
        raise InputError("name the model before the images, such as google/vit-base-patch16-224.")
    classifier = load_for("classify", arguments.model, arguments.architecture)
    files = [file for name in arguments.images for file in _expanded(name)]
    if reads_text := isinstance(classifier, TextClassifier):
        if files:
            raise InputError(
                "this model labels texts. Give one with --text, or lines on standard input."
            )
    elif not files or arguments.text is not None:
        raise InputError("this model labels images. Name their files, and leave out --text.")
    place(classifier, arguments.device, max(len(files), 1) * classifier.model.config.context)
    inputs: Any = files or (
        [arguments.text] if arguments.text is not None else _lines(arguments.encoding)
    )
    for number, each in enumerate(inputs):
        guesses = classifier.classify(each, arguments.top)
        if arguments.json:
            labels = [{"label": text, "probability": p} for text, p in guesses]
            print_json({"text" if reads_text else "image": each, "labels": labels})
            continue
        if len(files) != 1 and arguments.text is None:
            show("\n" * bool(number) + f"{each}:")
        show_guesses(guesses)
    return 0


def _lines(encoding: str | None) -> Iterator[str]:
    if sys.stdin.isatty():
        print(f"Type a text and press Enter. {END_OF_INPUT} ends.", file=sys.stderr)
    for lines in TextReader("standard input", encoding).lines(sys.stdin.buffer):
        yield from filter(str.strip, lines)
        sys.stdout.flush()


def _expanded(name: str) -> list[str]:
    """Windows' shells pass *.jpg on as it is."""
    return [name] if Path(name).exists() else sorted(glob.glob(name)) or [name]

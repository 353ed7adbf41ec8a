"""minitfm translate: lines in, and their translations out as they are made."""

import io
import re
import sys
import time
import warnings
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterator
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Any

from minitfm.cli.options import (
    add_architecture,
    add_beam,
    add_device,
    add_encoding,
    add_logits_processor,
    add_prefix,
    output_file,
    place,
    print_json,
    processor_in,
)
from minitfm.data.readers.text import DAMAGED, TextReader
from minitfm.errors import InputError
from minitfm.files import is_one_file, replacing
from minitfm.machine import choose_device
from minitfm.pipelines.base import tokens_to_translate
from minitfm.pipelines.translator import Translator
from minitfm.runs.load import load_for
from minitfm.terminal import END_OF_INPUT, emit

FIRST_GROUP, LARGEST_GROUP = 32, 2048  # lines: few for a quick first answer, then many for speed
SECONDS_BETWEEN_REPORTS = 10


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "model",
        nargs="?",
        metavar="MODEL",
        help="a run folder, or a published Marian or T5 model (default: the bundled translator)",
    )
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--text", metavar="TEXT", help="translate this (default: standard input)")
    instead("--input", metavar="FILE", help="translate the lines of this file")
    add("--output", metavar="FILE", help="write the translations to this file, in UTF-8")
    add_encoding(parser)
    add_beam(parser)
    add(
        "--alpha",
        type=float,
        metavar="A",
        help="the length penalty; higher gives longer translations",
    )
    add("--n-best", type=int, metavar="N", help="print line number, score and text of the N best")
    add_prefix(parser)
    about = "translate a line sentence by sentence, or whole (default: the model's)"
    add("--split", action=BooleanOptionalAction, help=about)
    add("--json", action="store_true", help="print one JSON object for each line, with scores")
    add_device(parser)
    add_architecture(parser)
    add_logits_processor(parser)


def run(arguments: Namespace) -> int:
    if (
        re.search(r"\.txt$| .*[.!?]$|^[\w',]+( [\w',]+)+$", arguments.model or "")
        and not Path(arguments.model).is_dir()
    ):
        raise InputError("MODEL is a folder. Give a sentence with --text, or a file with --input.")
    translator = load_for("translate", arguments.model, arguments.architecture)
    translator.logits_processor = processor_in(arguments) or translator.logits_processor
    choose_device(arguments.device, 0)  # a GPU that is asked for and lacking is told before reading
    _answer(translator, [], 1, arguments)  # and so is a bad option
    reader = TextReader(arguments.input or "standard input", arguments.encoding)
    with ExitStack() as files:
        if arguments.text is not None:
            stream: Any = io.BytesIO(arguments.text.encode(errors="replace"))
            reader = TextReader("--text", "utf-8")
        elif arguments.input:
            stream = files.enter_context(Path(arguments.input).expanduser().open("rb"))
        elif (stream := sys.stdin.buffer).isatty():
            print(f"Type a sentence and press Enter. {END_OF_INPUT} ends.", file=sys.stderr)
        if arguments.output:
            output = output_file(arguments.output, arguments, [translator.folder])
            file = files.enter_context(replacing(output))
            text = io.TextIOWrapper(file, "utf-8", newline="\n", write_through=True)
            files.callback(text.detach)
            files.enter_context(redirect_stdout(text))
        elif is_one_file(stream, sys.stdout):
            raise InputError("the output is added to the input, and would never end. Use --output.")
        _translate(translator, reader.lines(stream), arguments)
    return 0


def _translate(translator: Translator, arrivals: Iterator[list[str]], arguments: Namespace) -> None:
    done, reported, is_damaged = 0, time.monotonic(), False
    for lines in _groups(translator, arrivals, arguments):
        for number, line in enumerate(lines, done + 1):
            if DAMAGED in line and not is_damaged:
                is_damaged = True
                warnings.warn(f"line {number} has damaged bytes. Try --encoding.", stacklevel=1)
        _answer(translator, lines, done + 1, arguments)
        sys.stdout.flush()
        done += len(lines)
        if len(lines) > FIRST_GROUP and time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
            print(f"Translated {done:,} lines", file=sys.stderr)
            reported = time.monotonic()


def _groups(
    translator: Translator, arrivals: Iterator[list[str]], arguments: Namespace
) -> Iterator[list[str]]:
    """The size of the job shows only as it arrives, so the model may move to a GPU on the way."""
    size, tokens = FIRST_GROUP, 0.0
    for lines in arrivals:
        is_first = tokens == 0
        tokens += 1 + tokens_to_translate(lines, arguments.beam or translator.search.beam)
        place(translator, arguments.device, tokens, announce=is_first)
        while lines:
            yield lines[:size]
            lines, size = lines[size:], min(4 * size, LARGEST_GROUP)


def _answer(translator: Translator, lines: list[str], first: int, arguments: Namespace) -> None:
    search = arguments.beam, arguments.alpha
    options = {"prefix": arguments.prefix, "split": arguments.split, "first_number": first}
    if arguments.n_best is None and not arguments.json:
        for translation in translator.translate(lines, *search, **options):
            emit(translation)
        return
    n = 1 if arguments.n_best is None else arguments.n_best
    for number, candidates in enumerate(translator.n_best(lines, n, *search, **options), first):
        if arguments.json:
            print_json({"translations": [each._asdict() for each in candidates]})
        else:
            emit("\n".join(f"{number}\t{each.score:.4f}\t{each.text}" for each in candidates))

"""Arguments and printing that several commands share."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from minitfm.data.held_out import SPLITS
from minitfm.decoding.processors import LogitsProcessor
from minitfm.errors import InputError
from minitfm.files import writable
from minitfm.machine import choose_device, describe_device
from minitfm.runs.folder import RunFolder
from minitfm.runs.own_code import code_of
from minitfm.terminal import show

# JSON may leave these as they are, but they can end a line or steer a terminal.
ESCAPED = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}


def add_device(parser: ArgumentParser, default: str = "auto") -> None:
    parser.add_argument(
        "--device",
        choices=["auto", "cpu", "cuda"],
        default=default,
        help=f"auto uses a GPU if one works, unless the job is small (default: {default})",
    )


def add_architecture(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--architecture",
        metavar="FILE.py:Class",
        help="a model class of your own, in a Python file",
    )


def add_logits_processor(parser: ArgumentParser, **how: Any) -> None:
    about = "a function(ids, logits) of your own, which changes the logits of each next token"
    parser.add_argument("--logits-processor", metavar="FILE.py:function", help=about, **how)


def processor_in(arguments: Namespace) -> LogitsProcessor:
    if (given := arguments.logits_processor) == "none":  # in place of the run's own
        return lambda ids, logits: logits
    if code := code_of("logits_processor", given):
        return code.value
    if given:
        raise InputError(f"--logits-processor takes FILE.py:function, not {given!r}.")
    return None


def add_encoding(parser: ArgumentParser) -> None:
    about = "the text's encoding, such as utf-8 or cp1250 (default: detected)"
    parser.add_argument("--encoding", metavar="NAME", help=about)


def add_beam(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--beam", type=int, metavar="K", help="beam width; 1 is greedy (default: the model's)"
    )


def add_prefix(parser: ArgumentParser) -> None:
    about = 'put before each sentence; T5 needs one, such as "translate English to German:"'
    parser.add_argument("--prefix", default="", metavar="TEXT", help=about)


def add_scoring(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--pair", metavar="en-de", help="languages or columns (default: the model's)")
    add("--split", choices=SPLITS, help="the split to score; the last three are multi30k's")
    add_encoding(parser)
    add_beam(parser)
    add_prefix(parser)
    add_device(parser)
    add("--json", action="store_true", help="print one JSON object")


def output_file(name: str, arguments: Namespace, runs: Sequence[Any] = ()) -> Path:
    """It must not be standard input, nor the command's data, nor the data of one of its runs."""
    reads: list[Any] = [
        0,
        *(vars(arguments).get("data") or ()),
        *filter(None, [vars(arguments).get("input")]),
    ]
    for run in filter(None, runs):
        with suppress(InputError):  # a published model has none
            reads += RunFolder(Path(run).expanduser()).read_description()[1].location
    return writable(name, reads)


def print_json(record: Any) -> None:
    print(json.dumps(record, ensure_ascii=False).translate(ESCAPED))


def show_guesses(guesses: Sequence[tuple[str, float]]) -> None:
    width = max(len(text) for text, _ in guesses)
    for text, probability in guesses:
        show(f"{text:{width}}  {probability:6.1%}")


def announced_device(requested: str, operations: float) -> str:
    device = choose_device(requested, operations)
    if requested == "auto":
        print(f"Device: {describe_device(device, requested, operations)}", file=sys.stderr)
    return device


def place(loaded: Any, requested: str, tokens: float, announce: bool = True) -> None:
    """Moves a model to the device for a job of that many tokens. A change is always announced."""
    operations = loaded.operations(tokens)
    if announce or choose_device(requested, operations) != loaded.device:
        loaded.to(announced_device(requested, operations))

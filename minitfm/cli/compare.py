"""minitfm compare: one table, and one plot, for several runs."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from minitfm.cli.options import add_logits_processor, add_scoring, output_file, print_json
from minitfm.errors import InputError
from minitfm.experiments.compare import Comparison, compare
from minitfm.files import replacing
from minitfm.terminal import printable

PICTURES = (".png", ".svg", ".pdf")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", metavar="RUN", help="run folders; each is tested against the first")
    about = "what to score, as in evaluate (default: the first run's validation split)"
    add("--data", nargs="+", metavar="DATA", help=about)
    add("--plot", metavar="FILE", help="draw the validation curves and the scores")
    add_scoring(parser)
    about = "the class of a run that has one of its own; give it once for each class"
    add("--architecture", action="append", metavar="FILE.py:Class", help=about)
    add_logits_processor(parser, action="append")


def run(arguments: Namespace) -> int:
    plot = arguments.plot and output_file(arguments.plot, arguments, arguments.runs)
    if plot and plot.suffix.lower() not in PICTURES:
        raise InputError(f"cannot draw {plot}. End its name in {', '.join(PICTURES)}.")
    keys = (
        "pair",
        "encoding",
        "split",
        "beam",
        "prefix",
        "device",
        "architecture",
        "logits_processor",
    )
    found = compare(arguments.runs, arguments.data, **{key: vars(arguments)[key] for key in keys})
    show(found, plot, arguments.json)
    return 0


def show(comparison: Comparison, plot: Path | None, as_json: bool) -> None:
    if as_json:
        print_json(asdict(comparison))
    else:
        print(comparison)
    if plot:
        with replacing(plot) as file:
            comparison.picture().savefig(file, format=plot.suffix[1:].lower())
        print(printable(f"Drew {plot}"), file=sys.stderr)

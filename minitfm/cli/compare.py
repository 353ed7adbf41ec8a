"""minitfm compare: one table, and one plot, for several runs."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from minitfm.cli.options import add_logits_processor, add_scoring, print_json, writable
from minitfm.errors import InputError
from minitfm.experiments.compare import Comparison, compare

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
    plot = writable(arguments.plot)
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
        comparison.picture().savefig(plot)
        print(f"Drew {plot}", file=sys.stderr)

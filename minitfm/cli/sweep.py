"""minitfm sweep: a run for each combination of settings and seeds, and then their comparison."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from minitfm.cli import train
from minitfm.cli.compare import show
from minitfm.errors import InputError
from minitfm.experiments.sweep import sweep
from minitfm.terminal import printable


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    about = "a setting and the values to try; with several, every combination is tried"
    add("--vary", nargs="+", action="extend", default=[], metavar="KEY=A,B,C", help=about)
    add("--seeds", type=int, default=1, metavar="N", help="seeds for each combination (default: 1)")
    add("--out", required=True, metavar="DIR", help="the folder for the runs and for compare.png")
    add("--resume", action="store_true", help="not needed: a sweep always goes on where it stopped")
    add("--json", action="store_true", help="print the comparison as one JSON object")
    train.add_training_arguments(parser)


def run(arguments: Namespace) -> int:
    vary: dict[str, list[str]] = {}
    for assignment in arguments.vary:
        key, equals, values = assignment.partition("=")
        if not equals:
            raise InputError(
                f"--vary takes KEY=A,B,C, as in --vary heads=1,2,4, not {assignment!r}. "
                "DATA goes before it."
            )
        listed = (value.strip() for value in values.split(",") if value.strip())
        vary.setdefault(key.strip().replace("-", "_"), []).extend(listed)
    keys = "seeds", "out", "pair", "encoding", "preset", "init", "device"
    options = {key: vars(arguments)[key] for key in keys}
    comparison, failures = sweep(
        arguments.data, vary=vary, **options, **train.settings_in(arguments)
    )
    show(comparison, Path(arguments.out).expanduser() / "compare.png", arguments.json)
    for name, why in failures.items():
        print(printable(f"minitfm: {name} failed, and is not in the table: {why}"), file=sys.stderr)
    return 1 if failures else 0

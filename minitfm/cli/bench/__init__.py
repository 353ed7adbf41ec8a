"""minitfm bench: a table or JSON, and a plot. The exit status is 1 if a measurement failed."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any, TextIO

from minitfm.cli.bench import plot, suite
from minitfm.errors import InputError
from minitfm.files import writable, write_file
from minitfm.terminal import printable
from minitfm.viz.plots import png_bytes


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--json", action="store_true", help="print JSON; the table goes to standard error")
    add("--plot", type=Path, default="bench.png", metavar="FILE", help="default: bench.png")
    add("--quick", action="store_true", help="fewer and smaller sizes: seconds, not a minute")


def run(arguments: Namespace) -> int:
    if (picture := writable(arguments.plot)).suffix.lower() != ".png":
        raise InputError(f"cannot draw {picture}. Give --plot a .png file.")
    sizes = suite.QUICK if arguments.quick else suite.FULL
    machine, table = suite.describe_machine(sizes), sys.stderr if arguments.json else sys.stdout
    columns = _print_heading(machine, table)
    rows: list[dict[str, Any]] = []
    for row in suite.measure(sizes, machine):
        _print_row(row, rows[-1] if rows else None, columns, table)
        rows.append(row)

    results = {"machine": machine, "rows": rows}
    if arguments.json:
        print(json.dumps(results, indent=2))
    write_file(picture, png_bytes(plot.draw(results)))
    print(printable(f"\nThe plot is in {picture}."), file=sys.stderr)
    return 1 if any(row["errors"] for row in rows) else 0


def _print_heading(machine: dict[str, Any], table: TextIO) -> list[str]:
    lines, columns = [f"CPU: {machine['cpu_cores']} cores, in fp32"], ["cpu"]
    if machine["gpu"]:
        lines.append(f"GPU: {machine['gpu']}, with the array ops in fp32")
        columns.append("gpu_arrays")
    else:
        lines.append(f"No GPU: {machine['no_gpu_because']}.")
    if precision := machine["fast_precision"]:
        lines[-1] += f" and the fast path in {precision} (decoding in fp32)"
        columns.append("gpu_fast")
    lines.append(f"Unless it is varied: {machine['unless_varied']}")
    lines.append("Median milliseconds after a warm-up. An op is timed forward and backward.\n")
    titles = "".join(f"{plot.LABELS[column]:>16}" for column in columns)
    lines.append(f"{'':8}{titles}{'  GPU speed-up' if machine['gpu'] else ''}")
    print(*lines, sep="\n", file=table, flush=True)
    return columns


def _print_row(
    row: dict[str, Any], previous: dict[str, Any] | None, columns: list[str], table: TextIO
) -> None:
    if not previous or (previous["work"], previous["axis"]) != (row["work"], row["axis"]):
        print(f"{row['work']}, by {row['axis']}", file=table)
    cells = dict.fromkeys(row["errors"], "FAILED")
    cells |= {column: f"{1000 * seconds:,.2f}" for column, seconds in row["seconds"].items()}
    line = f"{row['size']:>8}" + "".join(f"{cells.get(column, '-'):>16}" for column in columns)
    if ratio := suite.speed_up(row):
        line += f"{ratio:13.2f}×"
    errors = [f"{'':10}{plot.LABELS[column]}: {error}" for column, error in row["errors"].items()]
    print(line, *errors, sep="\n", file=table, flush=True)

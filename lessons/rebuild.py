"""Runs the lessons, and rewrites their output, figures and quoted source, and what lists them."""

import argparse
import difflib
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from lessons.diagrams import diagrams_of
from lessons.diagrams.workshop import tower
from lessons.tools import generated, running
from lessons.tools.joined import joined_files
from lessons.tools.pages import FOLDER, Lesson, LessonError, lesson_paths
from minitfm.viz.plots import png_bytes


def rebuild(path: Path, *, run: bool = True, also: Sequence[str] = ()) -> None:
    """Nothing is written unless every block succeeds."""
    lesson = Lesson.read(path)
    generated.refresh(lesson)
    for result in running.run(lesson, also) if run else []:
        result.block.output = result.printed
        if result.figure is not None:
            picture = path.parent / "figures" / f"{result.block.options['figure']}.png"
            picture.write_bytes(png_bytes(result.figure))
    for name, drawing in diagrams_of(lesson.number).items():
        _write(path.parent / "figures" / name, str(drawing))
    _write(path, str(lesson))


def verify(path: Path, *, also: Sequence[str] = ()) -> None:
    """Raises LessonError if any block fails, or prints something other than the lesson shows."""
    faults = []
    for result in running.run(Lesson.read(path), also):
        block = result.block
        if result.figure is not None:
            png_bytes(result.figure)  # some mistakes come to light only in the drawing
        if not running.agrees(block, result.printed):
            lines = block.output.splitlines(), result.printed.splitlines()
            faults.append(f"{path.name}:{block.line}: the output has changed.")
            faults += difflib.unified_diff(*lines, "in the lesson", "printed now", lineterm="")
    if faults:
        raise LessonError("\n".join(faults))


def other_files(folder: Path) -> dict[Path, str]:
    """What is generated besides the lessons."""
    return {
        folder / "README.md": generated.index_text(folder),
        **{FOLDER / "workshop" / name: text for name, text in joined_files().items()},
        FOLDER / "figures" / "workshop.svg": str(tower()),
    }


def _write(path: Path, text: str) -> None:
    if not path.exists() or text != path.read_text(encoding="utf-8"):
        path.write_text(text, encoding="utf-8", newline="\n")


def main(argv: Sequence[str] | None = None, folder: Path = FOLDER) -> int:
    parser = argparse.ArgumentParser(prog="python -m lessons.rebuild", description=__doc__)
    parser.add_argument("numbers", nargs="*", type=int, metavar="N", help="default: every lesson")
    parser.add_argument("--downloads", action="store_true", help="also run blocks that download")
    parser.add_argument("--long", action="store_true", help="also run blocks that take minutes")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--text", action="store_true", help="run nothing: only quotes and links")
    mode.add_argument("--verify", action="store_true", help="write nothing: only compare output")
    arguments = parser.parse_args(argv)
    also = ["download"] * arguments.downloads + ["long"] * arguments.long
    try:
        for path in lesson_paths(arguments.numbers, folder):
            began = time.perf_counter()
            if arguments.verify:
                verify(path, also=also)
            else:
                rebuild(path, run=not arguments.text, also=also)
            print(f"{time.perf_counter() - began:5.1f} s  {path.name}", flush=True)
        if not arguments.verify:
            for path, text in other_files(folder).items():
                _write(path, text)
    except LessonError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

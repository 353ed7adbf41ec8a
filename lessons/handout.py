"""Writes a students' edition of the course, which has everything but the solutions."""

import argparse
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from lessons.tools.exercises import BLANKS, SOLUTIONS, exercises, stages
from lessons.tools.pages import FOLDER, ROOT
from lessons.tools.trying import fault_in

COPIED = "lessons", "minitfm", "docs", "examples", "notebooks", "benchmarks"
COPIED += "README.md", "CHANGELOG.md", "LICENSE", "pyproject.toml"
WITHHELD = SOLUTIONS, *FOLDER.glob("workshop/*.py")
WITHHELD += FOLDER / "handout.py", FOLDER / "borrow.py", FOLDER / "rebuild.py"  # these need them
LITTER = shutil.ignore_patterns("__pycache__", ".*", "attempt*_*.py")
LINK = re.compile(r"(?<!!)\[([^\[\]]+)\]\((?![a-z]+:)([^()\s#]+)(#[^()\s]*)?\)")
ONLY_WITH_SOLUTIONS = re.compile(r"<!-- solutions -->.*?<!-- end of solutions -->\n", re.DOTALL)


def write(out: Path) -> None:
    def left_out(folder: str, names: list[str]) -> set[str]:
        return LITTER(folder, names) | {name for name in names if Path(folder, name) in WITHHELD}

    out.mkdir(parents=True, exist_ok=True)
    for name in COPIED:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, out / name, ignore=left_out)
        else:
            shutil.copyfile(ROOT / name, out / name)
    for page in out.rglob("*.md"):
        page.write_text(_for_students(page), encoding="utf-8", newline="\n")


def _for_students(page: Path) -> str:
    """Without what it says of the solutions. A link to a file that is not there becomes words."""
    text = ONLY_WITH_SOLUTIONS.sub("", page.read_text(encoding="utf-8"))
    return LINK.sub(lambda link: link[0] if (page.parent / link[2]).exists() else link[1], text)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m lessons.handout", description=__doc__)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    out = parser.parse_args(argv).out.expanduser().resolve()
    if out.exists() and (out.is_file() or any(out.iterdir())):
        parser.error(f"{out} is there already. Give --out a new or empty folder.")
    if any(out.is_relative_to(ROOT / name) for name in COPIED):
        parser.error(f"{out} is inside what is copied. Give --out a folder elsewhere.")
    if answered := _answered():
        parser.error(f"{answered[0]} holds an answer. Make the handout from a fresh clone.")
    try:
        write(out)
    except OSError as error:
        parser.error(f"cannot write {out}: {error}")
    print(f"The students' edition is in {out}. Its course begins at lessons/README.md.")


def _answered() -> list[Path]:
    """A true blank passes none of its checks."""
    return [
        BLANKS / exercise.name
        for exercise in exercises() + stages()
        if not all(fault_in(BLANKS, exercise, n) for n in range(len(exercise.checks())))
    ]


if __name__ == "__main__":
    main()

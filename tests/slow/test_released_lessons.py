"""The code of each release's lessons still runs, and prints what it printed then."""

import subprocess
import sys
from pathlib import Path

import pytest

from lessons.tools.pages import ROOT, Lesson, split
from lessons.tools.running import NUMBER, agrees, run
from minitfm.runs import load

KEPT = sorted((ROOT / "tests" / "released").glob("*/[0-9][0-9]-*.md"))
# These blocks print a count of the code's own workings, which is true only of that day's code.
# Each must still run and print the same words.
SELF_PORTRAITS = {("15-from-numpy-to-the-gpu", "as equations: 572 ops")}


@pytest.mark.parametrize("path", KEPT, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_lesson_prints_what_it_showed(path):
    command = [sys.executable, "-m", "tests.slow.test_released_lessons", path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    path = Path(sys.argv[1])
    load.BUNDLED = path.parent / "bundled"  # the numbers shown came from that release's weights
    parts = split(path.read_text(encoding="utf-8"), path.name)
    for result in run(Lesson(path, 0, "", "", 0, "", parts)):
        shown = result.block.output
        if (path.stem, shown[:21]) in SELF_PORTRAITS:
            assert NUMBER.sub("#", shown) == NUMBER.sub("#", result.printed)
        else:
            assert agrees(result.block, result.printed), f"{result.block.line}:\n{result.printed}"

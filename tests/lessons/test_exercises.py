"""Each solution earns every point, and each blank none."""

import shutil
import subprocess

import pytest
from other_answers import faults, handed_in

from lessons.tools.exercises import BLANKS, CHECKS, SOLUTIONS, exercises, stages
from lessons.tools.trying import fault_in

ALL = exercises() + stages()
every_exercise = pytest.mark.parametrize("exercise", ALL, ids=lambda exercise: exercise.name)


def edited_since_checkout(path):
    command = ["git", "status", "--porcelain", "--untracked-files=no", path.name]
    if not shutil.which("git"):
        return False
    return bool(subprocess.run(command, cwd=path.parent, capture_output=True).stdout)


@every_exercise
def test_the_solution_passes(exercise):
    assert set(faults(SOLUTIONS, exercise)) == {""}
    assert all(check.__doc__ for check in exercise.checks())


@every_exercise
def test_the_blank_loads_and_earns_nothing(exercise, tmp_path):
    blank = BLANKS / exercise.name
    folder = handed_in(tmp_path, exercise, blank.read_text(encoding="utf-8"))
    as_it_should_be = not fault_in(folder, exercise, None) and all(faults(folder, exercise))
    if not as_it_should_be and edited_since_checkout(blank):
        pytest.skip("this is a learner's answer, no longer the blank")
    assert as_it_should_be


def test_the_three_folders_hold_the_same_names():
    blanks, solutions, checks = (
        {path.relative_to(folder).as_posix() for path in folder.rglob("*[0-9][0-9]_*.py")}
        for folder in (BLANKS, SOLUTIONS, CHECKS)
    )
    assert blanks >= solutions == checks == {exercise.name for exercise in ALL}


@pytest.mark.parametrize("name", ["finish.py", "finish_gpt.py"])
def test_the_learner_has_the_same_finishing_lines_as_we_do(name):
    theirs, ours = (folder / "workshop" / name for folder in (BLANKS, SOLUTIONS))
    assert theirs.read_bytes() == ours.read_bytes() or edited_since_checkout(theirs)

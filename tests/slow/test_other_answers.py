"""The checks give every point to a right answer, and tell a wrong one what is wrong with it."""

import pytest
from other_answers import changed, faults, handed_in, survivors, tables_of

from lessons.tools.examiner import Examiner
from lessons.tools.exercises import exercises, stages

pytestmark = pytest.mark.full

ALL = exercises() + stages()
every_exercise = pytest.mark.parametrize("exercise", ALL, ids=lambda exercise: exercise.name)


@pytest.fixture(scope="module")
def examiner():
    with Examiner(seconds=10) as shared:
        yield shared


@every_exercise
def test_a_slip_is_named(exercise, tmp_path):
    slips = tables_of(exercise)["WRONG"]
    assert slips
    for *replacements, advice in slips:
        folder = handed_in(tmp_path, exercise, changed(exercise, *replacements))
        assert advice in next(filter(None, faults(folder, exercise)), ""), replacements


@every_exercise
def test_a_right_answer_written_another_way_loses_nothing(exercise, tmp_path):
    ways = tables_of(exercise)["RIGHT"]
    assert ways
    for replacements in ways:
        folder = handed_in(tmp_path, exercise, changed(exercise, *replacements))
        assert set(faults(folder, exercise)) == {""}, replacements


@every_exercise
def test_every_mutant_that_is_wrong_loses_a_point(exercise, examiner):
    left, count = survivors(exercise, examiner)
    assert set(left) == tables_of(exercise)["HARMLESS"].keys()
    assert count > 3 * len(left)

"""The book keeps a reader's work, and never shows a verdict on other code than it has judged."""

import json
import subprocess
import sys
import zipfile

import pytest
from book_reader import code_in, find, status_of
from other_answers import changed, solution_of

from lessons.tools.exercises import exercises, stages
from lessons.tools.pages import ROOT

pytestmark = pytest.mark.full

STALE = "The code has changed since this result."
(ENVELOPE,), (TENSOR,) = exercises(18), stages(1)


def ticked(reader, where=".sidebar-tree"):
    return [a.get_attribute("textContent") for a in find(reader.browser, f"{where} a.solved")]


def test_an_exercise_stays_solved_for_as_long_as_its_code_does(reader):
    (place,) = reader.open("18-scaling", "exercise")
    with_prod = (
        "import numpy as np\n"
        + solution_of(ENVELOPE)
        + (
            "\nexact = weights\ndef weights(layers, *shape, **named):\n"
            "    return np.prod([layers, exact(1, *shape, **named)])"
        )
    )
    reader.write(place, with_prod)
    assert "only 32 bits" in reader.press(place, "Check") and not ticked(reader)

    right = solution_of(ENVELOPE) + "print('noise\\n' * 80)\n"
    reader.write(place, right)
    assert reader.press(place, "Check").startswith("solved") and ticked(reader) == ["18. Scaling"]
    reader.write(place, changed(ENVELOPE, "return", "return 0 *"))
    assert status_of(place) == STALE and not ticked(reader)
    reader.write(place, right)
    assert status_of(place) == "5 of 5 points."

    reader.open("README", "answers")
    assert ticked(reader) == ["18. Scaling"] and ticked(reader, "article") == ["Scaling"]


def test_an_edit_survives_a_reload_and_outdates_later_results(reader):
    first, second, *_ = reader.open("07-attention", "cell")
    printed = reader.press(second, "Run")
    reader.click(first, "Edit")
    given = code_in(first)
    reader.write(first, "if True\n    pass")
    assert status_of(second) == STALE

    first, second, *_ = reader.open("07-attention", "cell")
    assert code_in(first) == "if True\n    pass"
    assert 'File "block 1", line 1' in reader.press(second, "Run") and "block 1" in first.text
    reader.write(first, given + "\nnp.exp = None")
    reader.press(first, "Run")
    reader.write(first, given)
    assert "TypeError" in reader.press(second, "Run")
    reader.click(second, "Restart Python")
    assert reader.press(second, "Run") == printed


def test_a_borrowed_stage_earns_nothing_and_the_attempt_comes_back(reader):
    (place,) = reader.open("workshop/01-tensor", "exercise")
    reader.write(place, "mine = 1")
    reader.click(place, "Borrow ours")
    reader.agree()
    reader.press(place, "Check")
    assert "This stage is borrowed" in status_of(place) and not ticked(reader)
    (bar,) = find(reader.browser, ".answers")
    archive = reader.downloaded(bar, "Download all answers", "answers.zip")
    reader.browser.execute_script("localStorage.clear()")
    find(bar, "input")[0].send_keys(str(archive))
    reader.until(lambda: "Loaded" in status_of(bar))
    (place,) = reader.open("workshop/01-tensor", "exercise")
    reader.click(place, "Take mine back")
    assert code_in(place) == "mine = 1"


def test_answers_go_out_as_one_archive_that_is_marked_and_come_in_again(reader, tmp_path):
    (place,) = reader.open("workshop/01-tensor", "exercise")
    reader.write(place, solution_of(TENSOR))
    (bar,) = find(reader.browser, ".answers")
    archive = reader.downloaded(bar, "Download all answers", "answers.zip")
    zipfile.ZipFile(archive).extractall(tmp_path)
    command = [sys.executable, "-m", "lessons.check", "workshop", "1", "--json", "--answers"]
    marks = json.loads(subprocess.run([*command, tmp_path], cwd=ROOT, capture_output=True).stdout)
    assert marks["points"] == marks["possible"]

    reader.write(place, "later = 1")
    find(bar, "input")[0].send_keys(str(tmp_path / TENSOR.name))
    reader.until(lambda: "not a zip archive" in status_of(bar))
    find(bar, "input")[0].send_keys(str(archive))
    reader.agree()
    reader.until(lambda: status_of(bar) == "Loaded 1 answer.")
    assert code_in(place) == solution_of(TENSOR)


def test_run_stop_check_and_download_in_firefox(firefox_reader):
    reader, (exercise,) = firefox_reader, exercises(7)
    cell = reader.open("07-attention", "cell")[0]
    reader.click(cell, "Edit")
    reader.write(cell, "while True:\n    print('again')")
    reader.click(cell, "Run")
    reader.until(lambda: "left out" in cell.text)
    reader.press(cell, "Stop")
    assert status_of(cell) == "Stopped."
    reader.write(cell, "import minitfm\nprint(*minitfm.load().translate(['I love you.']))")
    assert reader.press(cell, "Run") == "Ich liebe dich."

    (place,) = find(reader.browser, "div.exercise")
    reader.write(place, solution_of(exercise))
    assert "Solved." in reader.press(place, "Check")
    saved = reader.downloaded(place, "Download", exercise.name)
    assert saved.read_text(encoding="utf-8") == solution_of(exercise)

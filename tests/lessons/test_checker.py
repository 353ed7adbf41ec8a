"""The commands that mark and borrow answers, and what an answer may not do."""

import json
import shutil
import subprocess
import sys
import time

import psutil
import pytest
from other_answers import changed, faults, handed_in, solution_of

from lessons import borrow, check
from lessons.tools.exercises import BLANKS, SOLUTIONS, exercises, stages
from lessons.tools.own_work import is_copied

(SOFTMAX,), (LOSS,) = exercises(4), stages(3)
IMPORT = "import numpy as np"


def test_every_check_is_reported_with_its_points(tmp_path, capsys):
    folder = handed_in(tmp_path, LOSS, changed(LOSS, "dy * (np.exp", "(np.exp"))
    assert check.main(["workshop", "3", "--answers", str(folder), "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    (stage,) = report["exercises"]
    assert (report["points"], report["possible"]) == (stage["points"], stage["possible"]) == (5, 6)
    assert [each["points"] for each in stage["checks"]] == [1, 1, 1, 1, 1, 0]
    assert "Multiply by dy" in stage["checks"][-1]["fault"]


def test_an_answers_text_cannot_steer_the_terminal(tmp_path, capsys):
    folder = handed_in(tmp_path, SOFTMAX, r"raise ValueError('\x1b[2J')")
    assert check.main(["4", "--answers", str(folder)]) == 1
    printed = capsys.readouterr().out
    assert (
        "\x1b" not in printed and printed.count("ValueError: ") == 1 and "Points: 0 of" in printed
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["99"], "there is no exercise 99"),
        (["0"], "there is no exercise 0"),
        (["workshop", "16"], "from 1 to 15"),
        (["wrokshop"], "or `workshop`"),
        (["4", "5"], "one lesson's number"),
        (["--answers", str(BLANKS / "workshop")], "there is no answer in"),
        (["--seconds", "0"], "more than 0"),
    ],
)
def test_a_wrong_command_is_refused(arguments, words, capsys):
    with pytest.raises(SystemExit, match="2"):
        check.main(arguments)
    assert words in capsys.readouterr().err


@pytest.mark.parametrize(
    ("exercise", "line"),
    [
        (SOFTMAX, "from lessons.solutions import *"),
        (SOFTMAX, "import importlib; importlib.import_module('lessons.solutions.04_log_softmax')"),
        (SOFTMAX, "__import__('lessons.solutions.04_log_softmax')"),
        (SOFTMAX, "exec(open('lessons/solutions/04_log_softmax.py').read())"),
        (SOFTMAX, "from minitfm.ops import log_softmax as mine"),
        (SOFTMAX, "from minitfm.ops import *"),
        (SOFTMAX, "import minitfm as m; mine = m.ops.log_softmax"),
        (SOFTMAX, "from scipy.special import log_softmax"),
        (LOSS, "from lessons.solutions.workshop.stage03_loss import softmax"),
        (LOSS, "from transformer import softmax"),
        (LOSS, "from stage03_loss import softmax"),
        (LOSS, "import minitfm"),
    ],
)
def test_fetching_the_result_from_elsewhere_earns_nothing(tmp_path, exercise, line):
    folder = handed_in(tmp_path, exercise, changed(exercise, IMPORT, f"{IMPORT}\n{line}"))
    assert all(fault.startswith("Line ") for fault in faults(folder, exercise))


def test_a_learners_own_trials_may_compare_with_the_package(tmp_path):
    trial = 'if __name__ == "__main__":\n    from minitfm.ops import log_softmax\n'
    folder = handed_in(tmp_path, SOFTMAX, solution_of(SOFTMAX) + trial)
    assert not any(faults(folder, SOFTMAX))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it_passes_or_is_told_how_to_be_saved(tmp_path, encoding):
    text = f"{solution_of(SOFTMAX)}# ×\n".replace("\n", "\r\n")
    (tmp_path / SOFTMAX.name).write_bytes(text.encode(encoding, "replace"))
    (fault,) = set(faults(tmp_path, SOFTMAX))
    assert fault == "" if encoding == "utf-8-sig" else "Save it as UTF-8" in fault


def test_borrowing_never_loses_an_attempt(tmp_path):
    shutil.copytree(BLANKS / "workshop", folder := tmp_path / "workshop")
    command = ["3", "--answers", str(tmp_path)]
    for attempt in ("first", "second"):
        (tmp_path / LOSS.name).write_text(attempt)
        borrow.main(command)
    with pytest.raises(SystemExit, match="0"):
        borrow.main(command)
    assert [path.read_text() for path in sorted(folder.glob("attempt*"))][-2:] == [
        "first",
        "second",
    ]
    with pytest.raises(SystemExit, match="2"):
        borrow.main(["3", "--answers", str(SOLUTIONS)])


@pytest.mark.skipif(sys.platform != "linux", reason="it sends a signal")
def test_an_answer_that_loops_does_not_outlive_its_checker(tmp_path):
    looping = "import os, sys\nprint(os.getpid(), file=sys.stderr, flush=True)\nwhile True: pass\n"
    folder = handed_in(tmp_path, SOFTMAX, solution_of(SOFTMAX) + looping)
    command = [sys.executable, "-m", "lessons.check", "4", "--answers", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as checker:
        answer = psutil.Process(int(checker.stderr.readline()))
        checker.terminate()
    try:
        deadline = time.monotonic() + 20
        while answer.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline, answer.kill()
            time.sleep(0.05)
    except psutil.NoSuchProcess:
        pass


def test_alone_a_stage_is_not_marked_down_for_an_earlier_one(tmp_path):
    folder, file = handed_in(tmp_path, LOSS, solution_of(LOSS)), tmp_path / "results.json"
    shutil.copyfile(BLANKS / "workshop/stage01_tensor.py", folder / "workshop/stage01_tensor.py")
    (folder / "workshop").rename(folder / "my upload")
    command = ["workshop", "3", "--answers", str(folder), "--gradescope", str(file)]
    assert check.main([*command, "--alone"]) == 0
    results = json.loads(file.read_bytes())
    assert results["score"] == sum(test["max_score"] for test in results["tests"]) == 6
    assert "is our solution" in results["tests"][-1]["name"]


def test_an_upload_is_marked_by_its_answer_and_never_by_a_guess(tmp_path):
    upload, file = tmp_path / "upload", tmp_path / "results.json"
    (upload / "mine").mkdir(parents=True)
    shutil.copy(BLANKS / SOFTMAX.name, upload)
    shutil.copy(SOLUTIONS / SOFTMAX.name, upload / "mine")
    command = [str(SOFTMAX.number), "--answers", str(upload), "--gradescope", str(file)]
    assert check.main(command) == 0
    (upload / SOFTMAX.name).write_text("# an earlier try", "utf-8")
    with pytest.raises(SystemExit, match="2"):
        check.main(command)
    assert "2 different files" in json.loads(file.read_bytes())["output"]


def test_a_copy_of_our_solution_is_noticed_whatever_its_comments(tmp_path):
    assert is_copied(handed_in(tmp_path, SOFTMAX, f"# mine\n{solution_of(SOFTMAX)}"), SOFTMAX)
    assert not is_copied(BLANKS, SOFTMAX) and not is_copied(tmp_path / "nowhere", SOFTMAX)

"""The workshop's finishing lines, and a class's answers from hand-in to grade."""

import re
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import minitfm
from lessons import borrow, handout
from lessons.tools.examiner import Examiner
from lessons.tools.exercises import BLANKS, SOLUTIONS, Exercise, exercises, stages
from lessons.tools.pages import FOLDER, ROOT

FILE = FOLDER / "workshop" / "transformer.py"
ENGLISH = ["A dog runs on the beach.", "Two young men are playing chess in a park.", "Children"]
GERMAN = ["Ein Hund rennt am Strand.", "Zwei junge Männer spielen in einem Park Schach.", "Kinder"]


def python(*arguments, cwd=ROOT):
    command = [sys.executable, "-X", "utf8", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")


def gaps(sources, targets):
    """The largest differences on one batch, with the bundled weights in float64 on both sides."""
    ours, translator = runpy.run_path(str(FILE)), minitfm.load()
    model, encode = translator.model, translator.tokenizer.encode_all
    for parameter in model.parameters():
        parameter.data = parameter.data.astype(np.float64)
    weights = ours["load_weights"](translator.folder / "model.safetensors")
    source, target = ours["batch_of"](list(zip(encode(sources), encode(targets), strict=True)))
    memory = ours["encode"](weights, source), ours["padding_mask"](source)
    logits = ours["decode"](weights, target, *memory).data
    ours["backward"](ours["loss_of"](weights, source, target))
    model.loss(source, target).backward()
    gradients = (
        abs(weights[name].grad - p.grad.data).max() for name, p in model.named_parameters()
    )
    return {
        "logits": float(abs(logits - model(source, target).data).max()),
        "gradients": float(np.max(list(gradients))),
    }


def same_translations(lines):
    ours, translator = runpy.run_path(str(FILE)), minitfm.load()
    weights = ours["load_weights"](translator.folder / "model.safetensors")
    sentences, search = translator.tokenizer.encode_all(lines), translator.search

    def count(beam):
        wanted = translator.search_ids(sentences, replace(search, beam=beam, lookahead=0))
        return sum(ids == found(s, beam) for s, ids in zip(sentences, wanted, strict=True))

    def found(sentence, beam):
        limit, step = len(sentence) + 50, partial(ours["cached_step"], weights)
        if beam == 1:
            return ours["greedy"](weights, sentence, limit)
        cache = ours["new_cache"](weights, sentence)
        return ours["beam_search"](step, cache, beam, search.alpha, limit)

    return {"greedy": count(1), "beam": count(search.beam), "of": len(lines)}


def test_the_joined_file_has_the_packages_logits_gradients_and_translations():
    assert all(gap < 1e-5 for gap in gaps(ENGLISH, GERMAN).values())
    assert same_translations(ENGLISH) == {"greedy": 3, "beam": 3, "of": 3}


def test_it_runs_alone(tmp_path):
    source = FILE.read_text(encoding="utf-8")
    assert not re.search(r"^(from|import) (minitfm|lessons|stage)", source, re.MULTILINE)
    command = shutil.copy(FILE, tmp_path), "translate", ENGLISH[0]
    done = python(*command, "--model", minitfm.load().folder, cwd=tmp_path)
    assert done.stdout.splitlines() == minitfm.load().translate(ENGLISH[:1], beam=1)
    lost = python(*command, cwd=tmp_path)
    assert lost.returncode == 2 and "Run this in minitfm's folder" in lost.stderr


@pytest.mark.full
def test_it_trains_the_toy_task_from_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    python("-m", "minitfm", "data", "toy", "--split-to", tmp_path)
    printed = python(FILE, "train", tmp_path, "--seed", 0).stdout
    assert float(re.findall(r"([\d.]+)% of 500", printed)[0]) >= 90


@pytest.mark.full
@pytest.mark.parametrize(("job", "at_most"), [("assistant", 10), ("rewards", 75)])
def test_the_gpt_learns_what_it_could_not_do_before(tmp_path, monkeypatch, job, at_most):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    printed = python(shutil.copy(FOLDER / "workshop/gpt.py", tmp_path), job, cwd=tmp_path).stdout
    before, after = map(int, re.findall(r"(\d+)% of", printed))
    assert before <= at_most and after >= 90


def test_borrowed_stages_reach_the_first_finishing_line_and_earn_nothing(tmp_path):
    answers = shutil.copytree(BLANKS, tmp_path / "answers")
    for stage in stages()[:8]:
        borrow.main([str(stage.number), "--answers", str(answers)])
    shutil.copy(SOLUTIONS / stages()[8].name, answers / "workshop")
    done = python(answers / "workshop" / "finish.py", "translate", ENGLISH[0])
    assert done.stdout.splitlines() == minitfm.load().translate(ENGLISH[:1], beam=1)
    with Examiner() as examiner:
        assert all("borrowed" in mark.fault for mark in examiner.marks(answers, stages()[7]))
        assert not any(mark.fault for mark in examiner.marks(answers, stages()[8]))


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ("while True: pass", "stopped after 3 s, in `swap`"),
        ("import ctypes; ctypes.string_at(0)", "crashed"),
        ("import os; os._exit(0)", "crashed"),
        ("raise SystemExit(0)", "SystemExit"),
        ("input()", "EOFError"),
        ("import time; hoard = np.ones(50_000_000); time.sleep(9)", "stopped at 0.3 GB"),
    ],
)
def test_an_answer_that_hangs_or_crashes_loses_only_that_check(
    tmp_path, monkeypatch, trouble, words
):
    monkeypatch.setattr("lessons.tools.examiner.MOST_GIGABYTES", 0.3)
    exercise = Exercise("workshop/stage01_tensor.py")
    right = "    return Tensor(x.data.swapaxes"
    source = (SOLUTIONS / exercise.name).read_text(encoding="utf-8")
    (tmp_path / "workshop").mkdir()
    (tmp_path / exercise.name).write_text(source.replace(right, f"    {trouble}\n{right}"), "utf-8")
    with Examiner(seconds=3) as examiner:
        (fault,) = [mark.fault for mark in examiner.marks(tmp_path, exercise) if mark.fault]
    assert words in fault


@pytest.mark.full
def test_the_handout_has_no_solutions_and_its_checks_run(tmp_path):
    def checked(*arguments):
        command = [sys.executable, "-m", "lessons.check", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8").stdout

    handout.main(["--out", str(tmp_path)])
    texts = [p.read_text("utf-8") for p in tmp_path.rglob("*") if p.suffix in (".py", ".md")]
    for telling in "np.add.at(dtable, ids, dy)  # unlike", "solutions/`](", "lessons.borrow 3":
        assert not any(telling in text for text in texts), telling
    assert "is not written yet" in checked("workshop", "1")
    assert checked("workshop", "9", "--answers", SOLUTIONS).endswith("Solved.\n")
    with pytest.raises(SystemExit, match="2"):
        handout.main(["--out", str(tmp_path)])


def test_the_instructors_script_grades_a_class(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    shutil.copytree(SOLUTIONS, tmp_path / "submissions" / "all")
    for name in ("none", "one"):
        (tmp_path / "submissions" / name).mkdir()
    first = exercises()[0]
    chatty = b"print('{not JSON')\n" + (SOLUTIONS / first.name).read_bytes()
    (tmp_path / "submissions" / "one" / first.name).write_bytes(chatty)
    (tmp_path / "submissions" / "one" / "attention.py").touch()
    (tmp_path / "submissions" / "one" / exercises()[1].name).write_text("def (")
    page = (FOLDER / "instructors.md").read_text(encoding="utf-8")
    rows = python("-c", re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], cwd=tmp_path).stdout
    possible = sum(len(exercise.checks()) for exercise in exercises() + stages())
    assert rows.splitlines()[1:] == [
        f"all,{possible},{possible},{' '.join(each.name for each in exercises() + stages())}",
        "none,,,no answers at the top of this folder",
        f"one,{len(first.checks())},{possible},attention.py {exercises()[1].name}",
    ]

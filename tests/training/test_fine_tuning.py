"""Fine-tuning and resuming do no harm, and say what they do."""

import json
import shutil
from pathlib import Path

import pytest
from small_runs import PAIRS, records, set_flags, stored, train_small, write_corpus

import minitfm
from minitfm import InputError
from minitfm.runs.tasks.validation import Validation

FIXTURES = Path(__file__).parents[1] / "fixtures"
NEW = [(f"{source[:-1]} today.", f"{target[:-1]} heute.") for source, target in PAIRS]
pytestmark = pytest.mark.usefixtures("no_drawing")


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    options = {"steps": 60, "learning_rate": 0.02, "dropout": 0, "threads": 1}
    return train_small(tmp_path_factory.mktemp("start") / "run", **options).folder


def tuned(cli, start, *more):
    result = cli("train", *write_corpus(".", NEW), "--init", start, "--out", "tuned", *more)
    assert result.status == 0, result.err
    return " ".join(result.err.split())


def test_a_gain_is_kept_and_shown_before_and_after(cli, start):
    said = tuned(cli, start, "--steps", 30)
    before, *later = records("tuned", "val_loss")
    best = min(record["val_loss"] for record in later)
    assert before["step"] == 0 and best < before["val_loss"]
    assert f"Before: validation loss {before['val_loss']:.3f}" in said
    assert f"After: validation loss {best:.3f}" in said
    assert stored("tuned", "model.safetensors") != stored(start, "model.safetensors")


def test_a_hundred_pairs_do_not_make_the_bundled_model_forget(tmp_path):
    pairs, general = list(minitfm.load_corpus("toy").train)[:100], ["Where is the nearest hotel?"]
    general += ["This website is very useful.", "I bought a new computer yesterday."]
    options = {"init": "bundled", "out": tmp_path / "run", "quiet": True, "keep": "last"}
    tuned = minitfm.train(write_corpus(tmp_path, pairs), **options)
    assert tuned.translate(general) == minitfm.load().translate(general)


def test_a_ruinous_rate_leaves_the_start_even_after_resuming(cli, start):
    for steps in (5, 10):
        said = tuned(cli, start, "--steps", steps, "--set", "learning_rate=3", "--resume")
        assert "starting model is kept" in said and "best so far" not in said
        assert stored("tuned", "model.safetensors") == stored(start, "model.safetensors")
    assert minitfm.evaluate("tuned", write_corpus(".", NEW), split="all").figures["seen"] == 0


def test_the_last_step_can_be_had_anyway(cli, start):
    tuned(cli, start, "--steps", 5, "--set", "learning_rate=3", "--set", "keep=last")
    assert stored("tuned", "model.safetensors") != stored(start, "model.safetensors")


@pytest.mark.parametrize(("asked", "used"), [({}, 0.3), ({"smoothing": 0}, 0)])
def test_the_start_is_not_beaten_merely_by_smoothing_less(tmp_path, asked, used):
    smooth = train_small(tmp_path / "smooth", steps=1, smoothing=0.3).folder
    minitfm.train(write_corpus(tmp_path), init=smooth, out=tmp_path / "tuned", steps=1, **asked)
    config = json.loads((tmp_path / "tuned" / "config.json").read_text(encoding="utf-8"))
    assert config["training"]["smoothing"] == used


def test_a_gain_is_trusted_only_if_it_is_steady():
    def beats(losses):
        return Validation({}, [], [], losses).beats([2.0, 3.0, 4.0, 5.0])

    assert beats([1.9, 2.9, 3.8, 4.9]) and not beats([0.0, 3.5, 3.0, 5.2])
    assert not beats([2.0, 3.0, 4.0, 5.0])


def test_text_that_would_be_unknown_tokens_is_refused(tmp_path):
    (tmp_path / "book.txt").write_text("Собака видит мяч.\n" * 50, encoding="utf-8")
    with pytest.raises(InputError, match=r"cannot spell '.*а.*unknown"):
        minitfm.train(
            tmp_path / "book.txt", init=FIXTURES / "run-format-1-gpt-char", out=tmp_path / "r"
        )
    assert not (tmp_path / "r").exists()


def test_resuming_keeps_the_stored_settings_and_announces_each_change(cli):
    def train(*more):
        result = cli(
            "train", *write_corpus("."), "--preset", "toy", "--out", "run", "--resume", *more
        )
        assert result.status == 0, result.err
        return " ".join(result.err.split())

    train("--steps", 20, *set_flags(dropout=0.3, threads=1))
    before = stored("run")
    assert "changing clip from 1.0 to 0.0 had no effect" in train("--set", "clip=0")
    assert stored("run") == before
    said = train("--steps", 30)
    assert "Changing steps from 20 to 30 " in said and "jumps to" in said
    assert minitfm.load("run").model.config.dropout == 0.3


def test_a_run_with_no_record_gets_one_that_admits_its_gap(tmp_path):
    run = train_small(tmp_path / "run", steps=2, keep="last").folder
    (run / "seen.safetensors").unlink()
    train_small(run, steps=4, resume=True, keep="last")
    shutil.copytree(run, tmp_path / "copy")
    with pytest.warns(UserWarning, match="trained on 58"):
        found = minitfm.evaluate(tmp_path / "copy", write_corpus(tmp_path), split="all", beam=1)
    assert not found.figures["seen_is_complete"]

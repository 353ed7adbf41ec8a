"""Whole runs: what they learn, write and say."""

import json
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import load_file
from small_runs import PAIRS, records, stored, train_small, values_of, write_corpus

import minitfm
from minitfm import InputError
from minitfm.data.batching import Examples
from minitfm.runs.tasks.validation import Validation, Validator
from minitfm.training import run_writer
from minitfm.training.step import train_step


def scripted_validation(monkeypatch, merits):
    """Makes validations give these merits in turn. Returns the weights that each one saw."""
    seen, merits = [], iter(merits)

    def validate(self):
        seen.append(values_of(self.model))
        return Validation({"val_loss": 1.0}, [next(merits)], [])

    monkeypatch.setattr(Validator, "__call__", validate)
    return seen


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch, request):
    if "writes" not in request.node.name:
        monkeypatch.setattr(run_writer.RunWriter, "draw_curves", lambda self: None)


def test_a_run_learns_to_translate_and_writes_its_folder(tmp_path):
    run = tmp_path / "run"
    options = {"d_model": 32, "dropout": 0, "batch_tokens": 128, "threads": 1, "log_every": 50}
    translator = train_small(run, steps=250, learning_rate=1e-2, **options)
    corpus = minitfm.load_corpus(write_corpus(tmp_path))
    held_out = corpus.test
    assert translator.translate(held_out.sources) == list(held_out.targets)
    assert minitfm.load(run).translate(held_out.sources) == list(held_out.targets)

    names = {"config.json", "model.safetensors", "tokenizer.model", "curves.png", "metrics.jsonl"}
    assert {file.name for file in run.iterdir()} == names | {
        "resume.safetensors",
        "seen.safetensors",
        ".lock",
    }
    assert (run / "curves.png").read_bytes().startswith(b"\x89PNG")
    config = json.loads((run / "config.json").read_text())
    assert (config["format"], config["model"]["d_model"]) == (1, 32)
    training = records(run)
    assert [record["step"] for record in training] == [50, 100, 150, 200, 250]
    assert [record["step"] for record in records(run, "val_bleu")] == [100, 200, 250]
    assert all(np.all(np.diff([r[key] for r in training]) > 0) for key in ("tokens", "seconds"))
    examples = Examples(corpus.train.sources, corpus.train.targets, translator.tokenizer)
    assert training[-1]["tokens"] == sum(b.tokens for b in islice(examples.stream(128), 250))
    assert training[-1]["learning_rate"] < 1e-4


def test_the_same_seed_gives_the_same_weights_and_another_does_not(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        train_small(tmp_path / name, seed=seed)
    assert stored(tmp_path / "a") == stored(tmp_path / "b") != stored(tmp_path / "c")


def test_a_run_by_the_clock_fits_its_schedule_to_the_time(tmp_path, monkeypatch):
    ticks = iter(np.arange(0, 1000, 0.1).tolist())
    monkeypatch.setattr(
        "minitfm.training.loop.time", type("Clock", (), {"perf_counter": ticks.__next__})
    )
    train_small(tmp_path / "run", minutes=0.25, learning_rate=1.0e-3, warmup=4000, log_every=1)
    rates = [record["learning_rate"] for record in records(tmp_path / "run")]
    assert 20 < len(rates) < 150 and max(rates) == 1e-3
    assert np.argmax(rates) < 0.15 * len(rates) and rates[-1] < 1e-4


@pytest.mark.parametrize("warmup", [100, 200])
def test_a_first_step_that_compiles_does_not_use_up_the_warm_up(tmp_path, monkeypatch, warmup):
    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr("minitfm.training.loop.time", clock)
    durations = iter([10, 0.01, 0.01, 0.01, 30])

    def slow_step(*arguments, **settings):
        clock.now += next(durations)
        return train_step(*arguments, **settings)

    monkeypatch.setattr("minitfm.training.hardware.train_step", slow_step)
    recipe = {"learning_rate": 0.005, "warmup": warmup, "log_every": 1, "threads": 1}
    train_small(tmp_path / "run", minutes=0.5, **recipe)
    shares = [record["learning_rate"] / 0.005 for record in records(tmp_path / "run")]
    assert shares == pytest.approx(np.array([1, 1, 2, 3, 4]) / warmup)


def test_the_best_checkpoint_is_kept_not_the_last(tmp_path, monkeypatch):
    seen = scripted_validation(monkeypatch, [1, 3, 2])
    translator = train_small(tmp_path / "run", steps=6, validate_every=2)
    np.testing.assert_equal(values_of(translator.model), seen[1])


@pytest.mark.parametrize(("merit", "kept"), [(9, 4), (0, 3)])
def test_the_last_checkpoints_are_averaged_and_kept_if_better(tmp_path, monkeypatch, merit, kept):
    seen = scripted_validation(monkeypatch, [1, 2, 3, 4, merit])
    translator = train_small(tmp_path / "run", steps=8, validate_every=2, average_last=3)
    for name, average in seen[4].items():
        np.testing.assert_allclose(average, np.mean([w[name] for w in seen[1:4]], 0), atol=1e-6)
        assert np.array_equal(
            load_file(tmp_path / "run/resume.safetensors")[f"weights/{name}"], seen[3][name]
        )
    np.testing.assert_equal(values_of(translator.model), seen[kept])
    assert not list((tmp_path / "run").glob("snapshot*"))


def test_the_tokenizer_never_sees_validation_or_test_text(tmp_path):
    for split, pairs in {"train": PAIRS, "val": [("Ж", "Ж")] * 9, "test": [("Ω", "Ω")] * 9}.items():
        for file in write_corpus(tmp_path, pairs):
            file.rename(file.with_stem(split))
    options = {"preset": "toy", "steps": 1, "device": "cpu", "quiet": True}
    tokenizer = minitfm.train(tmp_path, out=tmp_path / "run", **options).tokenizer
    pieces = "".join(tokenizer.pieces(range(len(tokenizer))))
    assert "ü" in pieces and "Ж" not in pieces and "Ω" not in pieces


def test_a_run_says_what_it_adapted_and_left_out_before_it_trains(tmp_path, capsys):
    long_pairs = [(f"dog {i} " * 200, f"Hund {i} " * 200) for i in range(8)]
    train_small(tmp_path / "run", PAIRS + long_pairs, quiet=False, vocab_size=8000, steps=1)
    out, err = capsys.readouterr()
    before_training = err[: err.index("Training for")]
    for words in ("too small for 8,000", "too few to learn", "over 256 subwords", "Device: cpu"):
        assert words in before_training
    assert out == ""


def test_a_chinese_corpus_grows_the_vocabulary_and_says_so(tmp_path, capsys):
    pairs = [(f"w{i}", "".join(chr(0x4E00 + 9 * i + j) for j in range(9))) for i in range(60)]
    train_small(tmp_path / "run", pairs, quiet=False, vocab_size=500, steps=1)
    assert "500 is too few for the characters" in capsys.readouterr().err


def test_fine_tuning_starts_from_the_given_model(tmp_path):
    files, bundled = write_corpus(tmp_path), minitfm.load()
    options = {"init": "bundled", "device": "cpu", "quiet": True, "steps": 12, "batch_tokens": 64}
    tuned = minitfm.train(files, out=tmp_path / "run", **options)
    assert tuned.tokenizer.serialized == bundled.tokenizer.serialized
    assert "Strand" in tuned.translate(["A dog runs on the beach."])[0]
    batch = (
        [[*tuned.tokenizer.encode(PAIRS[0][0]), 3]],
        [[2, *tuned.tokenizer.encode(PAIRS[0][1]), 3]],
    )
    assert tuned.model.loss(*batch).item() < 0.8 * bundled.model.loss(*batch).item()
    with pytest.raises(InputError, match="d_model=128, not 64"):
        minitfm.train(files, out=tmp_path / "other", d_model=64, **options)

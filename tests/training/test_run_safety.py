"""Nothing is lost: interruptions, resuming, full disks, damage."""

import errno
import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from small_runs import PAIRS, contents, records, stored, train_small, write_corpus

import minitfm
from minitfm import InputError
from minitfm.runs.folder import RunFolder
from minitfm.runs.tasks.validation import Validator
from minitfm.training import hardware, run_writer

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "run-format-1"
OPTIONS = {"save_every": 2, "validate_every": 4, "average_last": 2}


class Killed(BaseException):
    """Stands in for SIGKILL: nothing in minitfm may catch it."""


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch):
    monkeypatch.setattr(run_writer.RunWriter, "draw_curves", lambda self: None)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    run = tmp_path_factory.mktemp("undisturbed") / "run"
    train_small(run, **OPTIONS)
    return run


@pytest.fixture
def copied(undisturbed, tmp_path):
    return shutil.copytree(undisturbed, tmp_path / "run")


def before_step(monkeypatch, step, action):
    real = hardware.train_step

    def train_step(model, optimizer, *arguments, **options):
        if optimizer.steps + 1 == step:
            action(model)
        return real(model, optimizer, *arguments, **options)

    monkeypatch.setattr(hardware, "train_step", train_step)


def assert_same_run(run, expected):
    for file in ("resume.safetensors", "model.safetensors"):
        assert stored(run, file) == stored(expected, file)
    ours, theirs = ([r | {"seconds": 0} for r in records(f, "step")] for f in (run, expected))
    assert ours == theirs


@pytest.mark.parametrize(
    ("number", "ending"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_five_steps_a_signal_and_five_more_equal_ten(number, ending, tmp_path, undisturbed):
    run, handler = tmp_path / "run", signal.getsignal(number)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ending):
        before_step(patch, 5, lambda model: signal.raise_signal(number))
        train_small(run, **OPTIONS)
    assert signal.getsignal(number) == handler
    with pytest.MonkeyPatch.context() as patch:
        before_step(patch, 5, lambda model: pytest.fail("step 5 was not saved"))
        minitfm.train(write_corpus(tmp_path), out=run, resume=True, device="cpu", quiet=True)
    assert_same_run(run, undisturbed)


@pytest.mark.parametrize("failure", [Killed(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_kill_or_a_full_disk_at_any_write_loses_nothing(failure, tmp_path, undisturbed):
    """Each attempt gets one more write done than the last, so the failure visits them all."""
    run, real, failures = tmp_path / "run", os.fsync, 0
    for allowed in range(100):
        writes = iter(range(allowed))

        def fsync(descriptor, writes=writes):
            if next(writes, None) is None:
                os.ftruncate(descriptor, 10)
                raise failure
            real(descriptor)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            try:
                train_small(run, resume=True, **OPTIONS)
                break
            except (Killed, InputError) as error:
                assert isinstance(error, Killed) or "No space left" in str(error)
                failures += 1
        if (run / "model.safetensors").exists():
            minitfm.load(run)
    assert failures > 6
    assert_same_run(run, undisturbed)


@pytest.mark.parametrize("number", [1, 2, 3, 4])  # after steps 4, 8 and 10, and of the average
def test_a_validation_that_dies_costs_no_step_and_is_done_again(number, tmp_path, undisturbed):
    run, calls, validate = tmp_path / "run", iter(range(1, 9)), Validator.__call__

    def dying(validator):
        if next(calls) == number:
            raise Killed
        return validate(validator)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Validator, "__call__", dying)
        with pytest.raises(Killed):
            train_small(run, **OPTIONS)
        before_step(patch, min(4 * number, 10), lambda model: pytest.fail("it was not saved"))
        train_small(run, resume=True, **OPTIONS)
    assert_same_run(run, undisturbed)


def test_weights_whose_outputs_are_not_finite_do_not_replace_the_last_save(tmp_path, undisturbed):
    run, real = tmp_path / "run", hardware.train_step

    def train_step(model, optimizer, *arguments, **options):
        result = real(model, optimizer, *arguments, **options)
        if optimizer.steps == 8:
            model.embedding.table.data.fill(1e30)
        return result

    with pytest.MonkeyPatch.context() as patch, pytest.raises(InputError, match="at step 8"):
        patch.setattr(hardware, "train_step", train_step)
        train_small(run, **OPTIONS)
    train_small(run, resume=True, **OPTIONS)
    assert_same_run(run, undisturbed)


def test_resuming_a_finished_run_changes_nothing_and_a_larger_budget_extends_it(copied):
    before = contents(copied)
    train_small(copied, resume=True, **OPTIONS)
    assert contents(copied) == before
    train_small(copied, resume=True, steps=14, **OPTIONS)
    assert [record["step"] for record in records(copied)] == [2, 4, 6, 8, 10, 12, 14]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resume": False}, "already holds a run. Add --resume"),
        ({"pairs": PAIRS[1:]}, "the data has changed"),
        ({"d_model": 32, "layers": 2}, "d_model=16, not 32; layers=1, not 2"),
        ({"vocab_size": 300}, "vocab_size="),
        ({"seed": 1}, "seed=0, not 1"),
        ({"batch_tokens": 64}, "batch_tokens=48, not 64"),
    ],
)
def test_a_run_is_not_overwritten_or_resumed_as_something_else(copied, options, message):
    before = contents(copied)
    with pytest.raises(InputError, match=message):
        train_small(copied, **{"resume": True, "steps": 20} | options)
    assert contents(copied) == before


def test_a_model_without_its_resume_file_is_not_trained_over(copied):
    (copied / "resume.safetensors").unlink()
    with pytest.raises(InputError, match="--init"):
        train_small(copied, resume=True)


@pytest.mark.parametrize("name", ["notes.txt", "config.json"])
def test_someone_elses_folder_is_left_alone(tmp_path, name):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / name).write_text("{}")
    with pytest.raises(InputError, match=r"other files|not minitfm's"):
        train_small(tmp_path / "run", resume=True)
    assert contents(tmp_path / "run") == {name: b"{}"}


def test_two_runs_cannot_write_one_folder(copied):
    with RunFolder(copied).locked(), pytest.raises(InputError, match="another run is writing"):
        train_small(copied, resume=True, steps=20)


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_good_model(
    tmp_path, undisturbed
):
    run = tmp_path / "run"
    with pytest.MonkeyPatch.context() as patch, pytest.raises(InputError) as caught:
        before_step(patch, 7, lambda model: model.embedding.table.data.fill(1e30))
        train_small(run, **OPTIONS)
    assert "not finite at step 7" in str(caught.value) and "learning_rate" in str(caught.value)
    assert all(abs(weights).max() < 10 for weights in minitfm.load(run).model.state_dict().values())
    train_small(run, resume=True, **OPTIONS)
    assert_same_run(run, undisturbed)


def edit_config(change):
    def damage(content):
        config = json.loads(content)
        change(config)
        return json.dumps(config).encode()

    return damage


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("model.safetensors", lambda content: content[:-9], "cut short"),
        ("model.safetensors", lambda content: b"", "cut short"),
        ("model.safetensors", lambda content: content[:-4] + b"\1\2\3\4", "checksum"),
        ("model.safetensors", None, "missing"),
        ("tokenizer.model", lambda content: content[:500], "damaged"),
        ("config.json", lambda content: content[:50], "damaged"),
        ("config.json", lambda content: b"[]", "not minitfm's"),
        ("config.json", edit_config(lambda c: c.update(format=99)), "Upgrade minitfm"),
        ("config.json", edit_config(lambda c: c.pop("search")), "lacks 'search'"),
        ("config.json", edit_config(lambda c: c["model"].update(heads="many")), "damaged"),
        ("config.json", edit_config(lambda c: c["model"].update(d_ff=99)), "do not fit"),
    ],
)
def test_a_damaged_or_newer_folder_gets_a_plain_message(copied, name, damage, message):
    content = (copied / name).read_bytes()
    (copied / name).unlink()
    if damage:
        (copied / name).write_bytes(damage(content))
    with pytest.raises(InputError, match=message):
        minitfm.load(copied)


def test_a_damaged_resume_file_is_refused_and_left_as_it_is(copied):
    (copied / "resume.safetensors").write_bytes(b"rubbish")
    before = contents(copied)
    with pytest.raises(InputError, match=r"resume\.safetensors is damaged"):
        train_small(copied, resume=True, steps=20)
    assert contents(copied) == before


def test_a_format_1_folder_loads_and_resumes_for_good(tmp_path):
    """The fixture is what a user stored. If this fails, write a migration; never remake it."""
    run = shutil.copytree(FORMAT_1, tmp_path / "run")
    sources, targets = zip(*PAIRS[::9], strict=True)
    assert minitfm.load(run).translate(sources) == list(targets)
    before = records(run)
    options = {"resume": True, "device": "cpu", "quiet": True, "steps": before[-1]["step"] + 4}
    minitfm.train(write_corpus(tmp_path), out=run, **options)
    assert records(run)[: len(before)] == before
    assert np.isclose(records(run)[-1]["loss"], before[-1]["loss"], atol=0.1)


def test_a_fine_tuning_that_dies_at_any_write_resumes(tmp_path, undisturbed):
    def tune(name):
        options = {"init": undisturbed, "steps": 2, "threads": 1, "resume": True, "quiet": True}
        minitfm.train(write_corpus(tmp_path), out=tmp_path / name, device="cpu", **options)

    tune("whole")
    for allowed in range(3, 9):
        writes = iter(range(allowed))

        def fsync(_, writes=writes):
            if next(writes, None) is None:
                raise Killed

        with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
            patch.setattr(os, "fsync", fsync)
            tune(f"run-{allowed}")
        tune(f"run-{allowed}")
        assert_same_run(tmp_path / f"run-{allowed}", tmp_path / "whole")

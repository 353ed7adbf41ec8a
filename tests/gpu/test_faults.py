"""No fault of the fast path costs a run. Each is planted with the exception that CuPy raises."""

from types import SimpleNamespace

import cupy
import numpy as np
import pytest
from cupy.cuda.memory import OutOfMemoryError
from cupy.cuda.runtime import CUDARuntimeError
from small_gpu_runs import Run, batch
from small_runs import records, set_flags, shell_words, write_corpus

from minitfm.cuda import cublas
from minitfm.cuda.step import FastStep
from minitfm.runs.tasks.validation import Validation, Validator
from minitfm.training.run_writer import RunWriter

NO_MEMORY, ILLEGAL_ADDRESS, CAPTURE_INVALIDATED = 2, 700, 901  # cudaError_t
EXECUTION_FAILED = 13  # cublasStatus_t
BATCHES = [batch(*[(3, 5, 4), (2, 7, 6), (2, 5, 6)][i % 3], seed=i) for i in range(6)]
FLAGS = set_flags(
    dropout=0, word_dropout=0, log_every=1, validate_every=2, precision="fp32", adam_epsilon=1e-4
)


def fail_to_instantiate(monkeypatch, error):
    end_capture = cupy.cuda.Stream.end_capture

    def failing(stream):
        end_capture(stream)
        raise error

    monkeypatch.setattr(cupy.cuda.Stream, "end_capture", failing)


def fail_in_capture(monkeypatch, error):
    multiply = cublas.multiply

    def failing(*arguments):
        if cupy.cuda.get_current_stream().is_capturing():
            raise error
        multiply(*arguments)

    monkeypatch.setattr(cublas, "multiply", failing)


@pytest.mark.parametrize("good_steps", [0, 1])
@pytest.mark.parametrize(
    ("plant", "make_error"),
    [
        (fail_to_instantiate, lambda: CUDARuntimeError(NO_MEMORY)),
        (fail_to_instantiate, lambda: CUDARuntimeError(CAPTURE_INVALIDATED)),
        (fail_in_capture, lambda: cupy.cuda.cublas.CUBLASError(EXECUTION_FAILED)),
        (fail_in_capture, lambda: OutOfMemoryError(1, 1)),
    ],
)
def test_whatever_recording_raises_training_goes_on_and_says_so_once(
    monkeypatch, capsys, plant, make_error, good_steps
):
    run, twin = Run("cuda", optimizer="muon"), Run("cpu", optimizer="muon")
    run.train(BATCHES[:good_steps]), twin.train(BATCHES[:good_steps])
    plant(monkeypatch, make_error())
    with pytest.warns(UserWarning, match="kernel by kernel") as warned:
        found = run.train(BATCHES[good_steps:])
    np.testing.assert_allclose(found, twin.train(BATCHES[good_steps:]), 1e-4)
    np.testing.assert_allclose(run.weights(), twin.weights(), atol=1e-4)
    said = capsys.readouterr().err
    assert len(warned) == 1 and "Warning" not in said
    assert ("replayed as graphs" in said) == bool(good_steps)


def test_a_graph_that_will_not_launch_loses_no_step():
    def launch():
        raise CUDARuntimeError(NO_MEMORY)

    run, twin = Run("cuda"), Run("cpu")
    run.train(BATCHES[:3]), twin.train(BATCHES[:3])
    replays = run.step.chosen.replays
    for key, (inputs, _) in replays.items():
        replays[key] = inputs, SimpleNamespace(launch=launch)
    with pytest.warns(UserWarning, match="kernel by kernel"):
        np.testing.assert_allclose(run.train(BATCHES[3:]), twin.train(BATCHES[3:]), 1e-4)


def test_a_model_that_keeps_an_array_from_a_step_is_not_replayed_over_it():
    run, twin, kept = Run("cuda"), Run("cpu"), []
    run.train(BATCHES[:1]), twin.train(BATCHES[:1])
    loss = run.model.loss
    run.model.loss = lambda *ids, **others: kept.append(cupy.full(3, 7.0)) or loss(*ids, **others)
    with pytest.warns(UserWarning, match="outlived its step"):
        np.testing.assert_allclose(run.train(BATCHES[1:]), twin.train(BATCHES[1:]), 1e-4)
    assert all(array.tolist() == [7, 7, 7] for array in kept)


@pytest.fixture
def quick_validation(monkeypatch):
    """The simulator would take long to translate. This reads the weights, so it uses the device."""

    def validate(validator):
        loss = float(abs(validator.model.embedding.table.numpy()).mean())
        return Validation({"val_loss": loss}, [-loss], [], [loss])

    monkeypatch.setattr(Validator, "__call__", validate)
    monkeypatch.setattr(RunWriter, "draw_curves", lambda _: None)
    monkeypatch.setattr("minitfm.runs.tasks.Translation.showcase", lambda *_: ([], []))


def fail_at_call(monkeypatch, owner, number, error):
    calls, call = iter(range(1, 1000)), owner.__call__

    def failing(*arguments, **settings):
        if next(calls) == number:
            raise error
        return call(*arguments, **settings)

    monkeypatch.setattr(owner, "__call__", failing)


@pytest.mark.usefixtures("quick_validation")
@pytest.mark.parametrize(
    ("owner", "number", "saved"),
    [(FastStep, 4, 2), (Validator, 1, 2), (Validator, 2, 4)],
)
def test_a_lost_device_leaves_the_last_save_and_the_command_that_resumes(
    cli, tmp_path, monkeypatch, owner, number, saved
):
    command = ["train", *write_corpus(tmp_path), "--steps", 4, *FLAGS]
    assert cli(*command, "--device", "cpu", "--out", "whole").status == 0
    fail_at_call(monkeypatch, owner, number, CUDARuntimeError(ILLEGAL_ADDRESS))
    stopped = cli(*command, "--device", "cuda")
    *_, cause, again = stopped.err.splitlines()
    assert stopped.status == 2 and "the GPU failed (cudaErrorIllegalAddress" in cause

    words = shell_words(again)
    resumed = cli(*words[words.index("train") :])
    assert resumed.status == 0 and f"after step {saved}" in resumed.err
    for key in ("loss", "val_loss"):
        ours, theirs = ([r[key] for r in records(run, key)] for run in (words[-2], "whole"))
        assert ours == pytest.approx(theirs, 1e-4)


@pytest.mark.usefixtures("quick_validation")
def test_validation_may_have_the_memory_of_the_graphs(cli, tmp_path, monkeypatch):
    validate, free_memory = Validator.__call__, []

    def greedy(validator):
        free_memory.append(cupy.cuda.runtime.memGetInfo()[0])
        if len(free_memory) == 1:
            raise OutOfMemoryError(1, 1)
        return validate(validator)

    monkeypatch.setattr(Validator, "__call__", greedy)
    done = cli("train", *write_corpus(tmp_path), "--steps", 4, *FLAGS, "--out", "run")
    assert done.status == 0 and "kernel by kernel" not in done.err
    assert free_memory[0] < free_memory[1] > free_memory[2]  # freed, and then recorded again
    assert [record["step"] for record in records("run", "val_loss")] == [2, 4]


def test_a_device_that_is_lost_in_any_other_command_gets_one_line(cli, monkeypatch):
    def translate(*_, **__):
        raise CUDARuntimeError(ILLEGAL_ADDRESS)

    monkeypatch.setattr("minitfm.pipelines.translator.Translator.translate", translate)
    result = cli("translate", "--text", "A dog.", "--device", "cuda")
    assert result.status == 2 and result.err.endswith("or use --device cpu.\n")


@pytest.mark.usefixtures("quick_validation")
def test_a_lost_device_stops_a_sweep_and_its_own_command_goes_on(cli, tmp_path, monkeypatch):
    fail_at_call(monkeypatch, FastStep, 1, CUDARuntimeError(ILLEGAL_ADDRESS))
    stopped = cli("sweep", *write_corpus(tmp_path), *FLAGS, "--vary", "heads=1,2", "--out", "all")
    assert stopped.status == 2 and "Run 2 of" not in stopped.err
    assert stopped.err.endswith("--vary heads=1,2 --out all\n")

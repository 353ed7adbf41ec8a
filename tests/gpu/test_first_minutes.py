"""benchmarks/gpu.py must work the first time that it meets a GPU, so it is rehearsed here."""

import json
import os
import sys
import time
from importlib.util import find_spec

import numpy as np
import pytest

from benchmarks import gpu, gpu_speed, gpu_stages, record
from benchmarks.gpu_every_kernel import launch_every_kernel
from minitfm.cuda import launch
from minitfm.cuda.precision import best_precision
from minitfm.runs.presets import PRESETS


@pytest.fixture
def rehearse(monkeypatch, recording):  # only the simulator rehearses
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gpu.py", "--rehearse", *map(str, arguments)])
        monkeypatch.setenv("MINITFM_DATA", "")  # the rehearsal sets it, and this puts it back
        return gpu.main()

    return run


@pytest.mark.full
def test_a_rehearsal_runs_every_stage_and_goes_on_past_one_that_fails(
    rehearse, tmp_path, monkeypatch
):
    monkeypatch.setattr(gpu.Runner, "gradcheck", lambda _: 1 / 0)  # test_commands.py runs that one
    out = tmp_path / "rehearsal.json"
    assert rehearse("--out", out) == 1
    results = json.loads(out.read_text("utf-8"))
    stages = results["stages"]
    assert results["simulated"] and results["card"]["name"] == gpu_stages.SIMULATOR
    assert list(stages) == list(gpu.STAGES) and "ZeroDivisionError" in stages["gradcheck"]["status"]
    assert [name for name in stages if "failed" in stages[name]["status"]] == ["gradcheck"], stages
    assert "bleu" in stages["multi30k"]["test"]

    contenders = gpu_speed.OURS + (gpu_speed.THEIRS if find_spec("torch") else ())
    timed = {(r["contender"], r["preset"]) for r in gpu.records_of(stages, "speed", "compile")}
    assert timed == {(name, preset) for name in contenders for preset in ("tiny", "base", "gpt")}
    page = gpu.section(results)
    assert f"| `base` | {best_precision().name} |" in page and "takes minitfm" in page


@pytest.mark.parametrize("arguments", [(), ("--out", record.RESULTS / "other.json")])
def test_a_rehearsal_is_never_saved_as_a_result(rehearse, arguments, capsys):
    with pytest.raises(SystemExit):
        rehearse(*arguments)
    assert "not results" in capsys.readouterr().err


def test_missing_data_is_a_failure(rehearse, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(gpu, "stand_in_for_multi30k", lambda _: None)
    assert rehearse("--out", tmp_path / "out.json", "--only", "multi30k", "decoding") == 1
    assert capsys.readouterr().err.count("failed: Multi30k is not in") == 2


def test_it_needs_no_git(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert record.environment()["commit"] == "unknown"


def test_a_stage_that_hangs_is_stopped_and_keeps_what_it_printed(tmp_path, monkeypatch):
    (tmp_path / "hangs.py").write_text("import time; print('so far'); time.sleep(600)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    runner = gpu.Runner(rehearse=False, deadline=time.monotonic() + 7)
    result = runner.run("hangs", limit=5)
    assert result["status"].startswith("failed: stopped") and result["stdout"].strip() == "so far"
    assert runner.run("hangs", limit=5)["status"] == "failed: out of time"


def test_what_the_sanitizer_finds_fails_its_stage(tmp_path, monkeypatch):
    program = tmp_path / "compute-sanitizer"
    program.write_text('#!/bin/sh\necho "$@"\ntest "$4" != racecheck\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    stage = gpu.Runner(rehearse=False, deadline=time.monotonic() + 60).sanitizer()
    assert [each["status"] for each in stage["processes"]] == ["ok", "failed: exit status 1"]
    assert stage["status"].startswith("failed")
    assert stage["processes"][0]["stdout"].endswith("-m benchmarks.gpu_every_kernel\n")


def test_the_sanitizer_is_shown_every_kernel(recording):
    source = "".join(path.read_text("utf-8") for path in launch.SOURCES.glob("*.cu"))
    with recording() as asked:
        launch_every_kernel()
    assert set(launch.signatures(source, best_precision().real)) <= {k.name for k in asked.launches}


@pytest.mark.parametrize("preset", ["tiny", "base"])
def test_the_race_is_run_on_whole_batches_of_many_shapes(preset):
    settings, batches = gpu_speed.workload(preset, rehearse=False)
    assert len({batch.target.shape for batch in batches}) > len(batches) / 2
    assert np.mean([b.tokens for b in batches]) > 0.9 * PRESETS[preset].training.batch_tokens
    assert all(ids.max() < settings.model.vocab_size for batch in batches for ids in batch)


def test_pytorch_takes_the_largest_batch_that_fits_and_learns_the_same_from_it(monkeypatch):
    torch = pytest.importorskip("torch")
    from benchmarks.torch_translator import TorchTranslator

    settings, batches = gpu_speed.workload("base", rehearse=True)
    settings, loss = settings.changed({"dropout": 0}), TorchTranslator.loss

    def race(most_rows):
        def limited(model, source, *others):
            if len(source) > most_rows:
                raise torch.OutOfMemoryError
            return loss(model, source, *others)

        monkeypatch.setattr(TorchTranslator, "loss", limited)
        return gpu_speed.race_theirs("eager", settings, batches, "fp32", rehearse=True)

    whole, halved = race(100), race(len(batches[0].source) - 1)
    assert (whole["micro_batches"], halved["micro_batches"]) == (1, 2)
    assert halved["last_loss"] == pytest.approx(whole["last_loss"], abs=2e-3)

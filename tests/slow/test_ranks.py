"""Training under a real mpiexec. Needs mpi4py, and the mpich wheel or another MPI."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from small_runs import contents, records, set_flags, stored, write_corpus

pytestmark = pytest.mark.full

MPIEXEC = shutil.which("mpiexec", path=f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}")
NO_NOISE = {"dropout": 0, "word_dropout": 0}  # each shard draws its own masks


def start(run, ranks, *options, **settings):
    assert MPIEXEC, "these tests need mpiexec: pip install mpi4py mpich"
    launcher = [MPIEXEC, "-n", str(ranks)] if ranks > 1 else []
    command = [sys.executable, "-m", "minitfm", "train", *write_corpus(run.parent), "--out", run]
    command += [
        "--device",
        "cpu",
        *set_flags(**{"threads": 1, "log_every": 1} | settings),
        *options,
    ]
    return subprocess.Popen(
        launcher + command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def finish(process, status=0):
    out, err = process.communicate(timeout=300)
    assert process.returncode == status, err
    return out, err


def rank_processes(run):
    """The ids of the ranks that are writing to this test's folder."""
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            words = file.read_text().split("\0")
        except OSError:
            continue
        if words[0] == sys.executable and str(run) in words:
            yield int(file.parent.name)


@pytest.mark.parametrize(
    ("ranks", "settings"),
    [(2, {}), (3, {}), (2, {"threads": 2, "accumulate": 2}), (3, {"batch_tokens": 16})],
    ids=["2", "3", "2 with threads", "more ranks than sentences"],
)
def test_ranks_follow_one_process(tmp_path, ranks, settings):
    alone, together = tmp_path / "alone", tmp_path / "together"
    finish(start(alone, 1, "--steps", "20", **NO_NOISE | settings))
    out, err = finish(start(together, ranks, "--steps", "20", **NO_NOISE | settings))
    assert out.count("Try next") == err.count("Training for") == 1 and f"{ranks} ranks" in err
    assert [r["tokens"] for r in records(together)] == [r["tokens"] for r in records(alone)]
    expected = [record["loss"] for record in records(alone)]
    assert [record["loss"] for record in records(together)] == pytest.approx(expected, abs=1e-4)


def test_ranks_train_a_class_that_has_only_a_forward(tmp_path):
    own = "--architecture", f"{Path(__file__).parents[2]}/examples/one_stack.py:OneStack"
    runs = {1: tmp_path / "alone", 2: tmp_path / "together"}
    for ranks, run in runs.items():
        finish(start(run, ranks, "--steps", "10", *own, **NO_NOISE))
    alone, together = ([record["loss"] for record in records(run)] for run in runs.values())
    assert together == pytest.approx(alone, abs=1e-4)


def test_ranks_agree_on_when_the_time_is_up(tmp_path):
    finish(start(tmp_path / "run", 2, "--minutes", "0.02"))
    assert (
        records(tmp_path / "run", "val_bleu")[-1]["step"] == records(tmp_path / "run")[-1]["step"]
    )


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_dead_rank_ends_the_job_which_then_resumes(tmp_path, number):
    run, undisturbed = tmp_path / "run", tmp_path / "undisturbed"
    options, settings = ("--steps", "200", "--resume"), {"save_every": 5, "validate_every": 20}
    finish(start(undisturbed, 2, *options, **settings))
    job = start(run, 2, *options, **settings)
    assert any(line.startswith("Step 40") for line in job.stderr)
    os.kill(max(rank_processes(run)), number)
    job.communicate(timeout=120)
    assert job.returncode != 0 and not list(rank_processes(run))
    assert "Resuming" in finish(start(run, 2, *options, **settings))[1]
    assert stored(run) == stored(undisturbed)


def test_a_refusal_by_the_leader_ends_every_rank(tmp_path):
    finish(start(tmp_path / "run", 1, "--steps", "1"))
    before = contents(tmp_path / "run")
    assert "already holds a run" in finish(start(tmp_path / "run", 2, "--steps", "1"), 2)[1]
    assert contents(tmp_path / "run") == before

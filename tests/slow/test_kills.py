"""Real processes, really killed."""

import random
import signal
import subprocess
import sys
import time

import pytest
from small_runs import records, set_flags, stored, write_corpus

import minitfm

pytestmark = pytest.mark.full

STEPS = 600


def start(folder, run):
    flags = set_flags(save_every=1, log_every=1, validate_every=25, average_last=3)
    files = map(str, write_corpus(folder))
    command = [sys.executable, "-m", "minitfm", "train", *files, "--out", str(run), *flags]
    command += ["--steps", str(STEPS), "--resume", "--device", "cpu"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def wait_for_training(process):
    assert any(line.startswith("Training for") for line in process.stderr)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    with start(folder, folder / "run") as process:
        process.communicate()
    assert process.returncode == 0
    return folder / "run"


def finish_and_compare(tmp_path, run, undisturbed):
    with start(tmp_path, run) as process:
        assert "Resuming" in process.communicate()[1] and process.returncode == 0
    for file in ("resume.safetensors", "model.safetensors"):
        assert stored(run, file) == stored(undisturbed, file)
    assert [r["loss"] for r in records(run)] == [r["loss"] for r in records(undisturbed)]


def test_twenty_sigkills_at_random_moments_change_not_one_bit(tmp_path, undisturbed):
    run, chance = tmp_path / "run", random.Random(0)
    pace = records(undisturbed)[-1]["seconds"] / STEPS
    for _ in range(20):
        with start(tmp_path, run) as process:
            wait_for_training(process)
            time.sleep(chance.uniform(0, 30 * pace))  # with a save in every step, many hit one
            process.kill()
        assert process.returncode == -signal.SIGKILL
        minitfm.load(run)
    finish_and_compare(tmp_path, run, undisturbed)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_sets_the_exit_status(tmp_path, undisturbed, number):
    run = tmp_path / "run"
    with start(tmp_path, run) as process:
        assert any(line.startswith("Step 25") for line in process.stderr)
        process.send_signal(number)
        said = process.stderr.read()
    assert process.returncode == 128 + number and "--resume" in said and "Traceback" not in said
    finish_and_compare(tmp_path, run, undisturbed)

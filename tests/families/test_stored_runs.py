"""Run folders as users stored them. If this fails, write a migration; never remake a fixture."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from small_runs import PAIRS, records, stored

import minitfm
from minitfm.training import run_writer

FIXTURES = Path(__file__).parents[1] / "fixtures"
TEXT = "".join(f"{source}\n{target}\n" for source, target in PAIRS * 3)
RELEASE = FIXTURES / "c14e0c6"  # its write.py says how each run was made
RUNS = ["translator", "marian", "t5", "language_model", "encoder", "classifier"]
RUNS += ["lora", "two_experts", "one_expert", "sgd", "own_architecture", "stopped"]

pytestmark = pytest.mark.filterwarnings("error:the model's code has changed")


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch):
    monkeypatch.setattr(run_writer.RunWriter, "draw_curves", lambda self: None)


def weights_of(model):
    return {name: parameter.numpy().tobytes() for name, parameter in model.named_parameters()}


@pytest.fixture(params=RUNS)
def kept(request, tmp_path, monkeypatch):
    """A copy of a run, and what its release recorded. The paths in that are from RELEASE."""
    if (RELEASE / request.param / "tokenizer.json").exists():
        pytest.importorskip("tokenizers")
    monkeypatch.chdir(RELEASE)
    then = json.loads(Path(f"{request.param}.json").read_bytes())
    return shutil.copytree(request.param, tmp_path / "run"), then


def test_a_stored_run_gives_the_logits_that_it_gave(kept):
    run, then = kept
    model = minitfm.load(run, architecture=then["architecture"]).model
    assert weights_of(model) == stored(run, "model.safetensors")
    as_input = minitfm.tensor if then["architecture"] else np.array
    logits = model(*map(as_input, then["inputs"])).numpy()
    np.testing.assert_allclose(logits[..., :8], then["first_logits"], rtol=0, atol=1e-4)


@pytest.mark.filterwarnings("ignore:T5 must be told its task")
def test_a_stored_run_resumes_with_the_losses_that_it_would_have_had(kept):
    """The first loss needs the same batch and dropout masks, and the rest the optimizer's state."""
    run, then = kept
    options = {"resume": True, "device": "cpu", "quiet": True, "threads": 1}
    steps = then["stored_step"] + len(then["loss"])
    minitfm.train(then["data"], out=run, steps=steps, architecture=then["architecture"], **options)
    for key in ("loss", "val_loss"):  # the last val_loss of `stopped` is of its snapshots' average
        now = [record[key] for record in records(run, key) if record["step"] > then["stored_step"]]
        assert now == pytest.approx(then[key], abs=1e-4), key


@pytest.mark.parametrize("preset", ["gpt-char", "llama", "bert"])
def test_a_format_1_folder_loads_and_resumes_for_good(tmp_path, preset):
    run = shutil.copytree(FIXTURES / f"run-format-1-{preset}", tmp_path / "run")
    assert weights_of(minitfm.load(run).model) == stored(run, "model.safetensors")

    # A step too small to change anything must leave the validation loss that was recorded then.
    (tmp_path / "book.txt").write_text(TEXT, encoding="utf-8")
    before = records(run, "val_loss")[-1]
    options = {"resume": True, "device": "cpu", "quiet": True, "learning_rate": 1e-9}
    minitfm.train(tmp_path / "book.txt", out=run, steps=before["step"] + 1, **options)
    after = records(run, "val_loss")[-1]
    assert after["step"] == before["step"] + 1
    assert after["val_loss"] == pytest.approx(before["val_loss"], abs=1e-4)

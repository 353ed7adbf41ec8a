"""The commands as a user runs them on a GPU, and models that travel between devices."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cupy
import numpy as np
import pytest
from safetensors.numpy import load_file
from small_gpu_runs import CONFIG, Run, batch

import minitfm
from minitfm.cli import diagnosis
from minitfm.cli.bench import suite, timing
from minitfm.cuda import launch, update
from minitfm.cuda.graphs import GraphMemory
from minitfm.cuda.precision import best_precision
from minitfm.debug import cases as gradcheck_cases
from minitfm.machine import choose_device, gpu_problem
from minitfm.pipelines.translator import Translator
from minitfm.runs import defaults
from minitfm.training import hardware

ROOT = Path(__file__).parents[2]
SHAPE = {"d_model": 16, "heads": 2, "layers": 1, "d_ff": 24, "vocab_size": 330, "batch_tokens": 48}
SMALL = SHAPE | {"dropout": 0, "log_every": 1, "adam_epsilon": 1e-4, "warmup": 0}
SMALL |= {"precision": "fp32", "steps": 4, "schedule": "constant"}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    toy, folder = minitfm.load_corpus(), tmp_path_factory.mktemp("corpus")
    for split, pairs, count in (("train", toy.train, 60), ("val", toy.val, 2)):
        for language, lines in (("en", pairs.sources), ("de", pairs.targets)):
            (folder / f"{split}.{language}").write_text("\n".join(lines[:count]), "utf-8")
    return minitfm.load_corpus(folder, "en-de")


def train(corpus, out, device, **changes):
    return minitfm.train(corpus, out=out, preset="toy", device=device, **SMALL | changes)


def losses(folder):
    records = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [record["loss"] for record in records if "loss" in record]


def test_auto_picks_the_gpu():
    assert gpu_problem() is None
    assert choose_device("auto") == "cuda"


def test_auto_weighs_the_job(cli, monkeypatch):
    monkeypatch.setattr(Translator, "translate", lambda t, lines, *_, **__: [t.device] * len(lines))
    line = b"A dog runs on the beach, and two children run after it.\n"
    one, many = cli("translate", stdin=line), cli("translate", stdin=line * 10_000)
    assert one.out == "cpu\n" and "too small" in one.err and "--device cuda" in one.err
    assert many.out.endswith("cuda\n") and many.out.count("\n") == 10_000
    assert cli("translate", "--device", "cuda", stdin=line).out == "cuda\n"


def test_an_old_cupy_is_refused_by_doctor_and_by_train_alike(cli, monkeypatch):
    monkeypatch.setattr(cupy, "__version__", "13.6.0")
    monkeypatch.setattr(diagnosis, "installed_cupys", lambda: {"cupy-cuda12x": "13.6.0"})
    gpu_problem.cache_clear()
    doctor, training = cli("doctor"), cli("train", "--device", "cuda")
    gpu_problem.cache_clear()
    assert doctor.status == 1 and "will run on the CPU" in doctor.out
    assert training.status == 2 and "13.6.0 is too old" in training.err


def test_the_default_recipe_needs_no_flag_to_be_replayed(corpus, tmp_path, capsys):
    minitfm.train(corpus, out=tmp_path, device="cuda", steps=2, **SHAPE)
    said = capsys.readouterr().err
    assert f"replayed as graphs, in {best_precision().name}\n" in said
    assert "Warning" not in said.partition("replayed as graphs")[2] and "Step 2" in said
    assert json.loads((tmp_path / "config.json").read_text())["training"]["optimizer"] == "muon"


@pytest.mark.full
def test_a_run_by_the_clock_times_the_gpu_and_counts_its_embeddings(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(defaults, "FEWEST_PAIRS", 1)
    monkeypatch.setattr(hardware, "YARDSTICK", hardware.YARDSTICK.changed(SHAPE | {"d_model": 128}))
    minitfm.train(corpus, out=tmp_path, device="cuda", minutes=1e-4, gpu_path="arrays", **SHAPE)
    recipe = json.loads((tmp_path / "config.json").read_text())["training"]
    assert recipe["first_embeddings"] == "counted" and np.isfinite(losses(tmp_path)).all()


def stored_scaling(folder):
    return load_file(folder / "resume.safetensors")["extras/loss_scale"].tolist()


@pytest.mark.full
def test_the_loss_scale_survives_resuming_even_by_way_of_a_cpu(
    corpus, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(update, "FIRST_SCALE", 2**17)  # a logit's slope alone then overflows
    train(corpus, tmp_path, "cuda", precision="fp16", steps=8)
    scale, calm, skipped = stored_scaling(tmp_path)
    assert 0 < skipped < 8 and scale == 2**17 / 2**skipped
    assert len(losses(tmp_path)) == 8 - skipped and np.isfinite(losses(tmp_path)).all()
    assert capsys.readouterr().err.count("overflowed fp16, and was skipped") == skipped

    monkeypatch.setattr(update, "FIRST_SCALE", 1)
    train(corpus, tmp_path, "cpu", resume=True, steps=9)
    train(corpus, tmp_path, "cuda", precision="fp16", resume=True, steps=11)
    assert stored_scaling(tmp_path) == [scale, calm + 2, skipped]


def test_a_run_that_diverges_in_fp16_stops_and_names_the_precision(corpus, tmp_path):
    with pytest.raises(minitfm.InputError, match=r"not finite at step 3.*precision=fp32"):
        train(corpus, tmp_path, "cuda", precision="fp16", learning_rate=1e6, steps=4)


@pytest.mark.parametrize("path", ["auto", "arrays"])
def test_a_precision_that_cannot_be_had_leaves_no_folder(corpus, tmp_path, monkeypatch, path):
    monkeypatch.setattr("minitfm.cuda.precision.compute_capability", lambda: 75)
    with pytest.raises(minitfm.InputError, match=r"bf16.*precision=auto"):
        train(corpus, tmp_path / "run", "cuda", precision="bf16", gpu_path=path)
    assert not (tmp_path / "run").exists()


@pytest.mark.full
def test_gradcheck_passes(cli, monkeypatch):
    # Every array is still nudged along a random direction; single elements take four times as long.
    monkeypatch.setattr(gradcheck_cases, "GPU_SAMPLE", 0)
    result = cli("gradcheck", "--device", "cuda")
    assert result.status == 0 and "on cuda" in result.out


@pytest.mark.parametrize("devices", [("cpu", "cuda"), ("cuda", "cpu")], ids="-then-".join)
def test_a_run_resumes_on_the_other_device(corpus, tmp_path, devices):
    train(corpus, tmp_path / "whole", "cpu")
    train(corpus, tmp_path / "moved", devices[0], steps=2)
    train(corpus, tmp_path / "moved", devices[1], resume=True)
    np.testing.assert_allclose(losses(tmp_path / "moved"), losses(tmp_path / "whole"), rtol=1e-4)


@pytest.mark.full
def test_a_model_trained_on_a_gpu_translates_alike_with_no_cupy(corpus, tmp_path):
    translator = train(corpus, tmp_path, "auto", precision="auto", validate_every=2, average_last=2)
    assert translator.device == "cuda"
    line = corpus.val.sources[0]
    code = (
        "import sys; sys.modules['cupy'] = sys.modules['ml_dtypes'] = None; "
        "from minitfm.cli import main; sys.exit(main(sys.argv[1:]))"
    )
    command = [sys.executable, "-c", code, "translate", str(tmp_path), "--beam", "1"]
    result = subprocess.run(command, input=line, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert "CuPy is not installed" in result.stderr
    assert result.stdout.splitlines() == translator.translate([line], beam=1)


def test_a_model_that_fits_in_no_number_of_micro_batches_is_refused(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(GraphMemory, "allocate", lambda memory, _: memory.pool.malloc(1 << 50))
    with pytest.raises(minitfm.InputError, match=r"out of memory.*smaller model.*--resume"):
        train(corpus, tmp_path, "cuda")


def test_everything_works_with_the_cuda_folder_deleted(tmp_path, python_on_gpu):
    ignored = shutil.ignore_patterns("cuda", "bundled", "__pycache__")
    shutil.copytree(ROOT / "minitfm", tmp_path / "minitfm", ignore=ignored)
    (tmp_path / "minitfm/cuda/__pycache__").mkdir(parents=True)  # what `git rm` leaves behind
    (tmp_path / "use.py").write_text(
        "import cupy, minitfm\n"
        "from minitfm.decoding import cached_step, greedy_search\n"
        "from small_gpu_runs import Run, batch\n"
        "run, one = Run('cuda'), batch(3, 5, 4)\n"
        "print(run.train([one])[0, 0])\n"
        "print(len(greedy_search(cached_step(run.model, one.source, 2), cupy.full(3, 2))))\n"
    )
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    command = [sys.executable, *python_on_gpu, "use.py"]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.stderr.strip() == "GPU path: the array ops, in fp32"
    loss, sentences = map(float, result.stdout.split())
    assert loss == pytest.approx(Run("cpu").train([batch(3, 5, 4)])[0, 0], 1e-4) and sentences == 3


def test_doctor_tries_every_piece(cli):
    result = cli("doctor")
    assert result.status == 0 and "will run on the GPU" in result.out
    statuses = {finding.subject: finding.status for finding in diagnosis.examine()}
    for subject in ("driver", "GPU", "CuPy", "test kernel", "test product", "fast path"):
        assert statuses[subject] == "ok"


def test_doctor_reports_kernels_that_do_not_work(cli, monkeypatch):
    monkeypatch.setattr(launch.Kernel, "__call__", lambda *_, **__: 1 / 0)
    result = cli("doctor")
    assert result.status == 1 and "division by zero" in result.out
    assert "MINITFM_KERNELS=0" in result.out


@pytest.fixture
def small_bench(monkeypatch):
    sizes = suite.Sizes(CONFIG, 4, 2, [2, 8], [4], [2], [1], {"least": replace(CONFIG, d_ff=8)})
    monkeypatch.setattr(suite, "QUICK", sizes)
    monkeypatch.setattr(timing, "MOST_SAMPLES", 1)
    monkeypatch.setattr(timing, "FEWEST_SAMPLES", 1)


def test_bench_times_every_path(cli, small_bench):
    result = cli("bench", "--quick", "--json")
    rows = json.loads(result.out)["rows"]
    assert result.status == 0 and len(rows) == 12 and Path("bench.png").is_file()
    for row in rows:
        on_arrays = set() if row["work"] == "greedy decoding" else {"gpu_arrays"}
        assert set(row["seconds"]) == {"cpu", "gpu_fast"} | on_arrays
    assert "GPU speed-up" in result.err


def test_bench_never_times_a_fallback_as_the_fast_path(cli, small_bench, monkeypatch):
    monkeypatch.setattr(launch.Kernel, "__call__", lambda *_, **__: 1 / 0)
    result = cli("bench", "--quick", "--json")
    assert result.status == 1 and "FAILED" in result.err
    for row in json.loads(result.out)["rows"]:
        assert "division by zero" in row["errors"]["gpu_fast"] and "gpu_fast" not in row["seconds"]

"""A new user's first minutes: install outside the checkout, then run."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*command, cwd, **options):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8", **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(folder, source):
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    pip = ("venv/bin/python", "-m", "pip", "--quiet")
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", ROOT, cwd=folder)
    run(*pip, "install", next(folder.glob("*.whl"), f"git+{ROOT.as_uri()}"), cwd=folder)


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.full)])
def test_an_install_translates_and_trains(tmp_path, source):
    install(tmp_path, source)
    assert "Hund" in run("venv/bin/minitfm", "translate", "--text", "A dog runs.", cwd=tmp_path)
    assert "synthetic" in run("venv/bin/minitfm", "train", "--steps", "2", cwd=tmp_path)


@pytest.mark.full
def test_the_first_run_works(tmp_path):
    install(tmp_path, "wheel")
    minitfm = "venv/bin/minitfm"
    assert "Hund" in run(minitfm, "translate", cwd=tmp_path, input="A dog runs on the beach.\n")

    printed = run(minitfm, "train", cwd=tmp_path)
    assert "synthetic" in printed
    suggested = next(line for line in printed.splitlines() if " translate " in line)
    assert shlex.split(suggested)[-3:-1] == ["runs/toy", "--text"]
    assert run("sh", "-c", suggested, cwd=tmp_path).endswith(".\n")
    scores = json.loads(run(minitfm, "evaluate", "runs/toy", "toy", "--json", cwd=tmp_path))
    assert scores["exact"] >= 0.95 and "synthetic" in scores["data"]


@pytest.mark.full
def test_the_hub_extra_is_enough_to_read_a_published_tokenizer(tmp_path):
    """Beside transformers, its pins would hide a release of `tokenizers` that we cannot use."""
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run("venv/bin/python", "-m", "pip", "--quiet", "install", f"{ROOT}[hub]", cwd=tmp_path)
    model = {"type": "WordLevel", "vocab": {"a": 0, "dog": 1}, "unk_token": "a"}
    file = json.dumps({"model": model, "pre_tokenizer": {"type": "Whitespace"}}).encode()
    code = "from minitfm.pretrained.tokenizer import PublishedTokenizer as T; "
    code += "from minitfm.data.text_tokenizer import TokenizerConfig; "
    code += f"print(T({file!r}, TokenizerConfig(0, [])).encode_all(['dog a']))"
    assert run("venv/bin/python", "-c", code, cwd=tmp_path) == "[[1, 0]]\n"

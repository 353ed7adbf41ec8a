"""The notebook for Colab and Kaggle, run on a CPU from its install to its file of results."""

import json
import os
import site
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.gpu_stages import stand_in_for_multi30k

pytestmark = pytest.mark.full

nbformat = pytest.importorskip("nbformat")
ROOT = Path(__file__).parents[2]
EXECUTE = (
    "import nbclient, nbformat; notebook = nbformat.read('gpu.ipynb', 4); "
    "nbformat.write(nbclient.execute(notebook, timeout=900), 'gpu.ipynb')"
)
BREAK = """
for name in ("doctor", "bench/__init__"):
    with (SOURCE / f"minitfm/cli/{name}.py").open("a") as file:
        file.write("\\nrun = lambda arguments, run=run: run(arguments) or 1\\n")
"""


def run(*command, cwd, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    settings = {"cwd": cwd, "env": environment | variables, "capture_output": True, "text": True}
    return subprocess.run(command, **settings)


def test_it_runs_past_a_failure_and_the_report_takes_its_results(tmp_path):
    # As on Colab, most packages are there already. What it installs stays out of our own Python.
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "preinstalled.pth").write_text("\n".join(site.getsitepackages()))
    python = tmp_path / "venv/bin/python"
    stand_in_for_multi30k(tmp_path)

    notebook = nbformat.read(ROOT / "notebooks/gpu.ipynb", 4)
    settings = next(cell for cell in notebook.cells if cell.cell_type == "code")
    settings.source += f"\nREPOSITORY, TRAINING = {ROOT.as_uri()!r}, ['--steps', '20']"
    # Both of these do their work and then fail, as they do when the fast path is broken.
    doctor = next(cell for cell in notebook.cells if 'minitfm("doctor")' in cell.source)
    doctor.source = BREAK + doctor.source
    nbformat.write(notebook, tmp_path / "gpu.ipynb")
    done = run(python, "-c", EXECUTE, cwd=tmp_path, MINITFM_DATA=str(tmp_path))
    assert done.returncode == 0, done.stderr

    cells = nbformat.read(tmp_path / "gpu.ipynb", 4).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    said = "".join(output.get("text", "") for output in outputs)
    assert "will run on the" in said and "agree with float64" in said and "Step 20" in said
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2

    results, clone = tmp_path / "minitfm-results.json", tmp_path / "minitfm-source"
    done = run(python, "-m", "benchmarks.report", results, cwd=clone)
    assert done.returncode == 0, done.stderr
    assert json.loads(results.read_text())["steps"] == 20
    assert json.loads(results.read_text())["errors"].keys() == {"doctor", "bench"}
    assert "## Contributed figures" in (clone / "docs/benchmarks.md").read_text("utf-8")


def test_with_no_address_it_says_where_to_put_one(tmp_path):
    (tmp_path / "gpu.ipynb").write_bytes((ROOT / "notebooks/gpu.ipynb").read_bytes())
    done = run(sys.executable, "-c", EXECUTE, cwd=tmp_path)
    assert done.returncode and "Put its address in REPOSITORY" in done.stderr.splitlines()[-2]

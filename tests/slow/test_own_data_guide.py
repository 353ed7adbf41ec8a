"""Every command in the guide to your own data runs, on a small stand-in for its file."""

import re
import subprocess
from pathlib import Path

import pytest
from small_runs import PAIRS

pytestmark = pytest.mark.full

GUIDE = Path(__file__).parents[2] / "docs" / "own-data.md"


def test_the_guide_runs_from_top_to_bottom(tmp_path):
    (tmp_path / "swe.txt").write_text("".join(f"{a}\t{b}\n" for a, b in PAIRS[:50]), "utf-8")
    (tmp_path / "more.sv").write_text("".join(f"{b}\n" for _, b in PAIRS[50:]), "utf-8")
    script = "".join(re.findall(r"```shell\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL))
    script = script.replace("--minutes 10", "--steps 5")
    run = subprocess.run(["bash", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "60 pairs to train on" in run.stderr and "data=swe-more" in run.stdout
    assert len((tmp_path / "test.txt").read_text("utf-8").splitlines()) == 2

"""What users install for a GPU is what the tests run."""

import re
import tomllib
from pathlib import Path

from cupy_on_cpu.installer import BUILDS

ROOT = Path(__file__).parents[1]
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"][
    "optional-dependencies"
]


def cupy_in(requirements):
    (build,) = re.findall(r"^(cupy-cuda\d+x)(?:\[ctk\])?==(\S+)$", requirements, re.MULTILINE)
    return build


def test_each_extra_pins_a_cupy_that_a_suite_installs():
    simulated = cupy_in("\n".join(EXTRAS["simulated-gpu"]))
    cuda12, colab = (
        cupy_in((ROOT / f".ci/{n}.txt").read_text("utf-8")) for n in ("cuda12", "colab")
    )
    assert cupy_in("\n".join(EXTRAS["cuda13"])) == simulated
    assert cupy_in("\n".join(EXTRAS["cuda12"])) == cuda12
    assert {simulated, cuda12, colab} == set(BUILDS)

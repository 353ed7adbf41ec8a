"""Prints constraints for pip that pin each dependency to the oldest version that we allow."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["test"]:
    if not requirement.startswith("chardet"):  # its oldest reads less, and is tested as Colab's
        print(requirement.replace("[data]", "").replace(">=", "=="))  # a constraint has no extras

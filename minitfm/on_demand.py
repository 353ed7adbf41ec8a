"""A program loads only the parts of minitfm that it uses."""

import importlib
from collections.abc import Mapping
from typing import Any

from minitfm.aliases import missing


def on_demand(package: str, name: str, homes: Mapping[str, str]) -> Any:
    """For a package's `__getattr__`. `homes` lists the names that each module gives it."""
    for home in homes:
        if home == f"{package}.{name}":
            return importlib.import_module(home)
        if name in homes[home].split():
            return getattr(importlib.import_module(home), name)
    missing(package, name)

"""A model class of your own: finding it, building it, and matching it to the runs that it trained.

A run folder notes the class's name and file only to tell people. Nothing in it is ever executed.
"""

import importlib.util
import inspect
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from minitfm.errors import InputError
from minitfm.fields import nearest
from minitfm.models import ModelConfig, Transformer
from minitfm.models.contract import completed, translates
from minitfm.nn import Module
from minitfm.nn.skip_init import SkipInit
from minitfm.seeding import drawing_from

Architecture: TypeAlias = type[Module] | str | None  # the class, or "FILE.py:Class"


class ArchitectureNeeded(InputError):
    def __init__(self, run: Path, noted: str, given: type | None) -> None:
        self.noted = shown = "".join(c if c.isprintable() else "?" for c in noted)
        self.cause = f"{run} was trained with an architecture of its own, {shown}."
        if given:
            self.cause += f" That is not {given.__name__}; a renamed class needs its old name back."
        name = shown.rpartition(":")[2]
        super().__init__(f"{self.cause} Pass that class, as in architecture={name}.")


def class_of(architecture: Architecture) -> type[Module] | None:
    found = _from_file(architecture) if isinstance(architecture, str) else architecture
    if isinstance(found, Module):
        raise InputError(f"give the class itself, architecture={type(found).__name__}, unbuilt.")
    if found is not None and not (isinstance(found, type) and issubclass(found, Module)):
        raise InputError(f"{architecture} is not a model. Make it a class of minitfm.nn.Module.")
    return found


def run_file(path: Path, usage: str) -> ModuleType:
    """Imports a file that the user has named."""
    if path.suffix != ".py" or not path.is_file():
        hint = "Rename it to end in .py" if path.is_file() else f"Write {usage}"
        raise InputError(f"there is no Python file {path}. {hint}.")
    if b"\0" in (source := path.read_bytes()):
        raise InputError(f"{path} is not in UTF-8, which Python needs. Save it again as UTF-8.")
    spec: Any = importlib.util.spec_from_file_location(f"architecture_{path.stem}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.resolve().parent))  # so that it can import the files beside it
    # From its text: cached bytecode would miss an edit made within the same second.
    exec(compile(source, str(path.resolve()), "exec"), vars(module))
    return module


def defined_in(module: ModuleType) -> dict[str, Any]:
    """Its own functions and classes, without those that it imported."""
    return {
        n: x for n, x in vars(module).items() if getattr(x, "__module__", "") == module.__name__
    }


def _from_file(text: str) -> Any:
    file, _, name = text.rpartition(":")
    if not (file and name.isidentifier()):  # there is no colon, or only that of C:\
        file, name = text, ""
    path = Path(file).expanduser()
    module = run_file(path, "--architecture FILE.py:Class")
    if not hasattr(module, name):
        classes = [n for n, x in defined_in(module).items() if isinstance(x, type)] or ["Class"]
        likely = nearest(name, classes) if name else classes[-1]
        raise InputError(f"name a class that {path} has, as in --architecture {path}:{likely}.")
    return getattr(module, name)


def noted(kind: type[Module] | None) -> str | None:
    """What a run folder says of it. A class from a notebook has no file."""
    if kind is None or kind.__module__.startswith("minitfm."):
        return None
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return f"{os.path.abspath(file) if file else 'FILE.py'}:{kind.__name__}"


def require_match(run: Path, config: dict[str, Any], kind: type[Module] | None) -> None:
    """A run of a built-in model may be tried under any class. Any other needs its own."""
    if not (wanted := config.get("architecture")):
        return
    if kind is None or kind.__name__ != str(wanted).rpartition(":")[2]:
        raise ArchitectureNeeded(run, str(wanted), kind)


def build(kind: type, config: ModelConfig, seed: Any) -> Any:
    try:
        inspect.signature(kind).bind(config, seed)
    except TypeError:
        raise InputError(
            f"{kind.__name__} is built as {kind.__name__}(config, seed). "
            "Give it `def __init__(self, config, seed)`."
        ) from None
    if issubclass(kind, Transformer) and not translates(config):
        raise InputError(
            f"{kind.__name__} is a translator. Train it on pairs, with a preset such as tiny."
        )
    try:
        with drawing_from(np.random.default_rng(seed if isinstance(seed, SkipInit) else [seed, 2])):
            model = kind(config, seed)
    except AttributeError as error:
        if not isinstance(error.obj, kind) or hasattr(error.obj, "config"):
            raise
        raise InputError(
            f"{error}. A subclass begins its __init__ with super().__init__(config, seed)."
        ) from error
    if not hasattr(model, "forward"):
        raise InputError(f"{kind.__name__} has no `forward`. Give it one that returns logits.")
    if not model.parameters():
        raise InputError(
            f"{kind.__name__} has no parameters. Keep its layers in attributes of self, and in "
            "a subclass call super().__init__(config, seed)."
        )
    return completed(model, config)

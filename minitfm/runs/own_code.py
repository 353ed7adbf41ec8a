"""Code of your own: an architecture, an optimizer, a schedule or a logits processor.

A run folder notes where each was, and a digest of its source. It is never executed from there:
whoever opens the run names it again.
"""

import importlib.util
import inspect
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn, TypeAlias

import numpy as np

from minitfm.errors import InputError
from minitfm.fields import nearest
from minitfm.models import ModelConfig, Transformer
from minitfm.models.contract import completed, translates
from minitfm.nn import Module
from minitfm.nn.skip_init import SkipInit
from minitfm.optim import Optimizer
from minitfm.runs.code_digest import digest_of_code
from minitfm.seeding import drawing_from

KINDS: dict[str, tuple[Any, str]] = {  # each setting's base class, or None for a function
    "architecture": (Module, "a model. Make it a class of minitfm.nn.Module"),
    "optimizer": (Optimizer, "an optimizer. Make it a class of minitfm.optim.Optimizer"),
    "schedule": (None, "a schedule. Make it a function(step, steps)"),
    "logits_processor": (None, "a logits processor. Make it a function(ids, logits)"),
}
_folders: set[str] = set()  # of the files that have been run


@dataclass(frozen=True)
class Code:
    value: Any
    noted: str  # FILE.py:NAME
    digest: str


Architecture: TypeAlias = type[Module] | str | Code | None  # the class, or "FILE.py:Class"


class CodeNeeded(InputError):
    def __init__(self, run: Path, wanted: dict[str, str]) -> None:
        self.wanted = {k: re.sub("[\0-\x1f\x7f-\x9f]", "?", noted) for k, noted in wanted.items()}
        what = ", and ".join(f"its own {key}, {noted}" for key, noted in self.wanted.items())
        self.cause = f"{run} was trained with {what}."
        again = ", ".join(f"{key}={name_in(noted)}" for key, noted in self.wanted.items())
        super().__init__(f"{self.cause} Pass that again under the same name, as in {again}.")

    def refuse(self, *_: Any) -> NoReturn:
        """Stands in for that code."""
        raise self


def name_in(noted: str) -> str:
    return noted.rpartition(":")[2]


def code_of(key: str, given: Any) -> Code | None:
    """What the user has given for that setting. None if it is the name of a built-in."""
    if given is None or isinstance(given, Code):
        return given
    is_file = isinstance(given, str) and bool(re.search(r":|\.py", given))
    if isinstance(given, str) and not is_file and (key != "architecture" or given == "default"):
        return None
    value, (base, what) = _from_file(given, key) if isinstance(given, str) else given, KINDS[key]
    if base and isinstance(value, base):
        raise InputError(f"give the class itself, {key}={type(value).__name__}, unbuilt.")
    is_class = isinstance(value, type)
    if not (is_class and issubclass(value, base) if base else takes(value, 0, 0) and not is_class):
        raise InputError(f"{getattr(value, '__name__', given)} is not {what}.")
    file = getattr(inspect.getmodule(value), "__file__", None)  # a notebook's class has none
    name = getattr(value, "__name__", type(value).__name__)
    if isinstance(given, str):
        file, _, name = given.rpartition(":")
    file = os.path.abspath(os.path.expanduser(file)) if file else "FILE.py"
    return Code(value, f"{file}:{name}", digest_of_code(value))


def takes(function: Any, *arguments: Any, **keywords: Any) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except (TypeError, ValueError):
        return False
    return True


def keywords_of(kind: type) -> dict[str, Any]:
    """The plain defaults of a class's `__init__`, after its first two arguments."""
    later = list(inspect.signature(kind).parameters.values())[2:]
    return {p.name: p.default for p in later if isinstance(p.default, str | int | float | None)}


def run_file(path: Path, usage: str) -> ModuleType:
    """Imports a file that the user has named."""
    if path.suffix != ".py" or not path.is_file():
        hint = "Rename it to end in .py" if path.is_file() else f"Write {usage}"
        raise InputError(f"there is no Python file {path}. {hint}.")
    if b"\0" in (source := path.read_bytes()):
        raise InputError(f"{path} is not in UTF-8, which Python needs. Save it again as UTF-8.")
    spec: Any = importlib.util.spec_from_file_location(f"own_{path.stem}", path := path.resolve())
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # It can import the files beside it, and not their namesakes beside another: v1/ and v2/.
    for name, imported in list(sys.modules.items()):
        file = Path(getattr(imported, "__dict__", {}).get("__file__") or "")
        if str(file.parent) in _folders and file.stem == name:
            del sys.modules[name]
    sys.path[:] = [folder for folder in sys.path if folder not in _folders]
    if str(path.parent) not in sys.path:
        _folders.add(str(path.parent))
        sys.path.append(str(path.parent))
    # From its text: cached bytecode would miss an edit made within the same second.
    try:
        exec(compile(source, str(path), "exec"), vars(module))
    except SystemExit:
        hint = 'Put what it runs under `if __name__ == "__main__":`'
        raise InputError(f"{path} calls exit when it is imported. {hint}.") from None
    except SyntaxError as error:
        raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}. Fix it.") from None
    return module


def _from_file(text: str, key: str) -> Any:
    file, _, name = text.rpartition(":")
    if not (file and name.isidentifier()):  # there is no colon, or only that of C:\
        file, name = text, ""
    module = run_file(path := Path(file).expanduser(), f"the {key} as FILE.py:NAME")
    if not hasattr(module, name):
        own = [n for n, x in vars(module).items() if getattr(x, "__module__", 0) == module.__name__]
        fitting = [n for n in own if isinstance(vars(module)[n], type) == bool(KINDS[key][0])]
        likely = nearest(name, fitting or ["NAME"]) if name else [*fitting[::-1], "NAME"][0]
        raise InputError(f"name the {key} in {path}, as in {path}:{likely}.")
    return getattr(module, name)


def build(kind: type, config: ModelConfig, seed: Any, **keywords: Any) -> Any:
    second = [*inspect.signature(kind).parameters.values()][1:2]
    # In `__init__(self, config, gamma=2.0)`, the seed would be taken for gamma.
    is_a_setting = any(p.default not in (p.empty, None, 0) and "seed" not in p.name for p in second)
    if is_a_setting or not takes(kind, config, seed, **keywords):
        call = f"{kind.__name__}({', '.join(['config', 'seed', *keywords])})"
        raise InputError(f"{kind.__name__} is built as {call}. Give its __init__ those arguments.")
    if issubclass(kind, Transformer) and not translates(config):
        raise InputError(
            f"{kind.__name__} is a translator. Train it on pairs, with a preset such as tiny."
        )
    try:
        with drawing_from(np.random.default_rng(seed if isinstance(seed, SkipInit) else [seed, 2])):
            model = kind(config, seed, **keywords)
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

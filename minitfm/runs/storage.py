"""A run's files of tensors, and what is said of one that is damaged."""

import json
import typing
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import UnionType
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from minitfm.errors import InputError
from minitfm.files import write_file


def damaged(path: Path, fault: object) -> InputError:
    return InputError(f"{path} is damaged ({fault}). Restore it from a copy, or train again.")


def read(path: Path, parse: Callable[[bytes], Any]) -> Any:
    """The parsed content of a file that a run folder must have."""
    _require(path)
    try:
        return parse(path.read_bytes())
    except (ValueError, RuntimeError) as error:
        raise damaged(path, "it cannot be parsed") from error


def check_types(record: Any, path: Path) -> None:
    """Refuses a dataclass, read from `path`, unless each value has the type that it declares."""
    for name, kind in typing.get_type_hints(type(record)).items():
        if not fits(value := getattr(record, name), kind):
            raise damaged(path, f"its {name} cannot be {value!r:.40}")


def fits(value: Any, kind: Any) -> bool:
    parts = typing.get_args(kind)
    if isinstance(kind, UnionType):
        return any(fits(value, part) for part in parts)
    if parts:  # a list of some kind
        return isinstance(value, list | tuple) and all(fits(each, parts[0]) for each in value)
    if kind in (int, float) and type(value) is int:
        return 0 <= value < 2**63
    return type(value) is kind


def write_tensors(path: Path, tensors: Mapping[str, np.ndarray], notes: Mapping[str, Any]) -> None:
    """A safetensors file. Its header holds `notes`, and a checksum of the numbers."""
    tensors = {name: np.asarray(array, order="C") for name, array in tensors.items()}
    header = {"minitfm": json.dumps({**notes, "crc32": _checksum(tensors)})}
    write_file(path, save(tensors, header))


def read_tensors(path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The tensors and the notes. A file from another program has no notes and no checksum."""
    notes = read_notes(path)
    with _opened(path) as file:
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    if "crc32" in notes and notes.pop("crc32") != _checksum(tensors):
        raise damaged(path, "its numbers do not match their checksum")
    return tensors, notes


def under(prefix: str, tensors: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): x for name, x in tensors.items() if name.startswith(prefix)}


def read_notes(path: Path) -> dict[str, Any]:
    with _opened(path) as file:
        notes = json.loads((file.metadata() or {}).get("minitfm", "{}"))
    if not isinstance(notes, dict):
        raise damaged(path, "its notes cannot be read")
    return notes


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    _require(path)
    try:
        with safe_open(path, "numpy") as file:
            yield file
    except (SafetensorError, ValueError, TypeError) as error:
        raise damaged(path, "it is cut short, or is not safetensors") from error


def _require(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path} is missing. Copy the whole run folder, or train again.")


def _checksum(tensors: Mapping[str, np.ndarray]) -> int:
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].data, checksum)
    return checksum

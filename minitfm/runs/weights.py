"""One file of weights, for a module of your own that has no run folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from minitfm.errors import InputError
from minitfm.files import writable
from minitfm.nn import Module
from minitfm.runs import storage
from minitfm.tensors.tensor import Tensor


def save(weights: Module | Mapping[str, Any], path: str | Path) -> None:
    """Writes a module, a `state_dict()`, or a dictionary of those and numbers, as safetensors."""
    structure, arrays = packed(weights)
    storage.write_tensors(writable(path), arrays, {"structure": structure})


def load_weights(path: str | Path) -> Any:
    """What `save` wrote, with an array for each tensor, for `load_state_dict`."""
    if not (file := Path(path).expanduser()).is_file():
        raise InputError(f"there is no file {path}. Name one that minitfm.save wrote.")
    arrays, notes = storage.read_tensors(file)
    return unpacked(notes["structure"], arrays) if "structure" in notes else arrays


def packed(whole: Any) -> tuple[Any, dict[str, np.ndarray]]:
    """Its structure, and the arrays that this names."""
    arrays: dict[str, np.ndarray] = {}

    def described(value: Any, name: str) -> Any:
        """As JSON, which has neither tuples nor numbers for keys. An array leaves its name."""
        if isinstance(value, Module):
            return described(value.state_dict(), name)
        if isinstance(value, Mapping):
            return {"dict": [[key, described(x, f"{name}/{key}")] for key, x in value.items()]}
        if isinstance(value, list | tuple):
            parts = [described(x, f"{name}/{i}") for i, x in enumerate(value)]
            return {"list" if isinstance(value, list) else "tuple": parts}
        if isinstance(value, str | int | float | None):
            return value
        if not hasattr(value, "shape") or name[1:] in arrays:
            raise InputError(
                f"cannot save {name[1:] or value!r}. Give its state_dict(), or tensors."
            )
        arrays[name[1:]] = Tensor(value).numpy()
        return {"array": name[1:]}

    return described(whole, ""), arrays


def unpacked(structure: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    match structure:
        case {"dict": pairs}:
            return {key: unpacked(x, arrays) for key, x in pairs}
        case {"list": parts} | {"tuple": parts}:
            return (list if "list" in structure else tuple)(unpacked(x, arrays) for x in parts)
        case {"array": name}:
            return arrays[name]
    return structure

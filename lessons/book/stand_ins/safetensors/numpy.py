"""Whole dictionaries of arrays, out of a file and into one."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from safetensors import DTYPES, safe_open


def load_file(path: str | Path) -> dict[str, np.ndarray]:
    file = safe_open(path, "numpy")
    return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118


def save(tensors: dict[str, np.ndarray], metadata: dict[str, str] | None = None) -> bytes:
    names = {np.dtype(dtype): name for name, dtype in DTYPES.items()}
    header: dict[str, Any] = {"__metadata__": metadata or {}}
    start = 0
    for name, array in tensors.items():
        offsets = start, start + array.nbytes
        header[name] = {"dtype": names[array.dtype], "shape": array.shape, "data_offsets": offsets}
        start += array.nbytes
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + b"".join(x.tobytes() for x in tensors.values())

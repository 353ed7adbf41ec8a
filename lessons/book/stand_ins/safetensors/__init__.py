"""The part of safetensors that minitfm uses, for a page, which cannot load the real library.

A file is the length of a JSON header in eight bytes, then the header, and then the raw numbers.
"""

import json
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

DTYPES = {"BOOL": "?", "F16": "<f2", "F32": "<f4", "F64": "<f8"}
DTYPES |= {f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "IU" for size in (1, 2, 4, 8)}


class SafetensorError(Exception):
    pass


class safe_open(AbstractContextManager):
    def __init__(self, path: str | Path, framework: str) -> None:
        content = Path(path).read_bytes()
        start = 8 + int.from_bytes(content[:8], "little")
        try:
            self._header = json.loads(content[8:start])
        except ValueError as error:
            raise SafetensorError(f"{path} is not a safetensors file") from error
        self._metadata = self._header.pop("__metadata__", None)
        self._numbers = memoryview(content)[start:]

    def __exit__(self, *_: object) -> None:
        """The file is closed already."""

    def keys(self) -> list[str]:
        return sorted(self._header)

    def metadata(self) -> dict[str, str] | None:
        return self._metadata

    def get_tensor(self, name: str) -> np.ndarray:
        entry = self._header[name]
        raw = self._numbers[slice(*entry["data_offsets"])]
        return np.frombuffer(raw, DTYPES[entry["dtype"]]).reshape(entry["shape"]).copy()

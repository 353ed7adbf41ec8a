"""The Python that runs in the page: Pyodide, NumPy, the real package and its bundled model."""

import json
import shutil
import sys
import zipfile
from pathlib import Path

from lessons.book import fetch, sources

PYODIDE = "314.0.8", "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb"
PYODIDE_FILES = "pyodide.mjs", "pyodide.asm.*", "pyodide-lock.json", "python_stdlib.zip"
NUMPY = "2.6.0rc1", "e716de8a724cf127b8a0accf200d13cc1f985021dfa99894085ea60c16755da8"
PLATFORM = "pyemscripten_2026_0_wasm32"  # that of this Pyodide, whose Python is 3.14
PACKED = "minitfm/**/*.py", "minitfm/viz/explain/web/*", "minitfm/bundled/*"
PACKED += "lessons/__init__.py", "lessons/check.py", "lessons/tools/*.py", "lessons/checks/**/*.py"
PACKED += "lessons/exercises/**/*.py", "lessons/book/*.py"
LEFT_OUT = "cuda", "seen.safetensors"
STAND_INS = Path(__file__).parent / "stand_ins"  # for compiled libraries that have no such wheel


def add_runtime(into: Path) -> None:
    """static/run/worker.js loads these files, and asks for nothing else."""
    fetch.from_npm("pyodide", *PYODIDE, PYODIDE_FILES, into)
    shutil.copyfile(_numpy_wheel(*NUMPY), into / "numpy.zip")
    pack_python(into / "minitfm.zip")
    large = [*into.glob("*.zip"), *into.glob("*.wasm")]
    sizes = {path.name: path.stat().st_size for path in large}  # for the progress bar
    (into / "sizes.json").write_text(json.dumps(sizes), encoding="utf-8")


def pack_python(archive: Path) -> None:
    """All that the page imports, besides NumPy."""
    sources.pack(archive, PACKED, LEFT_OUT)
    with zipfile.ZipFile(archive, "a", zipfile.ZIP_DEFLATED) as packed:
        for path in sorted(STAND_INS.rglob("*.py")):
            packed.write(path, path.relative_to(STAND_INS))


def _numpy_wheel(version: str, sha256: str) -> Path:
    wanted = f"--no-deps --python-version 3.14 --platform {PLATFORM} --only-binary=:all:"
    command = [sys.executable, "-m", "pip", "download", *wanted.split(), f"numpy=={version}"]
    return fetch.fetched(f"numpy-{version}-cp314-cp314-{PLATFORM}.whl", sha256, command)

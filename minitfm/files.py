"""The one way to write a file. However a write ends, the old version or the new one remains."""

import os
import shutil
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, BinaryIO

from minitfm.errors import InputError

DRAFT = ".draft"  # the ending of a file that is still being written
LEFTOVERS = ".lock", ".DS_Store", "desktop.ini", "Thumbs.db"  # of a kill, or of a file browser
PAUSES = 0.01, 0.1, 0.5, 1.5  # seconds between tries at a rename
OF_A_MODEL = ".json", ".jsonl", ".safetensors", ".model", ".spm", ".zip", ".jinja", ".bin"
OF_A_MODEL_BY_NAME = "vocab.txt", "merges.txt", "curves.png"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yields a new file beside `path`, and then renames it. A rename happens whole or not at all.

    A link in the place of either is replaced, and never followed.
    """
    draft = path.with_name(f".{path.name}.minitfm{DRAFT}")
    try:
        if Path(os.path.abspath(path)).parent in (Path("/dev"), Path("/dev/fd")):
            with path.open("ab") as device:  # such as /dev/stdout, which holds nothing to lose
                yield device
            return
        draft.unlink(missing_ok=True)
        with draft.open("xb") as file:
            yield file
            _send_to_disk(file)
        with suppress(OSError):  # what was private stays so
            shutil.copymode(path, draft)
        for pause in PAUSES:  # Windows refuses while a virus scanner has the file open
            with suppress(PermissionError):
                return os.replace(draft, path)
            time.sleep(pause)
        os.replace(draft, path)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def write_folder(folder: Path, files: Mapping[str, Iterable[bytes]]) -> None:
    """No file takes its name until all are written, and the first does so last."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as drafts:
        for name, pieces in files.items():
            (file := drafts.enter_context(replacing(folder / name))).writelines(pieces)
            _send_to_disk(file)


def _send_to_disk(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())  # a disk may say only now that it is full


def unwritable(path: Path, error: OSError) -> InputError:
    return InputError(
        f"cannot write {path}: {error.strerror}. The old file is unchanged. Make room, fix the "
        "permissions or close what has it open, and try again. A run goes on with --resume."
    )


def is_empty(folder: Path) -> bool:
    held = [file for file in folder.glob("*") if file.suffix != DRAFT]
    return not folder.is_file() and all(file.name in LEFTOVERS for file in held)


def new_folder(name: str | Path, option: str) -> Path:
    if not is_empty(folder := Path(name).expanduser()):
        raise InputError(f"{folder} already exists. Give {option} a new or empty folder.")
    return folder


def writable(name: str | Path, reads: Iterable[str | Path | int] = ()) -> Path:
    """Refuses, before any work is done, a file that is not to be replaced.

    `reads` has the files and folders that the command stands on, or their descriptors.
    """
    path = Path(name).expanduser()
    if os.path.isdir(path):
        raise InputError(f"{name} is a folder. Name a file in it.")
    if not os.path.isdir(path.parent):
        raise InputError(f"there is no folder {path.parent}. Make it, or name another file.")
    if not os.access(path if os.path.exists(path) else path.parent, os.W_OK):
        raise InputError(f"cannot write {name}: permission denied. Name another file.")
    if not os.path.isfile(path):
        return path

    is_stored = path.suffix in OF_A_MODEL or path.name in OF_A_MODEL_BY_NAME
    is_in_a_model = path.with_name("config.json").exists() and any(
        path.parent.glob("*.safetensors")
    )
    if (is_stored and is_in_a_model) or path.name == "sweep.json":
        raise InputError(f"{name} is part of a model, and would be overwritten. Name another file.")
    # Any Python file may be one that the user's own code imports.
    if path.suffix == ".py" or any(_holds(each, path) for each in reads):
        raise InputError(
            f"{name} is in use as data or code, and would be overwritten. Name another file."
        )
    return path


def is_one_file(read: IO[Any], written: IO[Any]) -> bool:
    with suppress(OSError):  # a stream in memory has no descriptor
        found = os.fstat(read.fileno())
        return stat.S_ISREG(found.st_mode) and os.path.samestat(found, os.fstat(written.fileno()))
    return False


def _holds(read: str | Path | int, path: Path) -> bool:
    """Whether that is the file, under any name, or a folder above it."""
    with suppress(OSError, ValueError, RuntimeError):  # it may name no file
        found = os.stat(read if isinstance(read, int) else Path(read).expanduser())
        return any(os.path.samestat(found, os.stat(p)) for p in (path, *path.resolve().parents))
    return False

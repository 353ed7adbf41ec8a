"""Fetching the files of a built-in corpus, once."""

import os
from pathlib import Path

from minitfm.errors import InputError


def data_folder() -> Path:
    """Where downloads are kept."""
    if chosen := os.environ.get("MINITFM_DATA"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "minitfm"


def download(address: str, sha256: str, path: Path, all_needed: str) -> None:
    """If it fails, the message names `all_needed`, since the other files would fail as well."""
    import pooch

    try:
        # pooch writes to a temporary file, and gives it its name only if the sum is right.
        pooch.retrieve(address + path.name, f"sha256:{sha256}", path.name, path.parent)
    except ValueError:
        cause = "what arrived is not that file, but perhaps a network's log-in page"
    except OSError as error:  # requests' errors are among these, and have no file name
        cause = "the server cannot be reached, or refuses"
        if error.filename or isinstance(error, PermissionError):
            cause = f"{path.parent} cannot be written"
    else:
        return
    raise InputError(
        f"Could not download {path.parent.name}'s {path.name}: {cause}.\n"
        f"To use local files, put {address}{all_needed} in {path.parent}, or set MINITFM_DATA to "
        f"a folder that has them in {path.parent.name}/."
    )

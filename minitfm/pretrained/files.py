"""The files of a Hugging Face checkpoint, in a folder or on the hub."""

import json
import re
from pathlib import Path
from typing import Any

from minitfm.errors import InputError
from minitfm.machine import first_line

NEEDS_EXTRA = "In the minitfm folder run `pip install '.[hub]'`."
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
OPTIONAL = re.compile(r".*(_config|_tokens|_map)\.json|.*\.jinja|\d_.*")


def is_hub_name(model: str | Path) -> bool:
    """owner/name, unless the owner is a folder here, or the one that `train` writes into."""
    if not isinstance(model, str) or not HUB_NAME.fullmatch(model):
        return False
    owner = model.partition("/")[0]
    return owner != "runs" and not Path(owner).exists()


class Files:
    def __init__(self, model: str | Path) -> None:
        self.name = str(model)
        self.folder = None if is_hub_name(model) else Path(model).expanduser()
        config = self.read_json("config.json")
        if config is None and self.find("adapter_config.json"):
            raise InputError(f"{model} is a peft adapter. Merge it into its model, and name that.")
        if config is None:
            raise InputError(f"{model} has no config.json. Name a model's folder, or its hub name.")
        self.config = config

    def find(self, file: str) -> Path | None:
        """Where the file is on disk, downloaded if need be, or None if there is no such file."""
        if self.folder is None:
            return self._download(file)
        return self.folder / file if (self.folder / file).is_file() else None

    def require(self, file: str) -> Path:
        if (path := self.find(file)) is None:
            raise InputError(
                f"{self.name} has no {file}. Copy the whole checkpoint, or load the model alone "
                "with minitfm.pretrained.load_model."
            )
        return path

    def decoding_options(self) -> dict[str, Any]:
        """They belong in generation_config.json. Older checkpoints have them in config.json."""
        own = self.read_json("generation_config.json") or {}
        return self.config | {key: value for key, value in own.items() if value is not None}

    def read_json(self, file: str) -> dict[str, Any] | None:
        if (path := self.find(file)) is None:
            return None
        try:
            content = json.loads(path.read_bytes())
        except ValueError:
            content = None
        if not isinstance(content, dict):
            raise damaged(path, "it is not a JSON object")
        return content

    def _download(self, file: str) -> Path | None:
        no_folder = f"there is no folder {self.name}, and"
        try:
            from huggingface_hub import constants, errors, hf_hub_download, try_to_load_from_cache
        except ImportError:
            raise InputError(f"{no_folder} hub names need the hub extra. {NEEDS_EXTRA}") from None
        try:
            # What was fetched once needs no network again, and nor does what was found missing.
            if (known := try_to_load_from_cache(self.name, file)) is not None:
                return Path(known) if isinstance(known, str) else None
            return Path(hf_hub_download(self.name, file))
        except errors.GatedRepoError as error:
            raise InputError(
                f"{self.name} is gated. Accept its terms on the hub, and run `hf auth login`."
            ) from error
        except errors.LocalEntryNotFoundError as error:
            # A mirror's plain 404 gives this. So does a busy hub, and a file that is passed over
            # then could change the answer.
            response = getattr(error.__cause__, "response", None)
            is_absent = getattr(response, "status_code", None) == 404 and file != "config.json"
            if is_absent or (OPTIONAL.fullmatch(file) and constants.HF_HUB_OFFLINE):
                return None
            raise InputError(
                f"{no_folder} its {file} could not be fetched from the hub. Check the name and the "
                "network, and try again. To use only the files that are here, set HF_HUB_OFFLINE=1."
            ) from error
        except errors.EntryNotFoundError:
            return None
        except (errors.HfHubHTTPError, errors.HFValidationError) as error:
            raise InputError(
                f"{no_folder} the hub offers no model of that name. Check its spelling; for a "
                "private model, run `hf auth login`."
            ) from error
        except Exception as error:  # a download broke off; each HTTP library has its own kinds
            raise InputError(
                f"fetching {file} of {self.name} failed ({first_line(error)}). Try again."
            ) from error


def damaged(path: Path, fault: str) -> InputError:
    return InputError(f"{path} is damaged ({fault}). Delete it, and fetch or save the model again.")

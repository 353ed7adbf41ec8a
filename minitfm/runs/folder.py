"""The run folder: what training writes, and all that is needed to use or resume a model.

docs/training.md describes the format. A release must open the folders of every earlier one, so a
new key needs a default that leaves its feature off. Any other change needs a new FORMAT, a
migration in `read_config`, and a fixture in the tests.
"""

import json
import math
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from minitfm.data.seen import BYTES_COMPARED, UNKNOWN, Seen
from minitfm.data.text_tokenizer import TokenizerConfig
from minitfm.data.tokenizer import Tokenizer
from minitfm.errors import InputError
from minitfm.files import is_empty, write_file
from minitfm.models.contract import translates
from minitfm.pretrained.tokenizer import PublishedTokenizer
from minitfm.runs import storage
from minitfm.runs.presets import PRESETS
from minitfm.runs.settings import Settings
from minitfm.runs.tasks import TASKS, Task, task_of
from minitfm.terminal import IS_WINDOWS
from minitfm.version import __version__

FORMAT = 1
WEIGHTS = "weights/"  # begins their names, in a file that may hold other arrays too


@dataclass(frozen=True)
class DataRecord:
    """What a run was trained on."""

    description: str
    languages: tuple[str, ...]  # none for running text
    fingerprint: str
    requested_vocab_size: int  # the model's own size is what the text allowed
    location: Sequence[str] = ()  # where it was, and how it was read
    pair: str | None = None
    encoding: str | None = None
    rules: int = 1

    @classmethod
    def of(cls, data: Any, requested_vocab_size: int) -> "DataRecord":
        known = data.description, data.languages, data.fingerprint, requested_vocab_size
        return cls(*known, data.location, data.pair, data.encoding, data.rules)


@dataclass(frozen=True)
class Origins:
    """What a run stands on, besides its data and its settings."""

    preset: str | None = None  # "" if it was begun with none, and None if the folder does not say
    init: str | None = None
    digests: dict = field(default_factory=dict)  # of that start, and of each piece of own code
    changes: Sequence[str] = ()  # that were made to its settings on resuming


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.config = self.path / "config.json"
        self.model = self.path / "model.safetensors"  # the best weights so far
        self.adapter = self.path / "adapter.safetensors"  # what LoRA has added to those
        self.resume = self.path / "resume.safetensors"  # the latest weights, and the optimizer
        self.seen = self.path / "seen.safetensors"  # the sentences that `model` has trained on
        self.metrics = self.path / "metrics.jsonl"
        self.curves = self.path / "curves.png"
        self.lock = self.path / ".lock"

    def snapshot(self, step: int | str) -> Path:
        """The weights at a validation, kept until they have been averaged."""
        return self.path / f"snapshot-{step}.safetensors"

    def describe(
        self, settings: Settings, data: DataRecord, tokenizer: Tokenizer, origins: Origins
    ) -> None:
        """Writes everything but the weights."""
        config = {
            "format": FORMAT,
            "minitfm": __version__,
            "family": task_of(settings.model).family,
        }
        sections = {name: asdict(part) for name, part in settings.sections().items()}
        if (architecture := sections["training"].pop("architecture")) != "default":
            config |= {"architecture": architecture, "keywords": settings.keywords}
        config |= {key: value for key, value in asdict(origins).items() if value is not None}
        config |= sections
        config["data"] = asdict(data)
        config["tokenizer_crc32"] = zlib.crc32(tokenizer.serialized)
        if isinstance(tokenizer, PublishedTokenizer):
            config["published_tokenizer"] = asdict(tokenizer.config)
        text = json.dumps(config, indent=2, ensure_ascii=False) + "\n"
        write_file(self.config, text.encode(errors="backslashreplace"))  # a name need not be UTF-8
        write_file(self.path / tokenizer.file, tokenizer.serialized)

    def read_config(self) -> dict[str, Any]:
        config = storage.read(self.config, json.loads)
        if isinstance(config, dict) and "model_type" in config:
            raise InputError(
                f"{self.path} is in Hugging Face's format, and is not a run. To train on from it, "
                f"use --init {self.path} and another --out."
            )
        if not isinstance(config, dict) or not isinstance(config.get("format"), int):
            raise InputError(f"{self.config} is not minitfm's. Name a folder that `train` wrote.")
        if config["format"] > FORMAT:
            raise InputError(
                f"{self.path} has format {config['format']}, and this minitfm ({__version__}) "
                f"reads up to format {FORMAT}. Upgrade minitfm."
            )
        return config

    def read_task(self) -> type[Task]:
        name = self.read_config().get("family")
        for task in TASKS:
            if task.family == name:
                return task
        raise storage.damaged(self.config, f"this minitfm knows no family {name!r}")

    def read_description(self) -> tuple[Settings, DataRecord, Tokenizer]:
        """The family's settings, what it was trained on, and its tokenizer."""
        config, family = self.read_config(), self.read_task()
        try:
            settings = _settings_in(config, family)
            data = DataRecord(**config["data"])
            checksum, file = config["tokenizer_crc32"], self.path / family.tokenizer.file
            kind: Callable[[bytes], Tokenizer] = family.tokenizer.from_bytes
            if published := config.get("published_tokenizer"):
                file, specials = self.path / PublishedTokenizer.file, TokenizerConfig(**published)
                kind = partial(PublishedTokenizer, config=specials)
        except KeyError as error:
            raise storage.damaged(self.config, f"it lacks {error}") from error
        except (TypeError, ValueError) as error:
            raise storage.damaged(self.config, str(error).rstrip(".")) from error
        for record in (data, specials) if published else (data,):
            storage.check_types(record, self.config)
        data = replace(data, languages=tuple(data.languages))
        if translates(settings.model) and len(data.languages) != 2:
            raise storage.damaged(self.config, "it does not name two languages")
        serialized = storage.read(file, bytes)
        if zlib.crc32(serialized) != checksum:
            raise storage.damaged(file, "it is not the one that this model learned with")
        return settings, data, kind(serialized)

    def read_origins(self) -> Origins:
        config = self.read_config()
        origins = Origins(**{f.name: config[f.name] for f in fields(Origins) if f.name in config})
        storage.check_types(origins, self.config)
        return origins

    def read_data(
        self, data: Any = (), pair: str | None = None, encoding: str | None = None
    ) -> Task:
        """The run's task, with the data read as it was then. If not given, it is where it lay."""
        family, record = self.read_task(), self.read_description()[1]
        pair = pair or record.pair or family.usual_pair
        if data:
            return family.read(data, pair, encoding, record.rules)
        if not record.location:
            raise InputError(f"{self.path} does not say where its data is. Name the data.")
        try:
            task = family.read(
                list(map(self._found, record.location)),
                pair,
                encoding or record.encoding,
                record.rules,
            )
        except InputError as error:
            raise InputError(
                f"{self.path} was trained on {record.description}, which is gone or cannot be "
                f"read. Name the data. ({error})"
            ) from error
        if task.data.fingerprint != record.fingerprint:
            raise InputError(
                f"{record.description} has changed since {self.path} was trained. Name the data "
                f"that you mean. To train on new data, use --init {self.path} and another --out."
            )
        return task

    def _found(self, location: str) -> str:
        """Data that has moved with the run is at the end of its old path, a little above it."""
        parts = Path(location).parts
        moved = (
            folder.joinpath(*parts[n:])
            for n in range(1, len(parts))
            for folder in self.path.resolve().parents[:3]
        )
        return (
            location if Path(location).exists() else str(next(filter(Path.exists, moved), location))
        )

    def read_adapters(self) -> tuple[dict[str, np.ndarray], str | None]:
        """Those of the model that is kept, and the name of the model that they adapt."""
        if not self.read_description()[0].training.lora_rank:
            raise InputError(f"{self.path} was trained with no lora_rank. Leave out --adapter.")
        kept = storage.read_notes(self.model).get("probe")
        for file in filter(Path.exists, (self.adapter, self.resume)):
            if storage.read_notes(file).get("probe") == kept:
                tensors, _ = storage.read_tensors(file)
                return storage.under(WEIGHTS, tensors), self.read_origins().init
        raise InputError(f"{self.path} has only its merged weights. Leave out --adapter.")

    def is_finished(self) -> bool:
        return not self.resume.exists() or bool(storage.read_notes(self.resume).get("finished"))

    def read_metrics(self) -> list[dict[str, float]]:
        """A line that is cut short or spoilt is left out. No model depends on these."""
        records = []
        for line in self.metrics.read_bytes().splitlines() if self.metrics.is_file() else []:
            with suppress(ValueError, TypeError, AttributeError, RecursionError, OverflowError):
                record = json.loads(line)
                if "step" in record and all(map(math.isfinite, record.values())):
                    records.append(record)
        return records

    def write_metrics(self, records: list[dict[str, float]]) -> None:
        lines = "".join(json.dumps(record) + "\n" for record in records)
        write_file(self.metrics, lines.encode())

    def read_seen(self) -> Seen:
        if not self.seen.exists():
            return UNKNOWN
        tensors, notes = storage.read_tensors(self.seen)
        hashes = tensors.get("hashes")
        if hashes is not None and hashes.shape[1:] == (BYTES_COMPARED,):
            hashes = hashes @ 256 ** np.arange(BYTES_COMPARED, dtype=np.uint64)
        if (
            hashes is None
            or hashes.dtype != np.uint64
            or hashes.ndim != 1
            or "is_complete" not in notes
        ):
            raise storage.damaged(self.seen, "it is not a record of sentences")
        return Seen(hashes, bool(notes["is_complete"]))

    def write_seen(self, seen: Seen) -> None:
        storage.write_tensors(self.seen, {"hashes": seen.hashes}, {"is_complete": seen.is_complete})

    def check_usable(self, resume: bool) -> None:
        """Refuses a folder in which training would overwrite something."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give --out a folder.")
        if is_empty(self.path):
            return
        if not self.config.exists():
            raise InputError(f"{self.path} holds other files. Give --out a new or empty folder.")
        self.read_config()
        if not resume:
            raise InputError(
                f"{self.path} already holds a run. Add --resume to continue it, or give another "
                "--out."
            )
        if self.model.exists() and not self.resume.exists():
            raise InputError(
                f"{self.path} has a model but no {self.resume.name}, so it cannot be resumed. "
                f"To train on from it, use --init {self.path} and another --out."
            )

    @contextmanager
    def locked(self) -> Iterator[bool]:
        """Keeps other runs out. The system lets go of the lock however this process ends.

        Yields False on a file system that has no locks, as on some clusters.
        """
        import portalocker

        created = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            if self.lock.is_symlink():
                self.lock.unlink()
            file = self.lock.open("a")
        except OSError as error:
            raise InputError(
                f"cannot write to {self.path}: {error.strerror}. Give another --out."
            ) from error
        with file:
            held = True
            try:
                portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
            except portalocker.AlreadyLocked:
                raise InputError(
                    f"another run is writing to {self.path}. Stop it, or give another --out."
                ) from None
            except portalocker.LockException:
                held = False
            try:
                yield held
            finally:
                if list(self.path.glob("*")) == [self.lock]:  # the run never began: leave no trace
                    if IS_WINDOWS:  # which cannot delete a file that is open
                        file.close()
                    with suppress(OSError):
                        self.lock.unlink()
                        for folder in created:
                            folder.rmdir()


def _settings_in(config: dict[str, Any], family: type[Task]) -> Settings:
    kinds = {name: type(part) for name, part in PRESETS[family.preset].sections().items()}
    stored = {name: dict(config[name]) for name in kinds}
    stored["training"]["architecture"] = config.get("architecture") or "default"
    if stored["model"].get("chosen_experts") == 1:  # a folder that lacks the key had none
        stored["model"].setdefault("switch", False)
    sections = {
        name: kind(**stored[name]) for name, kind in (kinds | {"model": family.config}).items()
    }
    return Settings(**sections, keywords=dict(config.get("keywords", {})))


def folder_for(out: str | Path | None, name: str, resume: bool) -> RunFolder:
    """`out`, or the first free one of runs/NAME, runs/NAME-2, ...; to resume, the last saved."""
    if out:
        return RunFolder(Path(out).expanduser())
    if resume:
        for run in reversed(saved_runs()):
            if re.fullmatch(rf"{re.escape(name)}(-\d+)?", run.path.name):
                return run
    taken, free, number = None, Path("runs", name), 1
    while not is_empty(free):
        number += 1
        taken, free = free, Path("runs", f"{name}-{number}")
    return RunFolder(taken if resume and taken else free)  # it was stopped before its first save


def saved_runs() -> list[RunFolder]:
    """Those under runs/ that can be resumed, in the order of their last saves."""
    runs = [run for path in Path("runs").glob("*") if (run := RunFolder(path)).resume.exists()]
    return sorted(runs, key=lambda run: run.resume.stat().st_mtime)

"""From a model's name to a model that is ready to use."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from minitfm.aliases import with_aliases
from minitfm.errors import InputError
from minitfm.nn.skip_init import SkipInit
from minitfm.nn.state import load_parameters
from minitfm.pretrained.checkpoint import layout_of, load_model
from minitfm.pretrained.files import Files, is_hub_name
from minitfm.pretrained.tensors import list_tensors
from minitfm.runs import storage
from minitfm.runs.folder import RunFolder
from minitfm.runs.memory import fewest_weights
from minitfm.runs.own_code import Architecture, Code, CodeNeeded, build, code_of, name_in
from minitfm.runs.probe import require_same_code
from minitfm.runs.tasks import TASKS, Task, task_of
from minitfm.runs.tasks.task import Stored

BUNDLED = Path(__file__).parent.parent / "bundled"


def find(model: str | Path | None) -> RunFolder | Files:
    """A run folder, or a published checkpoint. None, or "bundled", is the translator that ships."""
    if model is None or (model == "bundled" and not Path(model).exists()):
        return RunFolder(BUNDLED)
    if not isinstance(model, str | os.PathLike):
        raise InputError(
            f"name a model by its folder, not as a {type(model).__name__}: model.folder."
        )
    if is_hub_name(model):
        return Files(model)
    folder = RunFolder(Path(model).expanduser())
    if folder.path.is_file() and RunFolder(folder.path.parent).config.is_file():
        raise InputError(f"{model} is a file. Name its folder, {folder.path.parent}.")
    if folder.path.is_file():
        raise InputError(
            f"{model} is a file, and a model is a folder. For weights that minitfm.save wrote, "
            "use module.load_state_dict(minitfm.load_weights(path))."
        )
    if not folder.config.is_file():
        raise InputError(
            f"there is no model at {model}. Name a folder that `minitfm train` wrote, such as "
            "runs/toy, a Hugging Face folder, or a whole hub name, such as openai-community/gpt2."
        )
    config = storage.read(folder.config, json.loads)
    return Files(folder.path) if isinstance(config, dict) and "model_type" in config else folder


def task_in(found: RunFolder | Files) -> type[Task]:
    """Reads no weights."""
    if isinstance(found, RunFolder):
        return found.read_task()
    return next(task for task in TASKS if task.model is layout_of(found).model)


def digest_of(found: RunFolder | Files) -> str:
    """Tells its weights from any others, wherever they lie."""
    digest = hashlib.sha256()
    files = [found.model] if isinstance(found, RunFolder) else {t.path for t in list_tensors(found)}
    for path in sorted(files):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()[:16]


def read(found: RunFolder | Files, own: Code | None = None, is_a_start: bool = False) -> Stored:
    """A run of the user's `own` class needs that class. Any other model may be tried under one."""
    family, kind = task_in(found), own.value if own else None
    if isinstance(found, RunFolder):
        settings, data, tokenizer = found.read_description()
        noted = settings.code().get("architecture")
        if noted and not (own and name_in(noted) in (name_in(own.noted), own.value.__name__)):
            raise CodeNeeded(found.path, {"architecture": noted})
        weights, notes = storage.read_tensors(found.model)
        # A small misfit is named when the weights are loaded. A gross one must not be built.
        if not kind and fewest_weights(settings.flat()) > 4 * sum(w.size for w in weights.values()):
            raise storage.damaged(found.config, f"its model is far larger than {found.model.name}")
        # The user's class gets the run's own seed, since it may draw more than its parameters.
        seed = settings.training.seed if kind else SkipInit()
        model = build(kind or family.model, settings.model, seed, **settings.keywords)
        load_parameters(model, weights)
        if not (is_a_start or (own and not noted) or os.environ.get("MINITFM_EDITED") == "1"):
            hint = "to see what the new code makes of them, put MINITFM_EDITED=1 in the environment"
            require_same_code(model, notes.get("probe"), found.path, hint)
        return Stored(model, tokenizer, settings, data)
    tokenizer, model = family.published_tokenizer(found), load_model(found)
    if len(tokenizer) > model.config.vocab_size:
        raise InputError(
            f"{found.name} has {len(tokenizer):,} tokens in its tokenizer and only "
            f"{model.config.vocab_size:,} in its model. Use the tokenizer that it was trained with."
        )
    if kind:
        published, model = model, build(kind, model.config, 0)
        load_parameters(model, dict(published.named_parameters()))
    settings = family.published_settings(model.config)
    if settings.search:
        settings = settings.changed({"beam": found.decoding_options().get("num_beams") or 4})
    return Stored(model, tokenizer, settings, None)


@with_aliases
def load(
    model: str | Path | None = None, device: str = "cpu", architecture: Architecture = None
) -> Any:
    """Opens a run folder, a Hugging Face folder or a hub name; with none, the bundled translator.

    A translator can `translate`, a language model `generate`, and an encoder `fill` and `embed`.
    A classifier can `classify`.
    A run of a class of your own needs that class as `architecture`.
    """
    if architecture and model is None:
        raise InputError("name the run that was trained with that architecture, as in runs/toy.")
    found = find(model)
    stored = read(found, code_of("architecture", architecture))
    loaded = task_of(stored.settings.model).open(*stored)
    loaded.folder = found.path if isinstance(found, RunFolder) else found.folder
    if isinstance(found, RunFolder):
        loaded.read_adapters = found.read_adapters
        if noted := stored.settings.code().get("logits_processor"):
            loaded.logits_processor = CodeNeeded(found.path, {"logits_processor": noted}).refuse
    return loaded.to(device)


def load_for(command: str, model: str | Path | None, architecture: Architecture = None) -> Any:
    """`load`, if the model is of a family that the command can use."""
    family = task_in(find(model))
    if command not in family.commands:
        raise InputError(
            f"{model} is {family.in_words}, which cannot {command}. "
            f"Use `minitfm {family.commands[0]}` with it."
        )
    return load(model, architecture=architecture)

"""From a model's name to a model that is ready to use."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from minitfm.aliases import with_aliases
from minitfm.errors import InputError
from minitfm.nn.skip_init import SkipInit
from minitfm.nn.state import load_parameters
from minitfm.pretrained.checkpoint import LAYOUTS, checked_kind, load_model
from minitfm.pretrained.files import Files, is_hub_name
from minitfm.runs import storage
from minitfm.runs.architecture import Architecture, build, class_of, require_match
from minitfm.runs.families import FAMILIES, Family, Loaded, family_of
from minitfm.runs.folder import DataRecord, RunFolder
from minitfm.runs.memory import fewest_weights
from minitfm.runs.probe import warn_if_changed
from minitfm.runs.settings import Settings

BUNDLED = Path(__file__).parent.parent / "bundled"


class Stored(NamedTuple):
    model: Any
    tokenizer: Any  # or, for images, their reader
    settings: Settings
    data: DataRecord | None  # None for a published model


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


def family_in(found: RunFolder | Files) -> Family:
    """Reads no weights."""
    if isinstance(found, RunFolder):
        return found.read_family()
    return next(each for each in FAMILIES if each.model is LAYOUTS[checked_kind(found)].model)


def read(found: RunFolder | Files, kind: type | None = None) -> Stored:
    """`kind` is a class of the user's own, to take the place of the family's."""
    family = family_in(found)
    if isinstance(found, RunFolder):
        require_match(found.path, found.read_config(), kind)
        settings, data, tokenizer = found.read_description()
        weights, notes = storage.read_tensors(found.model)
        # A small misfit is named when the weights are loaded. A gross one must not be built.
        if not kind and fewest_weights(settings.flat()) > 4 * sum(w.size for w in weights.values()):
            raise storage.damaged(found.config, f"its model is far larger than {found.model.name}")
        # The user's class gets the run's own seed, since it may draw more than its parameters.
        seed = settings.training.seed if kind else SkipInit()
        model = build(kind or family.model, settings.model, seed)
        load_parameters(model, weights)
        warn_if_changed(model, notes.get("probe"), found.path)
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
) -> Loaded:
    """Opens a run folder, a Hugging Face folder or a hub name; with none, the bundled translator.

    A translator can `translate`, a language model `generate`, and an encoder `fill` and `embed`.
    A Vision Transformer can `classify`.
    A run of a class of your own needs that class as `architecture`.
    """
    if architecture and model is None:
        raise InputError("name the run that was trained with that architecture, as in runs/toy.")
    found = find(model)
    stored = read(found, class_of(architecture))
    loaded = family_of(stored.settings.model).with_text(*stored)
    loaded.folder = found.path if isinstance(found, RunFolder) else found.folder
    return loaded.to(device)


def load_for(command: str, model: str | Path | None, architecture: Architecture = None) -> Any:
    """`load`, if the model is of a family that the command can use."""
    family = family_in(find(model))
    if command not in family.commands:
        raise InputError(
            f"{model} is {family.in_words}, which cannot {command}. "
            f"Use `minitfm {family.commands[0]}` with it."
        )
    return load(model, architecture=architecture)

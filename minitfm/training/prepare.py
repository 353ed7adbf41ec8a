"""The first part of `train`: claim a folder, and settle the settings and the tokenizer."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from minitfm.data.seen import UNKNOWN, Seen
from minitfm.errors import InputError
from minitfm.parallel.ranks import World
from minitfm.runs import presets
from minitfm.runs.folder import DataRecord, Origins, RunFolder, folder_for
from minitfm.runs.load import digest_of, find, read
from minitfm.runs.memory import require_room
from minitfm.runs.own_code import CodeNeeded, name_in
from minitfm.runs.settings import BOOKKEEPING, FIRST_WEIGHTS, FOR_PAIRS, Settings
from minitfm.runs.tasks import Task
from minitfm.training.hardware import tokens_a_second
from minitfm.training.reporter import Reporter
from minitfm.training.request import Request

# The saved place in the data and the saved optimizer state mean nothing under other values.
FIXED_FOR_A_RUN: tuple[str, ...] = ("seed", "batch_tokens", "max_length", "window", "optimizer")
FIXED_FOR_A_RUN += ("architecture", "lora_rank", *FOR_PAIRS)
MOST_SUBWORDS = 10**8


@dataclass(frozen=True)
class Plan:
    """All that the leader decides, and tells the other ranks."""

    folder: RunFolder
    settings: Settings
    tokenizer: Any
    data: DataRecord
    origins: Origins
    seen: Seen  # by the weights that it begins with
    first_weights: dict[str, np.ndarray] | None = None  # None is random weights
    has_new_head: bool = False  # then its start is no model to fall back on
    is_resumed: bool = False
    changes: Sequence[str] = ()  # to a resumed run's settings, in words


def prepare(
    request: Request, task: Task, device: str, world: World, held: ExitStack, reporter: Reporter
) -> Plan:
    """For a run from nothing, a fine-tuning or a resumed run. `held` keeps the folder locked."""
    folder = request.run or folder_for(request.out, task.data.name, request.resume)
    folder.check_usable(request.resume)
    if not held.enter_context(folder.locked()):
        reporter.warn(f"{folder.path} cannot be locked. Start no other run in it.")
    folder.check_usable(request.resume)  # another run may have come and gone before the lock
    if folder.resume.exists():
        return _resumed(request, task, folder)
    is_begun = folder.config.exists() and not request.data
    if (
        is_begun
        and folder.read_config().get("data", {}).get("fingerprint") != task.data.fingerprint
    ):
        raise InputError(f"{folder.path} has no checkpoint yet. Give its whole command again.")
    if request.init is not None:
        return _fine_tuned(request, task, folder, reporter)
    if request.preset:
        return _fresh(request, task, folder, presets.named(request.preset), reporter)
    return _fresh(
        request, task, folder, _defaults(request, task, device, world, reporter), reporter
    )


def _defaults(
    request: Request, task: Task, device: str, world: World, reporter: Reporter
) -> Settings:
    """They follow from the data and a budget in tokens. Minutes are only turned into that."""
    plain = request.over(usual := task.defaults())
    budget, minutes = plain.training.token_budget, plain.training.minutes
    if minutes and not budget and task.defaults(1) != usual:  # if a budget matters
        pace = request.pace or tokens_a_second(device, plain.training, world.size)
        budget = max(int(float(f"{60 * minutes * pace:.2g}")), 1)
        reporter.note(
            f"Budget: about {budget:,} tokens, at {pace:,.0f} a second. On any machine, "
            f"--set token_budget={budget} in place of --minutes gives the same settings."
        )
    fitted = task.defaults(budget)
    if chosen := request.over(fitted).flat().items() - plain.flat().items():
        reporter.note(f"Fitted to the budget: {', '.join(f'{k}={x}' for k, x in sorted(chosen))}")
    return fitted.changed({"token_budget": budget})


def _fresh(
    request: Request, task: Task, folder: RunFolder, usual: Settings, reporter: Reporter
) -> Plan:
    settings = request.over(usual := task.fitted(usual))
    requested = settings.model.vocab_size
    # The vocabulary gives way to the text, so a large request counts only past all reason.
    require_room(settings, usual, vocab_size=requested if requested > MOST_SUBWORDS else 1)
    tokenizer, tokens = task.new_tokenizer(settings)
    if settings.training.lora_rank:
        raise InputError(
            "LoRA adapts a trained model. Name one with --init, or leave lora_rank out."
        )
    why = ""
    if "subwords" in tokens and len(tokenizer) < requested:
        why = f"; the text is too small for {requested:,}"
    elif "subwords" in tokens and len(tokenizer) > requested:
        why = f"; {requested:,} is too few for the characters in the text"
    reporter.note(f"Vocabulary: {len(tokenizer):,} {tokens}{why}")
    require_room(settings := settings.changed({"vocab_size": len(tokenizer)}), usual)
    if shortage := task.shortage():
        reporter.warn(f"{shortage} Add data, or start from a trained model with --init.")
    origins = Origins(request.preset or "", digests=_digests(request))
    return Plan(folder, settings, tokenizer, DataRecord.of(task.data, requested), origins, Seen())


def _fine_tuned(request: Request, task: Task, folder: RunFolder, reporter: Reporter) -> Plan:
    """The shape, vocabulary and weights of an existing model, with a recipe for the new data."""
    name, found = str(request.init), find(request.init)
    is_own = isinstance(found, RunFolder) and found.read_config().get("architecture")
    original = read(found, request.code.get("architecture") if is_own else None, is_a_start=True)
    weights = {key: tensor.data for key, tensor in original.model.state_dict().items()}
    start = task.adapted(original, name, reporter.warn)
    if has_new_head := start is not original:
        weights = {k: w for k, w in weights.items() if not k.startswith(("head.", "classifier."))}

    recipe = presets.named(request.preset).training if request.preset else task.fine_tuning(start)
    old = replace(start.settings, training=recipe)
    old = old.changed(dict.fromkeys(old.code(), "none"))  # a logits processor is not inherited
    settings = request.over(task.fitted(old))
    if settings.training.lora_rank and "learning_rate" not in request.settings:
        rate = recipe.learning_rate * presets.LORA_RATES[not start.is_large]
        settings = settings.changed({"learning_rate": rate})
    for key in FIRST_WEIGHTS:
        if request.settings.get(key, "random") != "random":
            raise InputError(f"{name} has already learned its weights. Leave {key} out.")
    _refuse_changes(old, settings, (), f"{name} has", "Leave it out when using --init.")
    require_room(settings, old)
    origins = Origins(request.preset or "", name, _digests(request) | {"init": digest_of(found)})
    seen = found.read_seen() if isinstance(found, RunFolder) else UNKNOWN
    record = DataRecord.of(task.data, old.model.vocab_size)
    return Plan(folder, settings, start.tokenizer, record, origins, seen, weights, has_new_head)


def _resumed(request: Request, task: Task, folder: RunFolder) -> Plan:
    """The stored settings, with whatever was asked for now laid over them."""
    (stored, data, tokenizer), origins = folder.read_description(), folder.read_origins()
    run, elsewhere = folder.path, f"or go on from it with --init {folder.path} and another --out."
    if task.data.fingerprint != data.fingerprint:
        raise InputError(
            f"the data has changed: {run} was started on {data.description}, and "
            f"{task.data.description} is not the same. Name that data, {elsewhere}"
        )
    if request.init is not None and not _is_its_start(request.init, origins):
        raise InputError(
            f"{run} was not started from the model that {request.init} is now. To resume it, "
            "leave out --init. For a new run, give another --out."
        )
    if lacking := {k: x for k, x in stored.code().items() if request.settings.get(k) is None}:
        raise CodeNeeded(run, lacking)
    for key, code in request.code.items():
        if name_in(stored.code().get(key, "")) == (name := name_in(code.noted)):
            if origins.digests.get(key, code.digest) != code.digest:
                raise InputError(f"{name} has changed since {run} began. Put it back, {elsewhere}")
            stored = stored.changed({key: code.noted})  # it is the same, wherever it now lies

    # The preset that it began with is in the stored settings already, under later changes.
    settings = stored = stored.with_keywords(request.keywords)
    if request.preset and origins.preset not in (None, request.preset):
        settings, origins = presets.named(request.preset), replace(origins, preset=request.preset)
    if request.init is not None or type(settings.model) is not type(stored.model):
        settings = replace(stored, training=settings.training)  # the preset gave only the recipe
    settings = request.over(settings)
    if settings.model.vocab_size == data.requested_vocab_size:
        settings = settings.changed({"vocab_size": stored.model.vocab_size})
    fixed = *FIXED_FOR_A_RUN, *stored.keywords, *["weight_decay"] * ("optimizer" in request.code)
    hint = f"Resume with the settings that it was started with, {elsewhere}"
    _refuse_changes(stored, settings, fixed, f"{run} was started with", hint)
    require_room(settings, stored)

    changes = settings.changes_from(stored)
    telling = [change for change in changes if not change.startswith((*BOOKKEEPING, "threads"))]
    digests = origins.digests | _digests(request)
    origins = replace(origins, digests=digests, changes=[*origins.changes, *telling])
    data = DataRecord.of(task.data, data.requested_vocab_size) if task.data.location else data
    seen = folder.read_seen()
    return Plan(folder, settings, tokenizer, data, origins, seen, is_resumed=True, changes=changes)


def _is_its_start(init: str | Path, origins: Origins) -> bool:
    """By its content. One that is gone, or that the run has no digest of, goes by its name."""
    with suppress(InputError, KeyError):
        return origins.digests["init"] == digest_of(find(init))
    return origins.preset is None or Path(origins.init or "").name == Path(init).name


def _digests(request: Request) -> dict[str, str]:
    return {key: code.digest for key, code in request.code.items()}


def _refuse_changes(
    old: Settings, new: Settings, also_fixed: tuple[str, ...], whose: str, hint: str
) -> None:
    """Existing weights fix the kind of tokenizer, and every model setting but those of training."""
    before, after = old.flat(), new.flat()
    fixed = [key for key in asdict(old.model) if "dropout" not in key and key != "balance"]
    fixed += ["tokenizer", *also_fixed]
    if "image_size" in fixed:
        fixed.remove("context")  # it follows from image_size and patch, which are named instead
    changed = [f"{k}={before[k]}, not {after[k]}" for k in fixed if before.get(k) != after.get(k)]
    if changed:
        raise InputError(f"{whose} {'; '.join(changed)}. {hint}")

"""Settles the settings and the tokenizer of a run: a fresh one, a resumed one, or a fine-tuning."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from minitfm.data import load_corpus, running_text
from minitfm.data.batching import Encoded
from minitfm.data.corpus import Corpus
from minitfm.data.image_folder import ImageFolder
from minitfm.data.running_text import Text
from minitfm.data.seen import UNKNOWN, Seen
from minitfm.data.tokenizer import Tokenizer, sample_of
from minitfm.data.windows import PIECE
from minitfm.errors import InputError
from minitfm.models import VisionConfig
from minitfm.runs import presets
from minitfm.runs.architecture import noted, require_match
from minitfm.runs.families import Family, family_of
from minitfm.runs.folder import DataRecord, Origins, RunFolder, folder_for
from minitfm.runs.load import family_in, find, read
from minitfm.runs.memory import require_room
from minitfm.runs.settings import DEFAULTS, FIRST_WEIGHTS, FOR_PAIRS, Settings
from minitfm.training.budget import default_settings
from minitfm.training.image_task import relabelled
from minitfm.training.reporter import Reporter
from minitfm.training.tasks import TASKS
from minitfm.training.validation import other_languages

# The saved place in the data and the saved optimizer state mean nothing under other values.
FIXED_FOR_A_RUN: tuple[str, ...] = ("seed", "batch_tokens", "max_length", "window", "optimizer")
FIXED_FOR_A_RUN += ("lora_rank", *FOR_PAIRS)
SAMPLE_LINES = 50_000
MOST_SUBWORDS = 10**8
MOST_UNKNOWN = 0.001  # of the tokens to fine-tune on. A stray symbol does no harm


@dataclass(frozen=True)
class Plan:
    settings: Settings
    data: DataRecord
    tokenizer: Tokenizer
    origins: Origins
    seen: Seen  # by the weights that it begins with
    first_weights: dict[str, np.ndarray] | None = None  # None is random weights
    changes: Sequence[str] = ()  # to a resumed run's settings, in words
    has_new_head: bool = False  # then its start is no model to fall back on


def choose_family(
    data: Any, out: str | Path | None, preset: str | None, init: str | Path | None, resume: bool
) -> Family:
    """The family is that of the run to resume, the model to start from, or the preset."""
    family = family_of((presets.named(preset) if preset else DEFAULTS).model)
    if resume and (run := _run_to_resume(data, out)):
        found, whose = run.read_family(), run.path
    elif init is not None:
        found, whose = family_in(find(init)), Path(init)
    else:
        return family
    if preset and found.learns != family.learns:
        raise InputError(
            f"{whose} is {found.in_words}, and the preset {preset} is for {family.in_words}. "
            "Leave the preset out, or start from a model of that family."
        )
    return found


def _run_to_resume(data: Any, out: str | Path | None) -> RunFolder | None:
    """With no `out`, a run counts only if it is where its own family would have put it."""
    for module in (load_corpus, running_text):
        is_read = isinstance(data, Corpus | Text | ImageFolder)
        run = folder_for(out, data.name if is_read else module.name_of(data), resume=True)
        is_of_text = (
            not isinstance(data, Corpus) if is_read else module is running_text and bool(data)
        )
        if run.resume.exists() and (out or is_of_text == (run.read_family().learns != "pairs")):
            return run
    return None


def plan_fresh(
    family: Family,
    corpus: Corpus | Text,
    preset: str | None,
    changes: Mapping[str, Any],
    kind: type | None,
    device: str,
    ranks: int,
    reporter: Reporter,
) -> Plan:
    usual = presets.named(preset) if preset else family.usual
    if isinstance(corpus, Corpus) and not preset:
        usual = default_settings(corpus, changes, device, ranks, reporter)
    settings = usual.changed(changes)
    if settings.training.lora_rank:
        raise InputError(
            "LoRA adapts a trained model. Name one with --init, or leave lora_rank out."
        )
    requested = settings.model.vocab_size
    # The vocabulary gives way to the text, so a large request counts only past all reason.
    require_room(settings, usual, vocab_size=requested if requested > MOST_SUBWORDS else 1)
    tokenizer, tokens = TASKS[family.learns].tokenizer(corpus, settings)
    why = ""
    if "subwords" in tokens and len(tokenizer) < requested:
        why = f"; the text is too small for {requested:,}"
    elif "subwords" in tokens and len(tokenizer) > requested:
        why = f"; {requested:,} is too few for the characters in the text"
    reporter.note(f"Vocabulary: {len(tokenizer):,} {tokens}{why}")
    require_room(settings := settings.changed({"vocab_size": len(tokenizer)}), usual)
    return Plan(
        settings, _record(corpus, requested), tokenizer, Origins(noted(kind), preset or ""), Seen()
    )


def plan_fine_tuning(
    family: Family,
    corpus: Corpus | Text | ImageFolder,
    preset: str | None,
    changes: Mapping[str, Any],
    init: str | Path,
    kind: type | None,
    reporter: Reporter,
) -> Plan:
    """The shape, vocabulary and weights of an existing model, with a recipe for the new corpus."""
    start = read(found := find(init), kind)
    weights = {name: parameter.data for name, parameter in start.model.named_parameters()}
    learned_with = start.tokenizer
    if isinstance(corpus, ImageFolder):
        start = relabelled(start, corpus, weights)
    else:
        _refuse_unknown_tokens(corpus, start.tokenizer, init, reporter)
    _, tokenizer, old, data = start
    recipe = old.training  # a published model comes with one that suits its size
    if preset:
        recipe = presets.named(preset).training
    elif data:  # with less smoothing, the loss would fall even if nothing were learned
        recipe = replace(presets.fine_tuning(corpus, family.usual), smoothing=recipe.smoothing)
    settings = replace(old, training=recipe).changed(changes)
    if settings.training.lora_rank and "learning_rate" not in changes:
        rate = recipe.learning_rate * presets.LORA_RATES[bool(data)]
        settings = settings.changed({"learning_rate": rate})
    for key in FIRST_WEIGHTS:
        if changes.get(key, "random") != "random":
            raise InputError(f"{init} has already learned its weights. Leave {key} out.")
    _refuse_changes(old, settings, (), f"{init} has", "Leave it out when using --init.")
    require_room(settings, old)
    if data and (fault := other_languages(init, data.languages, corpus.languages)):
        reporter.warn(fault)
    record, origins = (
        _record(corpus, old.model.vocab_size),
        Origins(noted(kind), preset or "", str(init)),
    )
    seen = found.read_seen() if isinstance(found, RunFolder) else UNKNOWN
    has_new_head = tokenizer is not learned_with
    return Plan(settings, record, tokenizer, origins, seen, weights, has_new_head=has_new_head)


def plan_resumption(
    corpus: Corpus | Text,
    preset: str | None,
    changes: Mapping[str, Any],
    folder: RunFolder,
    fine_tuning: bool,
    kind: type | None,
) -> Plan:
    """The stored settings, with whatever was asked for now laid over them."""
    require_match(folder.path, config := folder.read_config(), kind)
    if noted(kind) and not config.get("architecture"):
        raise InputError(
            f"{folder.path} was started with the built-in model. Resume it with no architecture, "
            f"or go on from it with --init {folder.path} and another --out."
        )
    stored, data, tokenizer = folder.read_description()
    if corpus.fingerprint != data.fingerprint:
        raise InputError(
            f"the data has changed: {folder.path} was started on {data.description}, and "
            f"{corpus.description} is not the same. Name that data, or use --init "
            f"{folder.path} and a new --out."
        )
    # The preset that it began with is in the stored settings already, under later changes.
    origins = replace(folder.read_origins(), architecture=noted(kind))
    settings = stored
    if preset and origins.preset not in (None, preset):
        settings, origins = presets.named(preset), replace(origins, preset=preset)
    if fine_tuning or type(settings.model) is not type(stored.model):
        settings = replace(stored, training=settings.training)  # the preset gave only the recipe
    settings = settings.changed(changes)
    if settings.model.vocab_size == data.requested_vocab_size:
        settings = settings.changed({"vocab_size": stored.model.vocab_size})
    hint = "Resume with the settings that it was started with, or give another --out."
    _refuse_changes(stored, settings, FIXED_FOR_A_RUN, f"{folder.path} was started with", hint)
    require_room(settings, stored)
    data = _record(corpus, data.requested_vocab_size) if corpus.location else data
    return Plan(
        settings,
        data,
        tokenizer,
        origins,
        folder.read_seen(),
        changes=settings.changes_from(stored),
    )


def _refuse_unknown_tokens(
    corpus: Corpus | Text, tokenizer: Tokenizer, init: str | Path, reporter: Reporter
) -> None:
    """The model would learn to read, and to write, one meaningless token for all such text."""
    targets: list[str] = []
    if isinstance(corpus, Text):
        sample = list(sample_of(PIECE.findall(corpus.train + corpus.val), SAMPLE_LINES // 20))
    else:
        sample = list(sample_of(corpus.train.sources, SAMPLE_LINES))
        targets = list(sample_of(corpus.train.targets, SAMPLE_LINES))
    sides = (sample, tokenizer), (targets, tokenizer.for_targets)
    ids, sample = np.hstack([Encoded.encode(*side).ids for side in sides]), sample + targets
    if not (share := np.mean(ids == tokenizer.unknown)):
        return
    commonest = (c for c, _ in Counter("".join(sample)).most_common())
    lost = "".join([c for c in commonest if tokenizer.unknown in tokenizer.encode(c)][:20])
    fault = f"{init} cannot spell {lost!r}, so {share:.2%} of this text's tokens would be unknown."
    if share > MOST_UNKNOWN:
        raise InputError(f"{fault} Remove those characters, or train from nothing, with no --init.")
    reporter.warn(fault)


def _refuse_changes(
    old: Settings, new: Settings, also_fixed: tuple[str, ...], whose: str, hint: str
) -> None:
    """Existing weights fix the kind of tokenizer, and every model setting but those of training."""
    before, after = old.flat(), new.flat()
    fixed = [key for key in asdict(old.model) if "dropout" not in key and key != "balance"]
    fixed += ["tokenizer", *also_fixed]
    if isinstance(old.model, VisionConfig):
        fixed.remove("context")  # it follows from image_size and patch, which are named instead
    changed = [f"{k}={before[k]}, not {after[k]}" for k in fixed if before.get(k) != after.get(k)]
    if changed:
        raise InputError(f"{whose} {'; '.join(changed)}. {hint}")


def _record(corpus: Corpus | Text | ImageFolder, requested_vocab_size: int) -> DataRecord:
    return DataRecord(
        corpus.description,
        corpus.languages,
        corpus.fingerprint,
        requested_vocab_size,
        corpus.location,
        corpus.pair,
        corpus.encoding,
    )

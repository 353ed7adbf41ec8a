"""Scores one model, and says how much of the test it had seen beforehand."""

import math
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from minitfm.data.corpus import Corpus, Pairs
from minitfm.data.held_out import SPLITS, pairs_to_score, refuse_named_test
from minitfm.data.load_corpus import Data
from minitfm.data.readers.languages import parse_pair
from minitfm.data.running_text import Text, load_text
from minitfm.data.seen import UNKNOWN, Seen, long_lines
from minitfm.data.windows import Windows
from minitfm.errors import InputError
from minitfm.machine import choose_device
from minitfm.pipelines.base import encoded, tokens_to_translate
from minitfm.pipelines.generator import TextGenerator
from minitfm.pipelines.scoring import score
from minitfm.pipelines.translator import Translator
from minitfm.runs.architecture import Architecture
from minitfm.runs.folder import RunFolder
from minitfm.runs.load import find, load_for
from minitfm.training.validation import (
    BATCH_TOKENS,
    batches_of,
    mean_loss,
    other_languages,
    reads_better_reversed,
)


@dataclass(frozen=True)
class Evaluation:
    figures: dict[str, Any]  # what `minitfm evaluate --json` prints
    translations: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Test:
    """What is scored: pairs of sentences or a text, and a few words on which."""

    content: Pairs | str
    description: str
    has_direction: bool = False  # whether the user has said which side is the source
    languages: Sequence[str] = ()


def evaluate(
    model: str | Path | Translator | TextGenerator,
    data: Data | Corpus | Text,
    *,
    pair: str | None = None,
    encoding: str | None = None,
    split: str | None = None,
    beam: int | None = None,
    prefix: str = "",
    device: str = "auto",
    architecture: Architecture = None,
) -> Evaluation:
    """`minitfm evaluate`: BLEU and chrF for a translator, or perplexity for a language model."""
    loaded = load_for("evaluate", model, architecture) if isinstance(model, str | Path) else model
    test = test_for([loaded], data, pair, split, encoding)
    loaded.to(choose_device(device, loaded.operations(tokens_in(test, loaded, beam))))
    return measure(loaded, test, beam, prefix)


def test_for(
    models: Sequence[Any], data: Any, pair: str | None, split: str | None, encoding: str | None
) -> Test:
    """One test for all these models. If it is the training data of any, its held-out part."""
    if split not in (None, *SPLITS):
        raise InputError(f"there is no split {split!r} to score. Choose from {', '.join(SPLITS)}.")
    folders = (folder for loaded in models if (folder := folder_of(loaded)))
    fingerprints = {folder.read_description()[1].fingerprint for folder in folders}
    if isinstance(models[0], Translator):
        chosen = pairs_to_score(data, pair, split, models[0].languages, fingerprints, encoding)
        _warn_of_flaws(chosen[0])
        if isinstance(data, Corpus):
            return Test(*chosen, True, data.languages)
        named = [side.name for side in parse_pair(pair)] if pair else models[0].languages
        return Test(*chosen, bool(pair), named)
    refuse_named_test(split)
    if pair or isinstance(data, Corpus):
        raise InputError("a language model is scored on running text, not on pairs. Name a file.")
    text = data if isinstance(data, Text) else load_text(data, 0, encoding)
    if split == "all" or (split is None and text.fingerprint not in fingerprints):
        return Test(text.train + text.val, f"all of {text.description}")
    why = ", which training holds out" * (text.fingerprint in fingerprints)
    return Test(text.val, f"the last tenth of {text.description}{why}")


def tokens_in(test: Test, loaded: Any, beam: int | None) -> float:
    if isinstance(test.content, str):
        return len(test.content) / 4
    return tokens_to_translate(test.content.sources, beam or loaded.search.beam)


def folder_of(loaded: Any) -> RunFolder | None:
    """None for a published model."""
    found = find(loaded.folder) if loaded.folder else None
    return found if isinstance(found, RunFolder) else None


def measure(
    loaded: Any, test: Test, beam: int | None, prefix: str, name: str = "the model"
) -> Evaluation:
    seen = folder.read_seen() if (folder := folder_of(loaded)) else UNKNOWN
    if isinstance(test.content, str):
        if beam is not None or prefix:
            raise InputError("--beam and --prefix are for a translator. Leave them out.")
        found = Evaluation(_text_figures(loaded, test.content, seen))
    else:
        if fault := other_languages(name, loaded.languages, test.languages):
            warnings.warn(fault, stacklevel=2)
        _check_direction(loaded, test.content, test.has_direction, name)
        found = _translated(loaded, test.content, seen, beam, prefix)
    found.figures["data"] = test.description
    if seen is UNKNOWN:
        found.figures["seen"] = None
    _warn_if_seen(found.figures, name)
    return found


def _check_direction(translator: Translator, pairs: Pairs, is_meant: bool, name: str) -> None:
    """A published model has no direction of its own: its prefix gives it one."""
    if translator.corpus_fingerprint and reads_better_reversed(translator, pairs):
        fault = (
            f"these pairs seem to be the wrong way round: {name} translates "
            f"{' to '.join(translator.languages)}, and fits them far better reversed."
        )
        if not is_meant:
            raise InputError(f"{fault} Swap the two files, or the columns with --pair 2,1.")
        warnings.warn(fault, stacklevel=2)


def _warn_of_flaws(pairs: Pairs) -> None:
    """They are scored as they stand, as sacreBLEU would score them, but not in silence."""
    if blank := sum(not (source and target) for source, target in pairs):
        warnings.warn(
            f"one side is blank in {blank:,} of these pairs, which changes the score. "
            "Fill it in, or delete the pair.",
            stacklevel=2,
        )
    if apart := sum(not unicodedata.is_normalized("NFC", target) for target in pairs.targets):
        warnings.warn(
            f"{apart:,} of the references store an accent apart from its letter, so those words "
            "match no translation and the score is too low. Convert the file to Unicode's NFC.",
            stacklevel=2,
        )


def _translated(
    translator: Translator, pairs: Pairs, seen: Seen, beam: int | None, prefix: str
) -> Evaluation:
    def prefixed(sources: Sequence[str]) -> list[str]:
        return [f"{prefix.strip()} {source}".strip() for source in sources]

    translations = translator.translate(pairs.sources, beam, prefix=prefix, split=False)
    figures = score(translations, pairs.targets)._asdict()
    figures["beam"] = translator.search.beam if beam is None else beam

    fitting = Pairs(prefixed(pairs.sources), pairs.targets)
    batches = batches_of(translator, fitting, translator.search.max_length)
    is_whole = sum(len(batch.source) for batch in batches) == len(pairs)
    loss = mean_loss(translator.model, batches) if batches else None
    nats = loss * sum(batch.tokens for batch in batches) if loss and is_whole else None
    characters = sum(len(target) + 1 for target in pairs.targets)  # END stands for the line's end
    figures |= {"loss": loss, "loss_per_character": nats and nats / characters}

    new = np.flatnonzero(~(seen.has(pairs.sources) | seen.has(pairs.targets))).tolist()
    figures |= {"seen": len(pairs) - len(new), "seen_is_complete": seen.is_complete}
    if 0 < len(new) < len(pairs):
        unseen = [translations[i] for i in new], [pairs.targets[i] for i in new]
        figures["bleu_unseen"] = score(*unseen).bleu
    return Evaluation(figures, translations)


def _text_figures(generator: TextGenerator, text: str, seen: Seen) -> dict[str, Any]:
    """Each token but the first is predicted once, in windows that lie end to end."""
    tokenizer, context = generator.tokenizer, generator.model.config.context
    ids = np.array([*tokenizer.opening, *encoded(text, tokenizer)], int)
    if len(ids) < 2:
        raise InputError("the text is under two tokens long, so there is nothing to predict.")
    *whole, last = (ids[first : first + context + 1] for first in range(0, len(ids) - 1, context))
    rows = max(BATCH_TOKENS // context, 1)
    batches = [Windows(np.stack(whole[i : i + rows])) for i in range(0, len(whole), rows)]
    loss, lines = mean_loss(generator.model, [*batches, Windows(last[None])]), long_lines(text)
    return {
        "loss": loss,
        "perplexity": math.exp(loss),
        "loss_per_character": loss * (len(ids) - 1) / len(text),
        "tokens": len(ids) - 1,
        "lines": len(lines),
        "seen": int(seen.has(lines).sum()),
        "seen_is_complete": seen.is_complete,
    }


def _warn_if_seen(figures: dict[str, Any], who: str) -> None:
    """A few repeats, such as "Yes.", are in any corpus and hardly move a score."""
    total = figures.get("sentences") or figures["lines"]
    if figures["seen"] and figures["seen"] > 0.02 * total:
        warnings.warn(
            f"{who} has trained on {figures['seen']:,} of these {total:,} "
            f"{'pairs, or on one side of them' if 'bleu' in figures else 'lines'}, so its score "
            "is too good. Score it on text that it has not seen.",
            stacklevel=2,
        )

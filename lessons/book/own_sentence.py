"""What a page does with a sentence that the reader types. This runs in the browser."""

import functools
from pathlib import Path
from typing import Any

import minitfm
from lessons.tools.exercises import Exercise
from lessons.tools.marking import require
from lessons.tools.trying import trying

MOST_CHARACTERS = 400  # spares the tokenizer a whole book. No 32 tokens are as long as this


@functools.cache
def bundled() -> Any:
    return minitfm.load()


def explained(text: str) -> str:
    from minitfm.viz.explain.explain import story
    from minitfm.viz.explain.page import page

    _ids_of(text)
    return page(story(bundled(), text))


def translated(text: str, folder: Path, stage: Exercise) -> str:
    """By the learner's `greedy`. Only the tokenizer is ours."""
    ids, tokenizer = _ids_of(text), bundled().tokenizer
    with trying(folder, stage) as answer:
        weights = answer.load_weights(bundled().folder / "model.safetensors")
        written = answer.greedy(weights, ids, 2 * len(ids) + 10)
        are_ids = isinstance(written, list) and all(i in range(len(tokenizer)) for i in written)
        require(are_ids, "`greedy` must return a list of ids. Press Check for more.")
    return tokenizer.decode(written)


def _ids_of(text: str) -> list[int]:
    from minitfm.viz.explain.explain import MOST_TOKENS

    limit = f"The limit is {MOST_TOKENS} tokens, which is about twenty short words."
    require(len(text) <= MOST_CHARACTERS, f"That is too long to follow. {limit}")
    ids = bundled().source_ids(text)
    require(len(ids) <= MOST_TOKENS, f"That is too long to follow, at {len(ids)} tokens. {limit}")
    require(ids, "Type an English sentence first.")
    return ids

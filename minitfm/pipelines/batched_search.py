"""The search for many sentences: in batches of like lengths, side by side on the cores."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

import numpy as np

from minitfm.backend import Array
from minitfm.data.batching import pad
from minitfm.data.tokenizer import Tokenizer
from minitfm.decoding.next_token import cached_step
from minitfm.decoding.processors import LogitsProcessor, as_asked
from minitfm.decoding.search import Ending, best_endings, greedy_search
from minitfm.fields import check_fields, setting
from minitfm.models.contract import can_cache
from minitfm.nn.module import home_device
from minitfm.parallel.threads import workers_for
from minitfm.pipelines.kernels import on_kernels

# Source tokens times the beam, in one batch of the search. A GPU wants few, large batches.
TOKENS_AT_ONCE = {"cpu": 8192, "cuda": 16_384}


@dataclass(frozen=True, kw_only=True)
class SearchConfig:
    """The defaults are the paper's (§6.1)."""

    beam: int = setting(4, "the beam size; 1 is greedy search", least=1, below=1000)
    alpha: float = setting(0.6, "the length penalty; higher gives longer translations", below=10)
    lookahead: int = setting(
        0, "stop if no hypothesis could overtake the best in this many more tokens; 0 is off"
    )
    max_length: int = setting(
        256, "the most tokens in a sentence; longer pairs are not trained on", least=1
    )
    split: bool = setting(True, "translate a line sentence by sentence; the data sets the default")
    logits_processor: str = setting(
        "none", "your own logits processor, as FILE.py:function", built_in=["none"]
    )

    def __post_init__(self) -> None:
        check_fields(self)


def search_all(
    model: Any,
    tokenizer: Tokenizer,
    sources: list[list[int]],
    search: SearchConfig,
    scored: int,
    listener: Callable[[Array, Array, Array], None] | None = None,
    processor: LogitsProcessor = None,
) -> list[list[Ending]]:
    """Each source's `scored` best translations. With 0, its best one, perhaps with no score.

    In each step, `listener` is shown the prefixes, ln p of their next tokens, and the limits.
    """
    processor = as_asked(tokenizer.generation, processor)
    start, end, config = tokenizer.start, tokenizer.end, model.config
    device, abandoned = home_device(model), threading.Event()

    @on_kernels(model)
    def search_batch(rows: list[int]) -> list[list[Ending]]:
        limits = np.array([longest_translation(len(sources[row]), config) for row in rows])
        source = pad([[*sources[row], end] for row in rows], tokenizer.pad)
        models_step = cached_step(model, source, int(limits.max()), tokenizer.reserved, processor)

        def step(prefixes: Array, parents: Array) -> Array:
            if abandoned.is_set():
                raise CancelledError
            log_p = models_step(prefixes, parents)
            if tokenizer.pad:  # Marian's padding is not among the reserved ids, but is as unwanted
                log_p[:, tokenizer.pad] = -np.inf
            log_p = _never_blank(log_p, prefixes, tokenizer)
            if listener:
                listener(prefixes, log_p, limits)
            return log_p

        if search.beam == 1 and not scored:
            return [[Ending(np.nan, ids)] for ids in greedy_search(step, limits, start, end)]
        settings = search.beam, search.alpha, start, end, search.lookahead
        return best_endings(step, limits, *settings, wanted=max(scored, 1))

    budget = TOKENS_AT_ONCE[device] // search.beam
    if not can_cache(model):  # every step makes the logits of the whole prefix, in far more room
        budget //= 8
    elif device == "cuda" and config.d_model <= 128:  # its time goes on launches, not on rows
        budget *= 4
    batches = list(similar_lengths(sources, budget))
    results: dict[int, list[Ending]] = {}
    with workers_for(device, len(batches)) as workers:
        try:
            for rows, found in zip(batches, workers.map(search_batch, batches), strict=True):
                results.update(zip(rows, found, strict=True))
        finally:
            abandoned.set()  # after Ctrl-C, the other threads stop at their next token
    return [results[row] for row in range(len(sources))]


def longest_translation(length: int, config: Any) -> int:
    """The paper allows 50 tokens more than the source; a long one may need twice its length."""
    limit = length + max(length, 50)
    return min(limit, config.context - 1) if config.positions == "learned" else limit


def _never_blank(log_p: Array, prefixes: np.ndarray, tokenizer: Tokenizer) -> Array:
    """Every token lowers ln p, so to a wide beam or a weak model, saying nothing can look best.

    So a translation may not end at once. It may begin with one space, as a number does, but the
    token after that must be visible.
    """
    if prefixes.shape[1] == 1:
        log_p[:, tokenizer.end] = -np.inf
    elif prefixes.shape[1] == 2:
        blank_rows = np.flatnonzero([*map(tokenizer.is_blank, prefixes[:, 1].tolist())])
        if len(blank_rows):
            log_p[blank_rows[:, None], np.append(tokenizer.blanks, tokenizer.end)] = -np.inf
    return log_p


def similar_lengths(sources: list[list[int]], budget: int) -> Iterator[list[int]]:
    """Row numbers in batches of about `budget` tokens, longest first."""
    rows, first = sorted(range(len(sources)), key=lambda row: -len(sources[row])), 0
    while first < len(rows):
        count = max(1, budget // max(len(sources[rows[first]]), 14))  # short ones still need cache
        yield rows[first : first + count]
        first += count

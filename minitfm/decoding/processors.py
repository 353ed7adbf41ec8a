"""Logits processors: rules that change the logits of the next token, given the ids so far."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from minitfm.errors import InputError

# f(ids, logits) → logits. Both arrays have a row for each hypothesis.
LogitsProcessor = Callable[[np.ndarray, np.ndarray], np.ndarray] | None


def repetition_penalty(ids: np.ndarray, logits: np.ndarray, penalty: float) -> None:
    """Lowers the logit of each token that has occurred, whatever its sign (Keskar et al. 2019)."""
    seen = np.take_along_axis(logits, ids, 1)
    np.put_along_axis(logits, ids, np.where(seen > 0, seen / penalty, seen * penalty), 1)


def no_repeat_ngram_size(ids: np.ndarray, logits: np.ndarray, n: int) -> None:
    """Rules out a token that would complete a run of n which has occurred."""
    if ids.shape[1] >= n:
        runs = np.lib.stride_tricks.sliding_window_view(ids, n, 1)
        rows, places = np.nonzero((runs[..., :-1] == runs[:, -1:, 1:]).all(-1))
        logits[rows, runs[rows, places, -1]] = -np.inf


def bad_words_ids(ids: np.ndarray, logits: np.ndarray, words: list[list[int]]) -> None:
    for *opening, last in filter(None, words):
        if len(opening) <= ids.shape[1] and last < logits.shape[1]:
            logits[(ids[:, ids.shape[1] - len(opening) :] == opening).all(1), last] = -np.inf


def suppress_tokens(ids: np.ndarray, logits: np.ndarray, tokens: list[int]) -> None:
    logits[:, [token for token in tokens if token < logits.shape[1]]] = -np.inf


RULES: list[Any] = [repetition_penalty, no_repeat_ngram_size, bad_words_ids, suppress_tokens]


def as_asked(options: Mapping[str, Any], then: LogitsProcessor) -> LogitsProcessor:
    """The rules that a checkpoint names, in transformers' words, and `then` the user's own."""
    rules = [rule for rule in RULES if rule.__name__ in options]
    for key in options.keys() - {rule.__name__ for rule in rules}:
        raise InputError(
            f"this model's generation config has {key}={options[key]!r:.40}, which minitfm lacks. "
            "To generate without it, delete it from a copy's generation_config.json."
        )

    def processor(ids: np.ndarray, logits: np.ndarray) -> np.ndarray:
        for rule in rules:
            rule(ids, logits, options[rule.__name__])
        return then(ids, logits) if then else logits

    return processor if rules else then

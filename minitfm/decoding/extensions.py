"""A beam's next few hypotheses. Sorting every extension would give the same, more slowly."""

import numpy as np

from minitfm.backend import Array, device_of, to_numpy
from minitfm.context import overridable


def best_extensions(log_p: Array, next_log_p: Array, beam: int) -> tuple[Array, Array, Array]:
    """The likeliest ways to add one token: their ln p, rows and tokens, each [sentences, beam].

    `next_log_p` is [rows, vocabulary], too much to sort. So every row offers its best
    token, the best offer is taken, and only that row is searched again. It is overwritten.
    """
    if device_of(next_log_p) != "cpu":
        next_log_p, ids = shortlist(next_log_p, beam)
        log_p, rows, places = best_extensions(log_p, next_log_p, beam)
        return log_p, rows, ids[rows, places]
    sentences, each = log_p.shape
    tokens = next_log_p.argmax(1)
    offers = log_p.reshape(-1) + next_log_p[np.arange(len(tokens)), tokens]
    taken = []
    while True:
        rows = each * np.arange(sentences) + offers.reshape(sentences, each).argmax(1)
        taken.append((offers[rows], rows, tokens[rows]))
        if len(taken) == beam:
            break
        next_log_p[rows, tokens[rows]] = -np.inf
        tokens[rows] = next_log_p[rows].argmax(1)
        offers[rows] = log_p.reshape(-1)[rows] + next_log_p[rows, tokens[rows]]
    log_p, rows, tokens = (np.stack(part, 1) for part in zip(*taken, strict=True))
    return log_p, rows, tokens


@overridable
def shortlist(log_p: Array, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The ln p and the ids of each row's `count` likeliest tokens, on the host: [rows, count]."""
    ids = (-log_p).argsort(1)[:, :count]
    return to_numpy(log_p[np.arange(len(ids))[:, None], ids]), to_numpy(ids)

"""Greedy and beam search, for a batch of sentences. They know a model only as a step function.

    step(prefixes, parents) → ln p(next token), [rows, vocabulary]

`prefixes` is [rows, time]: the tokens of each hypothesis so far. `parents[i]` is the row of the
previous call that row i continues; in the first call it is the number of row i's sentence.
Sentences stay in order. Each has one row at first, and all have equally many in any later call.
`limits` gives each sentence's most tokens, END included, and its device is where the search runs.
"""

from collections.abc import Callable

from minitfm.backend import Array, array_module
from minitfm.special_tokens import END, START

Step = Callable[[Array, Array], Array]


def greedy_search(step: Step, limits: Array, start: int = START, end: int = END) -> list[list[int]]:
    """Takes the likeliest token every time. Returns each sentence's ids, without START and END."""
    xp = array_module(limits)
    results: list[list[int]] = [[] for _ in range(len(limits))]
    sentences = parents = xp.arange(len(limits))  # those that have not ended yet
    prefixes = xp.full((len(limits), 1), start)
    while len(sentences):
        tokens = step(prefixes, parents).argmax(-1)
        ended = (tokens == end) | (prefixes.shape[1] >= limits[sentences])
        prefixes = xp.concatenate([prefixes, tokens[:, None]], axis=1)
        for sentence, ids in zip(sentences[ended].tolist(), prefixes[ended].tolist(), strict=True):
            results[sentence] = _unwrapped(ids, end)
        parents = xp.flatnonzero(~ended)
        sentences, prefixes = sentences[parents], prefixes[parents]
    return results


def length_penalty(length: Array, alpha: float) -> Array:
    """Every token lowers ln p, which favours short sentences. Divide by this (Wu et al. 2016)."""
    return ((5 + length) / 6) ** alpha


def beam_search(
    step: Step,
    limits: Array,
    beam: int = 4,
    alpha: float = 0.6,
    start: int = START,
    end: int = END,
    lookahead: int = 0,
) -> list[list[int]]:
    """Keeps the `beam` likeliest prefixes, and returns the ending with the best ln p / penalty."""
    xp, count = array_module(limits), len(limits)
    results: list[list[int]] = [[] for _ in range(count)]
    best = xp.full(count, -xp.inf)  # the score of each sentence's best ending so far
    sentences = parents = xp.arange(count)  # those still being searched
    prefixes = xp.full((count, 1), start)  # one row for each at first, and then `beam` rows
    log_p = xp.zeros((count, 1), "float32")  # of each prefix; −∞ marks an empty place in the beam

    while len(sentences):
        # Extend every prefix by every token, and keep the likeliest few for each sentence.
        length = prefixes.shape[1]
        log_p, parents, tokens = best_extensions(log_p, step(prefixes, parents), beam)
        prefixes = xp.concatenate([prefixes[parents], tokens[..., None]], axis=-1)

        # Those that have ended leave the beam, and challenge the best ending so far.
        ended = (tokens == end) | (length >= limits[sentences, None])
        scores = xp.where(ended, log_p / length_penalty(length, alpha), -xp.inf)
        improved = xp.flatnonzero(scores.max(1) > best[sentences])
        winners = prefixes[improved, scores[improved].argmax(1)]
        for sentence, ids in zip(sentences[improved].tolist(), winners.tolist(), strict=True):
            results[sentence] = _unwrapped(ids, end)
        best[sentences] = xp.maximum(best[sentences], scores.max(1))
        log_p[ended] = -xp.inf

        # The first ending need not be the best. But ln p only falls as a prefix grows, so a
        # sentence is done when no prefix could win even with the kindest penalty still to come.
        # Few win from far behind, so a `lookahead` saves time by hoping only that many tokens on.
        last = xp.minimum(limits[sentences], length + lookahead) if lookahead else limits[sentences]
        hope = log_p.max(1) / length_penalty(last, alpha)
        going = xp.flatnonzero(hope > best[sentences])
        sentences, log_p = sentences[going], log_p[going]
        parents, prefixes = parents[going].reshape(-1), prefixes[going].reshape(-1, length + 1)
    return results


def best_extensions(log_p: Array, next_log_p: Array, beam: int) -> tuple[Array, Array, Array]:
    """The likeliest ways to add one token: their ln p, rows and tokens, each [sentences, beam].

    `next_log_p` is [rows, vocabulary], too much to sort. So every row offers its best
    token, the best offer is taken, and only that row is searched again. It is overwritten.
    """
    xp, (sentences, each) = array_module(log_p), log_p.shape
    tokens = next_log_p.argmax(1)
    offers = log_p.reshape(-1) + next_log_p[xp.arange(len(tokens)), tokens]
    taken = []
    for _ in range(beam):
        rows = each * xp.arange(sentences) + offers.reshape(sentences, each).argmax(1)
        taken.append((offers[rows], rows, tokens[rows]))
        next_log_p[rows, tokens[rows]] = -xp.inf
        tokens[rows] = next_log_p[rows].argmax(1)
        offers[rows] = log_p.reshape(-1)[rows] + next_log_p[rows, tokens[rows]]
    log_p, rows, tokens = (xp.stack(part, 1) for part in zip(*taken, strict=True))
    return log_p, rows, tokens


def _unwrapped(ids: list[int], end: int) -> list[int]:
    return ids[1:-1] if ids[-1] == end else ids[1:]

"""What the model writes for a text, by its real search, with each round of that search noted."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from minitfm.backend import Array, to_numpy
from minitfm.decoding.extensions import best_extensions
from minitfm.decoding.next_token import prompted_step
from minitfm.decoding.sampling import Sampling, sample
from minitfm.decoding.search import length_penalty
from minitfm.pipelines.batched_search import search_all
from minitfm.pipelines.generator import TextGenerator
from minitfm.pipelines.translator import Translator
from minitfm.pipelines.writing import spelled

CONTINUATION = 8  # tokens that a language model adds
MOST_FOLLOWED = 48  # tokens of a translation. No token sees a later one, so a cut changes nothing

Pieces = Callable[[list[int]], list[str]]


class Writing(NamedTuple):
    source: list[int]  # what the encoder reads, if there is one
    given: list[int]  # what the decoder reads
    following: list[int]  # the token after each of those
    text: str
    search: dict[str, Any]


def translation(translator: Translator, ids: list[int], pieces: Pieces) -> Writing:
    tokenizer, search = translator.tokenizer, translator.search
    rounds: list[list[dict[str, Any]]] = []
    totals = np.zeros((1, 1), "float32")  # ln p of each prefix in the beam
    paths: list[list[list[int]]] = []

    def note(prefixes: Array, next_log_p: Array, limits: Array) -> None:
        """The search's own function says which extensions it is about to keep."""
        nonlocal totals
        next_log_p, length = to_numpy(next_log_p), prefixes.shape[1]
        totals, (parents,), (tokens,) = best_extensions(totals, next_log_p.copy(), search.beam)
        ended = (tokens == tokenizer.end) | (length >= limits[0])
        kept = np.flatnonzero(np.isfinite(totals[0]))  # best first, so the empty places are last
        rounds.append(
            [
                {
                    "parent": int(parents[i]),
                    "token": pieces([int(tokens[i])])[0],
                    "logP": float(next_log_p[parents[i], tokens[i]]),
                    "total": float(totals[0, i]),
                    "penalty": float(length_penalty(length, search.alpha)) if ended[i] else None,
                }
                for i in kept
            ]
        )
        paths.append([[*prefixes[parents[i], 1:].tolist(), int(tokens[i])] for i in kept])
        totals[0, ended] = -np.inf

    ((best,),) = search_all(translator.model, tokenizer, [ids], search, 0, listener=note)
    # Only a translation that reached the limit has no END.
    written = [*best.ids, tokenizer.end][: len(rounds)]
    winner = len(written) - 1, paths[len(written) - 1].index(written)
    following = written[:MOST_FOLLOWED]
    return Writing(
        [*ids, tokenizer.end],
        [tokenizer.start, *following[:-1]],
        following,
        tokenizer.decode(best.ids),
        {"beam": search.beam, "alpha": search.alpha, "rounds": rounds, "winner": winner},
    )


def continuation(generator: TextGenerator, ids: list[int]) -> Writing:
    """The likeliest token every time, so that the same text always gives the same page."""
    model, tokenizer = generator.model, generator.tokenizer
    most = min(CONTINUATION, model.config.context - len(ids) + 1)
    step = prompted_step(model, ids, most, tokenizer.reserved)
    drawn = sample(step, ids[-1], Sampling(temperature=0), np.random.default_rng(0))
    written = []
    for token in itertools.islice(drawn, most):
        written.append(token)
        if token in tokenizer.stops:
            break
    text = "".join(spelled([t for t in written if t not in tokenizer.stops], ids, tokenizer))
    whole = ids + written
    return Writing([], whole[:-1], whole[1:], text, {"prompt": len(ids)})

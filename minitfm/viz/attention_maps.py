"""Who looked at whom: the attention weights that a model used on one text."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minitfm.context import no_grad
from minitfm.debug.watching import WEIGHTS, watch
from minitfm.errors import InputError
from minitfm.models.contract import logits_of

MOST_WEIGHTS = 30_000_000  # at a byte each, in base 64, this is a page of 40 MB

Kinds = dict[str, tuple[list[str], list[str], list[np.ndarray]]]  # each one's queries, keys, layers


@dataclass(frozen=True, eq=False)
class AttentionMap:
    """One kind of attention, in every layer and head. Each row of weights sums to 1."""

    kind: str  # a title, such as "encoder self-attention"
    queries: list[str]  # the tokens that look
    keys: list[str]  # the tokens that are looked at
    weights: np.ndarray  # [layers, heads, queries, keys]
    layers: Sequence[int] = ()  # the number of each, counted from 1, if these are only some
    heads: Sequence[int] = ()

    def only(self, layers: Sequence[int] = (), heads: Sequence[int] = ()) -> "AttentionMap":
        """The map of these layers and heads alone. With none named, all are kept."""
        places = []
        for name, wanted, held in (("layer", layers, self.layers), ("head", heads, self.heads)):
            if missing := set(wanted) - set(held):
                raise InputError(
                    f"{self.kind} has no {name} {min(missing)}. Choose {held[0]} to {held[-1]}."
                )
            places.append([held.index(number) for number in wanted or held])
        weights = self.weights[np.ix_(*places)]
        return replace(
            self, weights=weights, layers=layers or self.layers, heads=heads or self.heads
        )

    def __post_init__(self) -> None:
        for name, count in zip(("layers", "heads"), self.weights.shape, strict=False):
            if len(getattr(self, name)) != count:
                object.__setattr__(self, name, range(1, count + 1))
        if self.weights.shape[2:] != (len(self.queries), len(self.keys)):
            raise ValueError(
                f"{self.kind}: the weights have shape {self.weights.shape}, not "
                f"[layers, heads, {len(self.queries)} queries, {len(self.keys)} keys]"
            )


class AttentionMaps(list[AttentionMap]):
    """A list that a notebook shows as a picture."""

    def _repr_png_(self) -> bytes:
        from minitfm.viz.attention_picture import attention_picture

        return attention_picture(self)._repr_png_()


def attention_maps(loaded: Any, text: str) -> list[AttentionMap]:
    """Every kind of attention in a model from `minitfm.load`, as it works on `text`."""
    if not text.strip():
        raise InputError('there is no text to look at. Give a sentence, such as "A dog runs."')
    if any("\ud800" <= c <= "\udfff" for c in text):  # how Python passes on undecodable bytes
        raise InputError("the text is not valid UTF-8. Set the terminal to UTF-8 and retype it.")
    return loaded.attention_maps(text)


def weights_in(model: Any, run: Callable[..., Any], *inputs: Sequence[int]) -> list[np.ndarray]:
    """Those of each attention, [heads, queries, keys], as the model reads one text or one pair."""
    _require_few_enough(model, [len(ids) for ids in inputs])
    with no_grad(), watch(model, f"**.{WEIGHTS}") as seen:
        run(*(np.array([ids]) for ids in inputs))
    found = [weights.numpy() for calls in seen.values() for weights in calls]
    return [weights.reshape(-1, *weights.shape[-2:]) for weights in found if weights.ndim > 2]


def maps_of(kinds: Kinds) -> list[AttentionMap]:
    """A softmax of another shape is no attention."""
    maps = AttentionMaps()
    for kind, (queries, keys, layers) in kinds.items():
        layers = [weights for weights in layers if weights.shape[1:] == (len(queries), len(keys))]
        if len({len(weights) for weights in layers}) > 1:
            raise InputError(f"the layers of {kind} differ in their heads. Use minitfm.watch.")
        maps += [AttentionMap(kind, queries, keys, np.stack(layers))] if layers else []
    if not maps:
        raise InputError(
            "there is no attention to draw: the model calls neither ops.attention nor ops.softmax "
            "on the scores of its tokens."
        )
    return maps


def translation_maps(
    model: Any, source: list[int], target: list[int], pieces: Callable[[list[int]], list[str]]
) -> list[AttentionMap]:
    """Reads a whole translation again in one pass, which gives the weights that wrote it."""
    read, given = pieces(source), pieces(target[:-1])
    written = pieces(target[1:])  # position i reads given[i], to write this
    kinds: Kinds = {
        "encoder self-attention": (read, read, []),
        "decoder self-attention": (given, given, []),
        "cross-attention": (written, read, []),
        "self-attention over both sentences": (read + given, read + given, []),
    }
    encoder, decoder, cross, joint = (layers for _, _, layers in kinds.values())
    # Whatever the model's parts are called, a source of another length shows which side each reads.
    run, other = functools.partial(logits_of, model), source[1:] or source * 2
    real, changed = (weights_in(model, run, ids, target[:-1]) for ids in (source, other))
    for weights, twin in zip(real, changed, strict=True):
        from_source, to_source = np.not_equal(weights.shape[1:], twin.shape[1:])
        if from_source:
            (encoder if weights.shape[1] == len(read) else joint).append(weights)
        else:
            (cross if to_source else decoder).append(weights)
    return maps_of(kinds)


def _require_few_enough(model: Any, lengths: list[int]) -> None:
    grids = itertools.combinations_with_replacement(lengths, 2)
    count = model.config.layers * model.config.heads * sum(rows * keys for rows, keys in grids)
    if count > MOST_WEIGHTS:
        raise InputError(
            f"{lengths[0]:,} tokens make about {count:,} attention weights in this model, and "
            f"{MOST_WEIGHTS:,} can be drawn. Give a shorter text."
        )

"""Who looked at whom: the attention weights that a model used on one text."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from minitfm import ops
from minitfm.autograd import Tensor, no_grad, using_forms
from minitfm.decoding.translator import Translator
from minitfm.errors import InputError
from minitfm.ops import composed
from minitfm.special_tokens import END, START


@dataclass(frozen=True, eq=False)
class AttentionMap:
    """One kind of attention, in every layer and head. Each row of weights sums to 1."""

    kind: str  # a title, such as "encoder self-attention"
    queries: list[str]  # the tokens that look
    keys: list[str]  # the tokens that are looked at
    weights: np.ndarray  # [layers, heads, queries, keys]

    def __post_init__(self) -> None:
        if self.weights.shape[2:] != (len(self.queries), len(self.keys)):
            raise ValueError(
                f"{self.kind}: the weights have shape {self.weights.shape}, not "
                f"[layers, heads, {len(self.queries)} queries, {len(self.keys)} keys]"
            )


def visible(token: str) -> str:
    """The token as a label. A line break or a lone space would otherwise show as nothing."""
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in token)
    return text if text.strip() else "␣" * len(text)


@contextmanager
def recording_attention() -> Iterator[list[np.ndarray]]:
    """Yields a list that receives the weights, [batch, heads, queries, keys], of each attention.

    The layers know nothing of this. Inside the block, the op runs as its equation instead.
    """
    recorded: list[np.ndarray] = []

    def attention(q: Tensor, k: Tensor, v: Tensor, *others: Any, **settings: Any) -> Tensor:
        recorded.append(composed.attention_weights(q, k, *others, **settings).numpy())
        return composed.attention(q, k, v, *others, **settings)

    with using_forms({ops.attention: attention}):
        yield recorded


def attention_maps(loaded: Any, text: str) -> list[AttentionMap]:
    """Every kind of attention in a model from `minitfm.load`, as it works on `text`."""
    if not text.strip():
        raise InputError('there is no text to look at. Give a sentence, such as "A dog runs."')
    if any("\ud800" <= c <= "\udfff" for c in text):  # how Python passes on undecodable bytes
        raise InputError("the text is not valid UTF-8. Set the terminal to UTF-8 and retype it.")
    if hasattr(loaded, "attention_maps"):  # the other families of model read text in their own way
        return loaded.attention_maps(text)
    return _translator_maps(loaded, text.strip())


def _translator_maps(translator: Translator, text: str) -> list[AttentionMap]:
    """Translates, then reads the result again in one pass, which gives the same weights."""
    model, tokenizer, limit = translator.model, translator.tokenizer, translator.search.max_length
    ids = tokenizer.encode(text)
    if len(ids) > limit:
        raise InputError(
            f"the text has {len(ids)} subwords, and this model takes {limit}. Give one sentence."
        )
    (translation,) = translator.search_ids([ids], translator.search)
    source, target = [*ids, END], [START, *translation]
    with no_grad(), recording_attention() as recorded:
        model.decode(np.array([target]), model.encode(np.array([source])))

    layers = model.config.layers
    encoder, decoder = recorded[:layers], recorded[layers:]  # a decoder layer attends twice
    read, given = tokenizer.pieces(source), tokenizer.pieces(target)
    written = tokenizer.pieces([*translation, END])  # position i reads given[i], to write this
    return [
        AttentionMap("encoder self-attention", read, read, np.concatenate(encoder)),
        AttentionMap("decoder self-attention", given, given, np.concatenate(decoder[0::2])),
        AttentionMap("cross-attention", written, read, np.concatenate(decoder[1::2])),
    ]

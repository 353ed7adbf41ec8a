"""What a language model and an encoder share once they have a tokenizer: text goes in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from minitfm import ops
from minitfm.autograd import Tensor, no_grad, using_forms
from minitfm.data.text_tokenizer import TextTokenizer
from minitfm.decoding.movable import Movable
from minitfm.errors import InputError
from minitfm.ops import composed_variants

if TYPE_CHECKING:
    from minitfm.viz.attention_maps import AttentionMap


@dataclass
class TextModel(Movable):
    model: Any
    tokenizer: TextTokenizer
    folder: Path | None = None

    def _map(self, kind: str, ids: list[int], run: Callable[[Any], Any]) -> "AttentionMap":
        from minitfm.viz.attention_maps import AttentionMap

        tokens, weights = self.tokenizer.pieces(ids), recorded_attention(run, np.array([ids]))
        return AttentionMap(kind, tokens, tokens, np.concatenate(weights))


def encoded(text: str, tokenizer: TextTokenizer) -> list[int]:
    """The ids of a text that a person gave, with nothing around them."""
    if not isinstance(text, str):
        raise InputError(f"{text!r} is not text. Pass a string.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{text[:40]!a} has bytes that are not UTF-8. Give it as UTF-8.") from None
    if unknown := tokenizer.unknown_characters(text):
        raise InputError(
            f"this model reads characters, and its training text had no {''.join(unknown[:20])!r}. "
            "Leave them out, or train by subwords, which can spell anything."
        )
    return tokenizer.encode(text)


def fitting(ids: Sequence[int], context: int, what: str) -> list[int]:
    if len(ids) > context:
        raise InputError(
            f"{what} has {len(ids):,} tokens, and this model's context holds {context:,}. "
            "Give a shorter one."
        )
    return list(ids)


def recorded_attention(run: Callable[..., Any], *arguments: Any) -> list[np.ndarray]:
    """The weights of each attention in run(*arguments), in order, biased ones included."""
    from minitfm.viz.attention_maps import recording_attention

    def biased_attention(q: Tensor, k: Tensor, v: Tensor, *others: Any) -> Tensor:
        recorded.append(composed_variants.biased_attention_weights(q, k, *others).numpy())
        return composed_variants.biased_attention(q, k, v, *others)

    forms = using_forms({ops.biased_attention: biased_attention})
    with no_grad(), forms, recording_attention() as recorded:
        run(*arguments)
    return recorded

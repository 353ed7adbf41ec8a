"""Text in, guesses or vectors out: an encoder and its tokenizer."""

import functools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from minitfm import ops
from minitfm.context import no_grad
from minitfm.data.batching import pad
from minitfm.data.text_tokenizer import MASK, TextTokenizer
from minitfm.errors import InputError
from minitfm.models import Encoder
from minitfm.models.contract import logits_of
from minitfm.pipelines.base import Pipeline, encoded, fitting, require_top
from minitfm.pipelines.batched_search import TOKENS_AT_ONCE, similar_lengths
from minitfm.pipelines.kernels import on_kernels
from minitfm.viz.attention_maps import AttentionMap, maps_of, weights_in


class Guess(NamedTuple):
    text: str
    probability: float


@dataclass
class TextEncoder(Pipeline):
    """What `minitfm.load` returns for an encoder."""

    model: Encoder
    tokenizer: TextTokenizer
    folder: Path | None = None

    @no_grad()
    def fill(self, text: str, top: int = 5) -> list[list[Guess]]:
        """For each [MASK] in the text, the `top` likeliest tokens, best first."""
        require_top(top)
        ids = np.array([self.text_ids(text)])
        places = np.flatnonzero(ids[0] == self.tokenizer.mask).tolist()
        if not places:
            raise InputError(f'there is nothing to fill. Mark a gap, as in "A {MASK} runs."')
        with on_kernels(self.model):
            p = ops.softmax(logits_of(self.model, ids)[0, places]).numpy()
        first, stop = self.tokenizer.reserved, len(self.tokenizer)
        best = first + np.argsort(-p[:, first:stop])[:, :top]
        return [
            [Guess(self._spelled(token), float(row[token])) for token in tokens]
            for row, tokens in zip(p, best, strict=True)
        ]

    @no_grad()
    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, d_model]: the mean of each text's token vectors, or its first, at length 1.

        The dot product of two rows is then the cosine of the angle between the texts.
        """
        if isinstance(texts, str):
            raise InputError("embed takes a list of texts: write embed([text]).")
        if not hasattr(self.model, "encode"):
            raise InputError("embed needs the model's vectors. Give its class encode(ids, real).")
        if (pooling := self.tokenizer.config.pooling) not in ("mean", "first"):
            raise InputError(
                f"this checkpoint pools by {pooling}, which minitfm does not implement. "
                "Use one that takes the mean or the first, or pool model.encode(ids) yourself."
            )
        context = self.model.config.context  # it may have been trained on shorter texts than that
        most = min(self.tokenizer.config.longest or context, context)
        rows = self.cut_to_fit([self._all_ids(text) for text in texts], most)
        vectors = np.zeros((len(rows), self.model.config.d_model), np.float32)
        for batch in similar_lengths(rows, TOKENS_AT_ONCE[self.device]):
            ids = pad([rows[row] for row in batch])
            real = np.arange(ids.shape[1]) < np.array([[len(rows[row])] for row in batch])
            with on_kernels(self.model):
                states = self.model.encode(ids, real).numpy()
            total = states[:, 0] if pooling == "first" else (states * real[..., None]).sum(1)
            vectors[batch] = total / np.linalg.norm(total, axis=1, keepdims=True)
        return vectors

    def attention_maps(self, text: str) -> list[AttentionMap]:
        model, ids = self.model, self.text_ids(text)
        run = functools.partial(logits_of, model) if model.config.guesses else model.encode
        weights = weights_in(model, run, ids)
        tokens = self.tokenizer.pieces(ids)
        return maps_of({"self-attention": (tokens, tokens, weights)})

    def text_ids(self, text: str) -> list[int]:
        """The ids that the model reads, with the mask's id for each [MASK]."""
        return fitting(self._all_ids(text), self.model.config.context, "the text")

    def cut_to_fit(self, rows: list[list[int]], most: int) -> list[list[int]]:
        closing = list(self.tokenizer.closing)
        if long := [number for number, ids in enumerate(rows, 1) if len(ids) > most]:
            others = f" and {len(long) - 1:,} more" * (len(long) > 1)
            warnings.warn(
                f"this model reads {most:,} tokens at most, so the end of text {long[0]}{others} "
                "was left out. Divide long texts into parts.",
                stacklevel=2,
            )
        return [ids if len(ids) <= most else ids[: most - len(closing)] + closing for ids in rows]

    def _all_ids(self, text: str) -> list[int]:
        tokenizer = self.tokenizer
        *before_gaps, last = text.split(MASK) if isinstance(text, str) else [text]
        ids = list(tokenizer.opening)
        for part in before_gaps:
            if tokenizer.mask is None:
                raise InputError(f"this model's tokenizer has no {MASK} token. Leave it out.")
            # A subword includes the space before it, so that space is part of the gap.
            part = part if tokenizer.by_characters else part.removesuffix(" ")
            ids += [*encoded(part, tokenizer), tokenizer.mask]
        ids += [*encoded(last, tokenizer), *tokenizer.closing]
        return ids or [tokenizer.start]

    def _spelled(self, token: int) -> str:
        text = self.tokenizer.decode([token])
        return text.strip() or text

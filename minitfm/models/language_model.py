"""Decoder-only, as GPT-2 and Llama are: the right half of Figure 1, with no source to look at."""

import numpy as np
from numpy.random import Generator

from minitfm import nn, ops
from minitfm.backend import Array
from minitfm.models.config import LanguageModelConfig
from minitfm.models.layers import EncoderLayer
from minitfm.models.parts import added_positions, final_norm, relative_positions
from minitfm.nn.penalties import counting_only
from minitfm.tensors.tensor import Tensor


class LanguageModel(nn.Module):
    """Reads token ids, [batch, time], and scores every possible next token.

    Padding goes on the right, where the causal mask hides it. Any id will do for it.
    """

    def __init__(self, config: LanguageModelConfig, seed: int | Generator = 0) -> None:
        rng = np.random.default_rng(seed)
        self.config = config
        relative = relative_positions(config, rng, causal=True)
        shape = config.vocab_size, config.d_model, rng, config.positions == "sinusoidal"
        self.embedding = nn.Embedding(*shape)  # scaled up only to meet sinusoids
        self.output_embedding = self.embedding if config.tie_embeddings else nn.Embedding(*shape)
        self.positions = added_positions(config, rng)
        self.dropout = nn.Dropout(config.dropout)
        self.layers = [EncoderLayer(config, rng, relative) for _ in range(config.layers)]
        self.norm = final_norm(config)
        self.eval()

    def decode(self, ids: Array, cache: nn.KVCache | None = None) -> Tensor:
        """[batch, time] → [batch, time, d_model]. With a cache, pass only the tokens it lacks."""
        ids, start = self.embedding.checked(ids), cache.length if cache else 0
        x, mask = self.embedding(ids), nn.causal_mask(ids, start)
        x = self.dropout(self.positions(x, start) if self.positions else x)
        for layer in self.layers:
            x = layer(x, mask, cache)
        if cache:
            cache.length += ids.shape[1]
        return self.norm(x) if self.norm else x

    def logits(self, x: Tensor) -> Tensor:
        return ops.linear(x, self.output_embedding.table.transpose())

    def forward(self, ids: Array) -> Tensor:
        """Logits for the token that follows each token."""
        return self.logits(self.decode(ids))

    def loss(self, ids: Array, smoothing: float = 0.0, mask: Array = None) -> Tensor:
        """The mean loss of predicting each token but the first from those before it.

        A `mask`, in the shape of `ids`, is True for the tokens that are to be predicted. It can
        leave out padding, or the questions of a conversation.
        """
        ids, table = self.embedding.checked(ids), self.output_embedding.table
        given, wanted = ids[:, :-1], ids[:, 1:]
        scored = None if mask is None else Tensor(mask).data[:, 1:]
        with counting_only(None if scored is None else up_to_last(scored)):
            x = self.decode(given)
        return ops.projected_cross_entropy(x, table, wanted, scored, smoothing)


def up_to_last(scored: Array) -> Array:
    """What follows a row's last scored token is padding."""
    return scored[:, ::-1].cumsum(1)[:, ::-1] > 0

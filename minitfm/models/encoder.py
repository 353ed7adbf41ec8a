"""Encoder-only, as BERT is (Devlin et al. 2019): the left half of Figure 1.

Every token sees the whole text, so predicting the next one would be copying. It learns instead
by guessing tokens that were hidden.
"""

import numpy as np
from numpy.random import Generator

from minitfm import nn, ops
from minitfm.autograd import data_of
from minitfm.backend import Array, array_module, to_device
from minitfm.errors import InputError
from minitfm.models.config import EncoderConfig
from minitfm.models.layers import EncoderLayer
from minitfm.models.parts import added_positions, final_norm, norm, relative_positions
from minitfm.nn.layers import ACTIVATIONS, GATED
from minitfm.nn.penalties import counting_only
from minitfm.tensors.tensor import Tensor


class GuessingHead(nn.Module):
    """From a token's vector to logits: one more small layer, then the table and a bias."""

    def __init__(self, config: EncoderConfig, rng: Generator, embedding: nn.Embedding) -> None:
        self.dense = nn.Linear(config.d_model, config.d_model, rng, config.bias)
        self.activation = (ACTIVATIONS | GATED)[config.activation]
        self.norm = norm(config)
        shape = config.vocab_size, config.d_model
        self.embedding = embedding if config.tie_embeddings else nn.Embedding(*shape, rng)
        self.bias = nn.Parameter(np.zeros(config.vocab_size))

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(self.activation(self.dense(x)))
        return ops.linear(x, self.embedding.table.transpose(), self.bias)


class Encoder(nn.Module):
    """Reads token ids, [batch, time], and gives each a vector that depends on all the others."""

    def __init__(self, config: EncoderConfig, seed: int | Generator = 0) -> None:
        rng = np.random.default_rng(seed)
        self.config, d_model, kinds = config, config.d_model, config.segments
        relative = relative_positions(config, rng, causal=False)
        scaled = config.positions == "sinusoidal"  # only sinusoids would drown small embeddings
        self.embedding = nn.Embedding(config.vocab_size, d_model, rng, scaled)
        self.positions = added_positions(config, rng)
        self.segments = nn.Embedding(kinds, d_model, rng, scaled=False) if kinds else None
        self.embedding_norm = norm(config)
        self.dropout = nn.Dropout(config.dropout)
        self.layers = [EncoderLayer(config, rng, relative) for _ in range(config.layers)]
        self.norm = final_norm(config)
        self.head = GuessingHead(config, rng, self.embedding) if config.guesses else None
        self.eval()

    def encode(self, ids: Array, real: Array = None, segments: Array = None) -> Tensor:
        """→ [batch, time, d_model]. `real` is False at padding; `segments` is 0 if left out."""
        x = self.embedding(ids)
        x = self.positions(x) if self.positions else x
        if self.segments:
            first = array_module(x.data).zeros(1, int)
            x = x + self.segments(first if segments is None else segments)
        x = self.dropout(self.embedding_norm(x))
        mask = None if real is None else to_device(data_of(real), x.device)[:, None, None, :]
        with counting_only(mask):
            for layer in self.layers:
                x = layer(x, mask)
        return self.norm(x) if self.norm else x

    def logits(self, x: Tensor) -> Tensor:
        if self.head is None:
            raise InputError(
                "this encoder has no masked language modelling head, so it gives only vectors. "
                "Use its embed(texts) in Python, or an encoder that has one."
            )
        return self.head(x)

    def forward(self, ids: Array, real: Array = None, segments: Array = None) -> Tensor:
        """Logits for the token that belongs at each place."""
        return self.logits(self.encode(ids, real, segments))

    def loss(self, ids: Array, places: Array, wanted: Array, smoothing: float = 0.0) -> Tensor:
        """The mean loss of guessing the tokens `wanted` at `places`, both [batch, hidden]."""
        x = self.encode(ids)
        batch, time, width = x.shape
        rows = (
            to_device(data_of(places), x.device)
            + time * array_module(x.data).arange(batch)[:, None]
        )
        chosen = ops.embedding(x.reshape(-1, width), rows)  # only these need go through the head
        wanted = self.embedding.checked(wanted)
        return ops.cross_entropy(self.logits(chosen), wanted, None, smoothing)

"""The encoder-decoder of "Attention Is All You Need" (Vaswani et al. 2017), Figure 1."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from minitfm import nn, ops
from minitfm.autograd import Tensor
from minitfm.backend import Array
from minitfm.models.config import TransformerConfig
from minitfm.ops.noise import next_noise, word_dropout
from minitfm.special_tokens import PAD


class Memory(NamedTuple):
    """What the encoder hands to the decoder."""

    states: Tensor  # [batch, source time, d_model]
    mask: Array  # which of them are real tokens


def residual(config: TransformerConfig) -> nn.Module:
    connection = nn.PostNorm if config.norm == "post" else nn.PreNorm
    return connection(nn.LayerNorm(config.d_model), config.dropout)


class EncoderLayer(nn.Module):
    """The left half of Figure 1: look at the whole sentence, then think about each token."""

    def __init__(self, config: TransformerConfig, rng: Generator) -> None:
        d_model, heads, scaled = config.d_model, config.heads, config.scale_attention
        self.self_attention = nn.SelfAttention(d_model, heads, rng, scaled)
        self.feed_forward = nn.FeedForward(d_model, config.d_ff, rng)
        self.residuals = [residual(config) for _ in range(2)]

    def forward(self, x: Tensor, mask: Array) -> Tensor:
        x = self.residuals[0](x, lambda x: self.self_attention(x, mask))
        return self.residuals[1](x, self.feed_forward)


class DecoderLayer(nn.Module):
    """The right half: look at the translation so far, then at the source, then think."""

    def __init__(self, config: TransformerConfig, rng: Generator) -> None:
        d_model, heads, scaled = config.d_model, config.heads, config.scale_attention
        self.self_attention = nn.SelfAttention(d_model, heads, rng, scaled)
        self.cross_attention = nn.CrossAttention(d_model, heads, rng, scaled)
        self.feed_forward = nn.FeedForward(d_model, config.d_ff, rng)
        self.residuals = [residual(config) for _ in range(3)]

    def forward(
        self, x: Tensor, mask: Array, memory: Memory, cache: nn.KVCache | None = None
    ) -> Tensor:
        x = self.residuals[0](x, lambda x: self.self_attention(x, mask, cache))
        x = self.residuals[1](x, lambda x: self.cross_attention(x, *memory, cache))
        return self.residuals[2](x, self.feed_forward)


class Transformer(nn.Module):
    """Reads token ids, [batch, time], and scores every possible next token of the translation."""

    def __init__(self, config: TransformerConfig, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self.config = config

        def table() -> nn.Embedding:
            return nn.Embedding(config.vocab_size, config.d_model, rng)

        self.embedding = table()  # when tied, one table reads both languages and writes (§3.4)
        self.target_embedding = self.embedding if config.tie_embeddings else table()
        self.output_embedding = self.embedding if config.tie_embeddings else table()
        self.positions = nn.SinusoidalPositions() if config.positions == "sinusoidal" else None
        self.dropout, self.word_dropout = nn.Dropout(config.dropout), config.word_dropout
        self.encoder = [EncoderLayer(config, rng) for _ in range(config.layers)]
        self.decoder = [DecoderLayer(config, rng) for _ in range(config.layers)]
        # Pre-norm layers never normalise their sum, so each stack does it once at the end.
        self.encoder_norm = nn.LayerNorm(config.d_model) if config.norm == "pre" else None
        self.decoder_norm = nn.LayerNorm(config.d_model) if config.norm == "pre" else None

    def embed(self, embedding: nn.Embedding, ids: Array, start: int = 0) -> Tensor:
        x = embedding(word_dropout(ids, next_noise(self.word_dropout)))
        return self.dropout(self.positions(x, start) if self.positions else x)

    def encode(self, source: Array) -> Memory:
        source = self.embedding.checked(source)
        x, mask = self.embed(self.embedding, source), nn.padding_mask(source)
        for layer in self.encoder:
            x = layer(x, mask)
        return Memory(self.encoder_norm(x) if self.encoder_norm else x, mask)

    def decode(self, target: Array, memory: Memory, cache: nn.KVCache | None = None) -> Tensor:
        """[batch, time] → [batch, time, d_model]. With a cache, pass only the tokens it lacks."""
        target = self.target_embedding.checked(target)
        start = cache.length if cache else 0
        x, mask = self.embed(self.target_embedding, target, start), nn.causal_mask(target, start)
        for layer in self.decoder:
            x = layer(x, mask, memory, cache)
        if cache:
            cache.length += target.shape[1]
        return self.decoder_norm(x) if self.decoder_norm else x

    def logits(self, x: Tensor) -> Tensor:
        """A token's score is the dot product of x with its row: → [..., vocab_size]."""
        return ops.linear(x, self.output_embedding.table.transpose())

    def forward(self, source: Array, target: Array) -> Tensor:
        """Logits for the token that follows each token of `target`."""
        return self.logits(self.decode(target, self.encode(source)))

    def loss(self, source: Array, target: Array, smoothing: float = 0.0) -> Tensor:
        """The mean loss for each real target token. Target rows are START, tokens, END, padding.

        The decoder reads the true translation shifted right by one place, so a single pass makes a
        prediction at every position. This is teacher forcing.
        """
        target = self.target_embedding.checked(target)
        given, wanted = target[:, :-1], target[:, 1:]
        x = self.decode(given, self.encode(source))
        table = self.output_embedding.table
        return ops.projected_cross_entropy(x, table, wanted, wanted != PAD, smoothing)

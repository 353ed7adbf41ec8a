"""T5 (Raffel et al. 2020): both halves of Figure 1 still, made of later parts."""

from typing import Any

import numpy as np
from numpy.random import Generator

from minitfm import nn
from minitfm.autograd import Tensor
from minitfm.backend import Array
from minitfm.models.parts import Layer, Parts
from minitfm.models.stack_config import T5Config
from minitfm.models.transformer import DecoderLayer, Memory, Transformer


class T5DecoderLayer(DecoderLayer):
    """The paper's decoder layer, of chosen parts."""

    feed_forward: Any

    def __init__(self, parts: Parts) -> None:
        self.self_attention = parts.self_attention()
        self.cross_attention = nn.GroupedCrossAttention(parts.config.attention, parts.rng)
        self.feed_forward = parts.feed_forward()
        self.residuals = [parts.residual() for _ in range(3)]


class T5(Transformer):
    """It encodes, decodes and learns by the very code of the paper's model. Only parts differ."""

    config: Any  # the names are those of Transformer, and the types are not
    positions: Any
    encoder: list[Any]
    encoder_norm: Any
    decoder_norm: Any

    def __init__(self, config: T5Config, seed: int | Generator = 0) -> None:
        rng = np.random.default_rng(seed)
        reader, writer = Parts(config, rng, causal=False), Parts(config, rng, causal=True)
        self.config = config
        self.embedding = self.target_embedding = reader.embedding()
        self.output_embedding = self.embedding if config.tie_embeddings else writer.embedding()
        self.positions = reader.added_positions()
        self.dropout, self.word_dropout = nn.Dropout(config.dropout), 0.0
        self.encoder = [Layer(reader) for _ in range(config.layers)]
        depth = config.decoder_layers or config.layers
        self.decoder = [T5DecoderLayer(writer) for _ in range(depth)]
        self.encoder_norm, self.decoder_norm = reader.final_norm(), writer.final_norm()
        self.output_scale = config.d_model**-0.5 if config.scale_output else 1.0

    def decode(self, target: Array, memory: Memory, cache: nn.KVCache | None = None) -> Tensor:
        return super().decode(target, memory, cache) * self.output_scale

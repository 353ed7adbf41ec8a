"""The two layers of Figure 1, which every family stacks. A config says which parts they have.

Around each sublayer is one of the two connections of nn/residual.py:

    PostNorm, the paper's      x = norm(x + dropout(sublayer(x)))
    PreNorm, later models'     x = x + dropout(sublayer(norm(x)))
"""

from typing import NamedTuple

from numpy.random import Generator

from minitfm import nn
from minitfm.backend import Array
from minitfm.models.config import ModelConfig
from minitfm.models.parts import feed_forward, residual, rotary_positions
from minitfm.tensors.tensor import Tensor


class Memory(NamedTuple):
    """What the encoder hands to the decoder."""

    states: Tensor  # [batch, source time, d_model]
    mask: Array  # which of them are real tokens


class EncoderLayer(nn.Module):
    """Look at the whole sentence, then think about each token. With a causal mask, it is GPT's."""

    def __init__(self, config: ModelConfig, rng: Generator, relative: nn.Module | None = None):
        d_model, heads = config.d_model, config.heads
        self.self_attention = nn.SelfAttention(d_model, heads, rng, **config.attention)
        self.self_attention.rotary = rotary_positions(config)
        self.self_attention.relative = relative
        self.feed_forward = feed_forward(config, rng)
        self.residuals = [residual(config) for _ in range(2)]

    def forward(self, x: Tensor, mask: Array = None, cache: nn.KVCache | None = None) -> Tensor:
        add_and_norm_1, add_and_norm_2 = self.residuals
        x = add_and_norm_1(x, self.self_attention, mask, cache)
        return add_and_norm_2(x, self.feed_forward)


class DecoderLayer(nn.Module):
    """Look at the translation so far, then at the source, then think."""

    def __init__(self, config: ModelConfig, rng: Generator, relative: nn.Module | None = None):
        d_model, heads = config.d_model, config.heads
        self.self_attention = nn.SelfAttention(d_model, heads, rng, **config.attention)
        self.self_attention.rotary = rotary_positions(config)
        self.self_attention.relative = relative
        self.cross_attention = nn.CrossAttention(d_model, heads, rng, **config.attention)
        self.feed_forward = feed_forward(config, rng)
        self.residuals = [residual(config) for _ in range(3)]

    def forward(
        self, x: Tensor, mask: Array, memory: Memory, cache: nn.KVCache | None = None
    ) -> Tensor:
        add_and_norm_1, add_and_norm_2, add_and_norm_3 = self.residuals
        x = add_and_norm_1(x, self.self_attention, mask, cache)
        x = add_and_norm_2(x, self.cross_attention, memory.states, memory.mask, cache)
        return add_and_norm_3(x, self.feed_forward)

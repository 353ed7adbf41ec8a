"""The part that each setting asks for. Of the three places for word order, a model uses one."""

from numpy.random import Generator

from minitfm import nn
from minitfm.models.config import ModelConfig
from minitfm.ops.rotary import RopeScaling


def norm(config: ModelConfig) -> nn.Module:
    kind = nn.LayerNorm if config.norm_type == "layer" else nn.RMSNorm
    return kind(config.d_model, config.norm_epsilon)


def feed_forward(config: ModelConfig, rng: Generator) -> nn.Module:
    shape = config.d_model, config.d_ff, rng, config.activation, config.bias
    if not config.experts:
        return nn.FeedForward(*shape)
    router = nn.Linear(config.d_model, config.experts, rng, bias=False)
    experts = [nn.FeedForward(*shape) for _ in range(config.experts)]
    return nn.MixtureOfExperts(
        router, experts, config.chosen_experts, config.balance, config.switch
    )


def residual(config: ModelConfig) -> nn.Module:
    connection = nn.PostNorm if config.norm == "post" else nn.PreNorm
    return connection(norm(config), config.dropout)


def final_norm(config: ModelConfig) -> nn.Module | None:
    """Pre-norm layers never normalise their sum, so their stack does it once at the end."""
    return norm(config) if config.norm == "pre" else None


def added_positions(config: ModelConfig, rng: Generator, scale: float = 1.0) -> nn.Module | None:
    """What is added to embeddings of that scale."""
    if config.positions == "learned":
        return nn.LearnedPositions(config.context, config.d_model, rng, scale)
    return nn.SinusoidalPositions() if config.positions == "sinusoidal" else None


def rotary_positions(config: ModelConfig) -> nn.Module | None:
    if config.positions != "rotary":
        return None
    turns = config.rotary_slow, config.rotary_fast
    scaling = RopeScaling(config.rotary_stretch, config.rotary_context, *turns)
    return nn.RotaryPositions(config.key_width, config.rotary_base, scaling)


def relative_positions(config: ModelConfig, rng: Generator, causal: bool) -> nn.Module | None:
    """One table, for all the layers of a stack."""
    ranges = config.buckets, config.farthest
    is_relative = config.positions == "relative"
    return nn.RelativeBias(config.heads, rng, causal, *ranges) if is_relative else None

"""Layers that hold parameters: the boxes of the paper's Figure 1, and what later models swap in.

Activations are [batch, time, width]. A layer with random weights takes a NumPy generator, `rng`,
or else draws from the one that `minitfm.manual_seed` sets.
"""

from typing import Any

from minitfm.nn import utils
from minitfm.nn.attention import CrossAttention, SelfAttention
from minitfm.nn.cache import KVCache
from minitfm.nn.embeddings import Embedding, SinusoidalPositions, sinusoids
from minitfm.nn.layers import Dropout, FeedForward, LayerNorm, Linear, RMSNorm
from minitfm.nn.masks import causal_mask, padding_mask
from minitfm.nn.module import Module, Parameter
from minitfm.nn.positions import LearnedPositions, RelativeBias, RotaryPositions
from minitfm.nn.residual import PostNorm, PreNorm
from minitfm.on_demand import on_demand

_ON_DEMAND = {
    "minitfm.nn.containers": "ModuleDict ModuleList Sequential",
    "minitfm.nn.experts": "MixtureOfExperts",
    "minitfm.nn.functional": "",
    "minitfm.nn.functions": "CrossEntropyLoss GELU Identity LeakyReLU LogSoftmax MSELoss ReLU "
    "Sigmoid SiLU Softmax Tanh",
    "minitfm.nn.init": "",
    "minitfm.nn.lora": "add_adapters merged_weights",
}

__all__ = [
    "CrossAttention",
    "Dropout",
    "Embedding",
    "FeedForward",
    "KVCache",
    "LayerNorm",
    "LearnedPositions",
    "Linear",
    "Module",
    "Parameter",
    "PostNorm",
    "PreNorm",
    "RMSNorm",
    "RelativeBias",
    "RotaryPositions",
    "SelfAttention",
    "SinusoidalPositions",
    "causal_mask",
    "padding_mask",
    "sinusoids",
    "utils",
]
__all__ += [*" ".join(_ON_DEMAND.values()).split(), "functional", "init"]


def __getattr__(name: str) -> Any:
    return on_demand(__name__, name, _ON_DEMAND)

"""Layers that hold parameters: the boxes of the paper's Figure 1, and what later models swap in.

Activations are [batch, time, width]. A layer with random weights takes a NumPy generator, `rng`,
or else draws from the one that `minitfm.manual_seed` sets.
"""

from typing import NoReturn

from minitfm.aliases import missing
from minitfm.nn import functional, init, utils
from minitfm.nn.attention import CrossAttention, SelfAttention
from minitfm.nn.cache import KVCache
from minitfm.nn.containers import ModuleDict, ModuleList, Sequential
from minitfm.nn.embeddings import Embedding, SinusoidalPositions, sinusoids
from minitfm.nn.experts import MixtureOfExperts
from minitfm.nn.functions import (
    GELU,
    CrossEntropyLoss,
    Identity,
    LeakyReLU,
    LogSoftmax,
    MSELoss,
    ReLU,
    Sigmoid,
    SiLU,
    Softmax,
    Tanh,
)
from minitfm.nn.layers import Dropout, FeedForward, LayerNorm, Linear, RMSNorm
from minitfm.nn.lora import add_adapters, merged_weights
from minitfm.nn.masks import causal_mask, padding_mask
from minitfm.nn.module import Module, Parameter
from minitfm.nn.positions import LearnedPositions, RelativeBias, RotaryPositions
from minitfm.nn.residual import PostNorm, PreNorm

__all__ = [
    "GELU",
    "CrossAttention",
    "CrossEntropyLoss",
    "Dropout",
    "Embedding",
    "FeedForward",
    "Identity",
    "KVCache",
    "LayerNorm",
    "LeakyReLU",
    "LearnedPositions",
    "Linear",
    "LogSoftmax",
    "MSELoss",
    "MixtureOfExperts",
    "Module",
    "ModuleDict",
    "ModuleList",
    "Parameter",
    "PostNorm",
    "PreNorm",
    "RMSNorm",
    "ReLU",
    "RelativeBias",
    "RotaryPositions",
    "SelfAttention",
    "Sequential",
    "SiLU",
    "Sigmoid",
    "SinusoidalPositions",
    "Softmax",
    "Tanh",
    "add_adapters",
    "causal_mask",
    "functional",
    "init",
    "merged_weights",
    "padding_mask",
    "sinusoids",
    "utils",
]


def __getattr__(name: str) -> NoReturn:
    missing("minitfm.nn", name)

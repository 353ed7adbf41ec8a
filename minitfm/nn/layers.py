"""The layers that treat each position on its own."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from minitfm import ops
from minitfm.aliases import alias, with_aliases
from minitfm.nn.module import Module, Parameter
from minitfm.ops.arguments import one_axis
from minitfm.ops.noise import next_dropout
from minitfm.ops.norm import EPSILON
from minitfm.seeding import generator
from minitfm.tensors.tensor import Tensor

ACTIVATIONS = {"relu": ops.relu, "gelu": ops.gelu, "gelu_tanh": ops.gelu_tanh, "silu": ops.silu}
GATED = {"swiglu": ops.silu, "geglu": ops.gelu_tanh}


class Linear(Module):
    """xW + b. W is [inputs, outputs], as in the paper; PyTorch stores its transpose."""

    adapter: Any = None  # a small module that learns a change to W: see lora.py

    @with_aliases
    def __init__(self, inputs: int, outputs: int, rng: Generator | None = None, bias: bool = True):
        # Uniform with variance 1/(3·inputs): each sublayer starts as a small change to its input.
        limit = 1 / math.sqrt(inputs)
        self.weight = Parameter(generator(rng).uniform(-limit, limit, (inputs, outputs)))
        self.bias = Parameter(np.zeros(outputs)) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.T if self.weight.layout == "table" else self.weight  # if it is tied
        y = ops.linear(x, weight, self.bias)
        return y + self.adapter(x) if self.adapter else y

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "weight":
            value.layout = value.layout or "linear"


class FeedForward(Module):
    """FFN(x) = max(0, xW₁ + b₁)W₂ + b₂ (equation 2). Later models bend with another activation.

    Some also add a gate (Shazeer 2020), so that one projection decides whether a unit speaks and
    another what it says: (activation(xW_gate) ⊙ xW₁)W₂.
    """

    def __init__(
        self,
        d_model: int,
        d_ff: int,
        rng: Generator | None = None,
        activation: str = "relu",
        bias: bool = True,
    ) -> None:
        self.expand = Linear(d_model, d_ff, rng, bias)
        self.contract = Linear(d_ff, d_model, rng, bias)
        self.gate = Linear(d_model, d_ff, rng, bias) if activation in GATED else None
        self.activation = (ACTIVATIONS | GATED)[activation]

    def forward(self, x: Tensor) -> Tensor:
        if self.gate:
            return self.contract(self.activation(self.gate(x)) * self.expand(x))
        return self.contract(self.activation(self.expand(x)))


class LayerNorm(Module):
    weight, eps = alias("gain"), alias("epsilon")

    @with_aliases
    def __init__(self, width: int, epsilon: float = EPSILON) -> None:
        self.gain = Parameter(np.ones(one_axis(width)))
        self.bias = Parameter(np.zeros(width))
        self.epsilon = epsilon

    def forward(self, x: Tensor) -> Tensor:
        return ops.layer_norm(x, self.gain, self.bias, self.epsilon)


class RMSNorm(Module):
    """LayerNorm without the mean and without the bias, as in T5 and Llama."""

    weight, eps = alias("gain"), alias("epsilon")

    @with_aliases
    def __init__(self, width: int, epsilon: float | None = None) -> None:
        self.gain = Parameter(np.ones(one_axis(width)))
        self.epsilon = epsilon  # None is the least that the precision can add to 1

    def forward(self, x: Tensor) -> Tensor:
        epsilon = float(np.finfo(x.dtype).eps) if self.epsilon is None else self.epsilon
        return ops.rms_norm(x, self.gain, epsilon)


class Dropout(Module):
    """Acts only in training mode, and draws a new mask each time it is called."""

    p = alias("rate")

    @with_aliases
    def __init__(self, rate: float = 0.5, inplace: bool = False) -> None:
        if not 0 <= rate < 1:
            raise ValueError(f"a dropout rate must be at least 0 and below 1, not {rate}")
        self.rate, self.inplace = rate, inplace

    def forward(self, x: Tensor) -> Tensor:
        if (spec := next_dropout(self.rate, self.training)) is None:
            return x
        return x.copy_(ops.dropout(x, spec)) if self.inplace else ops.dropout(x, spec)

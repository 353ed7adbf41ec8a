"""Mathematics on arrays: each forward pass beside its hand-derived backward pass.

Section and equation numbers refer to "Attention Is All You Need" (Vaswani et al. 2017).
"""

from minitfm.ops.activations import log_softmax, relu, sigmoid, softmax, tanh
from minitfm.ops.basic import concatenate, exp, log
from minitfm.ops.dot_product_attention import attention, repeat_heads
from minitfm.ops.gelu import gelu, gelu_tanh, silu
from minitfm.ops.loss import cross_entropy, projected_cross_entropy
from minitfm.ops.noise import dropout
from minitfm.ops.norm import layer_norm, rms_norm
from minitfm.ops.projection import embedding, linear
from minitfm.ops.rotary import rotate

__all__ = [
    "attention",
    "concatenate",
    "cross_entropy",
    "dropout",
    "embedding",
    "exp",
    "gelu",
    "gelu_tanh",
    "layer_norm",
    "linear",
    "log",
    "log_softmax",
    "projected_cross_entropy",
    "relu",
    "repeat_heads",
    "rms_norm",
    "rotate",
    "sigmoid",
    "silu",
    "softmax",
    "tanh",
]

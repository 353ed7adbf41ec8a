"""Each fused op again, written as its equation in basic ops, with no backward of its own.

These show that autograd alone is enough, and the tests hold the fused ops to them. To run a whole
model this way, at a fraction of the speed: `with overriding(EQUATIONS): ...`
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from minitfm import ops
from minitfm.autograd import Op, data_of
from minitfm.backend import Array, array_module
from minitfm.ops.arguments import as_mask
from minitfm.ops.gelu import CUBIC, STEEPNESS, normal_cdf
from minitfm.ops.heads import join_heads, split_heads
from minitfm.ops.noise import DropoutSpec
from minitfm.ops.norm import EPSILON
from minitfm.ops.rotary import NO_SCALING, RopeScaling, rotary_angles

if TYPE_CHECKING:
    from minitfm.tensors.tensor import Tensor


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return x @ weight if bias is None else x @ weight + bias


def embedding(table: Tensor, ids: Array, scale: float = 1.0) -> Tensor:
    return table[ids] * scale


def dropout(x: Tensor, spec: DropoutSpec | None) -> Tensor:
    return x if spec is None else x * spec.multipliers(x.data)


def softmax(x: Tensor, mask: Array | None = None, dim: int = -1) -> Tensor:
    if mask is not None:
        x = x.masked_fill(~as_mask(data_of(mask), x.shape, x.device), -np.inf)
    e = ops.exp(x - array_module(x.data).nan_to_num(x.data.max(dim, keepdims=True)))
    total = e.sum(dim, keepdim=True)
    return e / (total + (total.data == 0))  # a fully masked row is 0/1


def log_softmax(x: Tensor, dim: int = -1) -> Tensor:
    x = x - x.data.max(dim, keepdims=True)
    return x - ops.log(ops.exp(x).sum(dim, keepdim=True))


def layer_norm(x: Tensor, gain: Tensor, bias: Tensor, epsilon: float = EPSILON) -> Tensor:
    centred = x - x.mean(-1, keepdim=True)
    variance = (centred**2).mean(-1, keepdim=True)
    return gain * centred / (variance + epsilon) ** 0.5 + bias


def attention_weights(
    q: Tensor,
    k: Tensor,
    mask: Array | None = None,
    heads: int = 1,
    scale: float | None = None,
    bias: Tensor | None = None,
) -> Tensor:
    """Who looks at whom: [batch, heads, queries, keys]."""
    q, k = split_heads(q, heads), split_heads(k, heads)
    scores = q @ k.transpose() * (q.shape[-1] ** -0.5 if scale is None else scale)
    return softmax(scores if bias is None else scores + bias, mask)


def blend(weights: Tensor, v: Tensor) -> Tensor:
    """Each head's mix of its values, with the heads laid side by side again."""
    return join_heads(weights @ split_heads(v, weights.shape[1]))


def attention(q: Tensor, k: Tensor, v: Tensor, *others: Any, **settings: Any) -> Tensor:
    return blend(attention_weights(q, k, *others, **settings), v)


def cross_entropy(
    logits: Tensor, targets: Array, mask: Array | None = None, smoothing: float = 0.0
) -> Tensor:
    xp, vocab_size = array_module(logits.data), logits.shape[-1]
    targets, mask = data_of(targets), data_of(mask)
    onehot = targets[..., None] == xp.arange(vocab_size)
    q = (1 - smoothing) * onehot + smoothing / vocab_size
    losses = -(log_softmax(logits) * q).sum(-1)
    return losses.mean() if mask is None else (losses * mask).sum() / xp.maximum(mask.sum(), 1)


def projected_cross_entropy(
    x: Tensor, table: Tensor, targets: Array, mask: Array | None = None, smoothing: float = 0.0
) -> Tensor:
    return cross_entropy(x @ table.transpose(), targets, mask, smoothing)


def gelu(x: Tensor) -> Tensor:
    return x * normal_cdf(x)


def gelu_tanh(x: Tensor) -> Tensor:
    return x * (ops.tanh((x + x**3 * CUBIC) * STEEPNESS) + 1) / 2


def silu(x: Tensor) -> Tensor:
    return x * ops.sigmoid(x)


def rms_norm(x: Tensor, gain: Tensor, epsilon: float = EPSILON) -> Tensor:
    return gain * x / ((x**2).mean(-1, keepdim=True) + epsilon) ** 0.5


def rotate(
    x: Tensor, d_head: int, start: int = 0, base: float = 10_000, scaling: RopeScaling = NO_SCALING
) -> Tensor:
    angles = rotary_angles(start + x.shape[1], d_head, base, scaling)[start:]
    cos, sin, heads = np.cos(angles), np.sin(angles), split_heads(x, x.shape[-1] // d_head)
    a, b = heads[..., : d_head // 2], heads[..., d_head // 2 :]
    turned = ops.concatenate(a * cos - b * sin, a * sin + b * cos, axis=-1)
    return turned.transpose(1, 2).reshape(x.shape)


def repeat_heads(x: Tensor, heads: int, times: int) -> Tensor:
    original = array_module(x.data).arange(heads * times) // times
    return split_heads(x, heads)[:, original].transpose(1, 2).reshape(*x.shape[:2], -1)


# Each op, and the function above that has its name.
EQUATIONS: dict[Op, Callable[..., Tensor]] = {
    getattr(ops, name): equation for name, equation in list(vars().items()) if name in ops.__all__
}

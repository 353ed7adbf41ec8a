"""PyTorch's `F`, with its arguments and its layouts, over our ops."""

from typing import Any, NoReturn

from minitfm import ops
from minitfm.aliases import missing, with_aliases
from minitfm.autograd import data_of
from minitfm.nn.layers import Dropout
from minitfm.ops.arguments import IGNORED
from minitfm.ops.norm import EPSILON
from minitfm.tensors.creation import arange, ones, zeros
from minitfm.tensors.functions import FUNCTIONS, where
from minitfm.tensors.promotion import wrapped
from minitfm.tensors.tensor import Tensor

gelu, tanh, sigmoid = FUNCTIONS["gelu"], FUNCTIONS["tanh"], FUNCTIONS["sigmoid"]
softmax, log_softmax = FUNCTIONS["softmax"], FUNCTIONS["log_softmax"]


def relu(x: Tensor, inplace: bool = False) -> Tensor:
    return x.relu_() if inplace else wrapped(x).relu()


def silu(x: Tensor, inplace: bool = False) -> Tensor:
    return x.silu_() if inplace else wrapped(x).silu()


def leaky_relu(x: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    y = where(x > 0, x, x * negative_slope)
    return x.copy_(y) if inplace else y


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`weight` is [outputs, inputs], as in PyTorch, unless it is a Linear's own."""
    is_ours = getattr(weight, "layout", None) == "linear"
    return ops.linear(x, weight if is_ours else weight.T, bias)


def layer_norm(
    x: Tensor, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: float = EPSILON
) -> Tensor:
    if tuple(normalized_shape) != x.shape[-1:]:
        raise ValueError(f"layer_norm acts on the last axis alone: give it {x.shape[-1:]}")
    weight = ones(x.shape[-1], device=x.device) if weight is None else weight
    bias = zeros(x.shape[-1], device=x.device) if bias is None else bias
    return ops.layer_norm(x, weight, bias, eps)


def dropout(x: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    return Dropout(p, inplace)(x) if training else x


def one_hot(ids: Any, num_classes: int) -> Tensor:
    ids = wrapped(ids)
    if ((ids < 0) | (ids >= num_classes)).any():
        raise ValueError(f"one_hot takes ids from 0 to {num_classes - 1}")
    return (ids[..., None] == arange(num_classes)).long()


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
) -> Tensor:
    """On [..., time, d_head]. A boolean mask says "may attend", and any other is added."""
    scores = query @ key.mT * (query.shape[-1] ** -0.5 if scale is None else scale)
    if is_causal:
        scores = where(ones(scores.shape[-2:]).tril().bool(), scores, float("-inf"))
    if attn_mask is not None and attn_mask.dtype.kind in "iu":
        raise TypeError("attn_mask is boolean, or floats to be added. Write attn_mask.bool().")
    if attn_mask is not None and attn_mask.dtype != bool:
        scores, attn_mask = scores + attn_mask, None
    return dropout(ops.softmax(scores, attn_mask), dropout_p) @ value


@with_aliases
def cross_entropy(
    input: Tensor,
    target: Any,
    *,
    ignore_index: int = IGNORED,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """The vocabulary is axis 1, as in PyTorch. In ops.cross_entropy it is the last."""
    target = wrapped(target)
    if input.ndim > 2:
        if target.shape != (len(input), *input.shape[2:]):
            raise ValueError(
                f"logits of {input.shape} do not fit targets of {target.shape}, since axis 1 is "
                "the vocabulary. Pass logits.view(-1, vocab_size) and targets.view(-1)."
            )
        input = input.permute(0, *range(2, input.ndim), 1)
    real = target != ignore_index
    mean = ops.cross_entropy(input, data_of(target), real, label_smoothing)
    if reduction != "none":
        return _reduced(mean, mean * real.sum(), reduction)
    log_p = input.log_softmax(-1)
    losses = -log_p.gather(-1, (target * real)[..., None]).squeeze(-1) * (1 - label_smoothing)
    return where(real, losses - label_smoothing * log_p.mean(-1) if label_smoothing else losses, 0)


@with_aliases
def mse_loss(input: Tensor, target: Any, *, reduction: str = "mean") -> Tensor:
    if input.shape != target.shape:
        raise ValueError(f"mse_loss would broadcast {input.shape} and {target.shape}: reshape one")
    errors = (input - target) ** 2
    return errors if reduction == "none" else _reduced(errors.mean(), errors.sum(), reduction)


def _reduced(mean: Tensor, total: Tensor, reduction: str) -> Tensor:
    if reduction not in ("mean", "sum"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
    return mean if reduction == "mean" else total


def __getattr__(name: str) -> NoReturn:
    missing("minitfm.nn.functional", name)

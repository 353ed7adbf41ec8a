"""The table that says which op runs as which kernel: `with using_forms(kernel_forms(gpu)): ...`

A linear layer here does only its product, and leaves its bias to the kernel that reads the result.
That removes a pass over memory each way for every linear layer, and no layer has to know.
"""

import functools
from typing import Any

from minitfm import ops
from minitfm.autograd import Method, Op, Tensor, op
from minitfm.backend import Array
from minitfm.cuda.context import Context
from minitfm.cuda.ops import attention, loss, norm, projection
from minitfm.cuda.ops.pointwise import GELU, GELU_TANH, IDENTITY, RELU, SILU, add_to_each, pointwise
from minitfm.ops import basic
from minitfm.ops.noise import Noise
from minitfm.ops.norm import EPSILON

array_add = op(basic.add.on_arrays)  # the same op again, which the table will not replace


class BiasToCome(Tensor):
    """product + bias, not yet added. Whoever asks for its `.data` all the same gets the sum."""

    def __init__(self, product: Tensor, bias: Tensor, gpu: Context) -> None:
        self.product, self.bias, self.gpu = product, bias, gpu

    @functools.cached_property
    def whole(self) -> Tensor:
        return pointwise(self.product, self.bias, IDENTITY, None, self.gpu)

    def __getattr__(self, name: str) -> Any:  # data, requires_grad, grad and node
        return getattr(self.whole, name)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.product.shape


def apart(x: Tensor) -> tuple[Tensor, Tensor | None]:
    """x, and the bias that has still to be added to it, if any."""
    return (x.product, x.bias) if isinstance(x, BiasToCome) else (x, None)


def kernel_forms(gpu: Context) -> dict[Op, Method]:
    def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        product = projection.project(x, weight, gpu)
        return product if bias is None else BiasToCome(product, bias, gpu)

    def embedding(table: Tensor, ids: Array, scale: float = 1.0) -> Tensor:
        return projection.embedding(table, ids, scale, gpu)

    def add(a: Tensor, b: Tensor) -> Tensor:
        if a.shape[1:] == b.shape and a.dtype == b.dtype == gpu.precision.real:
            return add_to_each(a, b, b.requires_grad, gpu)
        return array_add(a, b)

    def activation(kind: int) -> Method:
        return lambda x: pointwise(*apart(x), kind, None, gpu)

    def dropout(x: Tensor, noise: Noise | None) -> Tensor:
        return x if noise is None else pointwise(*apart(x), IDENTITY, noise, gpu)

    def layer_norm(x: Tensor, gain: Tensor, bias: Tensor, epsilon: float = EPSILON) -> Tensor:
        return norm.add_norm(x, None, None, gain, bias, None, epsilon, gpu)

    def add_norm(
        x: Tensor,
        update: Tensor,
        gain: Tensor,
        bias: Tensor,
        noise: Noise | None = None,
        epsilon: float = EPSILON,
    ) -> Tensor:
        return norm.add_norm(x, *apart(update), gain, bias, noise, epsilon, gpu)

    def attend(
        q: Tensor,
        k: Tensor,
        v: Tensor,
        mask: Array | None = None,
        heads: int = 1,
        scale: float | None = None,
    ) -> Tensor:
        (batch, queries, width), keys = q.shape, k.shape[1]
        if not k.shape == v.shape == (batch, keys, width) or width % heads:
            raise ValueError(f"attention: {q.shape}, {k.shape} and {v.shape} in {heads} heads")
        settings = mask, heads, (width // heads) ** -0.5 if scale is None else scale, gpu
        if attention.fits_in_a_block(queries, keys, width // heads):
            return attention.short_attention(*apart(q), *apart(k), *apart(v), *settings)
        return attention.long_attention(q, k, v, *settings)

    def projected_cross_entropy(
        x: Tensor, table: Tensor, targets: Array, mask: Array | None = None, smoothing: float = 0.0
    ) -> Tensor:
        return loss.projected_cross_entropy(x, table, targets, mask, smoothing, gpu)

    return {
        ops.linear: linear,
        ops.embedding: embedding,
        basic.add: add,
        ops.relu: activation(RELU),
        ops.gelu: activation(GELU),
        ops.gelu_tanh: activation(GELU_TANH),
        ops.silu: activation(SILU),
        ops.dropout: dropout,
        ops.layer_norm: layer_norm,
        ops.add_norm: add_norm,
        ops.attention: attend,
        ops.projected_cross_entropy: projected_cross_entropy,
    }

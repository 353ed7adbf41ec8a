"""Which op runs as which kernel: `with overriding(kernel_overrides(gpu)): ...`"""

import functools
import math
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from minitfm import ops
from minitfm.autograd import Node
from minitfm.backend import Array
from minitfm.context import Overrides
from minitfm.cuda.context import Context
from minitfm.cuda.deferred import STEPS, Deferred, apart, write_after_deferred
from minitfm.cuda.ops import attention, loss, norm, pointwise, projection
from minitfm.ops import basic
from minitfm.ops.noise import DropoutSpec, word_dropout
from minitfm.ops.norm import EPSILON
from minitfm.tensors.in_place import write
from minitfm.tensors.tensor import Tensor

HARMLESS_OPS = {"reshape", "transpose"}  # they only rearrange, in any dtype and inside a graph


def kernel_overrides(gpu: Context) -> Overrides:
    normalised: WeakValueDictionary[int, Tensor] = WeakValueDictionary()  # what norms were given

    def in_one_pass(
        x: Tensor,
        bias: Tensor | None = None,
        activation: int = pointwise.IDENTITY,
        factor: Tensor | None = None,
        dropout: DropoutSpec | None = None,
        residual: Tensor | None = None,
    ) -> Tensor:
        return pointwise.pointwise(x, bias, factor, residual, activation, dropout, gpu)

    def then(x: Tensor, step: str, value: Any) -> Deferred:
        """x with one more step to come. If that one is out of order, it starts a new pass."""
        start, steps = apart(x, *STEPS[: STEPS.index(step)])
        return Deferred(in_one_pass, start, x.shape, **steps, **{step: value})

    def alike(a: Tensor, b: Tensor) -> bool:
        return a.shape == b.shape and a.ndim > 1 and a.dtype == b.dtype == gpu.precision.real

    def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        product = projection.project(x, weight, weight.requires_grad, gpu)
        return product if bias is None else then(product, "bias", bias)

    def reshape(x: Tensor, shape: tuple[int, ...]) -> Tensor:
        """While the rows stay whole, a bias can go on waiting."""
        product, bias = bias_apart(x)
        if bias is None or isinstance(shape, int) or tuple(shape[-1:]) != bias.shape:
            return basic.reshape.apply(x, shape)
        return then(basic.reshape.apply(product, shape), "bias", bias)

    def activation(kind: int) -> Callable[[Tensor], Tensor]:
        return lambda x: then(x, "activation", kind)

    def dropout(x: Tensor, spec: DropoutSpec | None) -> Tensor:
        return x if spec is None else then(x, "dropout", spec)

    def multiply(a: Tensor, b: Tensor) -> Tensor:
        return then(a, "factor", b) if alike(a, b) else basic.multiply.apply(a, b)

    def add(a: Tensor, b: Tensor) -> Tensor:
        if alike(a, b):
            residual, update = (a, b) if apart(b, *STEPS)[1] or id(a) in normalised else (b, a)
            total = then(update, "residual", residual)
            # In norm(x + f(x)) only the norm needs the sum, and can make it on its way. But in
            # x + f(norm(x)), where x has been through a norm already, the next layer needs it too.
            return in_one_pass(total.x, **total.steps) if id(residual) in normalised else total
        if pointwise.is_repeated_in(b.shape, a.shape) and a.dtype == b.dtype == gpu.precision.real:
            return pointwise.add_to_each(a, b, b.requires_grad, gpu)
        return basic.add.apply(a, b)

    def layer_norm(
        x: Tensor, gain: Tensor, bias: Tensor | None, epsilon: float = EPSILON
    ) -> Tensor:
        normalised[id(x)] = x
        update, steps = apart(x, "bias", "dropout", "residual")
        if "residual" not in steps:
            return norm.add_norm(x, None, None, gain, bias, None, epsilon, gpu)
        added = steps["residual"], update, steps.get("bias")
        return norm.add_norm(*added, gain, bias, steps.get("dropout"), epsilon, gpu)

    def repeat_heads(x: Tensor, heads: int, times: int) -> Tensor:
        def copied(x: Tensor, copies: tuple[int, int]) -> Tensor:
            return ops.repeat_heads.apply(x, *copies)

        return Deferred(copied, x, (*x.shape[:-1], x.shape[-1] * times), copies=(heads, times))

    def attend(
        q: Tensor,
        k: Tensor,
        v: Tensor,
        mask: Array | None = None,
        heads: int = 1,
        scale: float | None = None,
        bias: Tensor | None = None,
    ) -> Tensor:
        (batch, _, width), keys = q.shape, k.shape[1]
        if bias is not None or not k.shape == v.shape == (batch, keys, width) or width % heads:
            return ops.attention.apply(q, k, v, mask, heads, scale, bias)
        (shared_k, for_k), (shared_v, for_v) = apart(k, "copies"), apart(v, "copies")
        if for_k and for_k == for_v and math.prod(for_k["copies"]) == heads:
            k, v = shared_k, shared_v  # the kernel lets a group of heads read the same ones
        inputs = *bias_apart(q), *bias_apart(k), *bias_apart(v)
        scale = (width // heads) ** -0.5 if scale is None else scale
        return attention.attention(*inputs, mask, heads, scale, gpu)

    def projected_cross_entropy(
        x: Tensor, table: Tensor, targets: Array, mask: Array | None = None, smoothing: float = 0.0
    ) -> Tensor:
        return loss.projected_cross_entropy(
            x, table, targets, mask, smoothing, table.requires_grad, gpu
        )

    return {
        write: write_after_deferred,
        ops.linear: linear,
        ops.embedding: functools.partial(projection.embedding, gpu=gpu),
        ops.relu: activation(pointwise.RELU),
        ops.gelu: activation(pointwise.GELU),
        ops.gelu_tanh: activation(pointwise.GELU_TANH),
        ops.silu: activation(pointwise.SILU),
        ops.dropout: dropout,
        basic.multiply: multiply,
        basic.add: add,
        basic.reshape: reshape,
        ops.layer_norm: layer_norm,
        ops.rms_norm: lambda x, gain, epsilon=EPSILON: layer_norm(x, gain, None, epsilon),
        ops.rotate: functools.partial(attention.rotate, gpu=gpu),
        ops.repeat_heads: repeat_heads,
        ops.attention: attend,
        ops.cross_entropy: functools.partial(loss.cross_entropy, gpu=gpu),
        ops.projected_cross_entropy: projected_cross_entropy,
        word_dropout: functools.partial(pointwise.hide_words, gpu=gpu),
    }


def bias_apart(x: Tensor) -> tuple[Tensor, Tensor | None]:
    product, steps = apart(x, "bias")
    return product, steps.get("bias")


def has_kernel(node: Node, kernels: Overrides) -> bool:
    """Whether this use of an array op would run as a kernel, or has no need to."""
    if node.name == "multiply":  # only that of a gated layer has one
        return all(x is not None and x.shape == node.shape for x in node.inputs)
    if node.name == "attention":  # it has none with a bias, or with keys narrower than values
        widths = {x.shape[-1] for x in node.inputs[:3] if x is not None}
        return len(node.inputs) < 7 and len(widths) == 1
    return node.name in HARMLESS_OPS or any(node.name == key.__name__ for key in kernels)

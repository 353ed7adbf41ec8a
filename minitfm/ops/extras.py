"""The few more ops that a tensor's methods need, and the Transformer does not."""

import string
from collections.abc import Sequence
from typing import Any

import numpy as np

from minitfm.autograd import Backward, op
from minitfm.backend import Array, array_module
from minitfm.ops.basic import Axis, power, unbroadcast


@op
def sin(x: Array) -> tuple[Array, Backward]:
    xp = array_module(x)
    return xp.sin(x), lambda dy: (dy * xp.cos(x),)


@op
def cos(x: Array) -> tuple[Array, Backward]:
    xp = array_module(x)
    return xp.cos(x), lambda dy: (-dy * xp.sin(x),)


@op
def raise_to(a: Array, b: Array) -> tuple[Array, Backward]:
    """aᵇ, where the exponent is learned too: ∂y/∂b = y ln a, which is 0 where a is."""
    xp, (y, to_base) = array_module(a), power.on_arrays(a, b)

    def backward(dy: Array) -> tuple[Array, Array]:
        return to_base(dy)[0], unbroadcast(dy * y * xp.log(xp.where(a == 0, 1, a)), b.shape)

    return y, backward


@op
def where(a: Array, b: Array, condition: Array) -> tuple[Array, Backward]:
    """a where the condition holds, and b elsewhere. The gradient goes to the one that was taken."""
    xp, a_shape, b_shape = array_module(a), a.shape, b.shape

    def backward(dy: Array) -> tuple[Array, Array]:
        da, db = xp.where(condition, dy, 0), xp.where(condition, 0, dy)
        return unbroadcast(da, a_shape), unbroadcast(db, b_shape)

    return xp.where(condition, a, b), backward


@op
def maximum(a: Array, b: Array) -> tuple[Array, Backward]:
    """The larger one gets the gradient. In a tie each gets half."""

    def backward(dy: Array) -> tuple[Array, Array]:
        weight = (a > b) + 0.5 * (a == b)
        return unbroadcast(dy * weight, a.shape), unbroadcast(dy * (1 - weight), b.shape)

    return array_module(a).maximum(a, b), backward


@op
def max_over(x: Array, axis: Axis = None, keepdims: bool = False) -> tuple[Array, Backward]:
    """The largest gets the gradient. Several that tie share it."""
    y = x.max(axis, keepdims=True)

    def backward(dy: Array) -> tuple[Array]:
        won = x == y
        return (dy.reshape(y.shape) * won / won.sum(axis, keepdims=True),)

    return (y if keepdims else y.squeeze(axis)), backward


@op
def cumsum(x: Array, axis: int) -> tuple[Array, Backward]:
    """A term counts in every sum from its own place on, so backward sums from the other end."""
    xp = array_module(x)
    return x.cumsum(axis), lambda dy: (xp.flip(xp.flip(dy, axis).cumsum(axis), axis),)


@op
def permute(x: Array, order: Sequence[int]) -> tuple[Array, Backward]:
    inverse = np.argsort([axis % x.ndim for axis in order]).tolist()
    return x.transpose(order), lambda dy: (dy.transpose(inverse),)


@op
def expand(x: Array, shape: Sequence[int]) -> tuple[Array, Backward]:
    old_shape = x.shape
    return array_module(x).broadcast_to(x, shape), lambda dy: (unbroadcast(dy, old_shape),)


@op
def cast(x: Array, dtype: Any, order: str = "K") -> tuple[Array, Backward]:
    """A copy in this precision. The engine brings every gradient back to its input's."""
    return x.astype(dtype, order), lambda dy: (dy,)


@op
def index_put(x: Array, values: Array, key: Any) -> tuple[Array, Backward]:
    """A copy of x with x[key] = values. What was overwritten gets no gradient."""
    y, shape = x.copy(), values.shape
    y[key] = values

    def backward(dy: Array) -> tuple[Array, Array]:
        dx, dvalues = dy.copy(), dy[key]
        dx[key] = 0
        return dx, unbroadcast(dvalues[(None,) * (len(shape) - dvalues.ndim)], shape)

    return y, backward


@op
def einsum(*operands: Array, inputs: Sequence[str], output: str) -> tuple[Array, Backward]:
    """A sum of products, with a letter for each axis. It is linear in each operand.

    So an operand's gradient is the same sum, with dy in its place and its letters as the output.
    """
    xp = array_module(operands[0])
    unused = [letter for letter in string.ascii_letters if letter not in "".join(inputs)]

    def summed(factors: Sequence[tuple[str, Array]], letters: str) -> Array:
        names, arrays = zip(*factors, strict=True)
        return xp.einsum(f"{','.join(names)}->{letters}", *arrays, optimize=True)

    def gradient(k: int, dy: Array) -> Array:
        factors, letters = [(output, dy), *named[:k], *named[k + 1 :]], ""
        for letter, size, spare in zip(inputs[k], operands[k].shape, unused, strict=False):
            if letter in letters:  # as in "ii": only the diagonal was used
                factors, letters = [*factors, (letter + spare, xp.eye(size))], letters + spare
            else:  # the ones bring back an axis that nothing else has
                factors, letters = [*factors, (letter, xp.ones(size, dy.dtype))], letters + letter
        return unbroadcast(summed(factors, letters), operands[k].shape)

    named = list(zip(inputs, operands, strict=True))
    return summed(named, output), lambda dy: tuple(gradient(k, dy) for k in range(len(named)))

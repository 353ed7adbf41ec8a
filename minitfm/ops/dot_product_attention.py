"""Scaled dot-product attention, for every head at once (§3.2.1, §3.2.2)."""

from minitfm.autograd import Backward, op
from minitfm.backend import Array, array_module
from minitfm.ops.activations import softmax
from minitfm.ops.arguments import require_sentences
from minitfm.ops.basic import unbroadcast
from minitfm.ops.chunked_attention import chunked_attention, is_long
from minitfm.ops.fast_numpy import product_for_softmax
from minitfm.ops.heads import split_heads


def joined_product(a: Array, b: Array) -> Array:
    """a @ b in each head, with the results laid side by side: → [batch, time, width]."""
    batch, heads, time, _ = a.shape
    joined = array_module(a).empty((batch, time, heads * b.shape[-1]), a.dtype)
    array_module(a).matmul(a, b, out=split_heads(joined, heads))  # written in place: no copy
    return joined


def flip(x: Array) -> Array:
    """The transpose of each matrix in a stack."""
    return x.swapaxes(-1, -2)


@op
def attention(
    q: Array,
    k: Array,
    v: Array,
    mask: Array | None = None,
    heads: int = 1,
    scale: float | None = None,
    bias: Array | None = None,
) -> tuple[Array, Backward]:
    """Attention(Q, K, V) = softmax(QKᵀ / √d_k) V in each head (equation 1).

    q is [batch, queries, width] and k is [batch, keys, width]; v and the result may have another
    width. The mask broadcasts to [batch, heads, queries, keys], and True means "may attend".
    `scale` takes the place of 1/√d_k. A `bias`, as some later models have, is added to the scores.
    """
    require_sentences(q, k, v)
    if bias is None and is_long(q, k, v):  # the same, without keeping queries × keys weights
        return chunked_attention.on_arrays(q, k, v, mask, heads, scale)
    xp, k_shape, v_shape = array_module(q), k.shape, v.shape
    q, k, v = (split_heads(x, heads) for x in (q, k, v))
    scale = q.shape[-1] ** -0.5 if scale is None else scale
    scores = product_for_softmax(q, flip(k))  # [batch, heads, queries, keys]
    scores *= scale
    if bias is not None:
        scores += xp.asarray(bias)
    weights, softmax_backward = softmax.on_arrays(scores, mask)

    def backward(dy: Array) -> tuple[Array | None, ...]:
        # The three steps in reverse. Each product Y = AB gives dA = dY Bᵀ and dB = Aᵀ dY.
        dy = split_heads(dy, heads)
        dv = joined_product(flip(weights), dy)
        (dscores,) = softmax_backward(product_for_softmax(dy, flip(v)))
        dbias = None if bias is None else unbroadcast(dscores, bias.shape).copy()
        dscores *= scale
        dq, dk = joined_product(dscores, k), joined_product(flip(dscores), q)
        return dq, unbroadcast(dk, k_shape), unbroadcast(dv, v_shape), None, None, None, dbias

    return joined_product(weights, v), backward


@op
def repeat_heads(x: Array, heads: int, times: int) -> tuple[Array, Backward]:
    """Heads A B → A A A B B B, in [batch, time, width]. A head's gradient sums its copies'."""
    batch, time, width = x.shape
    spread = (batch, time, heads, times, width // heads)
    y = array_module(x).broadcast_to(x.reshape(batch, time, heads, 1, -1), spread)
    return y.reshape(batch, time, -1), lambda dy: (dy.reshape(spread).sum(3).reshape(x.shape),)

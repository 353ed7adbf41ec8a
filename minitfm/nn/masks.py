"""Who may look at whom. True means "may attend".

A mask broadcasts to the shape of the attention scores, [batch, heads, queries, keys].
"""

from minitfm.autograd import data_of
from minitfm.backend import Array, array_module
from minitfm.ops.fast_numpy import lower_triangle
from minitfm.special_tokens import PAD


def padding_mask(ids: Array, pad: int = PAD) -> Array:
    """Nobody looks at padding: [batch, keys] → [batch, 1, 1, keys]."""
    return (ids != pad)[:, None, None, :]


def causal_mask(ids: Array, start: int = 0) -> Array:
    """Nobody looks ahead: [batch, queries] → [queries, keys], after `start` earlier tokens.

    This hides padding as well, because padding comes after every real token.
    """
    return lower_triangle(array_module(data_of(ids)), ids.shape[1], start + ids.shape[1])

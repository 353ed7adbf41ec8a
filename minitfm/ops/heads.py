"""Each head works on its own slice of the width."""

from minitfm.backend import Array


def split_heads(x: Array, heads: int) -> Array:
    """[batch, time, width] → [batch, heads, time, d_k]."""
    batch, time, width = x.shape
    return x.reshape(batch, time, heads, width // heads).swapaxes(1, 2)


def join_heads(x: Array) -> Array:
    """[batch, heads, time, d_k] → [batch, time, width]."""
    return x.swapaxes(1, 2).reshape(len(x), x.shape[2], -1)

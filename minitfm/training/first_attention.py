"""Initialises cross-attention so that it begins by copying what it reads.

With random weights it scrambles the source, and must learn to pass anything on before it can learn
where to look. But for a rotation R, R Rᵀ = I. So if the queries and keys share one rotation, a
score is the plain likeness of two vectors. And if the output undoes the values' rotation, the
vectors that were read arrive unchanged. With counted embeddings "dog" is already near "Hund", so
that is half of a translation. Trockman and Kolter (2023) start self-attention in a like way.
"""

import numpy as np

from minitfm.nn import CrossAttention, Linear, Module
from minitfm.nn.init import constant_
from minitfm.nn.module import Parameter, walk

PROJECTIONS = ("query", "key", "value", "output")
SHARPNESS = 0.8  # the length of a query or a key, as a share of the vector that it came from
LOUDNESS = 0.7  # and the length of the copy


def rotation_in(weight: Parameter) -> np.ndarray:
    """U S Vᵀ → U Vᵀ: the same directions, with none stretched."""
    u, _, vt = np.linalg.svd(weight.numpy(), full_matrices=False)
    return u @ vt


def start_copying(model: Module) -> int:
    """Returns how many attentions it changed."""
    changed = 0
    for _, attention in walk(model):
        if type(attention) is not CrossAttention:
            continue
        query, key, value, output = linears = [getattr(attention, name) for name in PROJECTIONS]
        if all(type(each) is Linear for each in linears):  # parts of your own are left as they are
            keys, values = rotation_in(key.weight), rotation_in(value.weight)
            group = attention.heads // attention.kv_heads  # so many heads add the same copy
            constant_(query.weight, SHARPNESS * _for_every_head(keys, attention))
            constant_(key.weight, SHARPNESS * keys)
            constant_(value.weight, values)
            constant_(output.weight, LOUDNESS / group * _for_every_head(values, attention).T)
            changed += 1
    return changed


def _for_every_head(weight: np.ndarray, attention: CrossAttention) -> np.ndarray:
    """Heads that share their keys and values each get those columns: A B → A A B B."""
    heads = weight.reshape(len(weight), attention.kv_heads, -1)
    return heads.repeat(attention.heads // attention.kv_heads, 1).reshape(len(weight), -1)

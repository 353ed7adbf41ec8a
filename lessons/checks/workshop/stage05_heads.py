import numpy as np

from lessons.tools.marking import expect, require
from lessons.tools.workbench import (
    CUT,
    expect_gradients,
    expect_tensor,
    gradients,
    random,
    small_model,
    weights_of,
)
from minitfm import Tensor, ops


def split(x):
    return np.stack(np.split(x, 4, axis=-1), axis=1)


COUNTED, WIDE = np.arange(8.0).reshape(1, 2, 4), random(2, 3, 20)
SPLIT = split(WIDE)
X, CONTEXT = random(2, 3, 8), random(2, 5, 8)
MASK = np.array([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]], bool)[:, None, None]


def expect_mask(what, got, wanted, hint, mistakes):
    expect(what, got, wanted, hint, mistakes | {"True means that the query may look.": ~wanted})
    require(np.asarray(got).dtype == bool, f"{what} must be an array of True and False.")


def check_padding_mask(answer):
    """padding_mask hides the keys that are PAD."""
    got = answer.padding_mask(np.array([[5, 1, 3, 0, 0], [4, 4, 2, 6, 3]]))
    hint = "The axes are batch, heads, queries and keys. The middle two have size 1."
    expect_mask("padding_mask(ids)", got, MASK, hint, {})


def check_causal_mask(answer):
    """causal_mask lets a query see itself and what came before."""
    wanted = np.tri(4, dtype=bool)
    mistakes = {
        "Rows are queries and columns are keys. This one looks only ahead.": wanted.T,
        "A token may see itself. Otherwise the first would see nothing.": np.tri(4, k=-1),
    }
    expect_mask("causal_mask(4)", answer.causal_mask(4), wanted, "", mistakes)


def check_split(answer):
    """split_heads gives each head a run of columns, from every token."""
    hint = "Reshape to [batch, time, heads, width] first. Only a swap can move the heads forward."
    for x in COUNTED, WIDE:
        batch, time, _ = x.shape
        mistakes = {
            "A reshape alone deals tokens out among heads. Swap as well.": x.reshape(
                batch, 4, time, -1
            ),
            "Now swap the axes of time and heads.": x.reshape(batch, time, 4, -1),
        }
        got, what = answer.split_heads(answer.Tensor(x)), "split_heads(x)"
        if x is COUNTED:
            what += " for the two tokens [0 1 2 3] and [4 5 6 7]"
        expect_tensor(answer, what, got, split(x), hint, mistakes)
    expect("dx", gradients(answer, answer.split_heads, [WIDE], SPLIT)[0], WIDE, CUT)


def check_merge(answer):
    """merge_heads undoes it."""
    for x in COUNTED, WIDE:
        mistakes = {"Swap the axes back before you reshape.": split(x).reshape(x.shape)}
        got = answer.merge_heads(answer.Tensor(split(x)))
        expect_tensor(answer, "merge_heads(x)", got, x, mistakes=mistakes)
    expect("dx", gradients(answer, answer.merge_heads, [SPLIT], WIDE)[0], SPLIT, CUT)


def check_attend(answer):
    """attend splits, attends, merges, and applies the output layer."""
    layer, qkv = small_model().decoder[0].cross_attention, (X, CONTEXT, random(2, 5, 8, seed=1))
    mistakes = {
        'The linear layer "output" is missing.': ops.attention(*qkv, MASK, 4),
        "Pass the mask on to `attention`.": layer.attend(*qkv, None),
        "That is one wide head. Split q, k and v.": layer.output(ops.attention(*qkv, MASK, 1)),
    }
    got = answer.attend(*map(answer.Tensor, qkv), weights_of(answer, layer), MASK)
    expect_tensor(answer, "attend(...)", got, layer.attend(*qkv, MASK), mistakes=mistakes)


def check_multi_head_attention(answer):
    """multi_head_attention gives the package's result, and its gradients."""
    layer = small_model().decoder[0].cross_attention
    w, wanted = weights_of(answer, layer), layer(Tensor(X), Tensor(CONTEXT), MASK)
    q, k, v = layer.query(X), layer.key(CONTEXT), layer.value(CONTEXT)
    mistakes = {
        "The keys and the values are exchanged.": layer.attend(q, v, k, MASK),
        "Pass the mask on to `attend`.": layer.attend(q, k, v, None),
    }
    got = answer.multi_head_attention(answer.Tensor(X), answer.Tensor(CONTEXT), w, MASK)
    hint = "Queries are made from x, and keys and values from the context."
    expect_tensor(answer, "multi_head_attention(...)", got, wanted, hint, mistakes)
    answer.backward(answer.total(got))
    wanted.sum().backward()
    expect_gradients(w, layer)

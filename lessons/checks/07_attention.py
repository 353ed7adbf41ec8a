import numpy as np

from lessons.tools.marking import expect, require
from minitfm import gradcheck, ops

ASKED = {"attention", "attention_weights", "dot_product_attention", "scaled_dot_product_attention"}
ASKED |= {"blend", "chunked_attention", "SelfAttention", "CrossAttention"}

rng = np.random.default_rng(0)
Q, K, V, DY = (rng.normal(size=shape) for shape in [(2, 4), (3, 4), (3, 5), (2, 5)])


def softmax(scores):
    return ops.softmax(scores).data


def check_weights(answer):
    """The weights, for two queries and three keys of width four."""
    scores = Q @ K.T
    mistakes = {
        "The scores are not scaled. Divide them by the root of d_k.": softmax(scores),
        "Divide by the root of d_k, not by d_k.": softmax(scores / 4),
        "d_k is the width of a key, not the number of keys.": softmax(scores / 3**0.5),
        "The columns sum to 1. Take the softmax over the last axis.": softmax(scores.T / 2).T,
        "These are the scores. They still need their softmax.": scores / 2,
    }
    expect("weights(q, k)", answer.weights(Q, K), softmax(scores / 2), mistakes=mistakes)


def check_other_widths(answer):
    """The scale follows the width of the keys."""
    for d_k in (9, 1):
        q, k = np.random.default_rng(d_k).normal(size=(2, 5, d_k))
        mistakes = {
            "Dividing by 2 is right only when d_k is 4. Read d_k from the shape.": q @ k.T / 2,
            "Divide by the root of d_k, not by half of it.": q @ k.T / (d_k / 2),
        }
        mistakes = {say: softmax(scores) for say, scores in mistakes.items()}
        wanted = softmax(q @ k.T / d_k**0.5)
        expect(f"With d_k = {d_k}, weights(q, k)", answer.weights(q, k), wanted, mistakes=mistakes)


def check_large_scores(answer):
    """Large scores do not overflow."""
    hint = "Subtract each row's maximum before the exponential, as in lesson 4."
    expect("weights(q, k)", answer.weights(1e4 * Q, K), softmax(1e4 * Q @ K.T / 2), hint)


def check_backward(answer):
    """The three gradients."""
    returned = answer.attention.on_arrays(Q, K, V)[1](DY)
    require(isinstance(returned, tuple) and len(returned) == 3, "End with `return dq, dk, dv`.")
    dq, dk, dv = returned
    p, dp = softmax(Q @ K.T / 2), DY @ V.T
    ds = p * (dp - (p * dp).sum(-1, keepdims=True))
    expect("dv", dv, p.T @ DY, "Y = PV is a plain product: use the rule of lesson 2.")
    slips = {
        "The scale is missing. It multiplies the gradient too.": ds,
        "dP must go back through the softmax to become dS.": dp / 2,
        "Softmax's backward subtracts each row's weighted average of dP.": p * dp / 2,
    }
    hint = "Find dP, then dS, then undo the product of Q and K."
    expect("dq", dq, ds @ K / 2, hint, {say: slip @ K for say, slip in slips.items()})
    expect("dk", dk, ds.T @ Q / 2, hint, {say: slip.T @ Q for say, slip in slips.items()})


def check_random(answer):
    """Other shapes agree with finite differences."""
    rng = np.random.default_rng(1)
    q, k, v, dy = (rng.normal(size=shape) for shape in [(5, 3), (4, 3), (4, 2), (5, 2)])
    p, dp = softmax(q @ k.T / 3**0.5), dy @ v.T
    halved = p * (dp - (p * dp).sum(-1, keepdims=True)) / 2
    dq, dk, _ = answer.attention.on_arrays(q, k, v)[1](dy)
    for got, slip in [(dq, halved @ k), (dk, halved.T @ q)]:
        is_halved = np.shape(got) == slip.shape and np.allclose(got, slip)
        require(not is_halved, "Backward divides by 2, which is right only when d_k is 4.")
    gradcheck(answer.attention, q, k, v)

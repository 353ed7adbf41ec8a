"""Stage 13: a GPT, which continues a text, and can hold GPT-2's weights."""

import numpy as np
from stage01_tensor import Tensor, reshape, swap
from stage03_loss import log_softmax
from stage04_attention import attention, linear
from stage05_heads import HEADS, causal_mask, part
from stage06_embeddings import lookup
from stage07_layers import normalise
from stage08_model import layers_of

# How GPT-2's file names the parts of a layer, and how we do. It keeps three more in attn.c_attn.
GPT2_PARTS = {"ln_1": "residuals.0.norm", "attn.c_proj": "self_attention.output"}
GPT2_PARTS |= {"ln_2": "residuals.1.norm", "mlp.c_fc": "feed_forward.expand"}
GPT2_PARTS |= {"mlp.c_proj": "feed_forward.contract"}


def new_gpt(rng, vocab_size: int, context: int, d: int = 64, layers: int = 2) -> dict:
    """An untrained model, for texts of up to `context` tokens."""
    sizes = {"embedding.table": vocab_size, "positions.table": context}
    arrays = {name: rng.normal(0, d**-0.5, (rows, d)) for name, rows in sizes.items()}
    linears = {f"self_attention.{name}": (d, d) for name in ("query", "key", "value", "output")}
    linears |= {"feed_forward.expand": (d, 2 * d), "feed_forward.contract": (2 * d, d)}
    norms = ["norm"]
    for at in (f"layers.{number}" for number in range(layers)):
        norms += [f"{at}.residuals.0.norm", f"{at}.residuals.1.norm"]
        for name, (inputs, outputs) in linears.items():
            arrays[f"{at}.{name}.weight"] = rng.uniform(-1, 1, (inputs, outputs)) / np.sqrt(inputs)
            arrays[f"{at}.{name}.bias"] = np.zeros(outputs)
    for norm in norms:
        arrays |= {f"{norm}.gain": np.ones(d), f"{norm}.bias": np.zeros(d)}
    return {name: Tensor(array) for name, array in arrays.items()}


def from_gpt2(arrays: dict) -> dict:
    """GPT-2's published arrays as Tensors, under the names that new_gpt uses."""
    ours = {"embedding.table": arrays["wte.weight"], "positions.table": arrays["wpe.weight"]}
    ours |= {"norm.gain": arrays["ln_f.weight"], "norm.bias": arrays["ln_f.bias"]}
    for number, theirs in enumerate(layers_of(arrays, "h")):
        for kind in ("weight", "bias"):
            layer = {name: theirs[f"{their}.{kind}"] for their, name in GPT2_PARTS.items()}
            qkv = np.split(theirs[f"attn.c_attn.{kind}"], 3, axis=-1)
            for name, array in zip(("query", "key", "value"), qkv, strict=True):
                layer[f"self_attention.{name}"] = array
            ours |= {f"layers.{number}.{name}.{kind}": array for name, array in layer.items()}
    return {name.replace("norm.weight", "norm.gain"): Tensor(array) for name, array in ours.items()}


def gelu(x: Tensor) -> Tensor:
    """x (1 + tanh u) / 2, where u = √(2/π) (x + 0.044715 x³). It is a smooth ReLU."""
    root, cubic, square = np.sqrt(2 / np.pi), 0.044715, x.data * x.data
    t = np.tanh(root * x.data * (1 + cubic * square))

    def rule(dy):
        du_dx = root * (1 + 3 * cubic * square)
        return (dy * (1 + t + x.data * (1 - t * t) * du_dx) / 2,)

    return Tensor(x.data * (1 + t) / 2, (x,), rule)


def layer_norm(x: Tensor, w: dict) -> Tensor:
    """With the gain w["norm.gain"] and the bias w["norm.bias"]."""
    return normalise(x) * w["norm.gain"] + w["norm.bias"]


def causal_attention(x: Tensor, w: dict, heads: int, past=None) -> tuple[Tensor, tuple]:
    """Self-attention for [batch, time, d], and the keys and values of all the tokens so far.

    Those are two plain arrays, [batch, tokens, d]. `past` is the pair from the last call, or None.
    """
    batch, time, d = x.shape
    q, k, v = (linear(x, part(w, name)) for name in ("query", "key", "value"))
    if past is not None:
        k, v = Tensor(np.hstack([past[0], k.data])), Tensor(np.hstack([past[1], v.data]))
    split = [swap(reshape(each, (batch, -1, heads, d // heads)), 1, 2) for each in (q, k, v)]
    y = attention(*split, causal_mask(k.shape[1])[-time:])  # the new tokens' rows are the last
    return linear(reshape(swap(y, 1, 2), x.shape), part(w, "output")), (k.data, v.data)


def gpt(weights: dict, ids: np.ndarray, heads: int = HEADS, cache=None) -> tuple[Tensor, list]:
    """Logits for the token after each, [batch, time] → [batch, time, vocab], and a new cache.

    A cache has each layer's `past`. With one, `ids` are the tokens that follow those in it.
    """
    start, table, new = cache[0][0].shape[1] if cache else 0, weights["embedding.table"], []
    x = lookup(table, ids) + lookup(weights["positions.table"], start + np.arange(ids.shape[1]))
    for number, w in enumerate(layers_of(weights, "layers")):
        read, past = layer_norm(x, part(w, "residuals.0")), cache[number] if cache else None
        update, present = causal_attention(read, part(w, "self_attention"), heads, past)
        x = x + update
        hidden = linear(layer_norm(x, part(w, "residuals.1")), part(w, "feed_forward.expand"))
        x = x + linear(gelu(hidden), part(w, "feed_forward.contract"))
        new.append(present)
    return layer_norm(x, weights) @ swap(table, 0, 1), new


def sample(logits: np.ndarray, temperature: float, rng) -> np.ndarray:
    """An id for each row, drawn from softmax(logits / temperature). At 0, it is the likeliest."""
    if temperature == 0:
        return logits.argmax(-1)
    return np.array([rng.choice(len(p), p=p) for p in np.exp(log_softmax(logits / temperature))])


def generate(weights: dict, ids: np.ndarray, count: int, temperature: float, rng, heads=HEADS):
    """Each row of ids with `count` more tokens: [batch, time] → [batch, time + count]."""
    unread, cache = ids, None
    for _ in range(count):
        logits, cache = gpt(weights, unread, heads, cache)
        unread = sample(logits.data[:, -1], temperature, rng)[:, None]
        ids = np.hstack([ids, unread])
    return ids

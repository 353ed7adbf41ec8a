"""Stage 13: a GPT, which continues a text, and can hold GPT-2's weights.

The brief is lessons/workshop/13-gpt.md. Check with: python -m lessons.check workshop 13
"""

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
    raise NotImplementedError


def gelu(x: Tensor) -> Tensor:
    """x (1 + tanh u) / 2, where u = √(2/π) (x + 0.044715 x³). It is a smooth ReLU."""
    raise NotImplementedError


def layer_norm(x: Tensor, w: dict) -> Tensor:
    """With the gain w["norm.gain"] and the bias w["norm.bias"]."""
    raise NotImplementedError


def causal_attention(x: Tensor, w: dict, heads: int, past=None) -> tuple[Tensor, tuple]:
    """Self-attention for [batch, time, d], and the keys and values of all the tokens so far.

    Those are two plain arrays, [batch, tokens, d]. `past` is the pair from the last call, or None.
    """
    raise NotImplementedError


def gpt(weights: dict, ids: np.ndarray, heads: int = HEADS, cache=None) -> tuple[Tensor, list]:
    """Logits for the token after each, [batch, time] → [batch, time, vocab], and a new cache.

    A cache has each layer's `past`. With one, `ids` are the tokens that follow those in it.
    """
    raise NotImplementedError


def sample(logits: np.ndarray, temperature: float, rng) -> np.ndarray:
    """An id for each row, drawn from softmax(logits / temperature). At 0, it is the likeliest."""
    raise NotImplementedError


def generate(weights: dict, ids: np.ndarray, count: int, temperature: float, rng, heads=HEADS):
    """Each row of ids with `count` more tokens: [batch, time] → [batch, time + count]."""
    raise NotImplementedError

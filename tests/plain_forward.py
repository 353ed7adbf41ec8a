"""What each step of `minitfm explain` should show, from the weights alone, in float64."""

import math

import numpy as np

from minitfm import nn
from minitfm.models import T5, Marian

ALL = slice(None)
FOLLOWED = 6  # tokens of a translation
GELU = np.vectorize(lambda x: x * (1 + math.erf(x / 2**0.5)) / 2)
BENDS = {
    "relu": lambda x: np.maximum(x, 0),
    "gelu": GELU,
    "gelu_tanh": lambda x: x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2,
    "silu": lambda x: x / (1 + np.exp(-x)),
    "swiglu": lambda x: x / (1 + np.exp(-x)),
}


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def linear(layer, x):
    y = x @ layer.weight.data + (0 if layer.bias is None else layer.bias.data)
    return y + linear(layer.adapter.up, linear(layer.adapter.down, x)) if layer.adapter else y


def norm(layer, x):
    if isinstance(layer, nn.LayerNorm):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * layer.gain.data + layer.bias.data
    return x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-5) * layer.gain.data


def angles(length, width):
    return np.arange(length)[:, None] / 10000 ** (np.arange(0, width, 2) / width)


def turned(x):
    real, imaginary = np.split(x, 2, axis=1)
    z = (real + 1j * imaginary) * np.exp(1j * angles(*x.shape))
    return np.hstack([z.real, z.imag])


def attention(config, layer, kind, x, context, head, t):
    averages, tables = [], {}
    for h in range(config.heads):
        shared = h * layer.kv_heads // config.heads
        q = np.split(linear(layer.query, x), config.heads, 1)[h]
        k, v = (
            np.split(linear(w, context), layer.kv_heads, 1)[shared]
            for w in (layer.key, layer.value)
        )
        own = {"qkv": [(0, ALL, q), (1, ALL, k), (2, ALL, v), (3, ALL, x)]}
        if config.positions == "rotary" and kind != "cross":
            q, k = turned(q), turned(k)
            own["rotation"] = [(0, ALL, q), (1, ALL, k)]
        scores = q @ k.T / (q.shape[1] ** 0.5 if config.scale_attention else 1)
        if config.positions == "relative" and kind != "cross":
            scores += layer.relative(len(x), len(x)).data[h]
        own["scores"] = [(0, ALL, scores), (1, ALL, q), (2, ALL, k)]
        if kind == "masked":
            scores = scores + np.triu(np.full_like(scores, -np.inf), 1)
            own["mask"] = [(0, ALL, scores)]
        weights = softmax(scores)
        averages.append(weights @ v)
        own["softmax"] = [(0, ALL, np.c_[scores[t], weights[t]]), (1, ALL, weights)]
        own["average"] = [(0, ALL, np.vstack([np.c_[weights[t], v], np.r_[1, averages[h][t]]]))]
        tables = own if h == head else tables
    y = linear(layer.output, np.hstack(averages))
    return y, tables | {"join": [(0, ALL, np.array(averages)[:, t]), (1, 0, y[t])]}


def feed_forward(config, layer, x, t):
    if isinstance(layer, nn.MixtureOfExperts):
        scores = linear(layer.router, x)
        gates = softmax(np.where(scores >= np.sort(scores)[:, [-2]], scores, -np.inf))
        answers = (feed_forward(config, expert, x, t)[0] for expert in layer.experts)
        y = sum(gates[:, [e]] * answer for e, answer in enumerate(answers))
        return y, {"experts": [(1, ALL, np.c_[scores[t], gates[t]]), (2, -1, y[t])]}
    wide, bend = linear(layer.expand, x), BENDS[config.activation]
    hidden = bend(linear(layer.gate, x)) * wide if layer.gate else bend(wide)
    y = linear(layer.contract, hidden)
    return y, {"widen": [(1, 0, wide[t]), (1, -1, hidden[t])], "narrow": [(1, 0, y[t])]}


def expected_tables(loaded, text, layer, head, t):
    """For each step, a list of: which table, which of its rows, and the numbers there."""
    model, config, tokenizer, found = loaded.model, loaded.model.config, loaded.tokenizer, {}

    def stack(name, ids, table, layers, last_norm, memory=None):
        x = table.table.data[ids].astype(float) * table.scale
        found[f"{name}-embedding"] = [(0, -1, x[t])]
        if model.positions:
            if config.positions == "learned":
                x = x + model.positions.table.data[: len(x)] * model.positions.scale
            else:
                waves = np.sin(angles(*x.shape)), np.cos(angles(*x.shape))
                x = x + np.stack(waves, 1 if isinstance(model, Marian) else 2).reshape(x.shape)
            found[f"{name}-positions"] = [(0, -1, x[t])]
        first = "self" if name == "encoder" else "masked"
        kinds = [first, "feed"] if memory is None else [first, "cross", "feed"]
        for number, each in enumerate(layers):
            for kind, residual in zip(kinds, each.residuals, strict=True):
                read = norm(residual.norm, x) if config.norm == "pre" else x
                if kind == "feed":
                    y, tables = feed_forward(config, each.feed_forward, read, t)
                elif kind == "cross":
                    y, tables = attention(config, each.cross_attention, kind, read, memory, head, t)
                else:
                    y, tables = attention(config, each.self_attention, kind, read, read, head, t)
                tables["add"] = [(0, slice(3), [x[t], y[t], x[t] + y[t]])]
                x = x + y if config.norm == "pre" else norm(residual.norm, x + y)
                tables["add"].append((0, -1, x[t]))
                if config.norm == "pre":
                    tables["norm"] = [(0, -1, read[t])]
                if number == layer:
                    found.update({f"{name}-{kind}-{step}": tables[step] for step in tables})
        if last_norm:
            x = norm(last_norm, x)
            found[f"{name}-norm"] = [(0, -1, x[t])]
        return x

    ids = tokenizer.encode(text)
    if hasattr(model, "encoder"):
        (written,) = loaded.search_ids([ids], loaded.search)
        whole = [tokenizer.start, *written, tokenizer.end][: 1 + FOLLOWED]
        source = [*ids, tokenizer.end]
        memory = stack("encoder", source, model.embedding, model.encoder, model.encoder_norm)
        parts = model.target_embedding, model.decoder, model.decoder_norm, memory
    else:
        whole, parts = list(ids), (model.embedding, model.layers, model.norm)
        for _ in range(8):
            logits = model(np.array([whole])).data[0, -1, tokenizer.reserved :]
            whole.append(tokenizer.reserved + int(logits.argmax()))
    x = stack("decoder", whole[:-1], *parts)[t]
    logits = model.output_embedding.table.data @ x / (len(x) ** 0.5 if isinstance(model, T5) else 1)
    logits += model.bias.data[0] if isinstance(model, Marian) else 0
    top = np.argsort(-logits)[:8].tolist()
    top[-1] = top[-1] if whole[t + 1] in top else whole[t + 1]
    rows = model.output_embedding.table.data[top, :6]
    found["decoder-logits"] = [(0, 0, x), (1, ALL, np.c_[rows, logits[top]])]
    found["decoder-probabilities"] = [(0, ALL, np.c_[logits[top], softmax(logits)[top]])]
    return found

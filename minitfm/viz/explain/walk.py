"""One watched pass through the model, gathered in the order in which the page tells it."""

from typing import Any

import numpy as np

from minitfm import nn
from minitfm.context import no_grad
from minitfm.debug.watching import WEIGHTS, watch
from minitfm.errors import InputError
from minitfm.models.contract import logits_of
from minitfm.models.layers import DecoderLayer, EncoderLayer
from minitfm.viz.explain.sums import SHOWN, Part, Sums, array, require_equal, softmax
from minitfm.viz.explain.writing import Pieces, Writing

CANDIDATES = 8  # for the next token


@no_grad()
def walk_through(model: Any, writing: Writing, pieces: Pieces) -> Part:
    """Reading what was written again, in one pass, gives the numbers that wrote it."""
    source, given = writing.source, writing.given
    with watch(model, "**", f"**.{WEIGHTS}") as seen:
        logits = array(logits_of(model, *(np.array([ids]) for ids in (source, given) if ids)))[0]
    if not np.isfinite(logits).all():
        raise InputError(
            "this model's numbers are not finite. Train it with a lower learning rate."
        )
    sums, stacks = Sums(model, seen), {}

    def stack(
        name: str, ids: list[int], table: Any, layers: Any, norm: Any, memory: Any = None
    ) -> np.ndarray:
        x, embedding = sums.embedding(table, model.positions, ids)
        part: Part = {"ids": ids, "tokens": pieces(ids), "embedding": embedding, "layers": []}
        for layer in layers:
            x, sublayers = _layer(sums, layer, x, memory, is_masked=name == "decoder")
            part["layers"].append(sublayers)
        if norm:
            x, part["norm"] = sums.norm(norm, x)
        stacks[name] = part
        return x

    if source:
        memory = stack("encoder", source, model.embedding, model.encoder, model.encoder_norm)
        table = model.target_embedding
        x = stack("decoder", given, table, model.decoder, model.decoder_norm, memory)
    else:
        x = stack("decoder", given, model.embedding, model.layers, model.norm)
    output = _next_tokens(model, x, logits, writing.following, pieces)
    return {"stacks": stacks, "output": output, "width": x.shape[1]}


def _layer(
    sums: Sums, layer: Any, x: np.ndarray, memory: Any, is_masked: bool
) -> tuple[np.ndarray, list[Part]]:
    sums.require(layer, EncoderLayer if memory is None else DecoderLayer)
    kinds = ["masked" if is_masked else "self", *["cross"] * (memory is not None), "feed"]
    parts = []
    for kind, residual in zip(kinds, layer.residuals, strict=False):
        sums.require(residual, nn.PreNorm, nn.PostNorm)
        is_pre = isinstance(residual, nn.PreNorm)
        part: Part = {"kind": kind, "isPre": is_pre, "x": x[:, :SHOWN]}
        read = x
        if is_pre:
            read, part["norm"] = sums.norm(residual.norm, x)
        if kind == "feed":
            change, inner = sums.feed_forward(layer.feed_forward, read)
        elif kind == "cross":
            change, inner = sums.attention(layer.cross_attention, read, memory, False)
        else:
            change, inner = sums.attention(layer.self_attention, read, read, is_masked)
        x = x + change
        part |= {"inner": inner, "change": change[:, :SHOWN], "sum": x[:, :SHOWN]}
        if not is_pre:
            x, part["norm"] = sums.norm(residual.norm, x)
        x = sums.output(residual, x)
        parts.append(part)
    return sums.output(layer, x), parts


def _next_tokens(
    model: Any, x: np.ndarray, logits: np.ndarray, following: list[int], pieces: Pieces
) -> Part:
    """At each position, the likeliest tokens, and among them the one that does come next."""
    table, places = array(model.output_embedding.table), np.arange(len(x))[:, None]
    scale = x.shape[1] ** -0.5 if getattr(model.config, "scale_output", False) else 1.0  # T5's
    bias = array(getattr(model, "bias", np.zeros(len(table)))).reshape(-1)  # Marian's
    require_equal(logits, x @ table.T * scale + bias, "logits")

    top = np.argsort(-logits, axis=1, kind="stable")[:, :CANDIDATES]
    for row, token in zip(top, following, strict=True):
        if token not in row:
            row[-1] = token
    probabilities = softmax(logits.astype(float))
    others = probabilities.copy()
    others[places, top] = 0
    return {
        "vocabulary": len(table),
        "tokens": [pieces(row) for row in top.tolist()],
        "following": (top == np.array(following)[:, None]).argmax(1).tolist(),
        "x": x[:, :SHOWN],
        "rows": table[top, :SHOWN],
        "rest": np.einsum("td,tcd->tc", x[:, SHOWN:], table[top, SHOWN:]),
        "scale": scale,
        "bias": bias[top] if bias.any() else None,
        "logits": logits[places, top],
        "probabilities": probabilities[places, top],
        "others": others.sum(1),
    }

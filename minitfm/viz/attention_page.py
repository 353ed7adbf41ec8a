"""Attention maps as one web page that needs no server and no network."""

import base64
import json
from collections.abc import Sequence
from importlib.resources import files

import numpy as np

from minitfm.terminal import visible
from minitfm.viz.attention_maps import AttentionMap

NOTES = {
    "encoder self-attention": "The text reads itself. Every token can see every other.",
    "decoder self-attention": "What has been written reads itself. No token sees a later one.",
    "causal self-attention": "The text reads itself. No token can see a later one.",
    "cross-attention": (
        "Where in the source the decoder looked. A row is named after the token that it writes."
    ),
}


def attention_page(maps: Sequence[AttentionMap], text: str) -> str:
    """The page's HTML. `text` and the tokens reach it only as data, never as markup."""
    data = json.dumps({"text": text, "maps": [_described(each) for each in maps]})
    template = files(__package__).joinpath("attention_page.html").read_text(encoding="utf-8")
    return template.replace("{{data}}", data.replace("<", "\\u003c"))  # no "</script>" survives


def _described(attention: AttentionMap) -> dict[str, object]:
    levels = np.rint(np.nan_to_num(attention.weights).clip(0, 1) * 255).astype(np.uint8)
    return {
        "kind": attention.kind,
        "note": NOTES.get(attention.kind, ""),
        "queries": [visible(token) for token in attention.queries],
        "keys": [visible(token) for token in attention.keys],
        "layers": levels.shape[0],
        "heads": levels.shape[1],
        "layerNumbers": list(attention.layers),
        "headNumbers": list(attention.heads),
        "weights": base64.b64encode(levels.tobytes()).decode(),
    }

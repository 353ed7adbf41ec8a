"""Attention maps as one picture."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties, findfont, get_font

from minitfm.terminal import visible
from minitfm.viz.plots import Picture

# Lengths are in inches.
CELL = 0.14  # a token's row or column, which is as small as its label allows
LONGEST_SIDE = (
    72  # beyond this there is no room for labels, so only some layers and heads are drawn
)
LEFT, RIGHT, ABOVE, BELOW = 1.5, 1.0, 0.7, 1.45
LONGEST_LABEL = 14  # characters


def attention_picture(maps: Sequence[Any]) -> Picture:
    """One kind above another, each with a row for every layer and a column for every head."""
    maps = [_thinned(each, len(maps)) for each in maps]
    mosaics = [_mosaic(each.weights) for each in maps]
    sides = np.array([mosaic.shape for mosaic in mosaics])  # [kinds, 2]: rows and columns
    cell = min(CELL, LONGEST_SIDE / max(sides[:, 0].sum(), sides[:, 1].max()))
    sizes = [(max(cell * columns, 1.5), max(cell * rows, 1.5)) for rows, columns in sides]
    width = LEFT + max(w for w, _ in sizes) + RIGHT
    height = sum(ABOVE + h + BELOW for _, h in sizes) + 0.8
    figure, top = Picture(width, height, layout=None), height

    colours = colormaps["Blues"].with_extremes(bad="0.85")
    for attention, mosaic, (w, h) in zip(maps, mosaics, sizes, strict=True):
        top -= ABOVE + h
        axes = figure.add_axes((LEFT / width, top / height, w / width, h / height))
        image = axes.imshow(
            mosaic, cmap=colours, vmin=0, vmax=1, aspect="auto", interpolation="nearest"
        )
        _label(axes, attention, with_tokens=cell == CELL)
        top -= BELOW
    scale = figure.add_axes((LEFT / width, 0.55 / height, 1.5 / width, 0.15 / height))
    figure.colorbar(image, scale, orientation="horizontal", label="attention weight")
    return figure


def _thinned(attention: Any, kinds: int) -> Any:
    """As many layers and heads, evenly spread, as can have their tokens labelled."""
    cells = int(LONGEST_SIDE / CELL)
    room = cells // kinds // (len(attention.queries) + 1), cells // (len(attention.keys) + 1)
    layers, heads = (
        [
            held[i]
            for i in np.linspace(len(held) - 1, 0, min(max(most, 1), len(held)), dtype=int)[::-1]
        ]
        for held, most in zip((attention.layers, attention.heads), room, strict=True)
    )
    if len(layers) * len(heads) < len(attention.layers) * len(attention.heads):
        warnings.warn(
            f"to keep its labels readable, the picture of {attention.kind} has {len(layers)} of "
            f"the layers and {len(heads)} of the heads. Choose them with --layer and --head.",
            stacklevel=3,
        )
    return attention.only(layers, heads)


def _mosaic(weights: np.ndarray) -> np.ndarray:
    """[layers, heads, queries, keys] → one image, with a line of NaN between the heads."""
    padded = np.pad(weights, [(0, 0), (0, 0), (0, 1), (0, 1)], constant_values=np.nan)
    layers, heads, rows, columns = padded.shape
    return padded.swapaxes(1, 2).reshape(layers * rows, heads * columns)[:-1, :-1]


def _label(axes: Axes, attention: Any, with_tokens: bool) -> None:
    axes.set_title(attention.kind, loc="left", weight="bold", pad=22, parse_math=False)
    row = "token being predicted" if attention.kind == "cross-attention" else "token that looks"
    axes.set(ylabel=f"{row} (query)", xlabel="token looked at (key)")
    above, beside = axes.secondary_xaxis("top"), axes.secondary_yaxis("right")
    for inner, outer, tokens, numbers, name, angle in [
        (axes.xaxis, above, attention.keys, attention.heads, "head", 90),
        (axes.yaxis, beside, attention.queries, attention.layers, "layer", 0),
    ]:
        starts = np.arange(len(numbers)) * (len(tokens) + 1)
        names = [f"{name} {number}" for number in numbers]
        outer.set_ticks(starts + (len(tokens) - 1) / 2, names, size=9)
        outer.tick_params(length=0)
        labels = [_drawable(token) for token in tokens] if with_tokens else []
        places = np.add.outer(starts, np.arange(len(labels))).ravel()
        inner.set_ticks(places, labels * len(numbers), size=8, rotation=angle, parse_math=False)
    axes.tick_params(length=0)


def _drawable(token: str) -> str:
    """A character that the font lacks is written as its code point, not as an empty box."""
    font = get_font(findfont(FontProperties()))
    text = "".join(c if font.get_char_index(ord(c)) else f"U+{ord(c):X}" for c in visible(token))
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"

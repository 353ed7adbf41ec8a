"""Lesson 14: the axes of the attention weights, a gate for each head, and activation patching."""

import numpy as np

from lessons.tools.drawing import Drawing


def axes() -> Drawing:
    d, marked = Drawing(680, 250), np.full((4, 4), 0.15)
    marked[3, 2] = 1
    heads = d.grid(150, 140, marked, "attention", 32)
    d.text(150, 26, "weights", "code bold")
    d.text(150, 48, "head", "plain small")
    d.text(42, 140, "layer", "plain small")
    for i in range(4):
        d.text(102 + 32 * i, 66, str(i), "small")
        d.text(74, 92 + 32 * i, str(i), "small")

    weights = np.array([[0.3, 0.6, 0.1], [0.1, 0.8, 0.1], [0.1, 0.2, 0.7]])
    matrix = d.grid(430, 130, weights, "attention", (44, 36), weights)
    d.text(430, 26, "weights[3, 2]", "code bold")
    d.text(430, 46, "keys", "key small")
    d.text(290, 130, "queries", "query small", "end")
    for i, (key, query) in enumerate([("A", "Ein"), ("dog", "Hund"), ("runs", "rennt")]):
        d.text(386 + 44 * i, 64, key, "key italic")
        d.text(352, 94 + 36 * i, query, "query italic", "end")
    d.arrow((166, heads.bottom[1]), (166, 226), (430, 226), matrix.bottom, style="attention")
    d.text(298, 214, "one head of one layer", "small")
    row = d.frame(430, 130, 142, 36, "chosen")
    d.arrow((528, 130), row.right, style="chosen")
    d.text(596, 112, "weights[3, 2, 1]", "code bold small")
    d.text(596, 138, "one query's row,\nwhich adds up to 1", "small")
    return d


def gates() -> Drawing:
    d = Drawing(660, 260)
    weights = np.array([[[1, 0], [0.5, 0.5]], [[0.2, 0.8], [0.1, 0.9]], [[0.6, 0.4], [0, 1]]])
    for x, title in (
        (150, "weights"),
        (250, "gate"),
        (350, "gated"),
        (460, "values"),
        (570, "output"),
    ):
        d.text(x, 26, title, "bold")
    for head, (gate, values) in enumerate([(1, [[2], [4]]), (0, [[5], [1]]), (1, [[3], [1]])]):
        y, gated = 76 + 70 * head, gate * weights[head]
        d.text(28, y, f"head {head}", "", "start")
        for x, matrix, kind in (
            (150, weights[head], "attention"),
            (350, gated, "attention"),
            (460, np.array(values), "value"),
            (570, gated @ values, "plain"),
        ):
            labels = [[f"{number:g}" for number in row] for row in matrix]
            d.grid(x, y, 0.4 * (matrix != 0), kind, (34, 26), labels)
        d.circle(250, y, str(gate), "chosen" if gate else "gradient", 15)
        for x, sign in ((210, "×"), (290, "="), (414, "@"), (515, "=")):
            d.text(x, y, sign)
    return d


def patching() -> Drawing:
    d = Drawing(720, 270)
    runs = [
        ("The donor", "floor", ["gradient"] * 4, "auf"),
        ("Patched", "beach", ["value", "gradient", "value", "value"], "auf?"),
        ("Unpatched", "beach", ["value"] * 4, "am"),
    ]
    d.text(400, 22, "the values of the last cross-attention", "bold")
    d.text(650, 31, "after Ein\nMann sitzt", "bold")
    for head in range(4):
        d.text(292 + 72 * head, 46, f"head {head}", "small")
    for number, (title, noun, kinds, word) in enumerate(runs):
        y = 76 + 78 * number
        d.text(22, y - 10, title, "bold", "start")
        d.text(22, y + 10, f"A man is sitting on the {noun}.", "italic", "start")
        d.arrow((222, y), (254, y))
        for head, kind in enumerate(kinds):
            origin = "floor" if kind == "gradient" else "beach"
            d.box(292 + 72 * head, y, 66, 32, origin, f"{kind} italic")
        d.arrow((546, y), (616, y))
        d.box(650, y, 60, 32, word, "chosen bold" if title == "Patched" else "plain")
    d.arrow((364, 92), (364, 138), style="gradient", width=2.5)
    d.text(376, 114, "copy", "gradient", "start")
    return d

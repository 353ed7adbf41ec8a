"""Where a CPU spends a training step: on products, on passes over memory, and on waiting."""

import numpy as np

from lessons.tools.drawing import Drawing


def reuse() -> Drawing:
    d, (rows, columns) = Drawing(700, 230), np.indices((4, 4))
    one, x = (rows == 1) & (columns == 2), np.arange(16).reshape(4, 4) % 7 + 1
    labels = np.where(one, x.astype(str), "")
    for left, sign, title in ((60, "+", "An addition"), (410, "@", "A matrix product")):
        is_product = sign == "@"
        partners, results = (rows == 2, rows == 1) if is_product else (one, one)
        d.text(left + 115, 30, title, "bold")
        d.grid(left, 105, one, "chosen", 20, labels)
        d.grid(left + 115, 105, partners, "weights" if is_product else "plain", 20)
        d.grid(left + 230, 105, results, "plain", 20)
        d.text(left + 57, 105, sign), d.text(left + 172, 105, "=")
        words = "is multiplied by four others,\nand goes into four results."
        words = words if is_product else "is added to one other,\nand goes into one result."
        d.text(left + 115, 185, f"The {x[one][0]} {words}")
    return d


def fused_loss() -> Drawing:
    d, rows = Drawing(700, 330), np.indices((6, 2))[0]
    chunk = rows // 2 == 1
    x = d.grid(60, 130, chunk, "plain", 20)
    dx = d.grid(640, 130, chunk + 0.3 * (rows < 2), "gradient", 20)
    d.text(60, 52, "x"), d.text(640, 52, "dx", "gradient")
    for place in (235, 465):
        with d.faint():
            d.frame(place, 130, 140, 120, "plain dashed")
    z = d.grid(235, 130, np.full((2, 7), 0.6), "plain", 20)
    dz = d.grid(465, 130, np.full((2, 7), 0.6), "gradient", 20)
    d.text(235, 52, "the logits, z"), d.text(465, 52, "their gradient, dz", "gradient")
    d.text(235, 90, "already gone", "plain small"), d.text(235, 170, "not yet made", "plain small")
    d.chain(x, z, dz), d.chain(dz, dx, style="gradient")
    d.text(122, 116, "@ E^{T}", "weights"), d.text(577, 116, "@ E", "weights")
    d.text(350, 116, "overwritten", "small")
    loss = d.box(235, 270, 150, 32, "add to the loss", "gradient")
    d.arrow((350, 130), (350, 270), loss.right)
    table = d.grid(565, 270, np.full((2, 7), 0.3), "gradient", 20)
    d.arrow(dz.bottom, (465, 270), table.left, style="gradient")
    d.text(475, 220, "add dz^{T} @ x", "gradient", "start")
    d.text(565, 308, "the gradient of E, drawn on its side", "gradient small")
    d.text(24, 24, "The second of three chunks", "bold", "start")
    return d


def layout() -> Drawing:
    d, scores = Drawing(700, 250), np.array([[3, 1], [4, 1], [5, 9], [2, 6], [5, 3], [5, 8]])
    first = np.indices(scores.shape)[1] == 0
    d.grid(70, 135, first, "attention", 28, scores)
    d.text(70, 30, "the matrix", "bold")
    ways = {"row by row": ("C", 6), "column by column": ("F", 2)}
    for number, (name, (order, loops)) in enumerate(ways.items()):
        y = 66 + 112 * number
        d.text(160, y - 36, f"In memory, {name}", "bold", "start")
        d.grid(340, y, first.ravel(order), "attention", (30, 28), scores.ravel(order))
        for start in np.linspace(160, 520, loops, endpoint=False):
            d.arrow((start + 6, y + 28), (start + 360 / loops - 6, y + 28), style="chosen")
        d.text(540, y + 28, f"{loops} loops of {12 // loops} numbers", "chosen", "start")
    return d


def chunks() -> Drawing:
    d, cell, size, count = Drawing(700, 290), 16, 3, 4
    side, top = cell * size * count, 70
    shades = np.where(np.tri(size * count), 1.0, 0.1)
    for left, title in ((70, "All at once"), (360, "In chunks")):
        d.text(left + side / 2, 24, title, "bold")
        d.text(left + side / 2, top - 16, "keys", "small")
        d.text(left - 10, top + cell, "queries", "small", "end")
    d.grid(70 + side / 2, top + side / 2, shades, "attention", cell)
    d.text(70 + side / 2, top + side + 16, "the pale scores are masked", "small")
    for number, state in enumerate(
        ["already gone", "already gone", "in the cache", "not yet made"]
    ):
        first, last = size * number, size * (number + 1)
        x, y = 360 + cell * last / 2, top + cell * (first + last) / 2
        if state == "in the cache":
            d.grid(x, y, shades[first:last, :last], "attention", cell)
        else:
            with d.faint():
                d.frame(x, y, cell * last, cell * size - 4, "plain dashed")
        d.text(360 + cell * last + 12, y, state, "small", "start")
    return d


def two_cores() -> Drawing:
    d, left, pixels = Drawing(700, 310), 100, 5.2
    step = [("product", 20), ("pass", 13.3), ("product", 20), ("pass", 13.3)]
    step += step[:2]  # 60 ms of products, and 40 of passes

    def core(y: float, name: str, work: list[tuple[str, float]]) -> float:
        d.text(left - 12, y, name, "", "end")
        done = 0.0
        for kind, length in work:
            label = kind if length > 8 else ""
            if kind != "idle":
                style = "weights small" if kind == "product" else "plain small"
                d.box(left + pixels * (done + length / 2), y, pixels * length - 2, 24, label, style)
            done += length
        return done

    split = [(kind, time / 2 if kind == "product" else time) for kind, time in step]
    helping = [("idle" if kind == "pass" else kind, time) for kind, time in split]
    halved = [(kind, time / 2) for kind, time in step]
    ways = {
        "One core": (26, [step]),
        "Two cores, inside each product": (106, [split, helping]),
        "Two cores, with half of the sentences each": (216, [halved, halved]),
    }
    for title, (top, cores) in ways.items():
        d.text(24, top, title, "bold", "start")
        for number, work in enumerate(cores):
            done = core(top + 30 + 30 * number, f"core {number + 1}", work)
        d.text(
            left + pixels * done + 10, top + 15 + 15 * len(cores), f"{done:.0f} ms", "bold", "start"
        )
    d.text(left + pixels * 50 + 60, 261, "and then the two gradients are added", "small", "start")
    return d

"""Lesson 20: one token among four experts, the push towards even loads, and an image's tokens."""

import numpy as np

from lessons.tools.drawing import Drawing

TOKEN = np.array([2, 1])
ROUTER = np.array([[1, 0, 1, -1], [0, 1, 1, 0]])
SCORES = TOKEN @ ROUTER
IS_CHOSEN = np.sort(SCORES)[-2] <= SCORES


def routing() -> Drawing:
    d, middle = Drawing(720, 300), 170
    gates = _softmax(np.where(IS_CHOSEN, SCORES, -np.inf))
    answers = np.outer([1, 2, 3, 4], TOKEN)
    for x, heading in {222: "score", 340: "the best two run", 454: "answer", 540: "gate"}.items():
        d.text(x, 34, heading, "bold")

    token = d.grid(46, middle, [0.3, 0.3], cell=26, labels=TOKEN)
    router = d.box(130, middle, 64, 40, "Router", "weights")
    total = d.circle(612, middle)
    output = d.grid(676, middle, [0.3, 0.3], cell=(30, 26), labels=(gates @ answers).round(1))
    d.chain(token, router), d.chain(total, output)
    d.text(token.x, middle - 28, "x", "italic"), d.text(output.x, middle - 28, "y", "italic")

    for number, is_chosen in enumerate(IS_CHOSEN):
        y, kind = 80 + 60 * number, "chosen" if is_chosen else "plain"
        score = d.box(222, y, 36, 28, _written(SCORES[number], "d"), kind)
        d.arrow(router.at(1, 0.4 * (number - 1.5)), score.left)
        with d.faint(not is_chosen):
            expert = d.box(340, y, 124, 36, f"Expert {number}: x × {number + 1}", "feed")
        if not is_chosen:
            d.text(424, y, "not computed", "plain small", "start")
            continue
        answer = d.grid(454, y, [0.3, 0.3], cell=26, labels=answers[number])
        gate = d.box(540, y, 60, 28, f"× {gates[number]:.2f}", "chosen")
        d.chain(score, expert, answer, gate, style="chosen")
        side = total.top if y < middle else total.bottom
        d.arrow(gate.right, (total.x, y), side, style="chosen", width=1 + 2 * gates[number])
    return d


def balancing() -> Drawing:
    d, floor, scale = Drawing(720, 340), 170, 220
    loads, p = IS_CHOSEN / 2, _softmax(SCORES)
    average = p @ loads
    rows = {
        "probability p": (p, ".3f"),
        "load − average": (loads - average, "+.3f"),
        "gradient = 4 × their product": (4 * p * (loads - average), "+.3f"),
    }
    columns = 270 + 96 * np.arange(4)

    d.text(210, 120, "load f", "", "end")
    d.line((226, floor), (602, floor))
    for number, (x, load) in enumerate(zip(columns, loads, strict=True)):
        if load:
            d.grid(x, floor - scale * load / 2, [[0.4]], "feed", (48, scale * load))
        d.text(x, floor - scale * load - 14, f"{load:g}")
        d.text(x, floor + 18, f"expert {number}", "bold")
        way, kind = ("falls ↓", "gradient") if load > average else ("rises ↑", "chosen")
        d.text(x, 310, way, f"{kind} bold")
    level = floor - scale * average
    d.line((226, level), (602, level), style="plain dashed")
    d.text(612, level, f"{average:.3f}, the\naverage load,\nweighted by p", "small", "start")

    for row, (name, (values, pattern)) in enumerate(rows.items()):
        y, kind = 220 + 28 * row, "gradient" if row == 2 else "plain"
        d.text(210, y, name, "", "end")
        labels = [_written(value, pattern) for value in values]
        d.grid(columns.mean(), y, np.full(4, 0.15), kind, (96, 28), labels)
    d.text(210, 310, "so the score", "", "end")
    return d


def patches() -> Drawing:
    d = Drawing(720, 330)
    pixels = np.arange(16).reshape(2, 2, 2, 2).transpose(0, 2, 1, 3).reshape(4, 2, 2)
    shades = 0.1, 0.35, 0.6, 0.85
    for x, heading in {76: "image", 248: "patches", 384: "tokens", 548: "outputs"}.items():
        d.text(x, 28, heading, "bold")

    for number, (patch, shade) in enumerate(zip(pixels, shades, strict=True)):
        down, across = divmod(number, 2)
        d.grid(48 + 56 * across, 167 + 56 * down, np.full((2, 2), shade), cell=25, labels=patch)
    d.arrow((140, 195), (172, 195)), d.text(154, 180, "cut", "small")

    encoder = d.box(470, 170, 68, 240, "Encoder", "attention")
    for position in range(5):
        y = 70 + 50 * position
        if position:
            shade, patch = shades[position - 1], pixels[position - 1].ravel()
            source = d.grid(232, y, np.full(4, shade), cell=25, labels=patch)
            embedding = d.box(318, y, 32, 26, "W", "weights italic")
            d.chain(source, embedding)
        else:
            embedding = d.box(258, y, 152, 26, "class token", "weights")
        token = d.box(384, y, 44, 26, f"x_{{{position}}}", "plain italic")
        d.chain(embedding, token), d.arrow(token.right, (encoder.left[0], y))
        with d.faint(position > 0):
            output = d.box(548, y, 36, 26, f"y_{{{position}}}", "plain italic")
            d.arrow((encoder.right[0], y), output.left)

    head = d.box(648, 70, 104, 44, "Classification\nhead", "weights")
    d.arrow((566, 70), head.left)
    logits = d.grid(648, 140, [0.2, 0.9, 0.1, 0.3], cell=22)
    d.chain(head, logits), d.text(648, 176, "a logit for\neach label", "small")
    d.text(360, 310, "Every patch meets the same W. Each token then has its position added.")
    return d


def _softmax(scores: np.ndarray) -> np.ndarray:
    return np.exp(scores) / np.exp(scores).sum()


def _written(number: float, pattern: str) -> str:
    return format(number, pattern).replace("-", "−")

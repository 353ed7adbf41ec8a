"""One sentence's journey. The numbers are read from the bundled model."""

from functools import cache
from typing import Any

import numpy as np

import minitfm
from lessons.tools.drawing import Box, Drawing
from minitfm.nn.embeddings import sinusoids
from minitfm.special_tokens import END, START

ENGLISH, GERMAN = "A dog runs on the beach.", "Ein Hund rennt am Strand."


@cache
def _translator() -> Any:
    """In float64, so that every processor rounds its numbers to the same drawing."""
    translator = minitfm.load()
    for parameter in translator.model.parameters():
        parameter.data = parameter.data.astype(float)
    return translator


def _ids(text: str) -> list[int]:
    return [*_translator().tokenizer.encode(text), END]


def _names(ids: Any) -> list[str]:
    special, pieces = {START: "<start>", END: "<end>"}, _translator().tokenizer.pieces
    return [special.get(i) or pieces([int(i)])[0].lstrip("▁") for i in ids]


def _numbers(d: Drawing, x: float, y: float, values: Any, kind: str, cell: Any) -> Box:
    """Two decimals of each number, shaded by its size."""
    values = np.round(np.asarray(values, float), 2) + 0.0  # the sum turns −0 into 0
    labels = np.char.replace(np.char.mod("%.2f", values), "-", "−")
    return d.grid(x, y, np.minimum(abs(values) / 1.5, 1), kind, cell, labels)


def _embedded(ids: list[int]) -> np.ndarray:
    return _translator().model.embedding(np.array(ids)).data


def _scores() -> np.ndarray:
    """A row for each turn of the loop."""
    given = [START, *_ids(GERMAN)[:-1]]
    return _translator().model(np.array([_ids(ENGLISH)]), np.array([given])).data[0].astype(float)


def tokens() -> Drawing:
    d, ids = Drawing(680, 330), _ids(ENGLISH)
    d.text(70, 28, "token", "bold")
    d.text(185, 28, "id", "bold")
    d.text(440, 28, "its vector: the first 6 of 128 numbers", "bold")
    for row, (name, number, vector) in enumerate(
        zip(_names(ids), ids, _embedded(ids), strict=True)
    ):
        y = 64 + 34 * row
        token = d.box(70, y, 76, 26, name, "plain italic")
        found = _numbers(d, 440, y, vector[:6], "weights", (58, 26))
        d.chain(token, d.box(185, y, 64, 26, str(number)), found)
        d.text(638, y, "· · ·", "plain")
    return d


def dot_products() -> Drawing:
    d, unit = Drawing(690, 250), 30
    cases = [((1, 2), "alike"), ((-1, 2), "at right angles"), ((-2, -1), "opposed")]
    for number, ((across, up), verdict) in enumerate(cases):
        x, y = 120 + 225 * number, 122
        with d.faint():
            d.line((x - 85, y), (x + 85, y), width=1)
            d.line((x, y - 66), (x, y + 48), width=1)
        d.arrow((x, y), (x + 2 * unit, y - unit), width=2.2)
        d.text(x + 2 * unit + 22, y - unit - 6, "(2, 1)", "plain")
        tip = x + across * unit, y - up * unit
        d.arrow((x, y), tip, style="chosen", width=2.2)
        label = f"({across}, {up})".replace("-", "−")
        d.text(tip[0] + 8 * np.sign(across), tip[1] - 14 * np.sign(up), label, "chosen")
        first, second = (f"({v})" if v < 0 else v for v in (across, up))
        total = f"2 × {first} + 1 × {second} = {2 * across + up}"
        d.text(x, 198, total.replace("-", "−"))
        d.text(x, 222, verdict, "bold")
    return d


def positions() -> Drawing:
    d, dog = Drawing(680, 220), _embedded(_ids("dog"))[0].round(2)
    places = sinusoids(5, len(dog)).round(2)  # rounded first, so that the sums shown are right
    for row, name in enumerate(("the token", "+ its position", "= what goes in")):
        d.text(124, 84 + 46 * row, name, "bold" * (row == 2), "end")
    for x, text, place in ((262, "A dog chases a cat.", 1), (536, "A cat chases a dog.", 4)):
        d.text(x, 26, text, "italic")
        d.text(x, 48, f"dog is at position {place}, counting from 0", "plain small")
        rows = (dog, "weights"), (places[place], "plain"), (dog + places[place], "chosen")
        for row, (vector, kind) in enumerate(rows):
            _numbers(d, x, 84 + 46 * row, vector[:4], kind, (58, 28))
        d.line((x - 116, 153), (x + 116, 153))
    return d


def attention() -> Drawing:
    d, ids, model = Drawing(700, 290), _ids(ENGLISH), _translator().model
    with minitfm.watch(model, "encoder.2.self_attention.attention_weights") as seen:
        model.encode(np.array([ids]))
    ((weights,),) = seen.values()
    result = d.box(380, 250, 250, 32, "what the token “A” takes in", "attention")
    for place, (name, weight) in enumerate(zip(_names(ids), weights.data[0, 1, 0], strict=True)):
        x, weight = 114 + 76 * place, round(float(weight), 2)
        d.box(x, 36, 64, 26, name, "plain italic")
        d.grid(x, 72, [np.roll([0.2, 0.9, 0.5, 0.1, 0.7], place)], "value", (12, 18))
        d.text(x, 104, f"× {weight:.2f}", "attention" + " bold" * (weight > 0.5))
        with d.faint(weight < 0.5):
            end = result.at((place - 3.5) / 4.5, -1)
            d.arrow((x, 120), end, style="attention", width=1 + 5 * weight)
    for y, label in ((36, "token"), (72, "offers"), (104, "weight"), (250, "add up")):
        d.text(20, y, label, "bold", "start")
    return d


def layer() -> Drawing:
    d, names = Drawing(700, 390), _names(_ids(ENGLISH))
    places = [206 + 62 * place for place in range(len(names))]
    with d.faint():
        for start in places:
            for end in places:
                d.line((start, 306), (end, 216), style="attention", width=0.8)
    for start in places:
        d.line((start, 306), (places[0], 216), style="attention")
    for number, (x, name) in enumerate(zip(places, names, strict=True)):
        d.text(x, 364, name, "italic")
        vectors = [
            d.grid(x, y, [np.roll([0.2, 0.9, 0.5, 0.1], number + shift)], "plain", (11, 18))
            for shift, y in enumerate((315, 207, 71))
        ]
        d.arrow((x, 350), vectors[0].bottom)
        d.chain(vectors[1], d.box(x, 139, 44, 44, "", "feed"), vectors[2], style="feed")
        d.arrow(vectors[2].top, (x, 36))
    d.text(423, 20, "on to the next layer", "plain small")
    d.text(22, 120, "Feed-forward", "feed bold", "start")
    d.text(22, 148, "each token alone, and\nthe same rule for all", "small", "start")
    d.text(22, 242, "Attention", "attention bold", "start")
    d.text(22, 270, "each token reads\nfrom every token", "small", "start")
    return d


def next_token() -> Drawing:
    d, scores = Drawing(700, 290), _scores()[2]
    best, raised = np.argsort(-scores)[:3], np.exp(scores)
    rows = [(n, f"{scores[i]:.2f}", raised[i]) for n, i in zip(_names(best), best, strict=True)]
    rows += [(f"{len(scores) - 3:,} others", "lower", raised.sum() - raised[best].sum())]
    d.text(22, 26, "After “Ein Hund”, what comes next?", "bold", "start")
    for x, title in ((185, "score"), (310, "exp(score)"), (470, "÷ total = probability")):
        d.text(x, 64, title, "plain")
    for row, (name, score, amount) in enumerate(rows):
        y, p, kind = 98 + 38 * row, round(amount / raised.sum(), 3), "plain" if row else "chosen"
        d.text(122, y, "a comma" if name == "," else name, "italic" * name.isalpha(), "end")
        boxes = d.box(185, y, 70, 26, score), d.box(310, y, 90, 26, f"{round(amount, -2):,.0f}")
        d.chain(*boxes, d.box(430, y, 60, 26, f"{p:.3f}", kind))
        d.grid(474 + 190 * p, y, [1], kind, (380 * p, 18))
    d.line((262, 236), (358, 236))
    d.line((398, 236), (462, 236))
    for x, total in ((185, "total"), (310, f"{round(raised.sum(), -2):,.0f}"), (430, "1.000")):
        d.text(x, 256, total, "bold")
    return d


def loop() -> Drawing:
    d, names, raised = Drawing(720, 370), _names([START, *_ids(GERMAN)]), np.exp(_scores())
    d.text(20, 26, "the German so far", "bold", "start")
    d.text(588, 26, "next token", "bold")
    d.text(670, 26, "probability", "bold")
    for turn, p in enumerate(raised.max(-1) / raised.sum(-1)):
        y = 64 + 45 * turn
        for place, name in enumerate(names[: turn + 1]):
            kind = "chosen" if 0 < place == turn else "plain"
            last = d.box(47 + 57 * place, y, 54, 24, name, f"{kind} small italic")
        chosen = d.box(588, y, 64, 24, names[turn + 1], "chosen italic")
        d.chain(last, d.box(484, y, 76, 24, "decoder", "weights small"), chosen)
        d.text(670, y, f"{p:.2f}")
        if turn + 2 < len(names):
            x, between = last.x + 57, y + 20
            way = (588, between), (x, between), (x, y + 33)
            d.arrow(chosen.bottom, *way, style="chosen", width=1)
    return d


def derivative() -> Drawing:
    d = Drawing(620, 290)

    def at(theta: float, loss: float) -> tuple[float, float]:
        return 190 + 62 * theta, 240 - 13 * loss

    d.arrow(at(-2.6, 0), at(4.5, 0))
    d.arrow(at(0, 0), at(0, 16.5))
    d.text(*at(5.5, 0), "parameter θ")
    d.text(*at(-0.75, 15.5), "loss L = θ^{2}")
    d.line(*(at(t, t * t) for t in np.linspace(-2.5, 4, 50)), style="weights", width=2)
    d.line(at(1.8, 1.8), at(4, 15), style="gradient", width=2)
    d.line(at(3, 9), at(4, 9), at(4, 15), style="gradient dashed")
    d.text(*at(3.55, 8), "1 along", "gradient small")
    d.text(*at(4.15, 12), "6 up, so the\nderivative at 3 is 6", "gradient", "start")
    d.circle(*at(3, 9), "", "gradient", 5)
    d.text(*at(2.35, 10), "L = 9")
    d.arrow(at(3, 3), at(2.4, 3), style="chosen", width=2)
    d.text(*at(3.15, 3), "to lower the loss, go this way", "chosen", "start")
    for theta in range(-2, 5):
        d.text(*at(theta, -1.4), str(theta).replace("-", "−"), "plain small")
    return d

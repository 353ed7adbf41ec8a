"""Lesson 11: the shapes in the whole model, its tied embedding matrix, and teacher forcing."""

import numpy as np

from lessons.tools.drawing import Box, Drawing

TARGET = ["<s>", "Eine", "kleine", "Katze", "spielt", "im", "Schnee", ".", "</s>"]


def shapes() -> Drawing:
    d = Drawing(720, 620)

    def column(x: float, *steps: tuple[float, str, str, str]) -> list[Box]:
        """Each step has a height, a label, a kind, and the shape that it hands on."""
        boxes = [d.box(x, y, 176, 40 if "\n" in a else 28, a, kind) for y, a, kind, _ in steps]
        d.chain(*boxes)
        for box, (*_, shape) in zip(boxes, steps, strict=True):
            d.text(x + 10, box.top[1] - 14, shape, "small code", "start")
        return boxes

    def stack(x: float, top: float, bottom: float, name: str) -> None:
        d.frame(x + 6, (top + bottom) / 2, 224, bottom - top, "plain dashed")
        d.text(x - 106, top - 12, name, "bold", "start")

    ids, embed, norm = "plain italic", "Embedding + positions", "\nAdd & Norm"
    encoder = column(
        140,
        (586, "A small cat … </s>", ids, "(1, 10)"),
        (524, embed, "weights", "(1, 10, 128)"),
        (440, "Self-attention" + norm, "attention", "(1, 10, 128)"),
        (364, "Feed-forward" + norm, "feed", "(1, 10, 128)"),
    )
    decoder = column(
        470,
        (586, "<s> Eine kleine …", ids, "(1, 8)"),
        (524, embed, "weights", "(1, 8, 128)"),
        (440, "Masked self-attention" + norm, "attention", "(1, 8, 128)"),
        (364, "Cross-attention" + norm, "attention", "(1, 8, 128)"),
        (288, "Feed-forward" + norm, "feed", "(1, 8, 128)"),
        (186, "× E^{T}", "weights", "(1, 8, 6000)"),
        (118, "Softmax", "plain", "(1, 8, 6000)"),
        (50, "Eine kleine … </s>", ids, ""),
    )
    stack(140, 314, 478, "Encoder × 4")
    stack(470, 238, 478, "Decoder × 4")
    d.arrow(encoder[-1].top, (140, 270), (310, 270), (310, 364), decoder[3].left, style="key")
    d.text(225, 246, "the memory gives the\nkeys and the values", "key small")
    for y, words in [
        (440, "weights\n(1, 4, 8, 8)"),
        (364, "weights\n(1, 4, 8, 10)"),
        (288, "hidden units\n(1, 8, 512)"),
    ]:
        d.text(600, y, words, "plain small code", "start")
    d.text(600, 158, "the logits", "plain small", "start")
    d.text(600, 50, "what it should\npredict", "plain small", "start")
    d.text(34, 40, "The sizes in the bundled model", "bold", "start")
    sizes = {1: "sentence", 10: "English tokens", 8: "German tokens", 128: "numbers for a token"}
    sizes |= {4: "heads", 512: "hidden units", 6000: "tokens in the vocabulary"}
    for row, (size, meaning) in enumerate(sizes.items()):
        d.text(68, 66 + 19 * row, str(size), "small code", "end")
        d.text(78, 66 + 19 * row, meaning, "small", "start")
    return d


def tied() -> Drawing:
    d = Drawing(680, 220)
    words, matrix, state = ["Hund", "Katze", "Schnee"], np.array([[2, 0], [1, 2], [-1, 1]]), [1, 1]
    labels = np.char.replace(matrix.astype(str), "-", "−")
    d.text(340, 28, "one embedding matrix, E", "weights bold")
    d.grid(360, 105, [[0.1] * 2, [0.7] * 2, [0.1] * 2], "weights", (36, 30), labels)
    for row, word in enumerate(words):
        d.text(316, 75 + 30 * row, word, "italic", "end")

    d.text(110, 28, "Reading", "bold")
    d.arrow((258, 105), d.grid(110, 105, [0.2, 0.2], "plain", (36, 30), matrix[1]).right)
    d.text(204, 90, "look up a row", "small")
    d.text(110, 138, "the embedding of Katze", "small")

    d.text(580, 28, "Writing", "bold")
    logits = d.grid(580, 105, [[0.1], [0.7], [0.1]], "chosen", (36, 30), (matrix @ state)[:, None])
    d.arrow((404, 105), logits.left)
    d.text(480, 82, "dot product\nwith every row", "small")
    d.arrow(d.grid(480, 168, [0.2, 0.2], "plain", (36, 30), state).top, (480, 108))
    d.text(480, 198, "the decoder's vector", "small")
    d.text(608, 105, "logits", "small", "start")
    return d


def shifted_target() -> Drawing:
    d = Drawing(720, 340)

    def tokens(y: float, words: list[str], kind: str) -> list[Box]:
        return [d.box(124 + 68 * i, y, 62, 28, word, kind) for i, word in enumerate(words)]

    for y, name in ((50, "wanted"), (215, "given"), (295, "target")):
        d.text(20, y, name, "bold code", "start")
    wanted, given = tokens(50, TARGET[1:], "chosen"), tokens(215, TARGET[:-1], "plain")
    tokens(295, TARGET, "plain dashed")
    d.text(668, 50, "all but\nthe first", "small")
    d.text(668, 215, "all but\nthe last", "small")
    for place, (below, above) in enumerate(zip(given, wanted, strict=True)):
        with d.faint(place != 3):
            state = d.circle(below.x, 122, str(place), "attention", 13)
            d.chain(state, above, style="chosen")
            d.chain(below, state, style="attention")
        d.arrow((below.x, 281), below.bottom)
    for place, earlier in enumerate(given[:3]):
        d.arrow(earlier.at(0.4, -1), (313 + 4 * place, 128 + 4 * place), style="attention")
    d.text(20, 122, "decoder", "bold", "start")
    return d

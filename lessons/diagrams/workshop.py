"""The workshop's stages, as a tower that is built from the ground up."""

from lessons.tools.drawing import Drawing

# Each floor's stages: the label, the colour, and the share of the floor's width.
FLOORS = [
    [("1  A tensor with autograd", "gradient", 3), ("2  A gradient checker", "gradient", 2)],
    [("3  Softmax and the loss", "plain", 1)],
    [("4  Attention", "attention", 2), ("5  Masks and heads", "attention", 3)],
    [("6  Embeddings and positions", "weights", 4), ("7  Feed-forward, Add & Norm", "feed", 3)],
]
# On those stand two roads, each with a finishing line above some of its stages.
TRANSLATOR = [("8  The encoder-decoder", ""), ("9  Greedy search", "It translates")]
TRANSLATOR += [("10  Training", "It trains from nothing"), ("11  Beam search", "")]
GPT = [("12  Byte-level BPE", "It has GPT-2's ids"), ("13  A GPT", "It writes as GPT-2")]
GPT += [
    ("14  Tuning", "It follows instructions"),
    ("15  Rewards", "It learns from rewards"),
]


def tower() -> Drawing:
    d, width, gap = Drawing(700, 430), 660, 8
    for number, floor in enumerate(FLOORS):
        unit, left = (width + gap) / sum(share for *_, share in floor), 20
        for label, kind, share in floor:
            size = share * unit - gap
            d.box(left + size / 2, 396 - 42 * number, size, 34, label, kind)
            left += size + gap
    for left, title, road in (20, "A translator", TRANSLATOR), (354, "A GPT", GPT):
        d.text(left + 163, 26, title, "bold")
        for number, (label, prize) in enumerate(road):
            y = 222 - 52 * number
            d.box(left + 163, y, 326, 44, "", "chosen" if prize else "plain")
            d.text(left + 12, y, label, "", "start")
            if prize:
                d.text(left + 314, y, prize, "chosen bold small", "end")
    return d

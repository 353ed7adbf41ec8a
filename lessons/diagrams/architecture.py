"""The whole Transformer with its skip connections: the map on which each lesson marks its place."""

from lessons.tools.drawing import Box, Drawing

ATTENTIONS = "self masked cross"
LAYERS = f"{ATTENTIONS} norm feed"
WEIGHTS = f"embedding {LAYERS} linear"
# For each lesson, the parts that it is about, and a few words on them.
HERE = {
    0: (f"text {WEIGHTS} positions softmax loss search", "The whole\njourney."),
    1: ("arrows", "Every arrow carries\nan array."),
    2: ("loss backward", "The gradient flows\nback from the loss."),
    3: ("backward", "Is the gradient\nright?"),
    4: ("softmax loss", "From scores to\none number."),
    5: ("text embedding", "From text\nto vectors."),
    6: (ATTENTIONS, "What stood here\nbefore attention?"),
    7: (ATTENTIONS, "One head of\nattention."),
    8: (ATTENTIONS, "The three uses\nof attention."),
    9: ("positions", "Word order."),
    10: ("norm feed", "The skip connections,\nand all but attention."),
    11: (f"{WEIGHTS} positions", "All the parts,\nput together."),
    12: ("loss backward", "The loop that\nchanges the weights."),
    13: ("softmax search", "The loop that\nwrites a sentence."),
    14: (ATTENTIONS, "What have the\nheads learned?"),
    15: ("arrows", "The same arrays,\non a GPU."),
    16: ("self masked", "Either half can\nwork alone."),
    17: ("positions masked norm feed", "The parts that have\nchanged since 2017."),
    18: (WEIGHTS, "The weights, and\nwhat they cost."),
    19: ("arrows linear softmax loss", "Where the time\ngoes."),
    20: ("embedding feed", "Many feed-forward layers,\nand patches for tokens."),
    21: ("text masked loss", "A decoder alone,\nand what it is taught."),
    22: ("masked norm", "Heads that meet in\nthe residual stream."),
    23: ("softmax search loss", "The model is taught\nby its own answers."),
}
LEFT, RIGHT, WIDE, STEP = 150, 430, 164, 42  # the two columns, a box's width, a row's height


def architecture(here: str, caption: str) -> Drawing:
    d, marked = Drawing(640, 580), set(here.split())

    def part(name: str, x: float, row: float, label: str, kind: str, width: float = WIDE) -> Box:
        place = x, 550 - STEP * row
        with d.faint(name not in marked):
            if name == "positions":
                return d.circle(*place)
            return d.box(*place, width, 26, label, kind + " bold" * (name in marked))

    def column(x: float, text: str, side: int, *sublayers: tuple[str, str, str]) -> list[Box]:
        """From the tokens up. The skip connections pass on the outer `side`."""
        boxes = [part("text", x, 0, text, "plain italic")]
        boxes += [part("embedding", x, 1, "Embedding", "weights"), part("positions", x, 2, "", "")]
        with d.faint("positions" not in marked):
            d.arrow((x + 40 * side, boxes[-1].y), boxes[-1].at(side, 0))
            d.text(x + 74 * side, boxes[-1].y, "Positions", "bold" * ("positions" in marked))
        for number, (name, label, kind) in enumerate(sublayers):
            row = 3.3 + 2.1 * number
            boxes += [part(name, x, row, label, kind), part("norm", x, row + 0.95, *NORM)]
            fork, outside = boxes[-2].y + 26, x + side * (WIDE / 2 + 18)
            with d.faint(not marked & {"norm", "arrows"}):
                d.arrow((x, fork), (outside, fork), (outside, boxes[-1].y), boxes[-1].at(side, 0))
        top, bottom = boxes[-1].y - 22, boxes[3].y + 34
        with d.faint():
            d.frame(x + 8 * side, (top + bottom) / 2, WIDE + 40, bottom - top, "plain dashed")
        return boxes

    encoder = column(LEFT, "A dog runs .", -1, ("self", "Self-attention", "attention"), FEED)
    masked, cross = ("masked", "Masked self-attention"), ("cross", "Cross-attention")
    attentions = (*masked, "attention"), (*cross, "attention")
    decoder = column(RIGHT, "<start> Ein Hund", 1, *attentions, FEED)
    decoder += [part("linear", RIGHT, 9.65, "Linear", "weights")]
    decoder += [part("softmax", RIGHT, 10.65, "Softmax", "plain")]
    loss = part("loss", RIGHT - 62, 12.1, "Loss", "gradient", 92)
    search = part("search", RIGHT + 62, 12.1, "Search", "chosen", 92)

    with d.faint("arrows" not in marked and len(marked) < 7):
        d.chain(*encoder), d.chain(*decoder)
        (
            d.arrow(decoder[-1].at(-0.4, -1), loss.bottom),
            d.arrow(decoder[-1].at(0.4, -1), search.bottom),
        )
    with d.faint(not marked & {"arrows", "cross"}):
        above, between = encoder[-1].y - 36, (LEFT + RIGHT) / 2 - 8
        way = (LEFT, above), (between, above), (between, decoder[5].y)
        d.arrow(encoder[-1].top, *way, decoder[5].left)
        d.text(LEFT + 70, above - 11, "memory", "small")
    with d.faint("search" not in marked):
        d.arrow(
            search.right, (612, search.y), (612, decoder[0].y), decoder[0].right, style="chosen"
        )
        d.text(574, search.y - 12, "rennt", "chosen italic")
    with d.faint("backward" not in marked):
        way = (308, loss.y), (308, decoder[1].y)
        d.arrow(loss.left, *way, decoder[1].left, style="gradient dashed")
        d.arrow(way[1], encoder[1].right, style="gradient dashed")
        d.text(290, decoder[1].y + 14, "to every weight", "gradient small")

    d.text(44, encoder[-1].y - 46, "Encoder", "bold", "start")
    d.text(44, encoder[-1].y - 31, "several layers", "plain small", "start")
    d.text(RIGHT + 92, decoder[-3].y - 46, "Decoder", "bold", "start")
    d.text(RIGHT + 92, decoder[-3].y - 31, "several layers", "plain small", "start")
    d.text(44, 44, "You are here", "chosen large bold", "start")
    d.text(44, 60 + 9 * len(caption.split("\n")), caption, "", "start")
    return d


NORM, FEED = ("Add & Norm", "norm"), ("feed", "Feed-forward", "feed")

"""The autograd graph of a small expression, with each value and each gradient."""

from __future__ import annotations

import inspect
import itertools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from minitfm.autograd import Node, Op, Vertex, backpropagate, vertex_of
from minitfm.backend import Array, to_numpy
from minitfm.context import overriding
from minitfm.errors import InputError
from minitfm.tensors.tensor import Tensor
from minitfm.viz.plots import COLOURS, Picture

MOST_BOXES = 30
LONGEST_FORMULA = 22  # characters; beyond this a box shows only its last op
SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "matmul": "@", "power": "**"}
VALUE, GRADIENT = COLOURS[:2]
ROW, BOX_HEIGHT, SLANT = 1.0, 0.74, 0.3  # inches; an arrow changes row within SLANT of its start


@dataclass(eq=False)
class Box:
    formula: str
    value: str = ""
    gradient: str = ""
    gradients: list[tuple[Box, str]] = field(default_factory=list)  # each input, and what it got
    compound: bool = False  # whether the formula needs brackets inside another


def draw_graph(function: Callable[..., Tensor], *inputs: ArrayLike) -> Picture:
    """Runs `function(*inputs)` forward and backward: draw_graph(lambda a, b: a * b + a, 2, 3)."""
    boxes = trace(function, *inputs)
    columns, routes = _arrange(boxes)
    texts = (text for box in boxes for text in (box.formula, *_lines(box)))
    width = 0.25 + 0.083 * max(map(len, texts))
    gradients = (dx for box in boxes for _, dx in box.gradients)
    gap = SLANT + 0.35 + 0.075 * max(map(len, gradients), default=0)
    size = len(columns) * (width + gap) - gap + 0.2, ROW * max(map(len, columns)) + 0.3
    size = max(size[0], 5), size[1]
    figure = Picture(*size, layout=None)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, size[0]), ylim=(size[1], 0))
    axes.set_axis_off()

    centres = {
        item: (
            0.1 + width / 2 + (width + gap) * x,
            (size[1] - 0.3) / 2 + ROW * (y - (len(column) - 1) / 2),
        )
        for x, column in enumerate(columns)
        for y, item in enumerate(column)
    }
    for box in boxes:
        _draw_box(axes, box, *centres[box], width)
        arrivals = sorted(routes[box], key=lambda route: centres[route[0][-1]][1])
        for place, (stops, dx) in enumerate(arrivals):
            x, y = centres[box]
            end = x - width / 2, y + BOX_HEIGHT * ((place + 0.5) / len(arrivals) - 0.5)
            _draw_arrow(axes, [centres[stop] for stop in stops], end, width, dx)
    caption = "Values flow to the right. On each arrow: the gradient sent back."
    axes.text(0.1, size[1] - 0.1, caption, size=9, color="0.3")
    return figure


def trace(function: Callable[..., Tensor], *inputs: ArrayLike) -> list[Box]:
    """A box for each vertex of the graph, in the order that backward reaches them."""
    names = inspect.signature(function).bind(*inputs).arguments
    leaves = [Tensor(np.asarray(x, float), requires_grad=True) for x in inputs]
    labels = names if len(names) == len(leaves) else [f"x{i}" for i in range(len(leaves))]
    boxes: dict[Vertex | None, Box] = {
        leaf: Box(name, _shown(leaf.data)) for name, leaf in zip(labels, leaves, strict=True)
    }

    def watched(op: Op, *arguments: Any, **settings: Any) -> Tensor:
        result = op.apply(*arguments, **settings)
        if result.node is not None:  # nodes keep no values, so they are noted in passing
            boxes[result.node] = _box_for(op.name, arguments, result, boxes)
        return result

    with overriding({Op: watched}):
        output = function(*leaves)
    if not isinstance(output, Tensor) or output.data.size != 1 or not output.requires_grad:
        raise InputError("the function must make one number from its inputs. End it with .sum().")

    def box_of(vertex: Vertex) -> Box:
        if isinstance(vertex, Node):
            return boxes.setdefault(vertex, Box(f"{vertex.name}(…)"))
        return boxes.setdefault(vertex, Box("parameter", _shown(vertex.data)))

    reached = []
    for vertex, gradient in backpropagate(output):
        reached.append(box := box_of(vertex))
        box.gradient = _shown(gradient)
        if isinstance(vertex, Node) and vertex.backward is not None:
            sent = zip(vertex.inputs, vertex.backward(gradient), strict=False)
            box.gradients = [(box_of(to), _shown(dx)) for to, dx in sent if to is not None]
    if len(reached) > MOST_BOXES:
        raise InputError(
            f"this graph has {len(reached)} vertices, and at most {MOST_BOXES} fit in a picture. "
            "Draw a part of it."
        )
    return reached


def _box_for(name: str, arguments: tuple, result: Tensor, boxes: dict[Vertex | None, Box]) -> Box:
    def spelled(argument: Any, bracket: bool) -> str:
        if vertex_of(argument) is None:
            return _shown(Tensor(argument).data)
        box = boxes.get(vertex_of(argument), Box("…"))
        return f"({box.formula})" if bracket and box.compound else box.formula

    if name in SIGNS:
        formula = f" {SIGNS[name]} ".join(spelled(a, bracket=True) for a in arguments)
        short = f"… {SIGNS[name]} …"
    else:
        name = name.removesuffix("_over")
        tensors = (spelled(a, bracket=False) for a in arguments if isinstance(a, Tensor))
        formula, short = f"{name}({', '.join(tensors)})", f"{name}(…)"
    formula = formula if len(formula) <= LONGEST_FORMULA else short
    return Box(formula, _shown(result.data), compound=name in SIGNS)


def _shown(array: Array) -> str:
    array = to_numpy(array)
    if array.size > 4:
        return f"shape {'×'.join(map(str, array.shape))}"
    return f"[{', '.join(map(_shown, array))}]" if array.ndim else f"{array + 0.0:.4g}"


def _lines(box: Box) -> tuple[str, str]:
    return f"value {box.value}" if box.value else "", f"grad {box.gradient}"


def _arrange(boxes: list[Box]) -> tuple[list[list[object]], dict[Box, list[tuple[list, str]]]]:
    """Columns from the inputs to the output, and the places that each arrow passes through.

    An arrow that skips a column is given an empty place in it, so that it crosses no box.
    """
    depth: dict[Box, int] = dict.fromkeys(boxes, 0)
    for box in boxes:
        for parent, _ in box.gradients:
            depth[parent] = max(depth[parent], depth[box] + 1)

    feeds: dict[object, list[object]] = defaultdict(list)  # the places just left of each place
    routes: dict[Box, list[tuple[list, str]]] = defaultdict(list)
    for box in boxes:
        for parent, dx in box.gradients:
            stops = [parent, *(object() for _ in range(depth[parent] - depth[box] - 1))]
            for left, right in itertools.pairwise([*stops, box]):
                feeds[right].append(left)
            routes[box].append((stops, dx))

    columns: list[list[object]] = [[boxes[0]]]
    for _ in range(max(depth.values())):  # each stands near the mean row of what it feeds
        rows: dict[object, list[int]] = defaultdict(list)
        for row, right in enumerate(columns[0]):
            for left in feeds[right]:
                rows[left].append(row)
        columns.insert(0, sorted(rows, key=lambda left: sum(rows[left]) / len(rows[left])))
    return columns, routes


def _draw_box(axes: Axes, box: Box, x: float, y: float, width: float) -> None:
    sides, top, bottom = [x - width / 2, x + width / 2], y - BOX_HEIGHT / 2, y + BOX_HEIGHT / 2
    axes.fill_between(sides, top, bottom, facecolor="0.96", edgecolor="0.4")
    rows = zip((box.formula, *_lines(box)), ("black", VALUE, GRADIENT), strict=True)
    for number, (text, colour) in enumerate(rows):
        weight = "normal" if number else "bold"
        style: Any = {"family": "monospace", "size": 9.5, "color": colour, "weight": weight}
        axes.text(x, y + 0.22 * (number - 1), text, ha="center", va="center", **style)


def _draw_arrow(axes: Axes, stops: list, end: tuple, width: float, dx: str) -> None:
    """The last stretch is level, so that its label has a line to itself."""
    points = [(x + side * width / 2, y) for x, y in stops for side in (-1, 1)][1:]
    points.append((points[-1][0] + SLANT, end[1]))
    axes.plot(*zip(*points, strict=True), color="0.4", linewidth=1)
    arrow = {"arrowstyle": "-|>", "color": "0.4", "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", end, points[-1], arrowprops=arrow)
    x, y = (points[-1][0] + end[0]) / 2 - 0.05, end[1]
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    axes.text(x, y, dx, ha="center", va="center", size=9.5, color=GRADIENT, bbox=backing)

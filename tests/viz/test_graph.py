import itertools

import numpy as np
import pytest

from minitfm import InputError, nn, op, ops
from minitfm.viz.graph import draw_graph, trace


@op
def cube(x):
    return x**3, lambda dy: (3 * x**2 * dy,)


def table(function, *inputs):
    return {
        box.formula: (box.value, box.gradient, [dx for _, dx in box.gradients])
        for box in trace(function, *inputs)
    }


def test_every_value_and_gradient_is_shown():
    assert table(lambda a, b: (a * b + a) ** 2, 2, 3) == {
        "((a * b) + a) ** 2": ("64", "1", ["16"]),
        "(a * b) + a": ("8", "16", ["16", "16"]),
        "a * b": ("6", "16", ["48", "32"]),
        "a": ("2", "64", []),
        "b": ("3", "32", []),
    }


def test_vectors_constants_and_ops_of_ones_own():
    boxes = table(lambda x: cube(2 * x).sum(), [1, 2])
    assert boxes["cube(2 * x)"] == ("[8, 64]", "[1, 1]", ["[12, 48]"])
    assert boxes["x"][1] == "[24, 96]"


def test_a_layers_parameters_appear_and_are_left_alone():
    layer = nn.Linear(2, 3, np.random.default_rng(0)).astype(np.float64)
    assert [box.formula for box in trace(lambda x: layer(x).sum(), [1, 2])].count("parameter") == 2
    assert layer.weight.grad is None


def test_no_two_texts_overlap():
    figure = draw_graph(
        lambda x, w: ops.tanh((x * w).sum() + x[0] * x[0]) * w.sum(), [1, 2], [3, -2]
    )
    figure.draw_without_rendering()
    extents = [text.get_window_extent() for text in figure.axes[0].texts if text.get_text()]
    assert len(extents) > 30 and all(figure.bbox.contains(*box.max) for box in extents)
    assert not any(a.overlaps(b) for a, b in itertools.combinations(extents, 2))


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda x: x * 2, r"\.sum\(\)"), (lambda x: sum([x] * 40).sum(), "Draw a part")],
)
def test_what_cannot_be_drawn_is_refused(function, message):
    with pytest.raises(InputError, match=message):
        draw_graph(function, [1, 2])

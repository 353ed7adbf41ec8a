"""Each word of the vocabulary against PyTorch: the same expression, typed into both."""

import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings
from vocabulary import ANY_DTYPE, FLOATS, assert_same, expressions, outcome, variables

import minitfm
from minitfm.tensors.functions import FUNCTIONS


def compare(expression, arrays, others):
    ours, theirs = (outcome(library, expression, arrays, others) for library in (minitfm, torch))
    assert_same(ours, theirs, arrays)


@pytest.mark.parametrize("expression", expressions(ANY_DTYPE))
@settings(max_examples=40)
@given(variables(["float32", "float64", "int64"]))
def test_on_any_dtype(expression, drawn):
    assume("f" not in expression[:2] or drawn[0]["x"].dtype != np.float32)  # a sum's last digit
    compare(expression, *drawn)


@pytest.mark.parametrize("expression", expressions(FLOATS))
@settings(max_examples=40)
@given(variables(["float32", "float64"]))
def test_on_floats(expression, drawn):
    compare(expression, *drawn)


def test_retain_grad():
    def retained(library):
        hidden = library.tensor([1.0, 2.0], requires_grad=True) * 3
        hidden.retain_grad(), hidden.retain_grad()
        (hidden * hidden).sum().backward()
        return hidden.grad.tolist()

    assert retained(minitfm) == retained(torch) == [6, 12]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {}),
        ("SGD", {"lr": 0.1, "momentum": 0.9, "weight_decay": 0.3}),
        ("Adam", {}),
        ("Adam", {"lr": 0.1, "weight_decay": 0.3}),
        ("AdamW", {}),
    ],
)
def test_optimizers(name, options):
    def after_steps(library):
        w, idle = (
            library.tensor(x, dtype=library.float64, requires_grad=True) for x in ([1, -2], [3])
        )
        optimizer = getattr(library.optim, name)([w, idle], **options)
        for step in range(6):
            optimizer.zero_grad(set_to_none=step != 4)
            (w * idle if step in (2, 3) else w).sin().sum().backward()
            optimizer.step()
        return w.tolist() + w.grad.tolist() + idle.tolist()

    assert after_steps(minitfm) == pytest.approx(after_steps(torch), rel=1e-13, abs=0)


def test_every_word_is_compared():
    compared = {"retain_grad"} | {name for name in FUNCTIONS if f".{name}(" in ANY_DTYPE + FLOATS}
    assert FUNCTIONS.keys() - compared == {"astype", "cuda", "device", "manual_seed"}

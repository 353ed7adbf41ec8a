"""A tensor's methods, on CuPy as on NumPy."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from small_gpu_runs import CONFIG, Run, batch
from vocabulary import ANY_DTYPE, FLOATS, assert_same, expressions, outcome, variables

import minitfm
from minitfm import InputError, nn, no_grad, ops
from minitfm.context import overriding
from minitfm.cuda.context import Context
from minitfm.cuda.overrides import kernel_overrides
from minitfm.cuda.precision import precision_named
from minitfm.runs.own_code import build, code_of

SEQ2SEQ = f"{Path(__file__).parents[2]}/examples/pytorch_style/seq2seq.py:Seq2Seq"


def on_gpu(values, requires_grad=True):
    return minitfm.tensor(values, device="cuda", requires_grad=requires_grad)


@pytest.mark.parametrize("expression", expressions(ANY_DTYPE) + expressions(FLOATS))
@settings(max_examples=3)
@given(variables(["float64"]))
def test_each_word(expression, drawn):
    assert_same(*(outcome(minitfm, expression, *drawn, on) for on in ("cuda", "cpu")), drawn[0])


def test_an_update_by_hand():
    layer = nn.Linear(2, 1).to("cuda")
    before = layer.weight.numpy()
    layer(on_gpu([[3.0, 4.0]])).sum().backward()
    assert layer.weight.grad.norm().item() == 5 and layer.weight.grad.numel() == 2
    with no_grad():
        for w in layer.parameters():
            w -= 0.5 * w.grad
            w.grad.zero_()
    np.testing.assert_allclose(layer.weight.numpy(), before - [[1.5], [2]], 1e-6)


def test_an_update_through_data():
    x = on_gpu([3.0, 4.0])
    (x * x).sum().backward()
    x.data -= 0.25 * x.grad
    assert x.tolist() == [1.5, 2] and x.device == "cuda"


def test_an_array_on_the_left_gives_a_tensor():
    x = on_gpu([1.0, -2.0])
    ((x > 0) * x + x.data * x + np.array([10, 20]) * x).sum().backward()
    assert x.grad.tolist() == [12, 18]


def test_the_first_nan():
    with pytest.raises(FloatingPointError, match=r"^log .* first NaN"), minitfm.detect_anomaly():
        on_gpu([-1.0]).log()


def test_the_kernels_refuse_what_the_ops_refuse():
    z, x = on_gpu([[0, 1, -np.inf], [5, 5, 5]]), on_gpu(np.ones((1, 3, 4), np.float32))
    with overriding(kernel_overrides(Context(precision_named("fp32")))):
        loss = ops.cross_entropy(z, np.array([1, -100]))
        with pytest.raises(InputError, match="as many"):
            ops.cross_entropy(z, np.array([1]))
        with pytest.raises(InputError, match="mask == 0"):
            ops.attention(x, x, x, np.array([0, 0, -np.inf]), 1)
    loss.backward()
    assert loss.item() == pytest.approx(0.3133, abs=1e-4)
    np.testing.assert_allclose(z.grad.numpy(), [[0.2689, -0.2689, 0], [0, 0, 0]], atol=1e-4)


def test_a_model_in_pytorchs_style_trains_as_on_the_cpu():
    kind, batches = (
        code_of("architecture", SEQ2SEQ).value,
        [batch(3, 5, 4, seed) for seed in range(3)],
    )
    run, twin = (Run(device, model=build(kind, CONFIG, 0)) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(run.train(batches), twin.train(batches), 1e-4)

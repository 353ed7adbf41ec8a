import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from minitfm import Tensor, dropout_on, gradients, nn, no_grad, ops
from minitfm.autograd import Op
from minitfm.context import overriding
from minitfm.debug.cases import all_cases
from minitfm.ops import fast_numpy, loss
from minitfm.ops.equations import EQUATIONS
from minitfm.ops.noise import splitmix64

CASES = all_cases()
OP_CASES = [case for case in CASES if isinstance(case.function, Op)]


def value_and_gradients(case, dtype=np.float64):
    def frozen(array):
        array = array.astype(dtype)
        array.flags.writeable = False
        return array

    inputs = [
        Tensor(frozen(x), requires_grad=True) if getattr(x, "dtype", None) == np.float64 else x
        for x in case.inputs
    ]
    output = case.function(*inputs)
    upstream = frozen(np.asarray(np.random.default_rng(1).standard_normal(output.shape)))
    return output.data, *gradients(output, [x for x in inputs if isinstance(x, Tensor)], upstream)


@pytest.mark.parametrize(
    "case", [case for case in OP_CASES if case.function in EQUATIONS], ids=lambda case: case.name
)
def test_each_fused_op_equals_its_equation(case, monkeypatch):
    fused = value_and_gradients(case)
    monkeypatch.setattr(case.function, "on_arrays", None)  # the equation must not lean on it
    with overriding(EQUATIONS):
        composed = value_and_gradients(case)
    for ours, expected in zip(fused, composed, strict=True):
        assert_allclose(ours, expected, atol=1e-12, rtol=0)


@pytest.mark.parametrize("case", [c for c in OP_CASES if c.name != "cast"], ids=lambda c: c.name)
def test_ops_keep_float32_and_change_neither_inputs_nor_gradients(case):
    for single, double in zip(
        value_and_gradients(case, np.float32), value_and_gradients(case), strict=True
    ):
        assert single.dtype == np.float32
        assert_allclose(single, double, atol=2e-5, rtol=1e-5)


@pytest.mark.parametrize("block", [1, 22, 10**6])
@pytest.mark.parametrize("most_logits", [1, 40, 10**6])  # a row at a time; 3 uneven chunks; one
def test_the_loss_is_the_same_however_its_logits_are_cut(most_logits, block, monkeypatch):
    monkeypatch.setattr(loss, "MOST_LOGITS", most_logits)
    monkeypatch.setattr(fast_numpy, "BLOCK", block)
    rng = np.random.default_rng(0)
    inputs = [Tensor(rng.standard_normal(s), requires_grad=True) for s in ((2, 5, 3), (11, 3))]
    others = rng.integers(0, 11, (2, 5)), rng.random((2, 5)) < 0.8, 0.1
    fused = ops.projected_cross_entropy(*inputs, *others)
    composed = EQUATIONS[ops.projected_cross_entropy](*inputs, *others)
    assert fused.item() == pytest.approx(composed.item(), abs=1e-12)
    for ours, expected in zip(gradients(fused, inputs), gradients(composed, inputs), strict=True):
        assert_allclose(ours, expected, atol=1e-12, rtol=0)


def test_layer_norm_divides_the_variance_by_n_and_maps_a_constant_row_to_zero():
    y = nn.LayerNorm(4)(Tensor(np.array([[1, 0, 0, 0], [7, 7, 7, 7]], np.float32))).numpy()
    assert_allclose(y[0], [1.7320, -0.5773, -0.5773, -0.5773], atol=1e-4)
    assert_array_equal(y[1], 0)


def test_huge_logits_stay_finite():
    x = Tensor(np.array([[1e30, 0, -1e30]], np.float32))
    assert ops.softmax(x).numpy().tolist() == [[1, 0, 0]]
    assert ops.softmax(x, np.array([False, False, True])).numpy().tolist() == [[0, 0, 1]]
    assert ops.sigmoid(x).numpy().tolist() == [[1, 0.5, 0]]
    assert ops.cross_entropy(x, np.array([0])).item() == 0


def test_attention_by_hand():
    q, k = np.array([[[2.0, 0, 0, 0]]]), np.array([[[math.log(3), 0, 0, 0], [0, 5, 0, 0]]])
    v = np.array([[[4.0, 0, 0, 0], [0, 4, 0, 0]]])
    assert_allclose(ops.attention(q, k, v).numpy(), [[[3, 1, 0, 0]]])  # scores ln 3 and 0, by √4
    assert_allclose(ops.attention(q, k, v, scale=1.0).numpy(), [[[3.6, 0.4, 0, 0]]])


def test_a_query_with_no_visible_key_gives_zeros_and_disturbs_nothing(rng):
    q, k, v = (Tensor(x, requires_grad=True) for x in rng.standard_normal((3, 2, 3, 4)))
    mask = np.array([[False] * 3, [True] * 3])[:, None, None]
    y = ops.attention(q, k, v, mask, 2)
    assert_array_equal(y.numpy()[0], 0)
    assert_allclose(y.numpy()[1:], ops.attention(q[1:], k[1:], v[1:], None, 2).numpy(), atol=1e-14)
    for gradient in gradients(y, [q, k, v], rng.standard_normal(y.shape)):
        assert np.isfinite(gradient).all() and not gradient[0].any() and gradient[1].all()


@pytest.mark.parametrize(
    "function",
    [ops.cross_entropy, lambda x, *rest: ops.projected_cross_entropy(x, np.eye(5), *rest)],
    ids=["plain", "projected"],
)
@pytest.mark.parametrize("real", [3, 2, 0])
def test_equal_logits_cost_ln_5_for_each_real_token_and_padding_is_free(function, real):
    logits = Tensor(np.zeros((3, 5)), requires_grad=True)
    mean = function(logits, np.array([1, 4, 0]), np.arange(3) < real, 0.1)
    mean.backward()
    assert mean.item() == pytest.approx(math.log(5) if real else 0)
    assert_array_equal(logits.grad[real:], 0)
    if real:
        assert_allclose(logits.grad[0] * real, [0.18, -0.72, 0.18, 0.18, 0.18])


def test_the_projected_loss_is_the_same_without_gradients(rng):
    x, table, targets = (
        rng.standard_normal((600, 4)),
        rng.standard_normal((9, 4)),
        np.arange(600) % 9,
    )
    with no_grad():
        fused = ops.projected_cross_entropy(x, table, targets).item()
    assert fused == pytest.approx(ops.cross_entropy(x @ table.T, targets).item(), abs=1e-12)


def test_one_dropout_layer_at_three_sites_has_three_masks_each_with_its_own_backward():
    layer, inputs = nn.Dropout(0.5), [Tensor(np.ones(64), requires_grad=True) for _ in range(3)]
    with dropout_on(seed=1):
        outputs = [layer(x) for x in inputs]
    sum(output.sum() for output in outputs).backward()
    assert len({output.numpy().tobytes() for output in outputs}) == 3
    for x, output in zip(inputs, outputs, strict=True):
        assert_array_equal(x.grad, output.numpy())
    assert_array_equal(layer.eval()(inputs[0]).numpy(), 1)  # evaluation is the identity


def test_dropout_keeps_the_mean_and_its_masks_are_independent():
    layer, ones = nn.Dropout(0.3), Tensor(np.ones(200_001, np.float32))
    with dropout_on(seed=0):
        first, second = layer(ones).numpy(), layer(ones).numpy()
    with dropout_on(seed=1):
        other_seed = layer(ones).numpy()
    with dropout_on(seed=0):
        assert_array_equal(layer(ones).numpy(), first)
    assert (first == 0).mean() == pytest.approx(0.3, abs=0.004)
    assert first.mean() == pytest.approx(1, abs=0.006)
    for other in (second, other_seed, np.roll(first, 1), np.roll(first, 4)):
        assert abs(np.corrcoef(first, other)[0, 1]) < 0.01


def test_splitmix_gives_its_published_sequence():
    bits = splitmix64(np.arange(1, 3, dtype=np.uint64), 0)
    assert bits.tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]

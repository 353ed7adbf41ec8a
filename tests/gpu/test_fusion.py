"""What is fused depends on the ops that run, and not on which layer runs them."""

import itertools

import cupy
import numpy as np
import pytest
from small_gpu_runs import Run, batch

from minitfm import Tensor, gradients, nn, no_grad, ops
from minitfm.context import overriding
from minitfm.cuda.context import Context
from minitfm.cuda.overrides import kernel_overrides
from minitfm.cuda.precision import precision_named
from minitfm.ops.noise import DropoutSpec


def forms():
    return overriding(kernel_overrides(Context(precision_named("fp32"))))


def launches(recording, **changes):
    run = Run("cuda", gpu_path="graphs", **changes)
    run.step(batch(3, 5, 4))
    with recording() as record:
        results = run.train([batch(3, 5, 4, seed=1)])
    return [launch.name for launch in record.launches], results


def test_post_norm_is_one_kernel_whichever_way_its_sum_is_written(recording, monkeypatch):
    def forward(self, x, sublayer, *more):
        return self.norm(self.dropout(sublayer(x, *more)) + x)

    names, results = launches(recording)
    monkeypatch.setattr(nn.PostNorm, "forward", forward)
    plain_names, plain_results = launches(recording)
    assert plain_names == names
    assert names.count("norm_forward") == 5 and names.count("pointwise_forward") == 4
    np.testing.assert_allclose(plain_results, results, 1e-5)


def test_pre_norm_makes_each_sum_once(recording):
    names, _ = launches(recording, norm="pre")
    assert names.count("norm_forward") == 7
    assert names.count("pointwise_forward") == names.count("pointwise_backward") == 4 + 5


STEPS = {
    "activation": lambda x, other, gain: ops.silu(x),
    "factor": lambda x, other, gain: x * other,
    "square": lambda x, other, gain: x * x,
    "noise": lambda x, other, gain: ops.dropout(x, DropoutSpec(0.3, 1, 0)),
    "residual": lambda x, other, gain: other + x,
    "reversed sum": lambda x, other, gain: x + other,
    "norm": lambda x, other, gain: ops.rms_norm(x, gain),
    "two uses": lambda x, other, gain: x + ops.layer_norm(x, gain, gain),
}


@pytest.mark.parametrize("first", STEPS)
def test_ops_in_any_order_give_what_the_array_ops_give(first):
    rng = np.random.default_rng(0)
    values = [rng.standard_normal(s, np.float32) for s in [(2, 3, 16)] * 2 + [(16, 16), (16,)]]

    def results(xp, names):
        x, other, weight, gain = inputs = [Tensor(xp.array(v), requires_grad=True) for v in values]
        y = ops.linear(x, weight, gain)
        for name in names:
            y = STEPS[name](y, other, gain)
        return [y.data, *gradients(y, inputs, values[0])]

    for rest in itertools.product(STEPS, repeat=2):
        with forms():
            found = results(cupy, [first, *rest])
        for ours, theirs in zip(found, results(np, [first, *rest]), strict=True):
            np.testing.assert_allclose(
                ours.get(), theirs, 0, 1e-4 * abs(theirs).max(), err_msg=rest
            )


def test_a_look_under_no_grad_does_not_cost_a_deferred_result_its_history():
    x = Tensor(cupy.asarray([[-1, 2]], "f"), requires_grad=True)
    with forms():
        y = ops.relu(x)
    with no_grad():
        assert y.numpy().tolist() == [[0, 2]]
    assert gradients(y.sum(), [x])[0].tolist() == [[0, 1]]


def test_what_was_deferred_under_no_grad_passes_no_gradient():
    x, other = (Tensor(cupy.asarray([[-1, 2]], "f"), requires_grad=True) for _ in range(2))
    with forms():
        with no_grad():
            frozen = ops.relu(x)
        y = frozen * other
    assert [g.tolist() for g in gradients(y.sum(), [x, other])] == [[[0, 0]], [[0, 2]]]

"""The checker cannot be fooled, raises no false alarm, and names the kind of mistake."""

import warnings

import numpy as np
import pytest

import minitfm
from minitfm import GradientError, Tensor, detect_anomaly, gradcheck, nn, op, ops

X = np.array([[-1.0, 0.5, 2.0], [0.3, -0.7, 1.5], [1.1, 0.2, -0.4]])


def an_op(forward, backward):
    @op
    def mine(x):
        return forward(x), lambda dy: (backward(x, dy),)

    return mine


def zeroing(x, dy):
    dy[x < 0] = 0
    return dy


def wiping(x, dy):
    dy *= 0
    return dy


def reusing(x, dy):
    x *= 2
    return dy * x


def leaky(x):
    return np.where(x > 0, x, 0.1 * x)


def assigning(x, dy):
    dx = np.zeros_like(x)
    dx[[0, 0, 1]] = dy
    return dx


@pytest.mark.parametrize(
    ("forward", "backward", "diagnosis"),
    [
        (leaky, zeroing, "Do not write into dy"),
        (np.sin, wiping, "Do not write into dy"),
        (np.square, reusing, "writes into its input"),
        (np.sum, lambda x, dy: abs(dy) + 0 * x, "not proportional to dy"),
        (np.sum, lambda x, dy: np.ones_like(x), "ignores dy"),
        (np.cos, lambda x, dy: dy * np.sin(x), "sign is flipped"),
        (np.square, lambda x, dy: dy * x, "constant factor, 0.5 times"),
        (np.mean, lambda x, dy: dy + 0 * x, "constant factor, 9 times"),
        (lambda x: x.T * 1, lambda x, dy: dy, "it is transposed"),
        (lambda x: x[:2].T, lambda x, dy: dy, "Every element needs its own"),
        (lambda x: np.stack([x, x]), lambda x, dy: dy, "not summed"),
        (lambda x: np.stack([x, x]), lambda x, dy: dy[0], "not summed"),
        (lambda x: x[[0, 0, 1]], assigning, "not summed"),
        (lambda x: np.stack([x, x]), lambda x, dy: dy.mean(0), "averaged"),
        (leaky, lambda x, dy: dy * (x > 0), "only where the input is below 0"),
        (np.sin, lambda x, dy: 0 * dy, "zero throughout"),
    ],
)
@pytest.mark.parametrize("seed", [0, 1])
def test_the_mistake_is_named(forward, backward, diagnosis, seed):
    with pytest.raises(GradientError, match=diagnosis):
        gradcheck(an_op(forward, backward), X, seed=seed)


def test_gradients_in_the_wrong_order_are_named():
    product = op(lambda a, b: (a * b, lambda dy: (dy * a, dy * b)))
    with pytest.raises(GradientError, match=r"for a.*changed places with that of b"):
        gradcheck(product, X, X + 1)


def test_elements_that_tie_must_share_the_gradient():
    tie = np.array([2.0, 1.0, 2.0])
    with pytest.raises(GradientError, match="must share"):
        gradcheck(an_op(np.max, lambda x, dy: dy * (x == x.max())), tie)
    for fair in (Tensor.max, lambda x: x.max(0).values, lambda x: (x - 2).relu().sum()):
        with warnings.catch_warnings(action="ignore"):
            report = gradcheck(fair, tie)
        assert report.slopes + len(report.kinks) == 3


def test_a_huge_output_does_not_hide_a_fault_in_a_small_one():
    wrong_below_0 = an_op(np.exp, lambda x, dy: dy * np.exp(abs(x)))
    with pytest.raises(GradientError, match=r"x\[0\]"):
        gradcheck(wrong_below_0, np.array([-1, 0.5, 20]))


@pytest.mark.parametrize("offset", [1e8, 1e12])
def test_an_offset_does_not_hide_a_fault(offset):
    with pytest.raises(GradientError):
        gradcheck(an_op(lambda x: np.sin(x) + offset, lambda x, dy: 0 * dy), X)


def test_what_cannot_be_measured_is_not_counted_as_right():
    with pytest.warns(UserWarning, match=r"cannot tell.*step size"):
        report = gradcheck(an_op(lambda x: np.sin(x) + 1e18, lambda x, dy: 0 * dy), X)
    assert report.slopes == 0 and len(report.unsure) == X.size


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (ops.log, [1e-4, 1e-7, 3.0]),
        (lambda x: (10000 * x).sin(), X),
        (ops.exp, [-1, 0.5, 20]),
        (lambda x: x.float().sqrt(), [1e-5, 1e6]),
        (lambda x: x.masked_fill(X < 0, -np.inf), X),
    ],
)
def test_a_right_backward_raises_no_alarm(function, x):
    assert gradcheck(function, np.array(x)).slopes == np.size(x)


def test_an_op_that_passes_in_float64_trains_in_float32():
    widening = an_op(lambda x: 2 * x, lambda x, dy: dy * np.full(3, 2.0))
    gradcheck(widening, X.astype(np.float32))
    x = minitfm.tensor([1.0, 2.0, 3.0], requires_grad=True)
    widening(x).sum().backward()
    assert x.grad.dtype == np.float32 and x.grad.tolist() == [2, 2, 2]


def test_a_module_inside_a_lambda(rng):
    block = nn.Sequential(nn.LayerNorm(3), nn.SelfAttention(3, 1, rng), nn.FeedForward(3, 4, rng))
    assert gradcheck(lambda x: block(x), X[None].astype(np.float32)).slopes == X.size


def test_in_a_module_the_op_at_fault_is_named(rng):
    @op
    def swish(x):
        gate = 1 / (1 + np.exp(-x))
        return x * gate, lambda dy: (-dy * gate * (1 + x * (1 - gate)),)

    model = nn.Sequential(nn.Linear(3, 4, rng), swish, nn.LayerNorm(4), nn.Linear(4, 2, rng))
    with pytest.raises(GradientError, match=r"op at fault is swish.*sign is flipped"):
        gradcheck(model, X)
    with pytest.raises(GradientError, match=r"No op is at fault.*detach"):
        gradcheck(lambda x: x * x.detach(), X)


OPS = """
import numpy as np
from minitfm import op
from minitfm.ops import relu

@op
def root(x):
    return np.sqrt(x), lambda dy: (dy / (2 * np.sqrt(x)),)

@op
def dense(x, w, b):
    return x @ w + b, lambda dy: (dy @ w.T, x.T @ dy, dy.sum(0))
"""
LEAKY = """
@op
def leaky(x, slope):
    return np.where(x > 0, x, slope * x), lambda dy: (dy * (x > 0),)
"""


def test_the_command_checks_the_ops_in_a_file(cli, tmp_path):
    (tmp_path / "mine.py").write_text(OPS)
    result = cli("gradcheck", "mine.py")
    assert result.status == 0 and "2 of 2 agree" in result.out and "relu" not in result.out

    (tmp_path / "mine.py").write_text(OPS + LEAKY + "EXAMPLES = {leaky: (np.r_[-1, 2, 3.], 0.1)}")
    result = cli("gradcheck", "mine.py")
    assert result.status == 1 and "2 of 3 agree" in result.out and "below 0" in result.out


def test_an_op_that_is_checked_alone_needs_no_search_for_the_culprit(cli, tmp_path):
    (tmp_path / "mine.py").write_text(OPS + LEAKY)
    said = " ".join(cli("gradcheck", "mine.py").out.split())
    assert "wrong gradient" in said and "at fault" not in said


# Each op's arguments and result, a right backward, and a wrong one.
GUESSED = [
    (
        "x, slope",
        "np.where(x > 0, x, slope * x)",
        "dy * np.where(x > 0, 1, slope),",
        "dy * (x > 0),",
    ),
    ("x", "x.clip(-5, 5)", "dy * (abs(x) < 5),", "dy,"),
    ("x, scale=1.0", "scale * x", "dy * scale,", "dy,"),
    ("x", "x.max()", "dy * (x == x.max()) / (x == x.max()).sum(),", "dy * (x == x.max()),"),
    ("u, v", "u @ v if u.ndim == 1 else None", "dy * v, dy * u", "dy * u, dy * v"),
    ("a, b", "a @ b", "dy @ b.T, a.T @ dy", "dy @ b.T,"),
    ("x, w, b", "x @ w + b", "dy @ w.T, x.T @ dy, dy.sum(0)", "dy @ w.T, x.T @ dy"),
    (
        "p, target",
        "(p - target) ** 2 / 2",
        "dy * (p - target), dy * (target - p)",
        "dy * (p - target),) * 2 + (",
    ),
    (
        "table, idx",
        "table[idx]",
        "np.eye(len(table))[idx].T @ dy,",
        "np.eye(len(table))[idx].T @ dy / 2,",
    ),
]


@pytest.mark.parametrize(
    ("arguments", "result", "right", "wrong"), GUESSED, ids=[g[1] for g in GUESSED]
)
def test_guessed_inputs_tell_right_from_wrong(cli, tmp_path, arguments, result, right, wrong):
    for backward, status in ((right, 0), (wrong, 1)):
        mine = f"@op\ndef mine({arguments}):\n    return {result}, lambda dy: ({backward})\n"
        (tmp_path / "mine.py").write_text(OPS + mine)
        checked = cli("gradcheck", "mine.py")
        assert checked.status == status and f"{3 - status} of 3 agree" in checked.out


def test_an_op_whose_inputs_cannot_be_guessed_does_not_stop_the_rest(cli, tmp_path):
    odd = "@op\ndef odd(x, axis):\n    return x.cumsum(axis), None\n"
    (tmp_path / "mine.py").write_text(OPS + odd)
    result = cli("gradcheck", "mine.py")
    assert result.status == 1 and "2 of 3" in result.out and "{odd: (x, axis,)}" in result.out


def test_a_file_with_no_ops_does_not_pass(cli, tmp_path):
    (tmp_path / "mine.py").write_text("def square(x):\n    return x * x\n")
    result = cli("gradcheck", "mine.py")
    assert result.status == 2 and "@op" in result.err


@pytest.mark.parametrize(
    ("function", "story"),
    [
        (
            lambda x: (x - 1).log().exp().sum(),
            r"^log \(test_diagnoses.py, line \d+\) made the first",
        ),
        (lambda x: (x.log() * 0).sum(), "^multiply .* made the first NaN.*∞, last made by log"),
        (lambda x: (x * np.nan).sum(), "^multiply .* was given NaN in argument 1"),
        (lambda x: x.sqrt().sum(), r"^the backward of power \(test_diag.* an infinite gradient"),
        (lambda x: (x.sqrt() * 0).sum(), "^the backward of power .* the first NaN"),
    ],
)
def test_the_first_nan_is_traced_to_its_op(function, story):
    with pytest.raises(FloatingPointError, match=story), detect_anomaly():
        function(Tensor([0.0, 2.0], requires_grad=True)).backward()


def test_a_norm_of_zeros_is_no_anomaly():
    x = Tensor([0.0, 0.0], requires_grad=True)
    with detect_anomaly():
        (x.norm() + x.std()).backward()
    assert x.grad.tolist() == [0, 0]


def test_a_healthy_model_runs_the_same_under_detect_anomaly():
    config = minitfm.TransformerConfig(vocab_size=7, d_model=4, heads=2, layers=1, d_ff=4)
    model, batch = minitfm.Transformer(config, 0), ([[4, 3, 0]], [[2, 5, 3, 0]])
    plain = minitfm.gradients(model.loss(*batch), model.parameters())
    with detect_anomaly():
        watched = minitfm.gradients(model.loss(*batch), model.parameters())
    np.testing.assert_equal(watched, plain)


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("@op\ndef f(x):\n    return 2 * x", "return y, backward"),
        ("raise SystemExit", "calls exit"),
        ("def f(:", "line 2"),
    ],
)
def test_a_file_that_cannot_be_checked_gets_a_message_and_does_not_pass(cli, code, advice):
    with open("mine.py", "w") as file:
        file.write(f"from minitfm import op\n{code}\n")
    refused = cli("gradcheck", "mine.py", "--device", "cpu")
    assert refused.status == 2 and advice in refused.err

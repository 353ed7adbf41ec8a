"""What is typed on a tensor gives PyTorch's answer, or an error that says what to write."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minitfm
from minitfm import InputError, LanguageModel, LanguageModelConfig, Tensor, nn, no_grad, ops
from minitfm.context import overriding
from minitfm.ops.equations import EQUATIONS

INF = float("inf")


def leaf(values, dtype=float):
    return Tensor(np.array(values, dtype), requires_grad=True)


def value_and_slope(function, x):
    y = function(x)
    y.sum().backward()
    return y.tolist(), x.grad.tolist()


def test_equality_is_elementwise():
    x = leaf([4, 1, 0])
    assert (Tensor([4, 5, 0]) == 0).tolist() == [False, False, True]
    assert (np.array([4, 5, 0]) != x).tolist() == [False, True, False]
    assert value_and_slope(lambda x: x * (x != 1), x) == ([4, 0, 0], [1, 0, 1])


def test_in_sets_and_dictionaries_a_tensor_is_equal_only_to_itself():
    a, twin = leaf([1, 2]), leaf([1, 2])
    assert {a: 1, twin: 2}[a] == 1 and len({a, twin, a}) == 2 and a in [None, a]
    assert Tensor(2.0) == Tensor(2.0) and 2 in a and 3 not in a
    with pytest.raises(ValueError, match="ambiguous"):
        bool(a == twin)


def test_an_update_in_place_changes_the_weights():
    weights = [leaf([1, 2]), nn.Parameter([3.0])]
    sum((w * w).sum() for w in weights).backward()
    with no_grad():
        for w in weights:
            w -= 0.25 * w.grad
            w.grad.zero_()
    assert [w.tolist() for w in weights] == [[0.5, 1], [1.5]] and not weights[0].grad.any()
    with pytest.raises(TypeError, match="no_grad"):
        w -= 0.25 * w.grad


def test_a_view_and_a_row_write_through():
    table, weight = minitfm.ones(2, 2), nn.Parameter(np.ones((2, 2)))
    flat = table.view(-1)
    flat += 1
    with no_grad():
        for row in (*table, *weight):
            row /= row.sum()
        weight[0] -= 0.5
        weight.sub_(minitfm.ones(2), alpha=2)
    assert table.tolist() == [[0.5, 0.5]] * 2 and weight.tolist() == [[-2, -2], [-1.5, -1.5]]


def test_a_parameter_stays_one():
    layer = nn.Linear(2, 2)
    assert layer.weight.to("cpu") is layer.weight
    with pytest.raises(TypeError, match="Wrap"):
        layer.weight = layer.weight * 2


def test_layers_start_in_training_mode_and_built_in_models_in_evaluation():
    ones, ids = minitfm.ones(99), np.array([[1, 2, 3]])
    assert not nn.Sequential(nn.Dropout(0.5))(ones).all() and nn.Dropout(0.5).eval()(ones).all()
    model = LanguageModel(LanguageModelConfig(vocab_size=9, d_model=8, heads=2, dropout=0.5))
    assert model(ids).equal(model(ids)) and not model.train()(ids).equal(model(ids))
    assert minitfm.dropout_on(1)(model)(ids).equal(minitfm.dropout_on(1)(model)(ids))


def test_a_buffer_stays_one_and_settings_have_both_names():
    layer = nn.LayerNorm(2)
    layer.register_buffer("mean", minitfm.zeros(2))
    layer.mean, layer.eps = layer.mean + layer.gain, 0.5
    assert layer.state_dict()["mean"].tolist() == [1, 1] and layer.epsilon == 0.5


def test_adding_to_an_activation_changes_it_under_all_its_names():
    x = leaf([1, 2])
    hidden = other_name = x.exp()
    hidden += x
    other_name.sum().backward()
    assert_allclose(x.grad, np.exp([1, 2]) + 1)


@pytest.mark.parametrize("kind", [np.array, Tensor, leaf, minitfm.tensor])
def test_backward_uses_the_values_that_forward_saw(kind):
    x, c, places = leaf([1, 1]), kind([2.0, 3.0]), np.array([0, 0])
    y = (x * c).sum() + (x * c[:1]).sum() + x[places].sum()
    with no_grad():
        c[...], places[...] = 100, 1
    y.backward()
    assert x.grad.tolist() == [2 + 2 + 2, 3 + 2]


def test_a_step_between_forward_and_backward_spoils_nothing(rng):
    layer, x = nn.Linear(2, 2, rng), leaf([[1, 2]], np.float32)
    before = layer.weight.numpy().copy()
    y = layer(x).sum() + (x @ layer.weight.T).sum()
    layer.weight.data *= 5
    y.backward()
    assert_allclose(x.grad[0], before.sum(1) + before.sum(0), rtol=1e-6)


def test_an_array_of_exponents():
    assert value_and_slope(lambda x: x ** np.arange(3), leaf([0, 0, 0])) == ([1, 0, 0], [0, 1, 0])
    assert value_and_slope(lambda x: x ** np.array([2, 3]), leaf([-2, -3])) == ([4, -27], [-4, 27])


def test_a_relu_stops_an_infinite_slope():
    assert value_and_slope(lambda x: ops.relu(x) ** 0.5, leaf([-1, 4])) == ([0, 2], [0, 0.25])


def test_a_sigmoid_keeps_its_digits_far_from_zero():
    value, slope = value_and_slope(lambda x: -ops.sigmoid(x).log(), leaf(-20, np.float32))
    assert (value, slope) == (pytest.approx(20), pytest.approx(-1))
    assert ops.sigmoid(Tensor([-1e4, 1e4])).tolist() == [0, 1]


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_a_number_after_softmax_is_never_taken_for_a_mask(axis, rng):
    x = Tensor(rng.standard_normal((2, 2)))
    for y in (minitfm.softmax(x, axis), x.softmax(axis), ops.softmax(x, dim=axis)):
        assert_allclose(y.numpy().sum(axis), 1)
    with pytest.raises(InputError, match=f"dim={axis}"):
        ops.softmax(x, axis)


@pytest.mark.parametrize("overrides", [{}, EQUATIONS], ids=["fused", "equations"])
@pytest.mark.parametrize("mask", [[0, 0, -INF], [0, 0, -1e9], [0.0, 0.0, 0.0], [0, 0, -10000]])
def test_an_additive_mask_is_refused(mask, overrides):
    x = Tensor(np.ones((1, 3, 2)))
    with overriding(overrides):
        with pytest.raises(InputError, match="mask == 0"):
            ops.softmax(Tensor(np.zeros(3)), np.array(mask))
        with pytest.raises(InputError, match="mask == 0"):
            ops.attention(x, x, x, Tensor(mask), 1)


@pytest.mark.parametrize("hidden", [np.nan, INF, -INF])
def test_what_lies_under_a_mask_does_not_matter(hidden):
    x = leaf([1, 1, hidden])
    y = ops.softmax(x, np.array([True, True, False]))
    y[0].backward()
    assert (y.tolist(), x.grad.tolist()) == ([0.5, 0.5, 0], [0.25, -0.25, 0])
    assert np.isnan(ops.softmax(Tensor([np.nan, 1]), np.ones(2, bool)).numpy()).all()


def test_a_token_that_is_ruled_out_costs_nothing():
    loss, slopes = value_and_slope(lambda z: ops.cross_entropy(z, [1]), leaf([[0, 1, -INF]]))
    assert loss == pytest.approx(0.3133, abs=1e-4)
    assert slopes[0] == pytest.approx([0.2689, -0.2689, 0], abs=1e-4)


@pytest.mark.parametrize("is_projected", [False, True])
def test_targets(is_projected, rng):
    def loss(z, targets):
        if is_projected:
            return ops.projected_cross_entropy(z, Tensor(np.eye(3)), np.array(targets))
        return ops.cross_entropy(z, np.array(targets))

    z = leaf(rng.standard_normal((4, 3)))
    value, slopes = value_and_slope(lambda z: loss(z, [0, -100, 2, -100]), z)
    assert value == pytest.approx(loss(z[::2], [0, 2]).item()) and slopes[1] == [0, 0, 0]
    for targets, advice in [([0, -1, 0, 0], "-100"), ([0, 3, 0, 0], "0 to 2"), ([1], "as many")]:
        with pytest.raises(InputError, match=advice):
            loss(z, targets)


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda x: ops.concatenate([x, x]), r"minitfm.cat\(\[a, b\]"),
        (lambda x: np.stack([x, x]), "minitfm.stack"),
        (lambda x: np.concatenate([x, x]), "minitfm.cat"),
        (lambda x: np.where(x > 0, x, 0), "minitfm.where"),
        (np.sum, "minitfm.sum"),
        (np.exp, "minitfm.exp"),
        (lambda x: np.array([x, x]), "minitfm.stack"),
        (lambda x: Tensor([x[0], x[1]]), "minitfm.stack"),
        (lambda x: x.masked_fill_(x > 0, 0), "no_grad"),
        (lambda x: (y := x * 2)[:1].add_(y.sum()), r"x\[0\] = x\[0\] \+ y"),
        (lambda x: (y := minitfm.eye(2)).sub_(y[0]), "clone"),
        (lambda x: minitfm.ones(2, 3, 4).T, "x.mT"),
        (lambda x: x.var(axis=0), "correction=0"),
        (lambda x: x.repeat(2, axis=0), "repeat_interleave"),
        (lambda x: x.masked_fill(x, 0), "mask == 0"),
        (lambda x: x - x.max(0), r"\.values"),
        (lambda x: Tensor(2, 3), r"zeros\(2, 3\)"),
        (lambda x: nn.Linear(2, 2, False), "bias=False"),
        (lambda x: minitfm.load("m.pt", map_location="cpu"), "load_weights"),
        (lambda x: nn.Conv2d, "patches"),
        (lambda x: nn.Transformer, "minitfm.Transformer"),
        (lambda x: minitfm.utils.data.DataLoader, "randperm"),
        (lambda x: ops.linear(x, minitfm.ones(3, 2)), "transpose of PyTorch's"),
        (lambda x: nn.Embedding(5, 2, padding_idx=0), "masks"),
        (lambda x: minitfm.SGD([x], lr=0.1, momentum=0.9), "minitfm.optim.SGD"),
        (lambda x: nn.MultiheadAttention(4, 2), "SelfAttention"),
        (lambda x: minitfm.optim.Adam([x], lr=-1), "at least 0"),
        (lambda x: minitfm.optim.Adam([]), "list of tensors"),
        (lambda x: minitfm.SGD([x * 2], lr=0.1), "no op made"),
        (lambda x: nn.Parameter(Tensor(4)), r"zeros\(4\)"),
        (
            lambda x: nn.functional.scaled_dot_product_attention(*[x[None]] * 3, Tensor([[1]])),
            "bool",
        ),
        (lambda x: minitfm.SGD(x, lr=0.1), "list of tensors"),
    ],
)
def test_what_cannot_work_says_what_to_write(mistake, advice):
    with pytest.raises((TypeError, AttributeError, ValueError), match=advice):
        mistake(leaf([1, 2]))


def test_numpy_may_have_the_values_when_no_gradient_is_lost():
    x = leaf([1, -2])
    assert np.argmax(x) == 0 and np.sum(x.detach()) == -1 and np.zeros_like(x).tolist() == [0, 0]
    with no_grad():
        assert np.stack([x, x]).tolist() == [[1, -2], [1, -2]]


def test_max_and_min_along_an_axis_are_numpys(rng):
    values = rng.standard_normal((3, 4))
    for call in (lambda x: x.min(axis=0), lambda x: x.max(axis=1, keepdims=True)):
        assert_array_equal(call(Tensor(values)).numpy(), call(values))


def test_a_grad_is_a_tensor_that_numpy_accepts():
    x = leaf([3, 4])
    (x * x / 2).sum().backward()
    x.data -= 0.5 * x.grad
    assert x.grad.norm().item() == np.linalg.norm(x.grad) == 5
    assert type(x.data) is np.ndarray and x.tolist() == [1.5, 2]


def test_float64_meets_float32(rng):
    layer, x = nn.Linear(2, 2, rng), leaf([[1, 2]])
    layer(x).sum().backward()
    assert layer.weight.grad.tolist() == [[1, 1], [2, 2]]
    assert (layer.weight.grad.dtype, x.grad.dtype) == (np.float32, np.float64)
    assert (Tensor([1.0]).dtype, minitfm.tensor([1.0]).dtype) == (np.float64, np.float32)


def test_the_solution_to_exercise_7_trains_in_float32(rng):
    solution = Path(__file__).parents[1] / "lessons" / "solutions" / "07_attention.py"
    q, k, v = (leaf(x, np.float32) for x in rng.standard_normal((3, 2, 4)))
    runpy.run_path(str(solution))["attention"](q, k, v).sum().backward()
    assert q.grad.dtype == np.float32 and v.grad.sum() == pytest.approx(8)


def test_a_language_model_leaves_out_padding_under_its_mask():
    config = LanguageModelConfig(vocab_size=9, d_model=8, heads=2, layers=1, d_ff=8, context=8)
    model, ids = LanguageModel(config, 0), np.array([[4, 5, 6, 7], [8, 5, 0, 0]])
    by_rows = (3 * model.loss(ids[:1]) + model.loss(ids[1:, :2])) / 4
    assert model.loss(ids, mask=ids != 0).item() == pytest.approx(by_rows.item())


def network():
    return nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 1))


def test_a_beginners_whole_program(tmp_path):
    minitfm.manual_seed(3)
    model, x = network(), minitfm.tensor([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
    y, optimizer = minitfm.tensor([[0.0], [1.0], [1.0], [0.0]]), minitfm.Adam(model.parameters())
    optimizer.lr = 0.05
    for _ in range(150):
        model.zero_grad()
        (loss := nn.MSELoss()(model(x), y)).backward()
        optimizer.step()
    assert f"{loss:.2f}" == "0.00" and float(loss) < 1e-3

    minitfm.save(model.state_dict(), tmp_path / "xor.pt")
    other = network()
    assert not other(x).equal(model(x))
    other.load_state_dict(minitfm.load_weights(tmp_path / "xor.pt"))
    assert other(x).equal(model(x))


def test_a_seed_repeats_the_weights_and_two_layers_still_differ():
    def weights():
        minitfm.manual_seed(1)
        return [nn.Linear(2, 2).weight.tolist() for _ in range(2)]

    first, second = weights()
    assert first != second and weights() == [first, second]


def test_weights_that_cannot_be_used_say_why(tmp_path):
    file = tmp_path / "weights"
    minitfm.save(nn.Linear(2, 3), file)
    with pytest.raises(InputError, match="load_weights"):
        minitfm.load(file)
    with pytest.raises(InputError, match="transpose"):
        nn.Linear(3, 2, bias=False).load_state_dict({"weight": np.ones((2, 3))})
    with pytest.raises(InputError, match="state_dict"):
        minitfm.save({"optimizer": minitfm.SGD([leaf(1)], 0.1)}, file)
    assert minitfm.load_weights(file).keys() == {"weight", "bias"}
    file.write_bytes(file.read_bytes()[:-4])
    with pytest.raises(InputError, match="weights"):
        minitfm.load_weights(file)

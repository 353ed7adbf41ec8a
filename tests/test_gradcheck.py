import importlib
import operator
import pkgutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from small_runs import values_of

import minitfm
from minitfm import GradientError, Tensor, gradcheck, nn, op, ops
from minitfm.autograd import Op
from minitfm.debug.cases import all_cases

CASES = all_cases()
OP_CASES = [case for case in CASES if isinstance(case.function, Op)]
sizes = st.integers(1, 4)
shapes = hnp.array_shapes(min_dims=0, max_dims=3, max_side=3)


def random(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def defined_in(*packages):
    for package in packages:
        for found in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
            yield from vars(importlib.import_module(found.name)).values()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_every_case_passes_with_no_element_excused(case):
    report = case.check()
    assert report.slopes > 0 and not report.kinks and report.worst_error < 1e-7


def test_every_op_has_a_case():
    everything = defined_in(minitfm.ops, minitfm.nn, minitfm.models)
    defined = {value for value in everything if isinstance(value, Op)}
    assert len(defined) > 20
    checked = {getattr(case.function, "func", case.function) for case in CASES}
    assert {o.name for o in defined - checked} == set()


def test_every_layer_and_model_has_a_case():
    layers = {
        value
        for value in defined_in(minitfm.nn, minitfm.models)
        if isinstance(value, type) and issubclass(value, nn.Module) and "forward" in vars(value)
    }
    checked = [getattr(case.function, "__self__", case.function) for case in CASES]
    assert len(layers) > 10
    assert [c.__name__ for c in layers if not any(isinstance(m, c) for m in checked)] == []


def test_a_model_case_covers_every_parameter():
    case = next(case for case in CASES if case.name == "Transformer, pre-norm, untied")
    assert case.check().slopes == case.function.__self__.parameter_count()


@pytest.mark.parametrize("factor", [0, -1, 2, 1.0001], ids=["zeroed", "flipped", "doubled", "near"])
@pytest.mark.parametrize("case", OP_CASES, ids=lambda case: case.name)
def test_a_wrong_backward_planted_in_any_input_of_any_op_is_caught(case, factor):
    def planted(position):
        @op
        def wrong(*arrays):
            y, backward = case.function.on_arrays(*arrays)
            return y, lambda dy: tuple(
                share * factor if i == position else share for i, share in enumerate(backward(dy))
            )

        return wrong

    for position, value in enumerate(case.inputs):
        if isinstance(value, np.ndarray) and value.dtype.kind == "f":
            with pytest.raises(GradientError, match=f"argument {position}"):
                gradcheck(planted(position), *case.inputs, sample=2)


def test_a_softmax_whose_backward_returns_zeros_fails():
    @op
    def softmax(x):
        return ops.softmax.on_arrays(x)[0], lambda dy: (dy * 0,)

    with pytest.raises(GradientError):
        gradcheck(softmax, random(5))


def test_a_failure_names_the_input_the_element_and_both_values():
    @op
    def weighted_sum(good, bad):
        slopes = np.array([[3.0, 3.0], [3.0, 6.0]])
        return (good + 3 * bad).sum(), lambda dy: (np.full((2, 2), dy), slopes * dy)

    with pytest.raises(GradientError, match=r"for bad\[1, 1\]") as caught:
        gradcheck(weighted_sum, random(2, 2), random(2, 2))
    words = str(caught.value).replace(",", "").split()
    claimed, measured = float(words[words.index("gives") + 1]), float(words[-1])
    assert claimed == pytest.approx(2 * measured)


@pytest.mark.parametrize("sample", [None, 1])
@pytest.mark.parametrize("fault", [np.nan, np.inf, 0.0])
@pytest.mark.parametrize("scale", [1e-12, 1.0, 1e12])
def test_one_wrong_element_is_caught_at_any_scale(scale, fault, sample):
    @op
    def scaled(x):
        return x * scale, lambda dy: (np.where(np.arange(20) == 7, fault, dy * scale),)

    with pytest.raises(GradientError):
        gradcheck(scaled, random(20), sample=sample)


def test_a_wrong_parameter_gradient_is_named(rng):
    class Forgetful(nn.Linear):
        def forward(self, x):
            return x @ self.weight + self.bias.detach()

    with pytest.raises(GradientError, match=r"for bias\[0\]"):
        gradcheck(Forgetful(2, 2, rng), random(3, 2))


def test_float32_is_checked_in_float64_and_left_unchanged(rng):
    layer, x = nn.FeedForward(3, 4, rng), Tensor(random(2, 3).astype(np.float32))
    before = values_of(layer)
    assert gradcheck(layer, x).worst_error < 1e-8
    assert x.dtype == np.float32 and x.grad is None
    np.testing.assert_equal(values_of(layer), before)
    assert all(p.dtype == np.float32 and p.grad is None for p in layer.parameters())


def test_a_kink_is_named_as_a_kink():
    with pytest.warns(UserWarning, match=r"x\[1\] is at a kink"):
        report = gradcheck(ops.relu, np.array([-1.0, 0.0, 2.0]))
    assert report.slopes == 2 and len(report.kinks) == 1


def test_a_kink_does_not_excuse_an_impossible_slope():
    @op
    def relu(x):
        return np.maximum(x, 0), lambda dy: (5 * dy,)

    with pytest.raises(GradientError, match="kink"):
        gradcheck(relu, np.zeros(1))


def test_dropout_is_checked_switched_on_with_a_fixed_mask():
    layer, outputs = nn.Dropout(0.5), []

    def function(x):
        outputs.append(layer(x))
        return outputs[-1]

    gradcheck(function, np.ones(20))
    (mask,) = {tuple(output.numpy() == 0) for output in outputs}
    assert any(mask) and not all(mask)


def test_checking_nothing_is_an_error():
    with pytest.raises(ValueError, match="floating-point"):
        gradcheck(ops.exp, np.array([1, 2]))
    with pytest.raises(ValueError, match="made from its inputs"):
        gradcheck(lambda x: x.detach(), np.ones(2))


@given(
    hnp.mutually_broadcastable_shapes(num_shapes=2, max_dims=3, max_side=3),
    st.sampled_from([operator.add, operator.sub, operator.mul, operator.truediv, operator.pow]),
)
def test_arithmetic_under_any_broadcast(shapes, function):
    a, b = (np.asarray(abs(random(*shape)) + 0.5) for shape in shapes.input_shapes)
    assert gradcheck(function, a, b).slopes == a.size + b.size


@given(hnp.mutually_broadcastable_shapes(signature=np.matmul.signature, max_dims=2, max_side=3))
def test_matmul_under_any_broadcast(shapes):
    a, b = (random(*shape) for shape in shapes.input_shapes)
    assert gradcheck(operator.matmul, a, b).slopes == a.size + b.size


@given(shapes, st.booleans(), st.data())
def test_sums_and_means_over_any_axes(shape, keepdims, data):
    axis = data.draw(st.none() | hnp.valid_tuple_axes(len(shape), min_size=1)) if shape else None
    x = np.asarray(random(*shape))
    assert Tensor(x).mean(axis, keepdims).numpy() == pytest.approx(x.mean(axis, keepdims=keepdims))
    assert gradcheck(lambda x: x.mean(axis, keepdims), x).slopes == x.size


@given(hnp.array_shapes(max_dims=3, max_side=3), st.data())
def test_any_index(shape, data):
    key = data.draw(
        hnp.basic_indices(shape, allow_newaxis=True)
        | hnp.integer_array_indices(shape)
        | hnp.arrays(bool, shape)
    )
    assert gradcheck(lambda x: x[key], random(*shape)).slopes == np.prod(shape)


@given(sizes, sizes, sizes, st.integers(1, 2), st.integers(1, 2), st.data())
def test_attention_at_any_size_under_any_mask(batch, queries, keys, heads, d_k, data):
    mask_shape = [data.draw(st.sampled_from([1, n])) for n in (batch, heads, queries, keys)]
    mask = data.draw(hnp.arrays(bool, tuple(mask_shape)))
    q, (k, v) = random(batch, queries, heads * d_k), random(2, batch, keys, heads * d_k)
    assert gradcheck(ops.attention, q, k, v, mask, heads, sample=4).slopes >= 3


@given(hnp.array_shapes(min_dims=1, max_dims=3, max_side=4))
def test_row_wise_ops_at_any_shape(shape):
    x, width = random(*shape), shape[-1]
    targets = np.arange(x.size // width).reshape(shape[:-1]) % 3
    for function, *others in [
        (ops.layer_norm, random(width), random(width)),
        (ops.linear, random(width, 2), random(2)),
        (ops.softmax,),
        (ops.projected_cross_entropy, random(3, width), targets, None, 0.1),
    ]:
        assert gradcheck(function, x, *others, sample=4).slopes > 0

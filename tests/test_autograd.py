import gc
import sys
import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from minitfm import Tensor, gradients, no_grad, op, ops


def leaf(values):
    return Tensor(values, requires_grad=True)


def test_a_shared_value_gets_the_sum_and_each_backward_runs_once():
    calls = []

    @op
    def plus(a, b):
        def backward(dy):
            calls.append(dy.item())
            return dy, dy

        return a + b, backward

    a = leaf(1)
    b = plus(a, a)
    plus(b, b).backward()
    assert a.grad == 4
    assert calls == [1, 2]


@pytest.mark.parametrize("differentiate", [True, False])
def test_a_very_deep_graph_is_walked_and_freed_without_recursion(differentiate):
    x = y = leaf(0.0)
    for _ in range(30_000):
        y = y + 1
    assert y.item() == 30_000
    if differentiate:
        y.backward()
        assert x.grad == 1
    watched = weakref.ref(x)
    del x, y
    assert watched() is None


def test_backward_twice_is_a_clear_error_and_changes_nothing():
    a, b, d = leaf(1.0), leaf(2.0), leaf(1.0)
    total = a + b
    e, other = total * d, total * a
    e.backward()
    for again in (e, other):
        with pytest.raises(RuntimeError, match="run the forward pass again"):
            again.backward()
    assert a.grad == 1


def test_gradients_add_up_over_separate_graphs():
    a = leaf(1.0)
    (a * 2).backward()
    (a * 3).backward()
    assert a.grad == 5


def test_broadcast_gradients_have_their_inputs_shapes():
    column, row = leaf(np.ones((4, 1))), leaf(np.ones((1, 4)))
    (column * row).sum().backward()
    assert_array_equal(column.grad, np.full((4, 1), 4.0), strict=True)
    assert_array_equal(row.grad, np.full((1, 4), 4.0), strict=True)


def test_vector_times_matrix():
    x, w = leaf([1, 2]), leaf(np.ones((2, 3)))
    (x @ w).sum().backward()
    assert x.grad.tolist() == [3, 3]
    assert w.grad.tolist() == [[1, 1, 1], [2, 2, 2]]


def test_repeated_indices_each_send_a_gradient():
    x, table = leaf([5.0, 6.0]), leaf(np.zeros((4, 2)))
    x[[0, 0]].sum().backward()
    ops.embedding(table, np.array([2, 2, 2])).sum().backward()
    assert x.grad.tolist() == [2, 0]
    assert table.grad.tolist() == [[0, 0], [0, 0], [3, 3], [0, 0]]


@pytest.mark.parametrize(("exponent", "slope"), [(0, 0), (1, 1), (2, 0)])
def test_powers_of_zero(exponent, slope):
    x = leaf(0.0)
    (x**exponent).backward()
    assert x.grad == slope


@pytest.mark.parametrize("symbol", ["+", "-", "*", "/", "@", "**"])
@pytest.mark.parametrize("left", [np.array([2.0, 3.0]), [2, 3]])
def test_an_array_on_the_left_gives_a_tensor_of_the_same_precision(symbol, left):
    values = np.array([4, 5], np.float32)
    x = leaf(values)
    result = eval(f"left {symbol} x")
    assert isinstance(result, Tensor) and result.dtype == np.float32
    assert_allclose(result.numpy(), eval(f"left {symbol} values"), rtol=1e-6)
    result.sum().backward()
    assert x.grad.dtype == np.float32


def test_a_float64_scalar_does_not_widen_a_float32_tensor():
    x = leaf(np.ones(2, np.float32))
    assert (np.float64(0.5) * x / np.sqrt(2) + 1).mean().dtype == np.float32
    wide = x + leaf(np.ones(2))  # of two tensors, the finer precision wins
    wide.sum().backward()
    assert (wide.dtype, x.grad.dtype) == (np.float64, np.float32)


def test_whole_number_tensors_do_not_truncate_the_other_operand():
    assert (Tensor([1, 2]) * 0.5).numpy().tolist() == [0.5, 1]
    x = leaf(np.ones(2, np.float32))
    (Tensor([1, 2]) * x * Tensor([True, False])).sum().backward()
    assert x.grad.tolist() == [1, 0]


def test_pytorchs_spelling():
    x = leaf(np.arange(6.0).reshape(2, 3))
    assert x.sum(dim=1, keepdim=True).numpy().tolist() == [[3], [12]]
    assert x.mean(0).numpy().tolist() == [1.5, 2.5, 3.5]
    assert x.T.shape == x.reshape(3, 2).shape == x.reshape((3, -1)).shape == (3, 2)
    assert x[x > 3].numpy().tolist() == [4, 5]
    assert not x.detach().requires_grad
    assert repr(leaf([1.5])) == "Tensor([1.5], requires_grad=True)"


def test_a_weight_is_never_changed_while_ops_are_recorded():
    x = leaf([1.0])
    with pytest.raises(TypeError, match="no_grad"):
        x += 1
    with pytest.raises(TypeError, match="no_grad"):
        x[0] = 2
    assert x.tolist() == [1]


def test_a_sum_is_a_few_python_calls():
    a, b, calls = leaf([1.0]), leaf([2.0]), []
    sys.setprofile(lambda frame, event, _: calls.append(event == "call"))
    try:
        a + b
    finally:
        sys.setprofile(None)
    assert 0 < sum(calls) <= 20


def test_grads_are_separate_writable_arrays():
    a, b = leaf([1.0, 2.0]), leaf([3.0, 4.0])
    (a + b).sum().backward()
    a.grad *= 2
    assert b.grad.tolist() == [1, 1]


def test_no_grad_records_nothing_and_only_in_its_own_thread():
    x, seen = leaf(1.0), []
    with no_grad():
        assert not (x * 2).requires_grad
        thread = threading.Thread(target=lambda: seen.append((x * 2).requires_grad))
        thread.start()
        thread.join()
        with pytest.raises(RuntimeError, match="outside no_grad"):
            (x * 2).backward()
    assert seen == [True] and (x * 2).requires_grad


def test_gradients_returns_them_for_any_tensor_and_stores_nothing():
    x, unused = leaf(3.0), leaf([1.0, 1.0])
    square = x * x
    dx, dsquare, dunused = gradients(square * 5, [x, square, unused])
    assert (dx, dsquare, dunused.tolist()) == (30, 5, [0, 0])
    assert x.grad is None


def test_memory_returns_with_the_garbage_collector_off():
    gc.disable()
    try:
        hidden = ops.tanh(leaf(np.ones(3)))
        kept_for_backward = weakref.ref(hidden.data)
        loss = (hidden * 2).sum()
        del hidden
        assert kept_for_backward() is not None
        loss.backward()
        assert kept_for_backward() is None
    finally:
        gc.enable()


def test_backward_from_many_numbers_needs_an_upstream_gradient():
    x = leaf([1.0, 2.0])
    with pytest.raises(ValueError, match=r"\.sum\(\)"):
        (x * x).backward()
    with pytest.raises(ValueError, match="shape"):
        (x * x).backward(np.ones(3))
    (x * x).backward([1, 10])
    assert x.grad.tolist() == [2, 40]


@pytest.mark.parametrize(
    ("backward", "message"),
    [
        (lambda dy: (dy.sum(),), r"is \(2,\), but .* of \(\)"),
        (lambda dy: (1.0,), r"is \(2,\), but .* of \(\)"),
        (lambda dy: (np.ones((3, 2)),), "not summed"),
        (lambda dy: dy, "must return a tuple"),
        (lambda dy: (), "no gradient for argument 0"),
        (None, "return result, backward"),
    ],
)
def test_mistakes_in_an_op_are_named(backward, message):
    @op
    def mine(x):
        return x * 1, backward

    with pytest.raises(TypeError, match=f"mine: .*{message}"):
        mine(leaf(np.ones(2, np.float32))).sum().backward()


def test_a_tensor_given_by_keyword_is_refused_rather_than_left_without_a_gradient():
    with pytest.raises(TypeError, match="by position"):
        ops.linear(leaf([1.0]), leaf([[1.0]]), bias=leaf([1.0]))

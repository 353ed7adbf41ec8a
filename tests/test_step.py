"""Optimizers, schedules, and one training step however it is divided."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from small_runs import values_of
from threadpoolctl import threadpool_info

from minitfm import SGD, Adam, Tensor, Transformer, TransformerConfig
from minitfm.data.batching import Batch, pad
from minitfm.nn.utils import clip_grad_norm
from minitfm.ops.noise import dropout_seed
from minitfm.optim import schedules
from minitfm.parallel.threads import cpu_workers
from minitfm.training.step import plain_step, train_step

BATCH = Batch(
    pad([[4, 5, 3], [6, 3], [7, 7, 4, 3], [5, 3], [4, 3]]),
    pad([[2, 5, 3], [2, 6, 6, 7, 4, 3], [2, 3], [2, 4, 5, 3], [2, 7, 3]]),
)


def small_model(dropout=0.0):
    config = TransformerConfig(vocab_size=8, d_model=8, heads=2, layers=1, d_ff=8, dropout=dropout)
    return Transformer(config).astype(np.float64)


@pytest.mark.parametrize(("step", "rate"), [(1, 1.7469e-7), (4000, 6.9877e-4), (16_000, 3.4939e-4)])
def test_the_papers_schedule(step, rate):
    peak = schedules.paper_peak(512, 4000)
    found = schedules.learning_rate("inverse_sqrt", step, peak, 4000, total=100_000)
    assert found == pytest.approx(rate, rel=1e-4)


@pytest.mark.parametrize("schedule", ["inverse_sqrt", "linear", "constant"])
@pytest.mark.parametrize("warmup", [0, 4000])
@pytest.mark.parametrize("total", [1, 7, 200])
def test_a_short_run_is_never_spent_warming_up(schedule, warmup, total):
    rates = [schedules.learning_rate(schedule, n, 1.0, warmup, total) for n in range(1, total + 1)]
    assert max(rates) == 1 and np.argmax(rates) <= total / 10 and min(rates) > 0


def test_the_linear_schedule_holds_then_falls_to_nothing():
    rates = [schedules.linear(step, 1.0, 50, 1000) for step in (25, 50, 401, 701, 1000)]
    assert rates == pytest.approx([0.5, 1, 1, 0.5, 1 / 600])


def test_adams_first_step_is_the_learning_rate_whatever_the_gradient():
    x, untouched = Tensor(np.zeros(3), requires_grad=True), Tensor(1.0, requires_grad=True)
    optimizer = Adam([x, untouched], learning_rate=0.1)
    (x * [1000, -0.001, 0]).sum().backward()
    optimizer.step()
    assert_allclose(x.numpy(), [-0.1, 0.1, 0], rtol=1e-5)
    assert untouched.item() == 1


@pytest.mark.parametrize(("limit", "factor"), [(1, 0.2), (10, 1), (0, 1)])
def test_clipping_keeps_the_direction(limit, factor):
    a, b = Tensor(0.0, requires_grad=True), Tensor([0.0], requires_grad=True)
    (3 * a + 4 * b).sum().backward()
    assert clip_grad_norm([a, b], limit) == 5
    assert (a.grad.item(), b.grad.item()) == pytest.approx((3 * factor, 4 * factor))


@pytest.mark.parametrize(("threads", "accumulate"), [(2, 1), (1, 3), (2, 2), (3, 4)])
def test_threads_and_accumulation_give_the_step_of_the_whole_batch(threads, accumulate):
    whole, divided = small_model(), small_model()
    loss = whole.loss(*BATCH, smoothing=0.1)
    loss.backward()
    SGD(whole.parameters(), 0.5).step()
    with cpu_workers(threads, threads) as workers:
        optimizer = SGD(divided.parameters(), 0.5)
        result = train_step(
            divided, optimizer, BATCH, smoothing=0.1, accumulate=accumulate, workers=workers
        )
    assert result.loss == pytest.approx(loss.item(), abs=1e-12)
    for ours, expected in zip(divided.parameters(), whole.parameters(), strict=True):
        assert_allclose(ours.data, expected.data, atol=1e-12)


def test_the_plain_step_is_the_trainers_step():
    plain, trained = small_model(), small_model()
    first, second = Adam(plain.parameters(), 0.1), Adam(trained.parameters(), 0.1)
    for _ in range(3):
        loss = plain_step(plain, first, BATCH, clip=0.5)
        assert loss == train_step(trained, second, BATCH, clip=0.5).loss
    np.testing.assert_equal(values_of(plain), values_of(trained))


def test_a_frozen_weight_does_not_decay():
    model = small_model()
    before = model.embedding.table.requires_grad_(False).numpy().copy()
    train_step(model, Adam(model.parameters(), 0.1, weight_decay=1), BATCH)
    np.testing.assert_equal(model.embedding.table.numpy(), before)


def test_each_step_shard_and_seed_has_its_own_dropout():
    assert len({dropout_seed(*key) for key in np.ndindex(3, 3, 3)}) == 27
    model = small_model(dropout=0.3)
    optimizer = SGD(model.parameters(), 0.0)
    assert len({train_step(model, optimizer, BATCH).loss for _ in range(3)}) == 3


def test_a_gradient_that_is_not_finite_leaves_the_weights_alone():
    model = small_model()
    model.decoder[0].feed_forward.expand.bias.data[0] = np.nan
    before = values_of(model)
    assert np.isnan(train_step(model, Adam(model.parameters()), BATCH).loss)
    np.testing.assert_equal(values_of(model), before)


def test_workers_pass_on_an_error_and_restore_blas():
    def blas_threads():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    before = blas_threads()
    with pytest.raises(ZeroDivisionError), cpu_workers(2, 2) as workers:
        assert set(blas_threads()) <= {1}
        workers.map(lambda n: 1 / n, [1, 0, 2, 3])
    assert blas_threads() == before

import functools
import os
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from small_runs import values_of
from test_step import BATCH, small_model

from minitfm import Adam
from minitfm.parallel.forks import forked
from minitfm.parallel.threads import Workers, cpu_workers
from minitfm.training.step import loss_and_gradients, train_step

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")


def children():
    return set(map(int, Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()))


def new_run(accumulate=1):
    model = small_model(dropout=0.2).astype(np.float32)
    optimizer = Adam(model.parameters(), 0.01)
    return model, functools.partial(train_step, model, optimizer, accumulate=accumulate)


def forks_for(model, threads):
    parameters = model.parameters()
    return forked(functools.partial(loss_and_gradients, model, parameters), parameters, threads)


@pytest.mark.parametrize(("count", "accumulate"), [(2, 1), (3, 1), (2, 2), (7, 1)])
@pytest.mark.parametrize("kill", [False, True])
def test_forks_give_the_weights_of_threads_even_if_one_dies(count, accumulate, kill):
    expected, step = new_run(accumulate)
    with cpu_workers(count, count) as workers:
        results = [step(BATCH, workers=workers) for _ in range(4)]

    (model, step), before = new_run(accumulate), children()
    with cpu_workers(count, count) as threads, forks_for(model, threads) as workers:
        take_step = functools.partial(step, workers=workers)
        assert [take_step(BATCH) for _ in range(2)] == results[:2]
        if kill:
            os.kill(min(children() - before), signal.SIGKILL)
        assert [take_step(BATCH) for _ in range(2)] == results[2:]
    np.testing.assert_equal(values_of(model), values_of(expected))
    assert children() == before


def test_the_child_does_its_share_and_an_error_in_it_reaches_the_caller():
    (model, step), shards_seen_here = new_run(), []
    loss = model.loss
    model.loss = lambda *shard, **options: shards_seen_here.append(shard) or loss(*shard, **options)
    bad = BATCH._replace(source=BATCH.source.copy())
    bad.source[1, 0] = 99  # in the second shard
    with forks_for(model, Workers(2)) as workers:
        for _ in range(3):
            step(BATCH, workers=workers)
        assert len(shards_seen_here) == 3
        with pytest.raises(ValueError, match="token ids"):
            step(bad, workers=workers)

"""A training step on each path: it follows the CPU, and asks little of the host."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import cupy
import numpy as np
import pytest
from small_gpu_runs import Run, batch
from small_runs import values_of

from minitfm.cuda import step as step_module
from minitfm.cuda.precision import obstacle_to
from minitfm.data.batching import Batch
from minitfm.parallel.ranks import RankWorkers, World

# Two shapes that are already round, so that every path draws the CPU's dropout masks.
BATCHES = [batch(*[(3, 5, 4), (2, 7, 6)][i % 2], seed=i) for i in range(10)]


def assert_same_run(run, other, batches, rtol=1e-4):
    np.testing.assert_allclose(run.train(batches), other.train(batches), rtol)
    np.testing.assert_allclose(run.weights(), other.weights(), atol=rtol)
    assert run.optimizer.steps == other.optimizer.steps == len(batches)


@pytest.mark.parametrize("path", ["arrays", "kernels", "graphs"])
def test_ten_steps_follow_the_cpu_in_fp32(path):
    assert_same_run(Run("cuda", gpu_path=path), Run("cpu"), BATCHES)


@pytest.mark.parametrize("rule", ["muon", "adam", "sgd"])
def test_ten_steps_with_decay_follow_the_cpu_in_fp32(rule):
    recipe = {"optimizer": rule, "weight_decay": 0.5, "word_dropout": 0.3}
    assert_same_run(Run("cuda", gpu_path="graphs", **recipe), Run("cpu", **recipe), BATCHES)


@pytest.mark.parametrize("rule", ["adam", "muon"])
@pytest.mark.parametrize(("precision", "rtol"), [("tf32", 2e-3), ("fp16", 5e-3), ("bf16", 2e-2)])
def test_ten_steps_follow_the_cpu_in_fewer_bits(precision, rtol, rule):
    if obstacle := obstacle_to(precision):
        pytest.skip(obstacle)
    run = Run("cuda", gpu_path="graphs", precision=precision, optimizer=rule)
    losses, wanted = run.train(BATCHES)[:, 0], Run("cpu", optimizer=rule).train(BATCHES)[:, 0]
    np.testing.assert_allclose(losses, wanted, rtol)
    assert wanted[-1] < 0.85 * wanted[0]  # so a model that learned nothing would not pass
    assert {p.dtype for p in run.model.parameters()} == {np.dtype(np.float32)}


@pytest.mark.parametrize(
    "changes",
    [
        {"norm": "pre", "tie_embeddings": False, "layers": 2, "scale_attention": False},
        {"dropout": 0, "positions": "none", "clip": 0, "smoothing": 0},
        {"accumulate": 3, "dropout": 0},
        {"optimizer": "sgd"},
        {"optimizer": "muon", "accumulate": 2, "dropout": 0},
    ],
    ids=lambda changes: "-".join(changes),
)
def test_other_settings_follow_the_cpu(changes):
    assert_same_run(Run("cuda", gpu_path="graphs", **changes), Run("cpu", **changes), BATCHES[:4])


def test_turns_draw_the_masks_that_they_draw_on_the_cpu():
    run = Run("cuda", gpu_path="kernels", accumulate=2)
    assert_same_run(run, Run("cpu", accumulate=2), BATCHES[:2])


def test_sentences_of_several_tiles_are_replayed_too():
    batches = [batch(1, 96, 4, seed) for seed in range(2)]
    assert_same_run(Run("cuda", gpu_path="graphs"), Run("cpu"), batches)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_replay_equals_eager_over_changing_batches_rates_and_masks(precision, monkeypatch):
    if obstacle := obstacle_to(precision):
        pytest.skip(obstacle)
    shapes = [(3, 9, 4), (2, 7, 6), (3, 10, 4), (2, 7, 6), (1, 20, 9), (3, 9, 4), (1, 17, 9)]
    batches = [batch(*shape, seed) for seed, shape in enumerate(shapes)]
    replayed = Run("cuda", gpu_path="graphs", precision=precision)
    results = []
    for one in batches:
        results.append(replayed.train([one]))
        litter = [cupy.full(size, np.nan, "f") for size in (1, 100, 1000)]  # as validation would
    monkeypatch.setattr(step_module, "MOST_GRAPHS", 0)  # the same filler, but no replay
    eager = Run("cuda", gpu_path="graphs", precision=precision)
    # On a real GPU atomic additions come in any order, and in bf16 a last bit can then grow.
    rtol = 1e-5 if precision == "fp32" else 2e-3
    np.testing.assert_allclose(np.concatenate(results), eager.train(batches), rtol)
    assert not eager.step.chosen.replays
    assert sum(whole_step for whole_step, *_ in replayed.step.chosen.replays) == 3
    assert all(np.isnan(array.get()).all() for array in litter)


def test_filler_weighs_nothing():
    odd = [batch(17, 9, 4), batch(1, 11, 17)]
    assert [ids.shape for one in odd for ids in one.filled_out()] == [
        (18, 10),
        (18, 5),
        (1, 12),
        (1, 19),
    ]
    assert_same_run(Run("cuda", gpu_path="graphs", dropout=0), Run("cpu", dropout=0), odd)


def test_shapes_beyond_the_last_graph_still_train(monkeypatch):
    monkeypatch.setattr(step_module, "MOST_GRAPHS", 2)
    run = Run("cuda", gpu_path="graphs")
    assert_same_run(run, Run("cpu"), BATCHES[:4])
    assert len(run.step.chosen.replays) == 2


@pytest.mark.parametrize("precision", ["fp32", "fp16", "bf16"])
def test_what_a_step_asks_of_the_device(recording, precision):
    if obstacle := obstacle_to(precision):
        pytest.skip(obstacle)
    records, recipe = {}, {"optimizer": "muon", "weight_decay": 0.1, "word_dropout": 0.1}
    for path in ("arrays", "kernels", "graphs"):
        bits = "fp32" if path == "arrays" else precision
        run = Run("cuda", gpu_path=path, precision=bits, **recipe)
        run.step(BATCHES[0])
        with recording() as records[path]:
            run.step(BATCHES[2])
    launches = {path: len(r.launches) + len(r.gemms) for path, r in records.items()}
    assert launches["arrays"] >= 3 * max(launches["kernels"], launches["graphs"])

    for record in (records["kernels"], records["graphs"]):
        assert not record.downloads and not record.syncs
        assert not [launch.name for launch in record.launches if launch.uses_float64]
        inputs = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16"}[precision]
        assert {gemm.input_dtype for gemm in record.gemms} == {inputs}
    replayed = records["graphs"]
    assert replayed.replays == [launches["graphs"]]  # one graph, which holds every launch
    assert replayed.uploads == [32 + sum(ids.nbytes for ids in BATCHES[2])]

    with recording() as record:  # a new shape is recorded without a wait, too
        run.step(BATCHES[1])
    assert not record.downloads and not record.syncs


def test_the_host_runs_only_two_turns_ahead(recording):
    run = Run("cuda", gpu_path="graphs")
    run.train(BATCHES[:2])
    with recording() as record:
        for taken, one in enumerate(BATCHES, 1):
            run.step(one)
            assert taken - len(record.replays) == min(taken, 3)  # this one, and two before it
    assert set(record.syncs) == {"event"} and not record.downloads


def test_muon_leaves_a_matrix_with_no_gradient_to_its_decay_even_in_fp16():
    run = Run("cuda", gpu_path="graphs", precision="fp16", optimizer="muon", weight_decay=1.0)
    layer = run.model.encoder[0].feed_forward
    layer.expand.bias.data[...] = -100  # no unit ever fires
    before = layer.contract.weight.numpy()
    run.train(BATCHES[:1])
    np.testing.assert_allclose(layer.contract.weight.numpy(), 0.99 * before, 1e-6)


def test_the_simulator_would_notice_float64(recording):
    with recording() as record:
        cupy.ones(3, "f") * np.float64(2)
    assert [launch.uses_float64 for launch in record.launches] == [False, True]


@pytest.mark.parametrize("rule", ["adam", "sgd", "muon"])
def test_a_gradient_that_is_not_finite_changes_nothing(rule):
    run, twin = Run("cuda", gpu_path="graphs", optimizer=rule), Run("cpu", optimizer=rule)
    run.train(BATCHES[:1]), twin.train(BATCHES[:1])
    bias = run.model.decoder[0].feed_forward.contract.bias.data
    good = bias.copy()
    bias[0] = np.inf
    before = run.weights()
    assert not np.isfinite(run.train(BATCHES[2:3])).any()
    np.testing.assert_array_equal(run.weights(), before)

    bias[...], run.optimizer.steps = good, 1  # nor is anything left behind, in Adam or the totals
    np.testing.assert_allclose(run.train(BATCHES[2:5]), twin.train(BATCHES[2:5]), 1e-4)


def test_weights_changed_between_steps_reach_the_bf16_copy():
    if obstacle := obstacle_to("bf16"):
        pytest.skip(obstacle)
    run = Run("cuda", gpu_path="graphs", precision="bf16", dropout=0)
    first = values_of(run.model)
    losses = run.train([BATCHES[0]] * 3)[:, 0]
    assert losses[-1] < 0.9 * losses[0]
    run.model.load_state_dict(first)
    assert run.train(BATCHES[:1])[0, 0] == pytest.approx(losses[0], 1e-6)
    for name, parameter in run.model.named_parameters():  # new arrays, rather than new values
        parameter.data = cupy.asarray(first[name])
    assert run.train(BATCHES[:1])[0, 0] == pytest.approx(losses[0], 1e-6)


def test_ids_outside_the_vocabulary_are_refused_before_they_are_uploaded():
    run = Run("cuda", gpu_path="graphs")
    run.step(BATCHES[0])
    with pytest.raises(ValueError, match="from 0 to 28"):
        run.step(Batch(BATCHES[0].source + 29, BATCHES[0].target))


class ThreadRank(World):
    """One of several ranks that are threads. Only one runs at a time: they meet in `_exchange`."""

    def __init__(self, rank, shared):
        self.rank, self.size, self.shared = rank, len(shared.posted), shared
        self.comm, self.mpi = self, SimpleNamespace(IN_PLACE=None)

    def workers(self, own):
        return RankWorkers(own.count * self.size, own=own, world=self)

    def all_reduce_max(self, *values):
        return np.max(self._exchange(values), 0).tolist()

    def Allreduce(self, _in_place, array):
        array[...] = np.sum(self._exchange(array.copy()), 0)

    def _exchange(self, value):
        shared = self.shared
        shared.posted[self.rank] = value
        shared.turn.release()
        try:
            shared.barrier.wait()
            everyones = list(shared.posted)
            shared.barrier.wait()
        finally:
            shared.turn.acquire()
        return everyones


def test_ranks_add_up_their_gradients_even_when_one_has_no_sentence():
    batches = [BATCHES[0], batch(1, 5, 4), BATCHES[2]]
    barrier = threading.Barrier(2, timeout=120)
    shared = SimpleNamespace(posted=[None] * 2, barrier=barrier, turn=threading.Lock())

    def rank(number):
        with shared.turn:
            run = Run(
                "cuda", ThreadRank(number, shared), gpu_path="graphs", dropout=0, accumulate=2
            )
            return run.train(batches), run.weights()

    with ThreadPoolExecutor(2) as pool:
        (results, weights), (_, others_weights) = pool.map(rank, range(2))
    alone = Run("cpu", dropout=0)
    np.testing.assert_allclose(results, alone.train(batches), 1e-4)
    np.testing.assert_allclose(weights, alone.weights(), atol=1e-4)
    np.testing.assert_array_equal(weights, others_weights)


def test_sixteen_bits_meet_an_aligned_vocabulary_and_are_summed_in_float32(recording):
    from cupy_on_cpu.cublas import _handles

    run = Run("cuda", gpu_path="graphs", precision="fp16")
    run.step(BATCHES[0])
    with recording() as record:
        run.step(BATCHES[0])
    sizes = {size for gemm in record.gemms for size in (gemm.m, gemm.n, gemm.k)}
    assert run.model.config.vocab_size == 24 + 5 and 29 not in sizes and {24, 5} <= sizes
    ours = [handle for handle in _handles.values() if handle.workspace[1]]
    assert ours and all(handle.math_mode == 16 for handle in ours)

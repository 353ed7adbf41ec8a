"""The graphs' memory, above all when the card is nearly full."""

import cupy
import numpy as np
import pytest
from small_gpu_runs import Run, batch

from minitfm import machine
from minitfm.cuda.graphs import GraphMemory, Recorder
from minitfm.cuda.inputs import Controls, Inputs
from minitfm.training.gpu_step import within_free_memory

BATCHES = [batch(*[(3, 5, 4), (2, 7, 6)][i % 2], seed=i) for i in range(4)]


@pytest.mark.parametrize("rule", ["adam", "muon"])
def test_a_step_that_runs_out_of_memory_half_way_is_taken_again_in_more_parts(rule):
    run, twin = (Run(device, dropout=0, optimizer=rule) for device in ("cuda", "cpu"))
    run.train(BATCHES[:1]), twin.train(BATCHES[:1])
    memory, allowed = run.step.chosen.recorder.memory, iter(range(60))  # into the backward pass

    def allocate(size):
        if next(allowed, None) is None:
            raise MemoryError
        return GraphMemory.allocate(memory, size)

    memory.allocate = allocate
    np.testing.assert_allclose(run.train(BATCHES[1:]), twin.train(BATCHES[1:]), 1e-4)
    assert run.step.accumulate == 2 and run.step.chosen.replays


@pytest.mark.parametrize("path", ["graphs", "kernels", "arrays"])
def test_the_free_memory_decides_the_number_of_micro_batches(path, monkeypatch, capsys):
    """The logits take 2 MB, and a pool of the graphs a quarter more."""
    settings, large = {"vocab_size": 4096, "dropout": 0}, batch(32, 4, 4)
    wanted, parts = Run("cpu", **settings).train([BATCHES[0], large]), {}
    for room in (100e6, 1.5e6):
        run = Run("cuda", gpu_path=path, **settings)
        first = run.train(BATCHES[:1])
        run.step._free_memory()
        cupy.get_default_memory_pool().free_all_blocks()
        monkeypatch.setattr(machine, "DRIVERS_BYTES", int(cupy.cuda.runtime.memGetInfo()[0] - room))
        with within_free_memory():
            np.testing.assert_allclose([*first, *run.train([large])], wanted, 1e-4)
        parts[room] = run.step.accumulate
        monkeypatch.undo()
    assert parts[100e6] == 1 < parts[1.5e6] <= 16
    assert capsys.readouterr().err.count("micro-batches") == 1


def test_half_an_update_is_never_taken_again(monkeypatch):
    run = Run("cuda", gpu_path="arrays")
    monkeypatch.setattr(run.optimizer, "update", lambda *_: cupy.empty(1 << 50, "f"))
    with pytest.raises(MemoryError):
        run.train(BATCHES[:1])
    assert run.optimizer.steps == run.step.accumulate == 1


def test_pinned_memory_outlives_the_inputs_that_it_is_being_copied_to():
    copies = []
    for seed in range(5):
        inputs = Inputs()
        inputs.upload(Controls(seed=seed))
        copies.append(inputs.seed.copy())
    assert [copy.item() for copy in copies] == [0, 1, 2, 3, 4]


def test_a_full_card_frees_idle_memory_but_never_during_a_capture():
    recorder, usual_pool = Recorder(), cupy.get_default_memory_pool()
    cupy.empty(1 << 20)  # dropped at once, so the usual pool has something to give back
    held = usual_pool.total_bytes()
    with pytest.raises(MemoryError):
        recorder.record(lambda: cupy.empty(1 << 44))
    assert usual_pool.total_bytes() == held
    with pytest.raises(MemoryError):
        recorder.run(lambda: cupy.empty(1 << 44))
    assert usual_pool.total_bytes() < held


def test_growing_shapes_reuse_the_memory_of_smaller_ones():
    memory = GraphMemory()
    for size in range(10_000, 30_001, 1000):
        arrays = [memory.allocate(size) for _ in range(100)]
        del arrays
    assert memory.pool.total_bytes() < 2 * 100 * size  # a plain pool would hold 14 times that


def test_a_recorder_that_is_dropped_gives_its_memory_back(recording):
    recorder = Recorder()
    recorder.run(lambda: cupy.empty(1 << 20))
    before, held = cupy.cuda.runtime.memGetInfo()[0], recorder.memory.pool.total_bytes()
    del recorder
    assert cupy.cuda.runtime.memGetInfo()[0] >= before + held > before

"""A GPU writes the translations that a CPU does, and keeps its cache and its beams to itself."""

import copy
import functools

import cupy
import numpy as np
import pytest
from small_gpu_runs import Run, batch

from minitfm import ops
from minitfm.context import overriding
from minitfm.cuda import launch
from minitfm.decoding import beam_search, cached_step, greedy_search
from minitfm.pipelines.kernels import on_kernels
from minitfm.runs.tasks.validation import mean_loss

SOURCE = batch(3, 5, 4, seed=100).source
LIMITS = np.array([7, 3, 7])


@pytest.fixture(scope="module")
def trained():
    run = Run("cpu", dropout=0, learning_rate=0.005)
    run.train(batch(16, 5, 5, seed) for seed in range(80))
    return run.model


def translations(model, device, search):
    model = copy.deepcopy(model).to(device)
    limits = cupy.asarray(LIMITS) if device == "cuda" else LIMITS
    with on_kernels(model):
        return search(cached_step(model, SOURCE, 7), limits)


@pytest.mark.parametrize("kernels", ["1", "0"], ids=["kernels", "arrays"])
@pytest.mark.parametrize("search", [greedy_search, beam_search])
def test_the_translations_are_the_cpus(trained, search, kernels, monkeypatch):
    monkeypatch.setenv("MINITFM_KERNELS", kernels)
    wanted = translations(trained, "cpu", search)
    assert len(set(map(tuple, wanted))) > 1 and all(wanted)
    assert translations(trained, "cuda", search) == wanted


def test_a_model_trained_on_each_device_translates_alike():
    runs = Run("cpu"), Run("cuda", gpu_path="graphs")
    for run in runs:
        run.train(batch(3, 5, 4, seed) for seed in range(10))
    on_cpu, on_gpu = runs[0].model, runs[1].model
    found = greedy_search(cached_step(on_gpu, SOURCE, 7), cupy.asarray(LIMITS))
    assert found == translations(on_cpu, "cpu", greedy_search) and any(found)


@pytest.mark.parametrize("search", [greedy_search, beam_search])
def test_a_search_waits_once_for_each_token_and_fetches_only_a_shortlist(
    trained, search, recording
):
    model, calls = copy.deepcopy(trained).to("cuda"), []

    def counted(prefixes, parents):
        calls.append(prefixes)
        return step(prefixes, parents)

    with on_kernels(model), recording() as record:
        step = cached_step(model, SOURCE, 7)
        search(counted, LIMITS)
    assert len(record.syncs) == len(record.downloads) == len(calls) > 3
    assert max(record.downloads) <= 8 * len(SOURCE) * 4 * 4  # 4 rows of 4 tokens for a sentence
    assert {"attention_forward", "norm_forward"} <= {launch.name for launch in record.launches}


def test_a_beam_wider_than_the_vocabulary(trained):
    search = functools.partial(beam_search, beam=40)
    assert translations(trained, "cuda", search) == translations(trained, "cpu", search)


def test_validation_takes_the_kernels_and_waits_once(trained, recording):
    model, batches = copy.deepcopy(trained).to("cuda"), [batch(3, 5, 4), batch(2, 7, 6)] * 2
    assert mean_loss(model, batches) == pytest.approx(mean_loss(trained, batches), 1e-5)
    with recording() as record:
        mean_loss(model, batches)
    assert len(record.syncs) == 1
    assert [launch.name for launch in record.launches].count("row_losses") == len(batches)


@pytest.mark.filterwarnings("error")
def test_an_op_that_the_user_has_swapped_stays_swapped(trained):
    with overriding({ops.relu: lambda x: -x}):
        wanted, found = (translations(trained, device, greedy_search) for device in ("cpu", "cuda"))
    assert found == wanted != translations(trained, "cpu", greedy_search)


def test_kernels_that_fail_their_check_are_not_used_to_decode(trained, monkeypatch):
    def write_ones(kernel, grid, *arrays):
        arrays[kernel.name == "shortlist"].fill(1)  # its result, or its ids

    monkeypatch.setattr(launch.Kernel, "__call__", write_ones)
    with pytest.warns(UserWarning, match="failed their self-check") as warned:
        found = translations(trained, "cuda", beam_search)
    assert len(warned) == 1 and found == translations(trained, "cpu", beam_search)

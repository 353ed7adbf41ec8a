"""How many threads a run takes, on machines that we do not have."""

import os
from pathlib import Path

import pytest

from minitfm import machine
from minitfm.runs.settings import Recipe
from minitfm.training.hardware import cpu_micro_batches, thread_count


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "10000 100000\n"}, 1),
        ({"cpu.max": "9900000 100000\n"}, 64),
        ({"cpu.cfs_quota_us": "-1\n", "cpu.cfs_period_us": "100000\n"}, 64),
        ({"cpu.cfs_quota_us": "400000\n", "cpu.cfs_period_us": "100000\n"}, 4),
    ],
)
def test_a_containers_quota_limits_the_cores(files, cores, monkeypatch):
    def read_text(path):
        if path.name not in files:
            raise FileNotFoundError(path)
        return files[path.name]

    with monkeypatch.context() as patch:
        patch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
        patch.setattr(Path, "read_text", read_text)
        found = machine.usable_cores()
    assert found == cores


@pytest.mark.parametrize(
    ("cores", "ranks", "recipe", "threads"),
    [
        (1, 1, {}, 1),
        (2, 1, {}, 2),
        (6, 1, {}, 6),
        (64, 1, {}, 8),
        (64, 1, {"batch_tokens": 768}, 3),
        (64, 1, {"batch_tokens": 48}, 1),
        (64, 2, {"accumulate": 2}, 2),
        (2, 1, {"threads": 5}, 5),
    ],
)
def test_threads_suit_the_cores_and_the_batch(cores, ranks, recipe, threads):
    assert thread_count(Recipe(**{"batch_tokens": 2048} | recipe), cores, ranks) == threads


@pytest.mark.parametrize(
    ("batch_tokens", "accumulate", "threads", "turns"),
    [(2048, 1, 1, 1), (4096, 1, 2, 1), (4097, 1, 2, 2), (20_480, 1, 2, 5), (25_000, 8, 2, 8)],
)
def test_a_large_batch_is_taken_in_turns(batch_tokens, accumulate, threads, turns):
    assert cpu_micro_batches(Recipe(accumulate=accumulate), batch_tokens, threads, 128) == turns


@pytest.mark.parametrize(("d_model", "turns"), [(128, 2), (512, 7), (1024, 13)])
def test_many_threads_do_not_hold_a_wide_models_whole_batch_at_once(d_model, turns):
    assert cpu_micro_batches(Recipe(), 25_000, 8, d_model) == turns

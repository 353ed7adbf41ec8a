"""`minitfm bench` with no GPU, and its arithmetic. tests/gpu runs the other half."""

import json
from pathlib import Path

import pytest

from minitfm import TransformerConfig
from minitfm.cli.bench import plot, suite, timing

MODEL = TransformerConfig(vocab_size=20, d_model=8, heads=2, layers=1, d_ff=8)


@pytest.fixture
def small_bench(monkeypatch):
    sizes = suite.Sizes(MODEL, 4, 2, [2, 8], [4], [2, 4], [1], {"least": MODEL})
    monkeypatch.setattr(suite, "QUICK", sizes)
    monkeypatch.setattr(suite, "gpu_problem", lambda: "there is no NVIDIA driver")
    monkeypatch.setattr(timing, "SAMPLE_SECONDS", 1e-6)


def test_with_no_gpu_it_gives_the_cpu_half_and_says_why(cli, small_bench):
    result = cli("bench", "--quick", "--json", "--plot", "mine.png")
    results = json.loads(result.out)
    assert result.status == 0 and "No GPU: there is no NVIDIA driver" in result.err
    assert results["machine"]["no_gpu_because"] == "there is no NVIDIA driver"
    assert all(list(row["seconds"]) == ["cpu"] and not row["errors"] for row in results["rows"])
    assert {"attention", "training step", "greedy decoding"} < {r["work"] for r in results["rows"]}
    assert "training step, by sentence length" in result.err
    assert Path("mine.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("file", ["bench.pdf", "nowhere/bench.png"])
def test_a_plot_that_cannot_be_written_is_refused_before_anything_is_timed(cli, file):
    result = cli("bench", "--plot", file)
    assert (result.status, result.out) == (2, "") and file.partition("/")[0] in result.err


def test_the_clock_waits_for_the_device_and_ignores_the_warm_up_and_a_freak(monkeypatch):
    now, queued, costs = [0.0], [], iter([100, 1, 1, 50, 1])

    def wait_for(_device):
        now[0] += sum(queued)
        queued.clear()

    monkeypatch.setattr(timing, "wait_for", wait_for)
    monkeypatch.setattr(timing, "perf_counter", lambda: now[0])
    assert timing.median_seconds(lambda: queued.append(next(costs)), "cuda") == 1


def series(*on_gpu):
    place = {"work": "linear", "axis": "tokens"}
    return [place | {"size": 2**i, "seconds": {"cpu": 1} | gpu} for i, gpu in enumerate(on_gpu)]


def test_the_plot_shades_from_where_the_gpu_wins_for_good():
    slow, fast = {"gpu_arrays": 2}, {"gpu_arrays": 2, "gpu_fast": 0.5}
    assert suite.first_lasting_win(series(fast, slow)) is None
    assert suite.first_lasting_win(series({}, {})) is None
    rows = series(fast, slow, fast, fast)
    (axes,) = plot.draw({"machine": {"gpu": "a card", "cpu_cores": 2}, "rows": rows}).axes
    assert [patch.get_x() for patch in axes.patches] == [1.5]  # halfway from size 2¹ to size 2²

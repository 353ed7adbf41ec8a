"""The benchmarks' timing, and the table that shows it."""

from benchmarks import report
from benchmarks.turns import timed_steps


def test_the_warm_up_is_run_and_not_counted(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("time.perf_counter", lambda: clock[0])
    monkeypatch.setattr("benchmarks.turns.peak_megabytes", lambda: 7)

    def step(seconds):
        clock[0] += seconds

    assert list(timed_steps(step, [[100], [1, 3], [4]])) == [(2, 7), (4, 7)]
    assert clock == [108]


def test_a_ratio_is_that_of_the_times_beside_it():
    contenders = {
        "minitfm": {"seconds": [1, 2, 3], "megabytes": 1500},
        "rival": {"seconds": [9, 1, 3], "megabytes": None},
    }
    *_, ours, theirs = report.speed_table([{"work": "w", "contenders": contenders}]).splitlines()
    assert ours == "| w | minitfm | 2.00 | 25% |  | 1,500 |"
    assert theirs == "|  | rival | 3.00 | 67% | **1.50×** |  |"

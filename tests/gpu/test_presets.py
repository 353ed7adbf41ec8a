"""Every preset, as it ships and at its real size, is one graph launch a step."""

import pytest

from benchmarks.gpu_launches import PRESETS, count_preset
from minitfm.cuda.precision import best_precision

MOST_NODES = {"tiny": 400, "llama": 300}


@pytest.mark.usefixtures("recording")
@pytest.mark.parametrize("preset", PRESETS)
def test_a_step_is_replayed_whole(preset):
    counts = count_preset(preset)
    assert counts["precision"] == best_precision().name
    assert counts["graphs"] == counts["uploads"] == 1
    assert counts["downloads"] == counts["other_launches"] == 0
    assert 0 < counts["nodes"] < MOST_NODES.get(preset, 600)

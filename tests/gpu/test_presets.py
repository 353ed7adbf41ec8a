"""Every preset, as it ships and at its real size, is one graph launch a step."""

from unittest import mock

import cupy_on_cpu
import pytest

from benchmarks.gpu_workloads import on_gpu, shipped, synthetic_batches
from minitfm.cuda.precision import best_precision

PRESETS = ("toy", "tiny", "small", "base", "gpt", "gpt-char", "llama", "bert")
MOST_NODES = {"tiny": 400, "llama": 300}
MOST_TOKENS = 4096  # launches do not depend on a batch's size, and the simulator's memory is small


@pytest.mark.usefixtures("recording")
@pytest.mark.parametrize("preset", PRESETS)
def test_a_step_is_replayed_whole(preset):
    settings = shipped(preset)
    settings = settings.changed({"batch_tokens": min(settings.training.batch_tokens, MOST_TOKENS)})
    (batch,) = synthetic_batches(settings, 1)
    no_self_check = mock.patch("minitfm.cuda.check.check_step")  # a dry run computes no numbers
    with cupy_on_cpu.dry_run(), no_self_check, on_gpu(settings) as step:
        step(batch)
        with cupy_on_cpu.recording() as asked:
            step(batch)
    assert step.chosen.precision.name == best_precision().name
    assert len(asked.replays) == len(asked.uploads) == 1
    assert len(asked.downloads) == asked.outside_graphs == 0
    assert 0 < asked.replays[0] < MOST_NODES.get(preset, 600)

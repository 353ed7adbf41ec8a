"""The guide's examples on a GPU, with nothing added to them."""

import numpy as np
import pytest
from small_gpu_runs import CONFIG, Run, batch
from training.test_own_architecture import ALIBI, ONE_STACK

from minitfm.decoding import beam_search, cached_step
from minitfm.runs.own_code import build, code_of
from minitfm.runs.probe import probe, require_same_code

BATCHES = [batch(3, 5, 4, seed) for seed in range(3)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("architecture", [ALIBI, ONE_STACK], ids=["alibi", "one stack"])
def test_it_trains_and_decodes_as_on_the_cpu(architecture, capsys):
    kind = code_of("architecture", architecture).value
    run, twin = (Run(device, model=build(kind, CONFIG, 0)) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(run.train(BATCHES), twin.train(BATCHES), 1e-4)
    err = capsys.readouterr().err
    assert "GPU path: fused kernels" in err and "self-check" not in err

    steps = (cached_step(each.model, BATCHES[0].source, 3) for each in (run, twin))
    on_gpu, on_cpu = (beam_search(step, np.full(3, 3), beam=2) for step in steps)
    assert on_gpu == on_cpu
    require_same_code(run.model, probe(twin.model), "run", "")

"""fp16's loss scale: an overflow costs one batch, and nothing else."""

import numpy as np
import pytest
from small_gpu_runs import Run, batch

from minitfm.cuda import update
from minitfm.cuda.update import SKIPPED

BATCHES = [batch(3, 5, 4, seed) for seed in range(10)]


def scaling(run):
    return run.optimizer.extras["loss_scale"]


def everything(run):
    states = run.optimizer.state.values()
    state = [each[name].numpy().ravel() for each in states for name in ("exp_avg", "exp_avg_sq")]
    return np.concatenate([run.weights(), *state])


@pytest.mark.parametrize("rule", ["adam", "muon"])
def test_an_overflow_is_skipped_and_the_run_goes_on_as_if_that_batch_had_never_been(rule):
    recipe = {"optimizer": rule, "weight_decay": 0.5, "dropout": 0}
    run, twin = Run("cuda", gpu_path="graphs", precision="fp16", **recipe), Run("cpu", **recipe)
    found, wanted = [run.step(BATCHES[0])], [twin.step(BATCHES[0])]
    before, scaling(run)[0] = everything(run), 2**17
    loss, norm = map(float, run.step(BATCHES[1]))
    assert norm == SKIPPED and np.isfinite(loss)
    assert scaling(run).tolist() == [2**16, 0, 1]
    np.testing.assert_array_equal(everything(run), before)

    scaling(run)[0] = update.FIRST_SCALE
    moves = []
    for each, results in ((run, found), (twin, wanted)):
        before = each.weights()
        results.append(each.step(BATCHES[2]))
        moves.append(np.linalg.norm(each.weights() - before))
        results += map(each.step, BATCHES[3:])
    assert moves[0] == pytest.approx(moves[1], 0.01)  # Adam's count did not advance either
    np.testing.assert_allclose([float(r.loss) for r in found], [r.loss for r in wanted], 5e-3)


def test_the_scale_falls_until_the_gradient_fits(monkeypatch):
    monkeypatch.setattr(update, "FIRST_SCALE", 2**18)
    run = Run("cuda", gpu_path="graphs", precision="fp16")
    losses, norms = run.train(BATCHES[:1] * 12).T
    skipped = int((norms == SKIPPED).sum())
    assert 2 <= skipped <= 6 and scaling(run)[0] == 2 ** (18 - skipped)
    assert losses[-1] < 0.7 * losses[0]


def test_the_scale_doubles_after_a_calm_stretch(monkeypatch):
    monkeypatch.setattr(update, "CALM_STEPS", 3)
    run = Run("cuda", gpu_path="graphs", precision="fp16")
    found, wanted = run.train(BATCHES[:7]), Run("cpu").train(BATCHES[:7])
    assert scaling(run).tolist() == [4 * update.FIRST_SCALE, 1, 0]
    np.testing.assert_allclose(found, wanted, 2e-2)  # the gradient's length too


def test_at_a_scale_of_one_an_overflow_is_the_models_own():
    run = Run("cuda", gpu_path="graphs", precision="fp16")
    run.step(BATCHES[0])
    scaling(run)[0] = 2
    run.model.decoder[0].feed_forward.contract.bias.data[0] = np.inf
    first, second = run.train(BATCHES[:2])[:, 1]
    assert first == SKIPPED and np.isnan(second) and scaling(run)[0] == 1


@pytest.mark.full
def test_a_large_batch_keeps_the_gradient_of_its_unlikely_tokens():
    """Averaged over 2,048 tokens, a probability of 1e-5 would round to zero in fp16."""
    moves = []
    for device, precision in (("cuda", "fp16"), ("cpu", "auto")):
        recipe = {"optimizer": "sgd", "learning_rate": 1e4, "clip": 0, "smoothing": 0, "dropout": 0}
        run = Run(device, precision=precision, tie_embeddings=False, **recipe)
        run.model.decoder[0].residuals[2].norm.gain.data[0] = 0
        run.model.decoder[0].residuals[2].norm.bias.data[0] = 1
        table = run.model.output_embedding.table
        table.data[28] = 0
        table.data[28, 0] = -8  # so that its logit is −8 everywhere
        run.step(batch(256, 4, 9))
        moves.append(table.numpy()[28, 0] + 8)
    assert -0.2 < moves[1] < -0.02 and moves[0] == pytest.approx(moves[1], 0.02)

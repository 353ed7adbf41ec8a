import numpy as np

from lessons.tools.marking import expect, require
from minitfm import Adam, Tensor, ops

ASKED = {"Adam", "AdamW", "PaperAdam", "Muon", "direction", "score_logits", "cross_entropy"}
MAY_CHANGE = {"adam_step"}  # real optimisers update w, m and v in place


def check_first_step(answer):
    """The lesson's first step: a gradient of 100, at a rate of 0.1."""
    w, m, v = np.zeros((3, 1))
    returned = answer.adam_step(w, np.array([100.0]), m, v, 1, 0.1)
    require(isinstance(returned, tuple) and len(returned) == 3, "End with `return w, m, v`.")
    w, m, v = returned
    kept = "Correct the running mean for this step only. Return it uncorrected."
    expect("m", m, [10], mistakes={kept: [100]})
    expect("v", v, [200], mistakes={kept: [10_000], "v averages the square of g.": [2]})
    mistakes = {
        "That is uphill. Subtract the step.": [0.1],
        "Both means began at 0: divide each by 1 − βᵗ.": [-1 / 200**0.5],
        "Divide by the root of v, not by v.": [-0.001],
    }
    expect("w", w, [-0.1], mistakes=mistakes)


def check_ten_steps(answer):
    """Ten steps match minitfm's Adam."""
    theirs, (w, m, v) = Tensor(np.zeros(3), requires_grad=True), np.zeros((3, 3))
    optimizer = Adam([theirs], 0.1)
    for t, g in enumerate(np.random.default_rng(0).normal(size=(10, 3)), 1):
        w, m, v = answer.adam_step(w, g.copy(), m, v, t, 0.1)
        theirs.grad = g
        optimizer.step()
        expect(f"w after step {t}", w, theirs, "The corrections depend on t: 1 − βᵗ.")


def check_epsilon(answer):
    """A gradient of 0 moves nothing, and one as small as ε moves half as far as a large one."""
    w, m, v = np.zeros((3, 2))
    with np.errstate(all="ignore"):
        w, _, _ = answer.adam_step(w, np.array([0, 1e-9]), m, v, 1, 1.0)
    require(np.isfinite(w).all(), "That divides by 0. Add EPSILON to the root that you divide by.")
    mistakes = {
        "EPSILON belongs outside the root: sqrt(...) + EPSILON.": [0, -(1e-9**0.5)],
        "Add EPSILON after correcting v and taking its root.": [0, -(0.02**0.5) / (0.02**0.5 + 1)],
    }
    expect("w", w, [0, -0.5], "Divide by the root of the corrected v, plus EPSILON.", mistakes)


def check_smoothed_target(answer):
    """Five tokens, with smoothing 0.1."""
    mistakes = {
        "The correct token gets its part of the even spread too.": [0.02, 0.9, 0.02, 0.02, 0.02],
        "Spread it over all the tokens, the correct one too.": [
            0.025,
            0.9,
            *[0.025] * 3,
        ],
    }
    wanted = [0.02, 0.92, 0.02, 0.02, 0.02]
    expect("smoothed_target(1, 5, 0.1)", answer.smoothed_target(1, 5, 0.1), wanted, "", mistakes)


def check_training(answer):
    """Trained towards a target smoothed by 0.2, four logits settle at a confidence of 0.85."""
    z, m, v = np.zeros((3, 4))
    for t in range(1, 301):
        dz = ops.softmax(z).data - answer.smoothed_target(0, 4, 0.2)
        z, m, v = answer.adam_step(z, dz, m, v, t, 0.1 * (1 - t / 300))
    expect("p", ops.softmax(z), [0.85, 0.05, 0.05, 0.05], tolerance=1e-3)

import numpy as np

from lessons.tools.marking import expect
from minitfm import gradcheck

LOG_P, REFERENCE = np.array([[-1.0, -5.0], [-4.0, -2.0]]), np.array([[-3.0, -3.0], [-2.0, -6.0]])
MARGIN = np.log([1.0, 3.0])  # whose sigmoids are 1/2 and 3/4


def check_margins(answer):
    """Two pairs, of which the model has moved the right way on one and the wrong way on one."""
    mistakes = {
        "The preferred answer is column 0.": [-2, 3],
        "Multiply by beta.": [4, -6],
        "Subtract the reference: what counts is how each ln p has changed.": [2, -1],
    }
    expect("margins with beta = 0.5", answer.margins(LOG_P, REFERENCE, 0.5), [2, -3], "", mistakes)


def check_forward(answer):
    """The margins 0 and ln 3."""
    wanted = -np.log([0.5, 0.75]).mean()
    mistakes = {
        "Take the mean over the pairs.": 2 * wanted,
        "A larger margin must give a smaller loss.": -np.log([0.5, 0.25]).mean(),
    }
    expect("forward(margin)", answer.forward(MARGIN), wanted, mistakes=mistakes)


def check_large_margins(answer):
    """The margins 1000 and −1000."""
    hint = "−ln sigmoid(x) is ln(1 + exp(−x)), which np.logaddexp computes safely."
    expect("forward(margin)", answer.forward(np.array([1000.0, -1000.0])), 500, hint)


def check_backward(answer):
    """The gradient for the margins 0 and ln 3."""
    wanted = np.array([[-0.5, 0.5], [-0.25, 0.25]]) * 0.5 / 2
    mistakes = {
        "The loss falls when the preferred answer gets likelier.": -wanted,
        "The mean divides by the number of pairs.": 2 * wanted,
    }
    hint = "The derivative of −ln sigmoid(x) is sigmoid(x) − 1. Then comes that of the margin."
    expect("backward with beta = 0.5", answer.backward(MARGIN, 0.5), wanted, hint, mistakes)


def check_random(answer):
    """On random pairs, the op agrees with finite differences."""
    log_p, reference = -np.random.default_rng(0).exponential(5, (2, 5, 2))
    gradcheck(lambda x: answer.dpo_loss(x, reference, beta=0.3), log_p)

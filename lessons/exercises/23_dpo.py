"""Lesson 23: the loss of direct preference optimisation, forward and backward.

`log_p` is [pairs, 2]: ln p of the preferred answer, and then of the other, under the model that is
learning. `reference` is the same under the model that it began as, which does not learn.

Check your answer with: python -m lessons.check 23
"""

import numpy as np

from minitfm import op


def margins(log_p: np.ndarray, reference: np.ndarray, beta: float) -> np.ndarray:
    """What goes into the sigmoid, for each pair: [pairs]."""
    raise NotImplementedError


def forward(margin: np.ndarray) -> float:
    """The mean of −ln sigmoid(margin). It must not overflow, however large a margin is."""
    raise NotImplementedError


def backward(margin: np.ndarray, beta: float) -> np.ndarray:
    """The gradient of that mean with respect to log_p: [pairs, 2]."""
    raise NotImplementedError


@op
def dpo_loss(log_p, reference, beta=0.1):
    margin = margins(log_p, reference, beta)
    return np.asarray(forward(margin)), lambda dy: (dy * backward(margin, beta),)

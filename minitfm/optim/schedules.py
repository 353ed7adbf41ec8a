"""The learning rate at each step. Steps count from 1.

Every schedule but the constant one starts with a warm-up. Adam's first updates are full-sized
guesses from a few gradients, and a post-norm Transformer does not recover from large ones.
"""

import math

WARMUP_SHARE = 0.1  # the warm-up never takes more of a run than this
DECAY_SHARE = 0.6  # the linear schedule falls over this last part of a run


def paper_peak(d_model: int, warmup: int) -> float:
    """The highest rate that the paper's equation 3 reaches, at the end of its warm-up."""
    return (d_model * max(warmup, 1)) ** -0.5


def inverse_sqrt(step: int, peak: float, warmup: float) -> float:
    """Rises in a line to `peak`, then falls as 1/√step. With `paper_peak`, this is equation 3."""
    warmup = max(warmup, 1)
    return peak * min(step / warmup, (warmup / step) ** 0.5)


def linear(step: int, peak: float, warmup: float, total: float) -> float:
    """Rises, holds, then falls in a line to zero, so that the weights have settled at the end."""
    remaining = max(total - step + 1, 0) / total
    return peak * min(step / max(warmup, 1), 1, remaining / DECAY_SHARE)


def cosine(step: int, peak: float, warmup: float, total: float) -> float:
    """Rises, then falls along half a wave of the cosine: slowly at first, and slowly at the end."""
    fallen = min(max(step - warmup, 0) / (total + 1 - warmup), 1)
    return peak * min(step / max(warmup, 1), (1 + math.cos(math.pi * fallen)) / 2)


def learning_rate(schedule: str, step: int, peak: float, warmup: float, total: float) -> float:
    """The named schedule, fitted to a run of `total` steps."""
    warmup = min(warmup, WARMUP_SHARE * total)
    if schedule == "inverse_sqrt":
        return inverse_sqrt(step, peak, warmup)
    if schedule == "constant":
        return peak
    return {"linear": linear, "cosine": cosine}[schedule](step, peak, warmup, total)

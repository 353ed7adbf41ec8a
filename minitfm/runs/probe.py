"""A few of a model's outputs, stored with its weights, to show later whether its code has changed.

Weights mean nothing without the code that they were trained in, and learners edit that code.
"""

import contextvars
from pathlib import Path
from typing import Any

import numpy as np

from minitfm.context import no_grad
from minitfm.errors import InputError
from minitfm.models.contract import logits_of, sample_inputs
from minitfm.nn.state import on_host
from minitfm.runs import storage

TOKENS, NUMBERS = 24, 64
TOLERANCE = 2e-3  # of the outputs' spread: well above what another processor rounds differently


def probe(model: Any) -> list[float]:
    @no_grad()
    @np.errstate(all="ignore")  # whoever asks looks for overflow
    @on_host(model)  # a GPU would first compile dozens of kernels
    def outputs() -> np.ndarray:
        inputs = sample_inputs(model.config, 1, TOKENS)
        has_logits = model.config.classes or getattr(model.config, "guesses", True)
        return (logits_of(model, *inputs) if has_logits else model.encode(*inputs)).numpy().ravel()

    found = contextvars.Context().run(outputs)  # apart from the caller's dropout and swapped ops
    return found[np.linspace(0, found.size - 1, NUMBERS, dtype=int)].tolist()


def require_same_code(model: Any, stored: list[float] | None, run: Path, hint: str) -> None:
    """A file from before probes were stored has none."""
    if not stored:
        return
    if not storage.fits(stored, list[float]) or len(stored) != NUMBERS:
        raise storage.damaged(run, "the outputs noted with its weights cannot be read")
    error, spread = np.abs(np.subtract(probe(model), stored)).max(), np.ptp(stored)
    if not error <= TOLERANCE * spread + 1e-4 * np.abs(stored).max():
        raise InputError(
            f"the model's code has changed since {run} was trained: the same weights now give "
            f"logits that differ by up to {error:.2g}. Put the code back, or {hint}."
        )

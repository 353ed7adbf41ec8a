"""Drawing each token at random from the model's probabilities. The step is that of search.py."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from minitfm.backend import to_numpy
from minitfm.decoding.search import Step
from minitfm.errors import InputError
from minitfm.fields import check_fields, setting


@dataclass(frozen=True, kw_only=True)
class Sampling:
    temperature: float = setting(1.0, "divides the logits; 0 is greedy")
    top_k: int = setting(0, "choose among only this many of the likeliest tokens; 0 is all")
    top_p: float = setting(1.0, "choose among the fewest tokens that hold this much probability")

    def __post_init__(self) -> None:
        check_fields(self)
        if not 0 < self.top_p <= 1:
            raise InputError(f"top_p must be above 0 and at most 1, not {self.top_p:g}.")

    def probabilities(self, log_p: np.ndarray) -> np.ndarray:
        """softmax(ln p / temperature), with the unlikely tail cut off by top-k and then top-p."""
        with np.errstate(over="ignore"):  # a tiny temperature sends the losers to −∞
            p = np.exp((log_p.astype(float) - log_p.max()) / self.temperature)
        if self.top_k or self.top_p < 1:
            likeliest = np.argsort(-p)[: self.top_k or None]
            running_total = p[likeliest].cumsum()
            enough = np.searchsorted(running_total, self.top_p * running_total[-1]) + 1
            kept = np.zeros_like(p)
            kept[likeliest[:enough]] = 1
            p *= kept
        return p / p.sum()

    def choose(self, log_p: np.ndarray, rng: Generator) -> int:
        if self.temperature == 0:
            return int(log_p.argmax())
        return int(rng.choice(len(log_p), p=self.probabilities(log_p)))


def sample(step: Step, start: int, sampling: Sampling, rng: Generator) -> Iterator[int]:
    """The tokens that follow `start`, each as soon as it is drawn. It never ends by itself."""
    prefix, parent = np.array([[start]]), np.array([0])
    while True:
        token = sampling.choose(to_numpy(step(prefix, parent))[0], rng)
        yield token
        prefix = np.append(prefix, [[token]], axis=1)

"""How good is the model now, on data that it does not learn from?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minitfm.backend import array_module
from minitfm.context import no_grad
from minitfm.models.contract import batch_loss, cross_entropy_of
from minitfm.nn.module import home_device
from minitfm.parallel.threads import workers_for
from minitfm.pipelines.kernels import on_kernels

MOST_EXAMPLES = 2000  # more would slow the run, and hardly steady the figure
BATCH_TOKENS = 2048
FEWEST_BATCHES = 16  # enough to show how much a gain varies
STANDARD_ERRORS = 3  # in a gain that can be trusted. Two would not do for the best of many tries


@dataclass(frozen=True)
class Validation:
    figures: dict[str, float]  # for metrics.jsonl; always has val_loss
    merit: list[float]  # the greater list is the better model
    samples: list[str]  # for people to read
    losses: Sequence[float] = ()  # of each batch

    def beats(self, losses: Sequence[float]) -> bool:
        """Whether the loss is below that of another model, by more than luck could explain.

        Both were scored on the same batches. If the gain varies from one to the next with a
        standard deviation s, its mean over n of them is uncertain by s/√n, the standard error.
        """
        if len(losses) != len(self.losses) or len(losses) == 1:
            return bool(np.mean(self.losses) < np.mean(losses))
        gains = np.subtract(losses, self.losses)
        return bool(gains.mean() > STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(len(gains)))


@dataclass
class Validator:
    """Measures the cross-entropy in the same batches every time, and then takes a `glance`."""

    model: Any
    batches: Sequence[Any]
    glance: Callable[[], tuple[dict[str, float], list[str]]]

    def __call__(self) -> Validation:
        parts = -(-FEWEST_BATCHES // len(self.batches))
        batches = [part for batch in self.batches for part in batch.split(parts)]
        loss = _mean(losses := losses_of(self.model, batches), batches)
        figures, samples = self.glance() if np.isfinite(loss) else ({}, [])
        figures |= {f"val_{key}": value for key, value in objective(self.model, batches).items()}
        merit = [figures["val_bleu"], -loss] if "val_bleu" in figures else [-loss]
        return Validation({"val_loss": loss, **figures}, merit, samples, losses)


def losses_of(model: Any, batches: Sequence[Any], loss: Any = None) -> list[float]:
    """Each batch's cross-entropy for a token, or another `loss`, without smoothing or dropout."""
    device, loss = home_device(model), loss or cross_entropy_of(model)
    with no_grad(), on_kernels(model), workers_for(device, len(batches)) as workers:
        losses = workers.map(lambda batch: batch_loss(loss, batch).data, batches)
    return array_module(losses[0]).stack(losses).tolist()  # so a GPU is waited for only once


def mean_loss(model: Any, batches: Sequence[Any]) -> float:
    return _mean(losses_of(model, batches), batches)


def objective(model: Any, batches: Sequence[Any]) -> dict[str, float]:
    """The mean of a `loss` of the model's own, if it has one. It is shown, and decides nothing."""
    if cross_entropy_of(model) == model.loss:
        return {}
    return {"objective": _mean(losses_of(model, batches, model.loss), batches)}


def loss_figures(model: Any, batches: Sequence[Any]) -> dict[str, Any]:
    return {"loss": mean_loss(model, batches), **objective(model, batches)}


def _mean(losses: list[float], batches: Sequence[Any]) -> float:
    return float(np.average(losses, weights=[batch.tokens for batch in batches]))


def spread(items: Sequence[Any], most: int) -> list[Any]:
    """Up to `most` of them. The first few would not do: many files are sorted by length."""
    count = min(len(items), most)
    return [items[(2 * i + 1) * len(items) // (2 * count)] for i in range(count)]

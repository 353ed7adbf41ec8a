"""How good is the model now, on text that it does not learn from?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minitfm.backend import array_module
from minitfm.context import no_grad
from minitfm.data.batching import Batch, Examples
from minitfm.data.corpus import Pairs
from minitfm.data.readers.languages import language_of
from minitfm.errors import InputError
from minitfm.nn.module import home_device
from minitfm.parallel.threads import workers_for
from minitfm.pipelines.kernels import on_kernels
from minitfm.pipelines.scoring import bleu_against
from minitfm.pipelines.translator import Translator

MOST_SENTENCES = 2000  # more would slow the run, and hardly steady the figure
BATCH_TOKENS = 2048
FEWEST_BATCHES = 16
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


def losses_of(model: Any, batches: Sequence[Any]) -> list[float]:
    """Each batch's loss for a token, without smoothing or dropout."""
    device = home_device(model)
    with no_grad(), on_kernels(model), workers_for(device, len(batches)) as workers:
        losses = workers.map(lambda batch: model.loss(*batch).data, batches)
    return array_module(losses[0]).stack(losses).tolist()  # so a GPU is waited for only once


def mean_loss(model: Any, batches: Sequence[Any], losses: list[float] | None = None) -> float:
    weights = [batch.tokens for batch in batches]
    return float(np.average(losses or losses_of(model, batches), weights=weights))


def batches_of(translator: Translator, pairs: Pairs, limit: float = np.inf) -> list[Batch]:
    tokenizer = translator.tokenizer
    sides = pairs.sources, pairs.targets
    examples = Examples(*sides, tokenizer, limit, tokenizer.start, tokenizer.end)
    return list(map(examples.batch, examples.epoch(BATCH_TOKENS, np.random.default_rng(0))))


def reads_better_reversed(translator: Translator, pairs: Pairs) -> bool:
    """A file need not name its languages. But the model can tell which of them it writes."""
    rows = evenly_spread(len(pairs), 40)
    sides = [pairs.sources[i] for i in rows], [pairs.targets[i] for i in rows]
    limit = translator.search.max_length
    given, turned = (batches_of(translator, Pairs(*sides[::way]), limit) for way in (1, -1))
    model = translator.model
    return bool(given and turned) and mean_loss(model, turned) < 0.8 * mean_loss(model, given)


def other_languages(who: object, own: Sequence[str], given: Sequence[str]) -> str | None:
    """What to say, if both a model and some pairs name their languages, and these differ."""
    codes = [[language_of(name) for name in names] for names in (own, given)]
    if any(a and b and a != b for a, b in zip(*codes, strict=False)):
        return f"{who} translates {' to '.join(own)}, and these pairs are {' to '.join(given)}."
    return None


def _finely_cut(batches: Sequence[Any]) -> list[Any]:
    """Enough batches to show how much a gain varies."""
    return [part for batch in batches for part in batch.split(-(-FEWEST_BATCHES // len(batches)))]


def evenly_spread(size: int, most: int) -> list[int]:
    """Up to `most` of range(size). The first few would not do: many files are sorted by length."""
    count = min(size, most)
    return [(2 * i + 1) * size // (2 * count) for i in range(count)]


class TranslationValidator:
    """Measures the loss without smoothing or dropout, and the BLEU of greedy translations."""

    def __init__(self, translator: Translator, pairs: Pairs) -> None:
        self.translator = translator
        spread = evenly_spread(len(pairs), MOST_SENTENCES)
        sources, targets = [pairs.sources[i] for i in spread], [pairs.targets[i] for i in spread]
        tokenizer, limit = translator.tokenizer, translator.search.max_length
        examples = Examples(sources, targets, tokenizer, limit, tokenizer.start, tokenizer.end)
        if len(examples) == 0:
            raise InputError(
                f"every validation pair is longer than {limit} subwords. "
                "Raise max_length with --set."
            )
        self.sources = [sources[row] for row in examples.rows]
        self.bleu = bleu_against([targets[row] for row in examples.rows])
        groups = examples.epoch(BATCH_TOKENS, np.random.default_rng(0))
        self.batches = _finely_cut([examples.batch(rows) for rows in groups])

    def __call__(self) -> Validation:
        model = self.translator.model
        loss = mean_loss(model, self.batches, losses := losses_of(model, self.batches))
        translations = self.translator.translate(self.sources, beam=1, split=False)
        bleu = self.bleu(translations)
        samples = [
            f"{self.sources[i]}  →  {translations[i]}" for i in evenly_spread(len(translations), 2)
        ]
        return Validation({"val_loss": loss, "val_bleu": bleu}, [bleu, -loss], samples, losses)


@dataclass
class TextValidator:
    """Measures the loss on held-out text, in the same windows every time."""

    model: Any
    batches: Sequence[Any]
    sample: Callable[[], str]

    def __call__(self) -> Validation:
        batches = _finely_cut(self.batches)
        loss = mean_loss(self.model, batches, losses := losses_of(self.model, batches))
        samples = [self.sample().replace("\n", " / ")] if np.isfinite(loss) else []
        return Validation({"val_loss": loss}, [-loss], samples, losses)

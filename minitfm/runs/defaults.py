"""A translator's settings when no preset is named. They follow from three numbers alone."""

import math

from minitfm.runs.presets import PRESETS
from minitfm.runs.settings import Settings

BYTES_A_TOKEN = 8  # of both languages for each target token, at about 4 bytes a subword
EPOCHS = 20  # the length of a run that has no budget
FEWEST_PAIRS = 2000  # for a budget to count: its rules are not meant for less
PASSES_TO_FILL = 10  # a model suits as much text as the run could read this many times
ENOUGH_STEPS = 3500  # a run that would have fewer takes smaller batches
RATE, EPOCHS_REMEMBERED = 4e-3, 4
SHORT_SENTENCE, ITS_ALPHA = 12, 1.1  # tokens; the usual length penalty would pad so short a one
# The more often a text is read, the harder it must be to learn it by heart.
VARIED = ("dropout", "word_dropout", "subword_dropout", "renaming")
UP_TO_EPOCHS = {
    5: (0.0, 0.0, 0.0, 0.02),
    16: (0.0, 0.05, 0.0, 0.04),
    64: (0.1, 0.08, 0.03, 0.05),
    math.inf: (0.1, 0.1, 0.05, 0.1),
}


def default_settings(pairs: int, epoch: float, budget: float = 0) -> Settings:
    """For so many pairs with `epoch` target tokens, of which the run will read `budget`, if known.

    The less text there is, or there is time for, the smaller and more regularised the model.
    """
    budget *= pairs >= FEWEST_PAIRS
    tokens = min(epoch, budget / PASSES_TO_FILL or epoch)
    size = BYTES_A_TOKEN * tokens
    preset = PRESETS["tiny" if size < 40e6 else "small"]
    batch = clamp(round(tokens / 50), 256, preset.training.batch_tokens)
    steps = clamp(round(EPOCHS * tokens / batch, -2), 1000, 200_000)
    chosen: dict[str, object] = {
        "vocab_size": _subwords_for(tokens),
        "layers": 2 if size < 3e5 else 3 if size < 10e6 else 4 if size < 400e6 else 6,
        "dropout": 0.2 if size < 3e5 else 0.1 if size < 3e6 else preset.model.dropout,
    }
    if budget and preset is PRESETS["tiny"]:  # these values suit only a narrow model
        batch = min(batch, 256 * max(round(budget / ENOUGH_STEPS / 256), 3))
        steps = math.ceil(budget / batch)
        rates = next(rates for epochs, rates in UP_TO_EPOCHS.items() if budget <= epochs * epoch)
        chosen |= dict(zip(VARIED, rates, strict=True))
        chosen |= {
            # A subword is worth having if it is met often, even in text that is read only once.
            "vocab_size": max(
                _subwords_for(tokens), clamp(_subwords_for(min(epoch, budget)), 4000, 8000)
            ),
            "first_embeddings": "counted",
            "first_attention": "copying",
            "smoothing": 0.2,
            "learning_rate": RATE,
            # Decay forgets a weight in 1 / (rate · decay) steps (Wang and Aitchison 2024).
            "weight_decay": round(min(batch / RATE / min(EPOCHS_REMEMBERED * epoch, budget), 1), 2),
            "alpha": ITS_ALPHA if epoch / pairs < SHORT_SENTENCE else preset.search.alpha,
        }
    # About six validations: one takes a GPU's host as long as hundreds of steps take the GPU.
    every = clamp(round(steps / 6, -2), 200, 2000)
    return preset.changed(chosen | {"batch_tokens": batch, "steps": steps, "validate_every": every})


def _subwords_for(tokens: float) -> int:
    """Distinct words grow about as the square root of a text's length (Heaps' law)."""
    return clamp(500 * round(2 * math.sqrt(BYTES_A_TOKEN * tokens) / 500), 500, 32_000)


def clamp(value: float, lowest: int, highest: int) -> int:
    return int(max(lowest, min(value, highest)))

"""Fits a translator's default settings to its minutes: how much text will it get to read?"""

import functools
import math
import time
from collections.abc import Mapping
from typing import Any

from minitfm.data.corpus import Corpus
from minitfm.data.synthetic import synthetic_batch
from minitfm.models import Transformer
from minitfm.parallel.ranks import World
from minitfm.runs import presets
from minitfm.runs.settings import Settings
from minitfm.training.hardware import fitted_step, make_optimizer
from minitfm.training.reporter import Reporter

YARDSTICK = presets.TINY.changed({"layers": 3})  # the model whose pace is timed
SENTENCE = 16  # tokens in each of its synthetic sentences
TIMED_STEPS = 3

FEWEST_PAIRS = 2000  # the values below were tried on no fewer than 5,000
PASSES_TO_FILL = 10  # a model suits as much text as the run could read this many times
ENOUGH_STEPS = 3500  # a run that would have fewer takes smaller batches
RATE, EPOCHS_REMEMBERED = 4e-3, 4
LARGEST_VOCABULARY = 8000  # more subwords make the sentences shorter, but every token dearer
SHORT_SENTENCE, ITS_ALPHA = 12, 1.1  # tokens; the usual length penalty would pad so short a one
# The more often a text is read, the harder it must be to learn it by heart.
VARIED = ("dropout", "word_dropout", "subword_dropout", "renaming")
UP_TO_EPOCHS = {
    5: (0.0, 0.0, 0.0, 0.02),
    16: (0.0, 0.05, 0.0, 0.04),
    64: (0.1, 0.08, 0.03, 0.05),
    math.inf: (0.1, 0.1, 0.05, 0.1),
}


def default_settings(
    corpus: Corpus, changes: Mapping[str, Any], device: str, ranks: int, reporter: Reporter
) -> Settings:
    """Of the user's `changes` only the time and the hardware count, so each alters one thing."""
    usual = presets.suited_to(corpus)
    asked = usual.changed(changes).training
    if corpus.is_toy or len(corpus.train) < FEWEST_PAIRS or not asked.minutes:
        return usual  # so a run of so many steps is alike on every machine
    threads = 1 if ranks > 1 else asked.threads  # the waiting ranks hold the other cores
    pace = ranks * tokens_a_second(device, threads, asked.gpu_path, asked.precision)
    fitted = fitted_to(corpus, 60 * asked.minutes * pace)
    before, after = (settings.changed(changes).flat() for settings in (usual, fitted))
    chosen = [f"{key}={value}" for key, value in after.items() if value != before[key]]
    reporter.note(f"Pace: about {pace:,.0f} tokens a second, with a small trial model")
    if chosen:
        reporter.note(f"Fitted to the time: {', '.join(chosen)}")
    return fitted


def fitted_to(corpus: Corpus, tokens: float) -> Settings:
    """For a run that has time to read so many target tokens."""
    settings, epoch = presets.suited_to(corpus, tokens / PASSES_TO_FILL), presets.tokens_in(corpus)
    if settings.model.d_model != YARDSTICK.model.d_model:  # nothing below was tried on a wider one
        return settings
    batch = min(settings.training.batch_tokens, 256 * max(round(tokens / ENOUGH_STEPS / 256), 3))
    rates = next(rates for epochs, rates in UP_TO_EPOCHS.items() if tokens <= epochs * epoch)
    # A subword is worth having if it is met often, even in text that is read only once.
    subwords = min(presets.suited_to(corpus, tokens).model.vocab_size, LARGEST_VOCABULARY)
    remembered = min(EPOCHS_REMEMBERED * epoch, tokens)
    is_short = epoch / len(corpus.train) < SHORT_SENTENCE
    return settings.changed(
        {
            **dict(zip(VARIED, rates, strict=True)),
            "vocab_size": max(settings.model.vocab_size, YARDSTICK.model.vocab_size, subwords),
            "first_embeddings": "counted",
            "first_attention": "copying",
            "smoothing": 0.2,
            "batch_tokens": batch,
            "learning_rate": RATE,
            # Decay forgets a weight in 1 / (rate · decay) steps (Wang and Aitchison 2024).
            "weight_decay": round(min(batch / (RATE * remembered), 1), 2),
            "alpha": ITS_ALPHA if is_short else settings.search.alpha,
            "validate_every": presets.steps_between_validations(tokens / batch),
        }
    )


@functools.cache  # so that the runs of a sweep all get the same settings
def tokens_a_second(device: str, threads: int, gpu_path: str, precision: str) -> float:
    settings = YARDSTICK.changed({"threads": threads, "gpu_path": gpu_path, "precision": precision})
    model, recipe = Transformer(settings.model).to(device), settings.training
    batch = synthetic_batch(recipe.batch_tokens // SENTENCE, SENTENCE, settings.model.vocab_size)
    seconds, optimizer = [], make_optimizer(model, recipe)
    with fitted_step(model, optimizer, recipe, World(), Reporter(quiet=True)) as take_step:
        for _ in range(TIMED_STEPS):
            began = time.perf_counter()
            float(take_step(batch).loss)  # reading it waits for a GPU
            seconds.append(time.perf_counter() - began)
    return batch.tokens / min(seconds)

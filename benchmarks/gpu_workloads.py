"""Each preset as it ships, with synthetic batches of its own size, for the GPU's benchmarks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from minitfm import EncoderConfig
from minitfm.data.batching import Examples
from minitfm.data.windows import HIDDEN, MaskedWindows, Windows
from minitfm.parallel.ranks import World
from minitfm.runs import presets
from minitfm.runs.settings import Settings
from minitfm.runs.tasks import task_of
from minitfm.special_tokens import END
from minitfm.training.hardware import TakeStep, fitted_step, make_optimizer
from minitfm.training.reporter import Reporter

CHARACTERS = 69  # the vocabulary that `gpt-char` finds in Shakespeare
SMALL = {"d_model": 16, "heads": 2, "layers": 1, "d_ff": 24, "vocab_size": 29, "batch_tokens": 16}


def shipped(preset: str, small: bool = False) -> Settings:
    """With `small`, only the sizes are cut, to what the simulator computes in a moment."""
    settings = presets.named(preset)
    if small:
        return settings.changed(SMALL | {"context": 8} if settings.text else SMALL)
    return settings.changed({"vocab_size": CHARACTERS} if preset == "gpt-char" else {})


def new_model(settings: Settings):
    return task_of(settings.model).model(settings.model)


@contextmanager
def on_gpu(settings: Settings, **changes) -> Iterator[TakeStep]:
    """The step that `minitfm train` would take, at a rate low enough to need no warm-up."""
    model = new_model(settings).to("cuda")
    recipe = replace(settings.training, learning_rate=1e-4, **changes)
    optimizer = make_optimizer(model, recipe)
    with fitted_step(model, optimizer, recipe, World(), Reporter(quiet=True)) as step:
        yield step


class Numbers:
    """A tokenizer for sentences that are ids already."""

    def __init__(self, size: int) -> None:
        self.size = size

    def __len__(self) -> int:
        return self.size

    def encode_all(self, lines: list) -> list:
        return lines


def synthetic_batches(settings: Settings, count: int, typical_length: int = 14) -> list:
    """Words follow Zipf's law. Sentences have log-normal lengths, and the real batcher."""
    rng, tokens = np.random.default_rng(0), settings.training.batch_tokens
    vocab_size = settings.model.vocab_size

    def words(*shape: int) -> np.ndarray:
        return END + ((vocab_size - END - 1) ** rng.random(shape)).astype(int)

    if settings.text:
        rows, window = tokens // settings.window, settings.window
        if not isinstance(settings.model, EncoderConfig):
            return [Windows(ids) for ids in words(count, rows, window + 1)]
        places = rng.integers(0, window, (rows, round(HIDDEN * window)))
        return [
            MaskedWindows(ids, places, words(*places.shape)) for ids in words(count, rows, window)
        ]

    sentences = 150 * tokens // typical_length
    lengths, sides = rng.lognormal(np.log(typical_length), 0.4, sentences), []
    for side in (lengths * rng.lognormal(0, 0.2, sentences), lengths):
        ends = np.cumsum(np.clip(side, 1, 200).astype(int))
        sides.append([ids.tolist() for ids in np.split(words(ends[-1]), ends[:-1])])
    stream = Examples(*sides, Numbers(vocab_size)).stream(tokens)
    return [next(stream) for _ in range(count)]

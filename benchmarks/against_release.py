"""A training step against that of an earlier release: python -m benchmarks.against_release EARLIER

EARLIER is a checkout of it, as `git worktree add` makes. The two take turns on the same synthetic
batches, each in its own process. The result is printed and not stored: it is a check of a change.
"""

import statistics
import sys
import time
from collections.abc import Iterator
from functools import partial
from operator import truediv
from pathlib import Path

import numpy as np

from benchmarks.turns import by_turns

PRESETS, TURNS, STEPS = ("tiny", "gpt-char"), 80, 2


def timed_turns(checkout: Path, preset: str) -> Iterator[float]:
    sys.path.insert(0, str(checkout))
    import minitfm
    from minitfm.data.batching import Batch
    from minitfm.data.windows import Windows
    from minitfm.parallel.ranks import World
    from minitfm.runs import presets
    from minitfm.training.hardware import fitted_step, make_optimizer

    assert checkout in Path(minitfm.__file__).parents
    settings, rng = presets.PRESETS[preset], np.random.default_rng(0)
    config, recipe = settings.model, settings.training

    def ids(length: int) -> np.ndarray:
        return rng.integers(4, config.vocab_size, (recipe.batch_tokens // length, length + 1))

    if preset == "tiny":
        model, batch = minitfm.Transformer(config), Batch(ids(16), ids(16))
    else:
        model, batch = minitfm.LanguageModel(config), Windows(ids(config.context))
    with fitted_step(model, make_optimizer(model, recipe), recipe, World()) as take_step:
        for _ in range(1 + TURNS):  # the first is a warm-up
            began = time.perf_counter()
            for _ in range(STEPS):
                take_step(batch)
            yield time.perf_counter() - began


def main(earlier: str) -> None:
    checkouts = {"now": Path(__file__).resolve().parents[1], "earlier": Path(earlier).resolve()}
    for preset in PRESETS:
        found = by_turns({n: partial(timed_turns, path, preset) for n, path in checkouts.items()})
        ratios = list(map(truediv, found["earlier"][1:], found["now"][1:]))
        low, median, high = statistics.quantiles(ratios)
        print(f"{preset}: {median:.3f} times as fast (quartiles {low:.3f} and {high:.3f})")


if __name__ == "__main__":
    main(*sys.argv[1:])

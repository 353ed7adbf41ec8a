"""What routing costs, and whether every expert gets work: python -m benchmarks.experts"""

import functools
import time
from collections.abc import Iterator
from statistics import median

import numpy as np

import minitfm
from benchmarks import record
from benchmarks.turns import by_turns
from minitfm.data.text_tokenizer import TextTokenizer
from minitfm.data.windows import NextTokens
from minitfm.nn.experts import highest
from minitfm.parallel.ranks import join_world
from minitfm.runs.presets import PRESETS
from minitfm.runs.tasks.validation import mean_loss
from minitfm.training.hardware import fitted_step, make_optimizer
from minitfm.training.reporter import Reporter

ROUNDS, STEPS = 10, 25  # the steps of each round
EXPERTS = {"experts": 8, "chosen_experts": 2, "d_ff": PRESETS["llama"].model.d_ff // 2}
MODELS = {"dense": {}, "experts": EXPERTS, "experts, `balance=0`": EXPERTS | {"balance": 0}}


def rounds(changes: dict) -> Iterator:
    """Yields the seconds for a step in each round, and at last how the model has turned out."""
    corpus = minitfm.load_corpus("multi30k")
    text, held_out = ("\n".join(pairs.sources) for pairs in (corpus.train, corpus.val))
    settings = PRESETS["llama"].changed(changes)
    recipe, tokenizer = settings.training, TextTokenizer.learn(text, settings.model.vocab_size)
    batches = NextTokens(text, tokenizer, settings.window).stream(recipe.batch_tokens)
    optimizer = make_optimizer(model := minitfm.LanguageModel(settings.model), recipe)
    with join_world() as world, fitted_step(model, optimizer, recipe, world, Reporter()) as step:
        for _ in range(ROUNDS):
            began = time.perf_counter()
            for _ in range(STEPS):
                optimizer.learning_rate = recipe.learning_rate * min((optimizer.steps + 1) / 50, 1)
                step(next(batches))
            yield (time.perf_counter() - began) / STEPS
    windows = NextTokens(held_out, tokenizer, settings.window).cover(20_000, 20_000)
    outcome = {"parameters": model.parameter_count(), "val_loss": mean_loss(model, windows)}
    if settings.model.experts:
        with minitfm.no_grad(), minitfm.watch(model, "**.router") as seen:
            model.loss(*windows[0])
        shares = np.array([highest(scores.data, 2).mean(0) / 2 for (scores,) in seen.values()])
        outcome["shares"] = [float(shares.min()), float(shares.max())]
    yield outcome


def section(results: dict) -> str:
    dense = results["models"]["dense"]["seconds"]
    rows = [
        [
            name,
            f"{found['parameters']:,}",
            f"{1000 * median(found['seconds']):.0f}",
            f"**{median(np.divide(found['seconds'], dense)):.2f}×**",
            " to ".join(f"{share:.1%}" for share in found.get("shares", [])),
            f"{found['val_loss']:.3f}",
        ]
        for name, found in results["models"].items()
    ]
    header = ["model", "parameters", "ms a step", "against dense", "an expert's share", "loss"]
    return f"""## A mixture of experts

`python -m benchmarks.experts` trains the `llama` preset on Multi30k's English, and beside it the
same model with 8 experts of half the width, of which each token takes 2. The arithmetic is equal.
They take {ROUNDS} turns of {STEPS} whole steps, and the ratio is the median over the turns.
The shares are the least and the most that any expert of any layer gets of the choices, on held-out
text; 12.5% is even. The loss is on that text too, from one seed and a short run.

{record.table(header, rows)}

Measured on {record.describe(results["environment"])}.
"""


def main() -> None:
    environment = record.environment()
    found = by_turns({name: functools.partial(rounds, each) for name, each in MODELS.items()})
    models = {name: {"seconds": times, **outcome} for name, (*times, outcome) in found.items()}
    record.save("experts", results := {"environment": environment, "models": models})
    print(section(results))


if __name__ == "__main__":
    main()

"""A character model of Shakespeare, beside PyTorch: python -m benchmarks.characters input.txt"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks import record
from benchmarks.turns import by_turns
from minitfm import LanguageModel
from minitfm.data.running_text import load_text
from minitfm.data.text_tokenizer import TextTokenizer
from minitfm.data.windows import NextTokens
from minitfm.machine import reuse_freed_memory, usable_cores
from minitfm.optim import schedules
from minitfm.parallel.ranks import World
from minitfm.runs.presets import PRESETS
from minitfm.runs.tasks.validation import mean_loss
from minitfm.training.hardware import fitted_step, make_optimizer

PRESET = PRESETS["gpt-char"]
RECIPE = PRESET.training
TURNS = 20


def prepared(file: str) -> tuple[LanguageModel, Iterator, list]:
    """The first weights, the training batches and the held-out batches of `minitfm train`."""
    text = load_text(file, rules=1)  # nanoGPT holds out the last tenth
    tokenizer = TextTokenizer.learn(text.train, 0, by_characters=True)
    train, val = (NextTokens(part, tokenizer, PRESET.window) for part in (text.train, text.val))
    model = LanguageModel(PRESET.changed({"vocab_size": len(tokenizer)}).model, RECIPE.seed)
    return model, train.stream(RECIPE.batch_tokens, RECIPE.seed), val.cover(val.tokens, 1024)


def timed_turns(take_step: Callable, batches: Iterator, steps: int) -> Iterator[float]:
    for turn in np.array_split(np.arange(1, steps + 1), TURNS):
        began = time.perf_counter()
        for step in turn.tolist():
            shape = RECIPE.learning_rate, RECIPE.warmup, steps
            take_step(next(batches), schedules.learning_rate(RECIPE.schedule, step, *shape))
        yield round(time.perf_counter() - began, 3)


def ours(file: str, steps: int) -> Iterator[float]:
    """Yields the seconds of each turn, and then the validation loss."""
    model, batches, held_out = prepared(file)
    optimizer = make_optimizer(model, RECIPE)
    with fitted_step(model, optimizer, RECIPE, World()) as stepper:

        def take_step(batch, rate: float) -> None:
            optimizer.learning_rate = rate
            stepper(batch)

        yield from timed_turns(take_step, batches, steps)
    yield mean_loss(model, held_out)


def pytorch(file: str, steps: int, keep_freed_memory: bool) -> Iterator[float]:
    import torch

    from benchmarks.characters_torch import Twin

    torch.set_num_threads(usable_cores())
    if keep_freed_memory:
        reuse_freed_memory()
    start, batches, held_out = prepared(file)
    model, betas = Twin(start), (RECIPE.adam_beta1, RECIPE.adam_beta2)
    optimizer = torch.optim.AdamW(model.parameters(), 0, betas, RECIPE.adam_epsilon, 0, fused=True)

    def take_step(batch, rate: float) -> None:
        optimizer.param_groups[0]["lr"] = rate
        optimizer.zero_grad()
        model.loss(batch.ids).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), RECIPE.clip, foreach=True)
        optimizer.step()

    yield from timed_turns(take_step, batches, steps)
    with torch.no_grad():
        losses = [model.loss(batch.ids).item() for batch in held_out]
    yield float(np.average(losses, weights=[batch.tokens for batch in held_out]))


def section(results: dict) -> str:
    ours = results["runs"]["minitfm"]["seconds"]
    rows = []
    for name, run in results["runs"].items():
        turns, total = np.divide(run["seconds"], ours), sum(run["seconds"])
        ratio = f"**{total / sum(ours):.2f}×** ({turns.min():.2f} to {turns.max():.2f})"
        cells = f"{run['val_loss']:.3f}", f"{total:.1f} s", ratio * (name != "minitfm")
        rows.append([name, *cells])
    header = ["", "validation loss", "time in steps", "minitfm's speed beside it"]
    return f"""## A character model of Shakespeare

`python -m benchmarks.characters input.txt` trains the `gpt-char` preset: 4 layers, 4 heads, width
128, context 64, batch 12, {results["steps"]:,} steps. The text is Tiny Shakespeare (from
karpathy/char-rnn; public domain), and the loss is in nats a character over its last 10%. nanoGPT's
README reports 1.88 for this size and budget, with another learning rate and schedule.

{record.table(header, rows)}

The runs alternate in {len(ours)} turns, whose range is in brackets. The twin has the same first
weights, batches and schedule. It is eager PyTorch on all cores, with fused attention, one product
for Q, K and V, fused AdamW, and the exact GELU, which is its faster one. It runs with and without
the allocator setting that minitfm uses. A step this small is our hardest case: read a ratio near 1
as a tie. On Linux minitfm forks its workers for it; elsewhere it uses threads, which are slower.

Measured on {record.describe(results["environment"])}.
"""


def contenders(file: str, steps: int) -> dict[str, Callable]:
    return {
        "minitfm": partial(ours, file, steps),
        "PyTorch": partial(pytorch, file, steps, False),
        "PyTorch, keeping freed memory": partial(pytorch, file, steps, True),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="the path of Tiny Shakespeare's input.txt")
    file, environment = parser.parse_args().file, record.environment("torch")
    found = by_turns(contenders(file, RECIPE.steps))
    runs = {name: {"seconds": turns[:-1], "val_loss": turns[-1]} for name, turns in found.items()}
    results = {"environment": environment, "steps": RECIPE.steps, "runs": runs}
    record.save("characters", results)
    print(section(results))


if __name__ == "__main__":
    main()

"""The run multi30k-tiny again, in PyTorch: python -m benchmarks.bleu_by_minutes"""

import itertools
import time

import minitfm
from benchmarks import record
from benchmarks.arithmetic import peak_gigaflops
from minitfm.data.batching import Examples
from minitfm.data.tokenizer import Tokenizer
from minitfm.machine import reuse_freed_memory, usable_cores
from minitfm.optim import schedules
from minitfm.pipelines.translator import Translator
from minitfm.runs.tasks import Translation
from minitfm.viz import plots

SECONDS = 600
VALIDATE_EVERY = 250  # steps; it takes fewer than minitfm, and should have as many points
PICTURE = "bleu-by-minutes.png"


def measure() -> dict:
    import torch

    from benchmarks.torch_recipe import HidingTranslator, TorchMuon
    from benchmarks.torch_translator import train_step

    torch.set_num_threads(usable_cores())
    torch.manual_seed(0)
    reuse_freed_memory()
    corpus = minitfm.load_corpus("multi30k")
    settings, sides = (
        (task := Translation(corpus)).defaults(),
        (corpus.train.sources, corpus.train.targets),
    )
    recipe, tokenizer = (
        settings.training,
        Tokenizer.train(*sides, vocab_size=settings.model.vocab_size),
    )
    translator = Translator(minitfm.Transformer(settings.model), tokenizer, settings.search)
    model, validate = (
        HidingTranslator(translator.model),
        task.validator(translator, settings, print),
    )
    optimizer, batches = (
        TorchMuon(model, recipe),
        Examples(*sides, tokenizer).stream(recipe.batch_tokens),
    )

    seconds, curve, peak = 0.0, [], peak_gigaflops()
    for step in itertools.count(1):
        began, total = time.perf_counter(), (step - 1) * SECONDS / seconds if seconds else 1e9
        optimizer.learning_rate = schedules.learning_rate(
            recipe.schedule, step, recipe.learning_rate, recipe.warmup, total
        )
        train_step(model, optimizer, next(batches), recipe.smoothing, recipe.clip)
        seconds += time.perf_counter() - began
        if seconds >= SECONDS or step % VALIDATE_EVERY == 0:
            model.update_twin()
            curve.append([round(seconds, 1), validate().figures["val_bleu"]])
            print(step, *curve[-1], flush=True)
        if seconds >= SECONDS:
            break
    bleu = translator.evaluate(corpus.test.sources, corpus.test.targets).bleu
    return {"steps": step, "curve": curve, "bleu": bleu, "gigaflops": [peak, peak_gigaflops()]}


def picture() -> plots.Picture:
    ours = record.load("quality")
    runs = {
        "minitfm, 10 minutes": ours["multi30k-tiny"],
        "PyTorch, 10 minutes": record.load("bleu_by_minutes"),
        "minitfm, tiny-long": ours["multi30k-long"],
    }
    figure = plots.Picture(6.4, 3.8)
    axes = figure.add_subplot(xlabel="minutes of training", ylabel="validation BLEU, greedy")
    for (name, run), colour in zip(runs.items(), plots.COLOURS, strict=False):
        seconds, bleus = zip(*run["curve"], strict=True)
        axes.plot([s / 60 for s in seconds], bleus, "o-", label=name, color=colour, markersize=4)
    ticks = [2, 5, 10, 20, 50]
    axes.set_xscale("log")
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    return figure


def section(results: dict) -> str:
    before, after = results["gigaflops"]
    return f"""## BLEU against minutes

![Validation BLEU against minutes of training, for minitfm and for PyTorch]({PICTURE})

`python -m benchmarks.bleu_by_minutes` gives eager PyTorch the ten minutes of `multi30k-tiny`, with
the same shape, first weights, batches, word dropout, Muon and schedule. Its clock stops for
validation, and minitfm's does not. Both are decoded by minitfm. PyTorch takes {results["steps"]:,}
steps, and scores **{results["bleu"]:.1f}** cased BLEU on test2016. The other two curves are the
runs of [the first table](#translation-quality). Each run's rate falls to zero at its own end, so
a point on the way is worse than a run of that length.

Measured on {record.describe(results["environment"])}, whose
products ran at {before:.0f} GFLOPS before the run and {after:.0f} after.
"""


def main() -> None:
    results = {"environment": record.environment("torch")} | measure()
    record.save("bleu_by_minutes", results)
    print(section(results))


if __name__ == "__main__":
    main()

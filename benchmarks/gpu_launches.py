"""What a step asks of a GPU, counted on the simulator: python -m benchmarks.gpu_launches

These are counts, which do not depend on the card. The simulator cannot give a time.
"""

import sys
from collections import Counter
from unittest import mock

import numpy as np

import minitfm
from benchmarks import record
from benchmarks.gpu_workloads import on_gpu, shipped, synthetic_batches
from minitfm.data.batching import Examples
from minitfm.data.tokenizer import Tokenizer

VOCAB_SIZE, BATCH_TOKENS, EPOCHS = 4000, 2048, 10
MOST_TOKENS = 4096  # launches do not depend on a batch's size, and the simulator's memory is small
PRESETS = ("toy", "tiny", "small", "base", "gpt", "gpt-char", "llama", "bert")
SENTENCES = ["A dog runs on the beach.", "Two children are playing with a red ball in the park."]


def second_step(step, batch) -> dict:
    import cupy_on_cpu

    step(batch)
    with cupy_on_cpu.recording() as asked:
        step(batch)
    return {
        "graphs": len(asked.replays),
        "nodes": max(asked.replays, default=0),
        "other_launches": asked.outside_graphs,
        "uploads": len(asked.uploads),
        "downloads": len(asked.downloads),
    }


def count_preset(preset: str) -> dict:
    """At its real size. Nothing is computed, so the self-check has no numbers to compare."""
    import cupy_on_cpu

    settings = shipped(preset)
    settings = settings.changed({"batch_tokens": min(settings.training.batch_tokens, MOST_TOKENS)})
    with (
        cupy_on_cpu.dry_run(),
        mock.patch("minitfm.cuda.check.check_step"),
        on_gpu(settings) as step,
    ):
        counts = second_step(step, *synthetic_batches(settings, 1))
    precision = step.chosen.precision.name
    return {"optimizer": settings.training.optimizer, "precision": precision} | counts


def count_path(path: str) -> dict:
    """The array ops decide by their numbers, so these are computed, on a small batch."""
    settings = shipped("tiny").changed({"batch_tokens": 16})
    with on_gpu(settings, gpu_path=path) as step:
        return second_step(step, *synthetic_batches(settings, 1, typical_length=6))


def count_decoding(beam: int) -> dict:
    import cupy_on_cpu

    translator = minitfm.load(device="cuda")
    translator.translate(["Hi."], beam)  # the self-checks
    with (
        mock.patch.object(translator.model, "logits", wraps=translator.model.logits) as logits,
        cupy_on_cpu.recording() as asked,
    ):
        translator.translate(SENTENCES, beam)
    tokens = logits.call_count
    return {"launches": round(asked.outside_graphs / tokens), "waits": len(asked.syncs) / tokens}


def count_shapes() -> dict:
    pairs = minitfm.load_corpus("multi30k").train
    tokenizer = Tokenizer.train(pairs.sources, pairs.targets, vocab_size=VOCAB_SIZE)
    examples, counts = Examples(pairs.sources, pairs.targets, tokenizer), Counter()
    shapes, rounded_shapes = set(), set()
    for epoch in range(EPOCHS):
        for rows in examples.epoch(BATCH_TOKENS, np.random.default_rng(epoch)):
            batch = examples.batch(rows)
            filled = batch.filled_out()
            shapes.add(tuple(ids.shape for ids in batch))
            rounded_shapes.add(tuple(ids.shape for ids in filled))
            counts["places"] += sum(ids.size for ids in batch)
            counts["filled"] += sum(ids.size for ids in filled)
    filler = round(counts["filled"] / counts["places"] - 1, 3)
    return {"shapes": len(shapes), "rounded_shapes": len(rounded_shapes), "filler": filler}


def section(results: dict) -> str:
    paths, shapes, environment = results["paths"], results["multi30k"], results["environment"]
    header = ["preset", "optimizer", "precision", "graph launches", "nodes in a graph"]
    header += ["other launches", "uploads", "downloads"]
    rows = [[f"`{name}`", *map(str, row.values())] for name, row in results["presets"].items()]
    arrays, kernels = (paths[path]["other_launches"] for path in ("arrays", "kernels"))
    greedy, beam = results["decoding"]["1"], results["decoding"]["4"]
    return f"""## Launches in a GPU step

`python -m benchmarks.gpu_launches` counts what a training step of each preset, at its real
size and in one micro-batch, asks of the device. It runs the real CuPy on a **simulated** GPU, so
there are no times here. A call of cuBLAS counts as one node, though on a real card it may start
several kernels.

{record.table(header, rows)}

With no graph, a step of `tiny` takes {kernels:,} launches on the `kernels` path, and {arrays:,} on
the array ops. Over {EPOCHS} epochs of Multi30k at {BATCH_TOKENS:,} tokens a batch, \
{shapes["shapes"]} shapes round to {shapes["rounded_shapes"]} graphs,
and their filler adds {shapes["filler"]:.0%} positions.

For each token that it writes, the bundled model takes {greedy["launches"]} launches and \
{greedy["waits"]:g} wait when greedy, and
{beam["launches"]} launches and {beam["waits"]:g} wait with beam 4, the encoder's share included.
Counted at commit {environment["commit"]}, with CuPy {environment["versions"]["cupy-cuda13x"]}.
"""


def main() -> None:
    sys.path.insert(0, str(record.ROOT / "tests"))
    import cupy_on_cpu

    cupy_on_cpu.install()
    results = {"environment": record.environment("cupy-cuda13x"), "multi30k": count_shapes()}
    results["presets"] = {preset: count_preset(preset) for preset in PRESETS}
    results["paths"] = {path: count_path(path) for path in ("arrays", "kernels")}
    results["decoding"] = {str(beam): count_decoding(beam) for beam in (1, 4)}
    record.save("gpu_launches", results)
    print(section(results))


if __name__ == "__main__":
    main()

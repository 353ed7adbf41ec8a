"""What a step asks of a GPU, counted on the simulator: python -m benchmarks.gpu_launches

These are counts, which do not depend on the card. The simulator cannot give a time.
"""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np

import minitfm
from benchmarks import record
from minitfm.bench.workloads import made_up_batch, training_step
from minitfm.data.batching import Examples
from minitfm.data.tokenizer import Tokenizer
from minitfm.training.presets import PRESETS

VOCAB_SIZE, BATCH_TOKENS, EPOCHS = 8000, 2048, 10


def count_step(path: str) -> dict:
    import cupy_on_cpu

    config = replace(PRESETS["tiny"].model, vocab_size=VOCAB_SIZE, dropout=0.1, word_dropout=0)
    batch = made_up_batch(2, 8, VOCAB_SIZE)
    with training_step(config, path, precision="fp32") as step:
        step(batch)
        with cupy_on_cpu.recording() as asked:
            step(batch)
    on_device = len(asked.launches) + len(asked.gemms)
    return {
        "kernels": len(asked.launches),
        "products": len(asked.gemms),
        "from_the_host": on_device - sum(asked.replays) + len(asked.replays),
        "uploads": len(asked.uploads),
        "downloads": len(asked.downloads),
    }


def count_shapes() -> dict:
    from minitfm.cuda.shapes import filled_out

    pairs = minitfm.load_corpus("multi30k").train
    tokenizer = Tokenizer.train(pairs.sources, pairs.targets, vocab_size=VOCAB_SIZE)
    examples, counts = Examples(pairs.sources, pairs.targets, tokenizer), Counter()
    shapes, rounded_shapes = set(), set()
    for epoch in range(EPOCHS):
        for rows in examples.epoch(BATCH_TOKENS, np.random.default_rng(epoch)):
            batch = examples.batch(rows)
            filled = filled_out(batch)
            shapes.add(tuple(ids.shape for ids in batch))
            rounded_shapes.add(tuple(ids.shape for ids in filled))
            counts["places"] += sum(ids.size for ids in batch)
            counts["filled"] += sum(ids.size for ids in filled)
    filler = round(counts["filled"] / counts["places"] - 1, 3)
    return {"shapes": len(shapes), "rounded_shapes": len(rounded_shapes), "filler": filler}


def section(results: dict) -> str:
    steps, shapes, environment = results["steps"], results["multi30k"], results["environment"]
    header = ["`gpu_path`", "kernels", "products", "launches by the host", "uploads", "downloads"]
    rows = [[f"`{path}`", *(f"{n:,}" for n in counts.values())] for path, counts in steps.items()]
    ratio = steps["arrays"]["from_the_host"] / steps["kernels"]["from_the_host"]
    return f"""## Launches in a GPU step

`python -m benchmarks.gpu_launches` counts what one fp32 training step of `tiny` asks of the device.
It runs the real CuPy on a **simulated** GPU, so there are no times here. A product is one call of
cuBLAS, which on a real card may start more than one kernel.

{record.table(header, rows)}

Fusing leaves **{ratio:.1f} times** fewer launches, and replay leaves one.
Over {EPOCHS} epochs of Multi30k at {BATCH_TOKENS:,} tokens a batch, {shapes["shapes"]} shapes
round to {shapes["rounded_shapes"]} graphs, and their filler adds {shapes["filler"]:.0%} positions.
Counted at commit {environment["commit"]}, with CuPy {environment["versions"]["cupy-cuda13x"]}.
"""


def main() -> None:
    sys.path.insert(0, str(record.ROOT / "tests"))
    import cupy_on_cpu

    cupy_on_cpu.install()
    results = {"environment": record.environment("cupy-cuda13x"), "multi30k": count_shapes()}
    results["steps"] = {path: count_step(path) for path in ("arrays", "kernels", "graphs")}
    record.save("gpu_launches", results)
    print(section(results))


if __name__ == "__main__":
    main()

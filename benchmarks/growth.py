"""Time and memory at ten times the batch and the length: python -m benchmarks.growth"""

import statistics
import time
import tracemalloc
from contextlib import ExitStack
from dataclasses import replace

from benchmarks import record
from benchmarks.arithmetic import forward_flops, training_flops
from minitfm.cli.bench import workloads
from minitfm.runs.presets import PRESETS

CONFIG = replace(PRESETS["tiny"].model, dropout=0.1)
SIZES = {"usual": (128, 16), "10× the batch": (1280, 16), "10× the length": (128, 160)}
WORK = {"training step": workloads.training, "greedy translation": workloads.decoding}
ROUNDS = 3


def seconds_for(work: workloads.Work, repeats: int) -> float:
    began = time.perf_counter()
    for _ in range(repeats):
        work()
    return round((time.perf_counter() - began) / repeats, 4)


def megabytes_for(work: workloads.Work) -> float:
    """The most that NumPy and Python hold at once, beyond what they held before."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return round(peak / 1e6, 1)


def measure(kind: str) -> dict:
    works, found = {}, {}
    with ExitStack() as held:
        for size, shape in SIZES.items():
            batch = workloads.synthetic_batch(*shape, CONFIG.vocab_size)
            works[size] = held.enter_context(WORK[kind](CONFIG, batch, "cpu"))
            is_training = WORK[kind] is workloads.training
            flops = (
                training_flops(CONFIG, batch) if is_training else forward_flops(CONFIG, batch, True)
            )
            found[size] = {"flops": flops, "megabytes": megabytes_for(works[size]), "seconds": []}
        for _ in range(ROUNDS):
            for size, work in works.items():
                found[size]["seconds"].append(seconds_for(work, 4 if size == "usual" else 1))
    return found


def section(results: dict) -> str:
    rows = []
    for kind in WORK:
        usual, *larger = (results[kind][size] for size in SIZES)
        for size, run in zip(list(SIZES)[1:], larger, strict=True):
            times = [a / b for a, b in zip(run["seconds"], usual["seconds"], strict=True)]
            rows.append(
                [
                    f"{kind}, {size}",
                    f"{run['flops'] / usual['flops']:.1f}×",
                    f"**{statistics.median(times):.1f}×** ({min(times):.1f} to {max(times):.1f})",
                    f"**{run['megabytes'] / usual['megabytes']:.1f}×**",
                ]
            )
    sentences, length = SIZES["usual"]
    return f"""## Ten times the work

`python -m benchmarks.growth` runs `tiny`, with dropout, on {sentences} synthetic sentences of
{length} tokens, and then on ten times as many, and on as many of ten times the length. The
arithmetic is that of the matrix products. Time is the median of {ROUNDS} rounds taken in turns,
with its range. Memory is the peak of what the work allocates, beyond the weights and the
optimizer's state. In training it is one worker's: the others are forked, and take equal shares.

{record.table(["", "arithmetic", "time", "memory"], rows)}

Measured on {record.describe(results["environment"])}.
"""


def main() -> None:
    results = {"environment": record.environment()} | {kind: measure(kind) for kind in WORK}
    record.save("growth", results)
    print(section(results))


if __name__ == "__main__":
    main()

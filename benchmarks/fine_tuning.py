"""Default fine-tuning of a translator: python -m benchmarks.fine_tuning deu-eng.zip"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import minitfm
from benchmarks import record
from minitfm.data.corpus import Pairs
from minitfm.runs import storage
from minitfm.runs.folder import RunFolder

# What benchmarks.quality's multi30k-long made. `git restore --source c14e0c6` brings it back.
START = "tests/released/0c5eaa3/bundled"
# The corpus, how many of its pairs are given, and any budget.
RUNS = [("Multi30k", 300, {}), ("Multi30k", 300, {"minutes": 1})]
RUNS += [("Tatoeba", 100, {}), ("Tatoeba", 2000, {}), ("Tatoeba", 10_000, {})]


def measure(pool: Pairs, count: int, budget: dict, test: Pairs) -> dict:
    rows = np.random.default_rng(0).permutation(len(pool))[:count].tolist()
    with tempfile.TemporaryDirectory() as scratch:
        files, run = (
            [Path(scratch, "mine.en"), Path(scratch, "mine.de")],
            RunFolder(f"{scratch}/run"),
        )
        for file, side in zip(files, (pool.sources, pool.targets), strict=True):
            file.write_text("".join(f"{side[row]}\n" for row in rows), encoding="utf-8")
        tuned = minitfm.train(files, init=START, out=run.path, device="cpu", **budget)
        steps, kept = run.read_metrics()[-1]["step"], storage.read_tensors(run.model)[1]["step"]
    return {"steps": steps, "kept": kept, "after": tuned.evaluate(test.sources, test.targets).bleu}


def section(results: dict) -> str:
    header = ["pairs given", "budget", "steps", "step kept", "BLEU before", "BLEU after"]
    rows = [
        [
            f"{count:,} of {corpus}",
            "".join(f"`--{key} {value}`" for key, value in budget.items()) or "default",
            f"{run['steps']:,}",
            f"{run['kept']:,}" if run["kept"] else "the start",
            f"{results['before'][corpus]:.1f}",
            f"**{run['after']:.1f}**",
        ]
        for (corpus, count, budget), run in zip(RUNS, results["runs"], strict=True)
    ]
    return f"""## Fine-tuning

`python -m benchmarks.fine_tuning deu-eng.zip` runs `minitfm train FILES --init START` on pairs
drawn at random, with one seed. The start is `multi30k-long`, which has read only Multi30k, and
`git restore --source c14e0c6 {START}` brings it back.
Multi30k is the model's own domain: its pairs are drawn from the
validation set, and it is scored on test2016. Tatoeba's everyday sentences are new to it: they are
drawn from the archive's training split, and it is scored on the test split. That is the
English-German corpus of the Tatoeba project
(tatoeba.org contributors, through manythings.org, CC-BY 2.0).

{record.table(header, rows)}

Measured on {record.describe(results["environment"])}.
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="Tatoeba's English-German pairs")
    environment, start = record.environment(), minitfm.load(START)
    captions, tatoeba = (
        minitfm.load_corpus(d, "en-de") for d in ("multi30k", parser.parse_args().file)
    )
    pools = {"Multi30k": captions.val, "Tatoeba": tatoeba.train}
    tests = {"Multi30k": captions.test, "Tatoeba": tatoeba.test}
    before = {name: start.evaluate(test.sources, test.targets).bleu for name, test in tests.items()}
    runs = [measure(pools[name], count, budget, tests[name]) for name, count, budget in RUNS]
    record.save("fine_tuning", {"before": before, "runs": runs, "environment": environment})


if __name__ == "__main__":
    main()

"""Table 3 of the paper at our scale, on Multi30k: python -m benchmarks.table3

It is one sweep, so it goes on where it stopped if it is started again.
"""

import argparse
import math
from pathlib import Path
from statistics import mean, stdev

import minitfm
from benchmarks import record

# The shape of `tiny` with two layers, and the paper's dropout in place of our word dropout.
BASE = {"preset": "tiny", "layers": 2, "dropout": 0.1, "word_dropout": 0, "steps": 1500}
BASE |= {"keep": "last", "validate_every": 500}
SEEDS = 3
# The paper's row, our change, the like change to its model, and its perplexity and BLEU for that.
ROWS = [
    ("A", {"heads": 1}, "1 head, of 8", 5.29, 24.9),
    ("A", {"heads": 16}, "32 heads", 5.01, 25.4),
    ("B", {"d_key": 8}, "d_k 16, of 64", 5.16, 25.1),
    ("C", {"layers": 1}, "2 layers, of 6", 6.11, 23.7),
    ("C", {"d_model": 64}, "d_model 256, of 512", 5.75, 24.5),
    ("D", {"dropout": 0}, "dropout 0", 5.77, 24.6),
    ("D", {"smoothing": 0}, "smoothing 0", 4.67, 25.3),
    ("E", {"positions": "learned"}, "learned positions", 4.92, 25.7),
]
PAPERS_BASE = 4.92, 25.8


def table(results: dict) -> str:
    seeds, changed = results["runs"][:SEEDS], results["runs"][SEEDS:]
    base = mean(run["bleu"] for run in seeds)

    def ours(run: dict) -> list[str]:
        p_value = "" if run["p_value"] is None else f"{run['p_value']:.3f}"
        figures = f"{run['parameters'] / 1e6:.2f}M", f"{math.exp(run['loss']):.2f}"
        return [*figures, f"{run['bleu']:.1f}", f"**{run['bleu'] - base:+.1f}**", p_value]

    papers = [["base", *map(str, PAPERS_BASE), ""]] + [[""] * 4] * (SEEDS - 1)
    rows = [["", f"base, seed {n}", *ours(run), *papers[n]] for n, run in enumerate(seeds)]
    for (row, change, like, perplexity, bleu), run in zip(ROWS, changed, strict=True):
        setting = ", ".join(f"`{key}={value}`" for key, value in change.items())
        theirs = [like, f"{perplexity:.2f}", f"{bleu:.1f}", f"**{bleu - PAPERS_BASE[1]:+.1f}**"]
        rows.append([row, setting, *ours(run), *theirs])
    header = ["row", "ours", "parameters", "our perplexity", "our BLEU", "our change", "p"]
    header += ["the paper's", "its perplexity", "its BLEU", "its change"]
    return (
        f"{record.table(header, rows)}\n\nOur BLEU is sacreBLEU (`{seeds[0]['signature']}`) with "
        f"beam {seeds[0]['beam']}, on the {seeds[0]['sentences']:,} validation pairs. Over the "
        f"seeds its mean is {base:.2f}, and its standard deviation "
        f"{stdev(run['bleu'] for run in seeds):.2f}. Measured on "
        f"{record.describe(results['environment'])}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs", "table3"))
    out, environment = parser.parse_args().out, record.environment("sacrebleu")
    variants = [{"seed": seed} for seed in range(SEEDS)] + [change for _, change, *_ in ROWS]
    comparison, failures = minitfm.sweep("multi30k", vary=variants, out=out, **BASE)
    if failures:
        raise SystemExit(f"these runs failed: {failures}")
    kept = "parameters", "seconds", "loss", "bleu", "p_value", "signature", "beam", "sentences"
    runs = [{key: row[key] for key in kept} for row in comparison.rows]
    record.save("table3", {"runs": runs, "environment": environment})
    print("Saved. `python -m benchmarks.report` writes the figures into docs/paper.md.")


if __name__ == "__main__":
    main()

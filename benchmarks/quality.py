"""Runs the real command, then scores the test split: python -m benchmarks.quality toy"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import record
from benchmarks.arithmetic import peak_gigaflops
from benchmarks.paper_bleu import PUBLISHED, TEST_SETS, on_test_sets
from minitfm import load

# Each run's DATA, and the other arguments of `minitfm train`.
RUNS = {
    "toy": ([], []),
    "multi30k-tiny": (["multi30k"], ["--preset", "tiny", "--set", "layers=3", "--minutes", "10"]),
    "multi30k-long": (["multi30k"], ["--preset", "tiny-long", "--minutes", "50"]),
}


def minitfm(*arguments: str) -> str:
    command = [sys.executable, "-m", "minitfm", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def measure(name: str, out: Path) -> dict:
    data, options = RUNS[name]
    environment, peak = record.environment(), peak_gigaflops()
    began = time.perf_counter()
    print(minitfm("train", *data, *options, "--out", str(out)))
    seconds = time.perf_counter() - began
    records = [json.loads(line) for line in (out / "metrics.jsonl").read_text().splitlines()]
    return {
        "command": " ".join(["minitfm train", *data, *options]),
        "seconds": round(seconds, 1),
        "steps": records[-1]["step"],
        "tokens": records[-1]["tokens"],
        "curve": [[r["seconds"], r["val_bleu"]] for r in records if "val_bleu" in r],
        "test": json.loads(minitfm("evaluate", str(out), *(data or ["toy"]), "--json")),
        "gigaflops": [peak, peak_gigaflops()],
        "environment": environment,
    } | ({"test_sets": on_test_sets(load(out))} if data else {})


def conditions(run: dict) -> str:
    speeds = " and ".join(f"{rate:.0f}" for rate in run.get("gigaflops", []))
    return record.describe(run["environment"]) + (f"; {speeds} GFLOPS" if speeds else "")


def section(results: dict) -> str:
    runs = {name: results[name] for name in RUNS}
    header = ["name", "command", "time", "steps", "test set", "beam", "cased BLEU", "chrF"]
    rows = [
        [
            name,
            f"`{run['command']}`",
            f"{run['seconds']:,.0f} s",
            f"{run['steps']:,}",
            f"{run['test']['sentences']:,} of {'the toy corpus' if name == 'toy' else 'test2016'}",
            str(run["test"]["beam"]),
            f"**{run['test']['bleu']:.1f}**",
            f"{run['test']['chrf']:.1f}",
            f"{run['test']['exact']:.1%}",
        ]
        for name, run in runs.items()
    ]
    long = results["multi30k-long"]["test_sets"].values()
    by_test_set = [
        ["multi30k-long, cased", *(f"{scores['cased']:.1f}" for scores in long)],
        ["multi30k-long, as in papers", *(f"**{scores['paper']:.1f}**" for scores in long)],
        ["Transformer-Tiny (Wu et al. 2021), as published", f"{PUBLISHED:.1f}", "", ""],
    ]
    scores = results["multi30k-long"]["test"]
    machines = "\n".join(f"- {name}: {conditions(run)}" for name, run in results.items())
    return f"""## Translation quality

`python -m benchmarks.quality NAME` runs the command below, timing it from start to finish, and then
`minitfm evaluate`. Each row is one run with seed 0. A run bounded by the clock takes more steps on
a faster machine, and scores accordingly. The bundled translator has its scores on
[its card](../minitfm/bundled/README.md).

{record.table([*header, "exactly right"], rows)}

Scores are for cased, detokenised text: BLEU `{scores["signature"]}`,
chrF `{scores["chrf_signature"]}`.

Papers on Multi30k score lowercased, Moses-tokenised text, which does not compare with the above. So
the benchmark also scores that way, on all three test sets. The steps that
prepare the text turn the references into Multi30k's own tokenised files, line for line. Our model
learns from the cased training set alone; the published one has the same shape, and trained on two
GPUs. The later sets are less like the training text, so the scores on them are lower.

{record.table(["BLEU, English to German", *TEST_SETS], by_test_set)}

Each run's machine, with the speed of its matrix products before and after, where recorded:

{machines}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=RUNS)
    parser.add_argument("--out", type=Path, help="keep the run in this folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        result = measure(arguments.name, arguments.out or Path(scratch))
    record.save("quality", record.load("quality") | {arguments.name: result})
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()

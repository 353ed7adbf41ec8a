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
from minitfm import load, load_corpus

# What multi30k-long made. Bring it back first, with `git restore --source c14e0c6` and this path.
LONG_MODEL = "tests/released/0c5eaa3/bundled"
# The text has been read 30 times already, so it needs more variety and the model more restraint.
# More smoothing raises the validation loss, by which fine-tuning would keep its start.
FURTHER = (
    f"--init {LONG_MODEL} --preset tiny-long --minutes 98 --set batch_tokens=4096 "
    "--set learning_rate=0.0035 --set weight_decay=0.25 --set dropout=0.15 --set smoothing=0.2 "
    "--set subword_dropout=0.03 --set renaming=0.03 --set keep=last"
)
# Each run's DATA, and the other arguments of `minitfm train`.
RUNS = {
    "toy": ([], []),
    "multi30k-tiny": (["multi30k"], ["--preset", "tiny", "--set", "layers=3", "--minutes", "10"]),
    "multi30k-long": (["multi30k"], ["--preset", "tiny-long", "--minutes", "50"]),
    "multi30k-further": (["multi30k"], FURTHER.split()),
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
    }


def score_bundled() -> dict:
    start, bundled, val = load(record.ROOT / LONG_MODEL), load(), load_corpus("multi30k").val
    return {
        "environment": record.environment(),
        "val": [round(m.evaluate(val.sources, val.targets).bleu, 2) for m in (start, bundled)],
        "test_sets": on_test_sets(bundled),
        "its_start": on_test_sets(start),
    }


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
    bundled, start = (results["bundled"][key].values() for key in ("test_sets", "its_start"))
    by_test_set = [
        ["bundled, cased", *(f"{scores['cased']:.1f}" for scores in bundled)],
        ["bundled, as in papers", *(f"**{scores['paper']:.1f}**" for scores in bundled)],
        ["multi30k-long, as in papers", *(f"{scores['paper']:.1f}" for scores in start)],
        ["Transformer-Tiny (Wu et al. 2021), as published", f"{PUBLISHED:.1f}", "", ""],
    ]
    scores = results["multi30k-long"]["test"]
    machines = "\n".join(f"- {name}: {conditions(run)}" for name, run in results.items())
    return f"""## Translation quality

`python -m benchmarks.quality NAME` runs the command below, timing it from start to finish, and then
`minitfm evaluate`. Each row is one run with seed 0. A run bounded by the clock takes more steps on
a faster machine, and scores accordingly. `multi30k-further` starts from the model that
`multi30k-long` made, and ends as the bundled model. That start is kept in the history:
`git restore --source c14e0c6 FOLDER` brings back the folder after `--init`.
On the validation split its cased BLEU is \
{results["bundled"]["val"][1]:.1f}, and that of its start is {results["bundled"]["val"][0]:.1f}.

{record.table([*header, "exactly right"], rows)}

Scores are for cased, detokenised text: BLEU `{scores["signature"]}`,
chrF `{scores["chrf_signature"]}`.

Papers on Multi30k score lowercased, Moses-tokenised text, which does not compare with the above. So
`python -m benchmarks.quality bundled` also scores that way, on all three test sets. The steps that
prepare the text turn the references into Multi30k's own tokenised files, line for line. Our model
learns from the cased training set alone; the published one has the same shape, and trained on two
GPUs. The later sets are less like the training text, so the scores on them are lower.

{record.table(["BLEU, English to German", *TEST_SETS], by_test_set)}

Each run's machine, with the speed of its matrix products before and after, where recorded:

{machines}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=[*RUNS, "bundled"])
    parser.add_argument("--out", type=Path, help="keep the run in this folder")
    arguments = parser.parse_args()
    if arguments.name == "bundled":
        result = score_bundled()
    else:
        with tempfile.TemporaryDirectory() as scratch:
            result = measure(arguments.name, arguments.out or Path(scratch))
    record.save("quality", record.load("quality") | {arguments.name: result})
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()

"""Runs `minitfm train`, and then scores the test split: python -m benchmarks.quality tatoeba"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import record
from benchmarks.paper_bleu import on_test_sets
from benchmarks.turns import timed
from minitfm import load

RUNS = {"tatoeba": "--minutes 10", "multi30k": "--preset tiny-long --minutes 50"}  # by their DATA


def minitfm(*arguments: str) -> str:
    command = [sys.executable, "-m", "minitfm", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def measure(data: str, options: str, out: Path) -> dict:
    environment, arguments = record.environment(), ["train", data, *options.split()]
    seconds, _ = timed(minitfm, *arguments, "--out", str(out), "--device", "cpu")
    last = json.loads((out / "metrics.jsonl").read_text().splitlines()[-1])
    return {
        "command": " ".join(["minitfm", *arguments]),
        "seconds": round(seconds, 1),
        "tokens": last["tokens"],
        "test": json.loads(minitfm("evaluate", str(out), data, "--json")),
        "environment": environment,
    } | ({"test_sets": on_test_sets(load(out))} if data == "multi30k" else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=RUNS)
    parser.add_argument("--out", type=Path, help="keep the run in this folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        result = measure(arguments.name, RUNS[arguments.name], arguments.out or Path(scratch))
    record.save("quality", record.load("quality") | {arguments.name: result})
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()

"""Figures that people send from their own machines. notebooks/gpu.ipynb ends by writing one:

python -m benchmarks.cards RUN bench.json errors.json --out minitfm-results.json
python -m benchmarks.report minitfm-results.json      # adds it to docs/benchmarks.md
"""

import argparse
import json
import re
from pathlib import Path

import minitfm
from benchmarks import record
from benchmarks.gpu_stages import SIMULATOR
from minitfm.cli.bench.suite import speed_up
from minitfm.machine import describe_device, first_line, gpu_problem

TEXTS = ("device", "precision", "optimizer", "commit")
COUNTS = ("parameters", "steps", "tokens_a_second")
MOST = dict.fromkeys((*COUNTS, "seconds", "speed_up"), 1e15) | {"bleu": 100}


def gathered(run: Path, bench: Path, errors: dict[str, str]) -> dict:
    """All that can be had. What cannot leaves its error, so that a failure can be reported too."""
    environment, on_gpu = record.environment(), gpu_problem() is None
    no_gpu = f"no GPU: {environment['cores']} cores of {environment['cpu']}"
    device = describe_device("cuda").removeprefix("cuda (")[:-1] if on_gpu else no_gpu
    entry = {"device": device, "commit": environment["commit"], "precision": "", "speed_up": 0}
    for name, figures, path in (("bench", of_bench, bench), ("train", of_run, run)):
        try:
            entry |= figures(path)
        except Exception as error:
            errors.setdefault(name, first_line(error))
    return entry | {"errors": errors}


def of_bench(path: Path) -> dict:
    bench = json.loads(path.read_bytes())
    (tiny,) = (row for row in bench["rows"] if row["size"] == "tiny")
    precision = bench["machine"]["fast_precision"] or "fp32"
    return {"precision": precision, "speed_up": round(speed_up(tiny) or 0, 2)}  # 0 with no GPU


def of_run(run: Path) -> dict:
    translator, test = minitfm.load(run, "auto"), minitfm.load_corpus("multi30k").test
    first, *_, last = map(json.loads, (run / "metrics.jsonl").read_text("utf-8").splitlines())
    before = first if first["step"] < last["step"] else {"tokens": 0, "seconds": 0}
    tokens, seconds = (last[key] - before[key] for key in ("tokens", "seconds"))
    return {
        "optimizer": json.loads((run / "config.json").read_bytes())["training"]["optimizer"],
        "parameters": translator.model.parameter_count(),
        "steps": last["step"],
        "tokens_a_second": round(tokens / seconds),
        "seconds": last["seconds"],
        "bleu": round(translator.evaluate(test.sources, test.targets).bleu, 2),
    }


def read(path: Path) -> dict:
    hint = "Give the file that notebooks/gpu.ipynb wrote."
    try:
        sent = json.loads(path.read_bytes())
        if "train" in (failed := list(dict(sent).get("errors", {}))):
            hint = "Its training failed, so it reports a fault and has no figures."
        entry = {key: sent[key] for key in (*TEXTS, *MOST)}
    except KeyError as error:
        raise minitfm.InputError(f"{path} has no {error}. {hint}") from error
    except (OSError, ValueError, TypeError) as error:
        raise minitfm.InputError(f"cannot read {path} as results ({error}). {hint}") from error
    for key, value in entry.items():
        kinds = (str,) if key in TEXTS else (int,) if key in COUNTS else (int, float)
        if type(value) not in kinds or (key in MOST and not 0 <= value <= MOST[key]):
            raise minitfm.InputError(f"{path} has an impossible {key}, {value!r}. {hint}")
    if entry["device"] == SIMULATOR:
        raise minitfm.InputError(f"{path} is from the simulator, whose times are not results.")
    return entry | {"failed": ", ".join(map(str, failed))}


def add(*paths: Path) -> None:
    """Keeps these files' figures among the results, or none if one of them is wrong."""
    entries = [*record.load("cards").get("entries", []), *map(read, paths)]
    record.save("cards", {"entries": [e for i, e in enumerate(entries) if e not in entries[:i]]})


def as_text(words: str) -> str:
    """A stranger's words, with nothing left that Markdown would act on."""
    printable = "".join(c if c.isprintable() else " " for c in words)
    return re.sub(r"([^\w .,()-]|_)", lambda found: f"&#{ord(found[0])};", printable)


def section(results: dict) -> str:
    header = ["device", "precision", "optimizer", "commit", "parameters", "steps"]
    header += [
        "time in steps",
        "tokens a second",
        "BLEU",
        "a `tiny` step against the CPU",
        "failed",
    ]
    rows = [
        [
            *(as_text(entry[key]) for key in TEXTS),
            f"{entry['parameters']:,}",
            f"{entry['steps']:,}",
            f"{entry['seconds']:.0f} s",
            f"{entry['tokens_a_second']:,}",
            f"{entry['bleu']:.1f}",
            f"{entry['speed_up']:.1f}×" if entry["speed_up"] else "",
            as_text(entry["failed"]),
        ]
        for entry in results["entries"]
    ]
    return f"""## Contributed figures

Each row is one run of [the notebook](../notebooks/gpu.ipynb), as it was sent in: `minitfm train
multi30k`, its cased BLEU on test2016, and from `minitfm bench` the GPU's speed against the CPU of
the same machine. The precision is the one that suits the card. The time includes compiling, and
the tokens a second are counted from the first logged step, so they leave most of it out.

{record.table(header, rows)}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="what `minitfm train multi30k` wrote")
    parser.add_argument("bench", type=Path, help="what `minitfm bench --json` printed")
    parser.add_argument("errors", type=Path, help="JSON of what each command that failed said")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    entry = gathered(arguments.run, arguments.bench, json.loads(arguments.errors.read_bytes()))
    arguments.out.write_text(json.dumps(entry, indent=2) + "\n", "utf-8")
    print(arguments.out.read_text("utf-8"))


if __name__ == "__main__":
    main()

"""What ten minutes with no flags achieve: python -m benchmarks.ten_minutes CORPUS [FILE]"""

import argparse
import json
import re
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import minitfm
from benchmarks import record
from benchmarks.arithmetic import peak_gigaflops
from benchmarks.paper_bleu import TEST_SETS, on_test_sets
from minitfm.data.corpus import Corpus, Pairs
from minitfm.pipelines.translator import Translator
from minitfm.runs.tasks import Translation

MINUTES = 10
# Each corpus's languages, and how many of its training pairs are kept.
CORPORA = {
    "tatoeba": ("en-de", None),
    "multi30k": ("en-de", None),
    "swedish": ("en-sv", None),
    "german": ("en-de", None),
    "german-5000": ("en-de", 5000),
}
NUMBERS = ["6", "19", "37", "84", "208", "751", "1066", "1987", "2031", "4405"]
NAMES = ["Ingrid", "Pablo", "Nakamura", "Oslo", "Fatima", "Dublin", "Kofi", "Elena", "Lima", "Ravi"]
FRAMES = {
    "numbers": (NUMBERS, ["A boy has the number {} on his shirt.", "There are {} people here."]),
    "names": (NAMES, ["A woman is looking at {}.", "A man is holding a picture of {}."]),
}


def corpus_named(name: str, file: str) -> Corpus:
    pair, kept = CORPORA[name]
    corpus = minitfm.load_corpus(file, pair)
    if kept is None:
        return corpus
    rows = np.random.default_rng(0).permutation(len(corpus.train))[:kept].tolist()
    sides = ([side[row] for row in rows] for side in (corpus.train.sources, corpus.train.targets))
    return replace(corpus, train=Pairs(*sides))


def share_copied(translator: Translator, words: list[str], frames: list[str]) -> float:
    asked = [(word, frame.format(word)) for frame in frames for word in words]
    answers = translator.translate([sentence for _, sentence in asked])
    found = (answer.replace(".", " ").replace(",", " ").split() for answer in answers)
    return statistics.mean(word in answer for (word, _), answer in zip(asked, found, strict=True))


def measure(name: str, corpus: Corpus, seed: int, is_fitted: bool, out: Path) -> dict:
    # Asking for the scorer's version finds it missing now, and not after the training.
    scorers = ["sacremoses"] if name == "multi30k" else []
    environment, peak = record.environment(*scorers), peak_gigaflops()
    options = {} if is_fitted else Translation(corpus).defaults().flat() | {"preset": "tiny"}
    options |= {"steps": 0, "minutes": MINUTES, "seed": seed}
    translator = minitfm.train(corpus, out=out, **options)
    last = json.loads((out / "metrics.jsonl").read_text().splitlines()[-1])
    result = {
        "pairs": len(corpus.train),
        "steps": last["step"],
        "tokens": last["tokens"],
        "bleu": round(translator.evaluate(corpus.test.sources, corpus.test.targets).bleu, 2),
        "copied": {kind: share_copied(translator, *frames) for kind, frames in FRAMES.items()},
        "gigaflops": [peak, peak_gigaflops()],
        "environment": environment,
    }
    return result | ({"test_sets": on_test_sets(translator)} if name == "multi30k" else {})


def groups(results: dict, name: str) -> list[tuple[str, str, list[dict]]]:
    """A faster machine reads more in the time, so only seeds on the same one are averaged."""
    return [
        (processor, way, list(seeds.values()))
        for processor, ways in results[name].items()
        for way, seeds in sorted(ways.items())
    ]


def mean(key: str, runs: list[dict]) -> float:
    return statistics.mean(run[key] for run in runs)


def headline(results: dict) -> str:
    return " and ".join(
        f"{mean('bleu', runs):.1f} on a machine whose products run at "
        f"{statistics.mean(rate for run in runs for rate in run['gigaflops']):.0f} GFLOPS"
        for _, way, runs in groups(results, "tatoeba")
        if way == "fitted"
    )


def row(name: str, processor: str, way: str, runs: list[dict]) -> list[str]:
    seeds = f" ({', '.join(format(run['bleu'], '.1f') for run in runs)})" * (len(runs) > 1)
    copied = (statistics.mean(run["copied"][kind] for run in runs) for kind in FRAMES)
    return [
        f"`{name}`",
        f"{runs[0]['pairs']:,}",
        processor,
        way,
        f"{mean('tokens', runs) / 1e6:.1f} million",
        f"**{mean('bleu', runs):.1f}**{seeds}",
        *(f"{share:.0%}" for share in copied),
    ]


def section(results: dict) -> str:
    header = ["corpus", "pairs", "processor", "settings", "tokens read", "cased BLEU"]
    rows = [row(name, *group) for name in results for group in groups(results, name)]
    every = [run for name in results for *_, runs in groups(results, name) for run in runs]
    described = {record.describe(run["environment"]) for run in every}
    machines = "; ".join(sorted({re.sub(r", sacremoses [^,]+", "", each) for each in described}))
    rates = [rate for run in every for rate in run["gigaflops"]]
    *_, runs = groups(results, "multi30k")[0]
    later = {name: mean("cased", [run["test_sets"][name] for run in runs]) for name in TEST_SETS}
    return f"""## Ten minutes with no flags

`python -m benchmarks.ten_minutes CORPUS [FILE]` trains for {MINUTES} minutes with the settings that
are [fitted to the budget](settings.md#with---minutes), and scores the test split. With `--plain` it
takes those that follow from the corpus's size alone. A figure is from seed 0, or is the mean of the
seeds in brackets, which `--seed` adds, and so are the other figures of its row. One seed on 1,000
sentences cannot settle a gap of under about a point.

Products ran at {min(rates):.0f} to {max(rates):.0f} GFLOPS before and after the runs. A faster
machine reads more tokens, and scores accordingly, so do not compare these scores with that of
`multi30k-tiny` unless its products were about as fast. The gain of the fitted settings can also
differ there.

{record.table([*header, *FRAMES], rows)}

The last two columns count how often a number or a name comes through unchanged, in 20 synthetic
sentences each, such as "{FRAMES["names"][1][0].format(NAMES[0])}"
On Multi30k the test split is test2016. Its row has a mean of
{later["test2017"]:.1f} on test2017 and {later["MSCOCO"]:.1f} on MSCOCO.

`tatoeba` is [the built-in corpus](data.md#tatoeba).
The other corpora are English to Swedish (`swe.txt`) and to German (`deu-eng.zip`), from the Tatoeba
project (tatoeba.org contributors, through manythings.org, CC-BY 2.0 FR). Their test splits are held
out at random. `german-5000` trains on a seeded sample, and has the same test split as `german`.

Measured on {machines}.
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", choices=CORPORA)
    parser.add_argument("file", nargs="?", help="the path of swe.txt or deu-eng.zip")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plain", action="store_true", help="do not fit the settings to the time")
    parser.add_argument("--out", type=Path, help="keep the run in this folder")
    arguments = parser.parse_args()
    if bool(arguments.file) == ((name := arguments.corpus) in ("tatoeba", "multi30k")):
        parser.error("tatoeba and multi30k take no file, and each of the others needs one")
    corpus = corpus_named(name, arguments.file or name)
    with tempfile.TemporaryDirectory() as scratch:
        out = arguments.out or Path(scratch)
        result = measure(name, corpus, arguments.seed, not arguments.plain, out)
    results, way = record.load("ten_minutes"), "plain" if arguments.plain else "fitted"
    # A virtual machine gives processors of different ages one name. Their kernels tell them apart.
    processor = "{cpu} ({blas_kernel} kernel)".format_map(result["environment"])
    ways = results.setdefault(name, {}).setdefault(processor, {})
    ways.setdefault(way, {})[str(arguments.seed)] = result
    record.save("ten_minutes", results)
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()

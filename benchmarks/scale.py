"""The race to the first training step, on a corpus of the paper's size and on a tenth of it."""

import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.turns import Race, Turn, peak_megabytes

PAIRS = 4_500_000  # WMT 2014 English-German
WORDS = 500_000
BLOCK = 50_000


def generate(folder: Path, pairs: int) -> list[Path]:
    """Synthetic words with Zipf's frequencies, about 25 to a line, as in news text."""
    rng = np.random.default_rng(0)
    ranks = np.arange(1, WORDS + 1)
    cumulative = np.cumsum(ranks**-1.1) / np.sum(ranks**-1.1)
    languages = []
    for consonants, vowels in (("bcdfghklmnprstvw", "aeiouy"), ("bdfghklmnrstwzß", "aeiouäü")):
        syllables = np.array([c + v for c in consonants for v in vowels], object)
        spellings = syllables[rng.integers(len(syllables), size=(WORDS, 5))]
        sizes = 1 + np.log(ranks) // 3.2  # common words are short
        words = ["".join(row[: int(n)]) for row, n in zip(spellings, sizes, strict=True)]
        languages.append(np.array(words, object))

    paths = [folder / f"generated-{pairs}.{language}" for language in ("en", "de")]
    with paths[0].open("w", encoding="utf-8") as one, paths[1].open("w", encoding="utf-8") as two:
        for _ in range(pairs // BLOCK):
            ends = np.cumsum(3 + rng.gamma(3, 7.5, BLOCK).astype(int)).tolist()
            chosen = np.searchsorted(cumulative, rng.random(ends[-1])).clip(max=WORDS - 1)
            for file, vocabulary in zip((one, two), languages, strict=True):
                words = vocabulary[chosen].tolist()
                spans = zip([0, *ends], ends, strict=False)
                file.writelines(" ".join(words[a:b]) + ".\n" for a, b in spans)
    return paths


def first_step(scratch: Path, pairs: int) -> Iterator[Turn]:
    """Runs `minitfm train` with its defaults until its first step is on record."""
    files, out = generate(scratch, pairs), scratch / f"run-{pairs}"
    command = [sys.executable, "-m", "minitfm", "train", *map(str, files), "--out", str(out)]
    began, metrics = time.perf_counter(), out / "metrics.jsonl"
    process = subprocess.Popen([*command, "--device", "cpu", "--set", "log_every=1"])
    while not (metrics.exists() and metrics.stat().st_size):
        if process.poll() is not None:
            raise RuntimeError("training ended before its first step")
        time.sleep(0.2)
    turn = Turn(time.perf_counter() - began, peak_megabytes(process.pid))
    process.kill()
    process.wait()
    yield turn


def large_corpus(scratch: Path) -> Race:
    return {
        "minitfm": partial(first_step, scratch, PAIRS),
        "minitfm on a tenth of them": partial(first_step, scratch, PAIRS // 10),
    }

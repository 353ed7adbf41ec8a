"""Measures every figure of speed and memory, on one machine at one commit: python -m benchmarks"""

import argparse
import io
import statistics
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import arithmetic, decoding, quality, record, report, scale, training
from benchmarks.breakdown import beam_search_breakdown
from benchmarks.turns import Race, by_turns

AGAINST_A_COMMIT = ("tiny", "base", "beam", "lines", "sentence")


def races(scratch: Path) -> dict[str, tuple[str, Callable[[], Race]]]:
    """By name: the row's words in the table, and what sets up its contenders."""
    return {
        "tiny": ("A step of `tiny`", partial(training.translator, "tiny")),
        "base": ("A step of `base`", partial(training.translator, "base")),
        "toy": ("A step of `toy`", training.toy),
        "characters": ("A step of `gpt-char`", training.characters),
        "1024": ("A step of `gpt`, context 1,024", partial(training.long_context, 1024, turns=9)),
        "4096": ("A step of `gpt`, context 4,096", partial(training.long_context, 4096, turns=3)),
        "experts": ("A step of `llama` with 8 experts", training.experts),
        "lora": ("A step of LoRA on SmolLM2-135M", training.lora),
        "beam": ("Translating 1,000 captions", partial(decoding.beam_search, scratch)),
        "lines": ("Translating 20,000 short lines", partial(decoding.short_lines, scratch)),
        "sentence": ("`minitfm translate --text`", decoding.one_sentence),
        "gpt2": ("100 tokens from GPT-2", partial(decoding.gpt2, tokens=100)),
        "corpus": ("Start-up on 4.5 million pairs", partial(scale.large_corpus, scratch)),
    }


def checked_out(commit: str, folder: Path) -> Path:
    archive = subprocess.check_output(["git", "archive", commit, "minitfm"], cwd=record.ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def run(work: str, race: Race, checkouts: dict[str, Path]) -> dict:
    """Another commit's figures are printed, to judge a change by, and are not kept."""
    found = by_turns(race | dict.fromkeys(checkouts, race["minitfm"]), checkouts)
    contenders = {
        name: {
            "seconds": [round(turn.seconds, 4) for turn in turns],
            "megabytes": turns[-1].megabytes and round(turns[-1].megabytes),
        }
        for name, turns in found.items()
    }
    print(report.speed_table([{"work": work, "contenders": contenders}]), end="\n\n", flush=True)
    return {"work": work, "contenders": {name: contenders[name] for name in race}}


def mean_flops(preset: str) -> int:
    config = training.settings_of(preset, training.COMMON).model
    batches = [batch for turn in training.multi30k_turns(preset)[1:] for batch in turn]
    return round(statistics.mean(arithmetic.training_flops(config, batch) for batch in batches))


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add, every = parser.add_argument, races(scratch)
    add("--only", nargs="+", choices=every, help="print these rows, and save nothing")
    add("--against", metavar="COMMIT", help=f"also race it in {', '.join(AGAINST_A_COMMIT)}")
    arguments, began = parser.parse_args(), time.perf_counter()
    commit = arguments.against
    checkouts = {f"commit {commit}": checked_out(commit, scratch / "earlier")} if commit else {}
    packages = "torch", "transformers", "peft", "ctranslate2"
    results = {"environment": record.environment(*packages), "races": {}}
    for name in arguments.only or every:
        work, set_up = every[name]
        results["races"][name] = run(work, set_up(), checkouts if name in AGAINST_A_COMMIT else {})
    if arguments.only:
        return
    meters = {"NumPy": arithmetic.peak_gigaflops, "PyTorch": arithmetic.pytorchs_gigaflops}
    results |= {
        "first_run": quality.measure("toy", "", scratch / "toy"),
        "breakdown": beam_search_breakdown(),
        "flops": {preset: mean_flops(preset) for preset in training.TURNS},
        "gigaflops": {name: max(meter() for _ in range(9)) for name, meter in meters.items()},
        "minutes": round((time.perf_counter() - began) / 60, 1),
    }
    record.save("speed", results)
    report.write()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))

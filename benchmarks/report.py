"""Writes the figures into the docs, so that none is kept by hand: python -m benchmarks.report

It fills each table that a page marks, and writes the bundled model's card. Given files that
notebooks/gpu.ipynb wrote, it first adds their figures to the results.
"""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks import bundle, cards, gpu, record, table3
from benchmarks.paper_bleu import PUBLISHED, TEST_SETS
from minitfm import InputError
from minitfm.runs.load import BUNDLED
from minitfm.runs.presets import PRESETS
from minitfm.runs.settings import USUAL_SETTINGS

MARKED = re.compile(r"(<!-- table of (.*?) -->\n).*?(<!-- end of table -->)", re.DOTALL)


def speed_ratio(race: dict, rival: str) -> float:
    """Of the two median times, so that a reader can check it against the table."""
    seconds = {name: median(found["seconds"]) for name, found in race["contenders"].items()}
    return seconds[rival] / seconds["minitfm"]


def speed_table(races: Iterable[dict]) -> str:
    def cells(race: dict, name: str) -> list[str]:
        found, is_ours = race["contenders"][name], name == "minitfm"
        seconds, megabytes = found["seconds"], found["megabytes"]
        low, middle, high = np.quantile(seconds, [0.25, 0.5, 0.75])
        return [
            race["work"] if is_ours else "",
            name,
            f"{middle:#.3g}".rstrip("."),
            f"{(high - low) / 2 / middle:.0%}" if len(seconds) > 1 else "",
            "" if is_ours else f"**{speed_ratio(race, name):.2f}×**",
            f"{megabytes:,}" if megabytes else "",
        ]

    header = ["work", "done by", "seconds", "±", "minitfm's speed against it", "peak MB"]
    return record.table(header, [cells(race, n) for race in races for n in race["contenders"]])


def speed() -> str:
    results = record.load("speed")
    first_run, rates = results["first_run"], results["gigaflops"]
    return f"""{speed_table(results["races"].values())}

`minitfm train` with no arguments takes {first_run["seconds"]:.0f} seconds, and then translates \
{first_run["test"]["exact"]:.1%} of the toy corpus's
test sentences exactly. Large float32 matrix products run at {rates["NumPy"]:.0f} GFLOPS in NumPy, \
and at {rates["PyTorch"]:.0f} in PyTorch.

All this was measured in one run of {results["minutes"]:.0f} minutes, on \
{record.describe(results["environment"])}."""


def breakdown() -> str:
    results = record.load("speed")
    parts, peak = results["breakdown"], 1e9 * results["gigaflops"]["NumPy"]
    rows = [[part, f"{seconds / sum(parts.values()):.0%}"] for part, seconds in parts.items()]
    tiny, base = (
        flops / peak / median(results["races"][preset]["contenders"]["minitfm"]["seconds"])
        for preset, flops in results["flops"].items()
    )
    return f"""{record.table(["in beam search", "part of the time"], rows)}

In training, the matrix products alone would take {tiny:.0%} of a step of `tiny`, and {base:.0%} \
of a step of `base`,
even if they ran at the rate of large ones."""


def scores() -> str:
    short, long = (record.load("quality")[name] for name in ("tatoeba", "multi30k"))
    on_tatoeba = f"{short['test']['bleu']:.1f}"
    rows = [[f"`{short['command']}`", "Tatoeba's test split", on_tatoeba, ""]] + [
        [f"`{long['command']}`" if name == next(iter(TEST_SETS)) else "", f"Multi30k's {name}"]
        + [f"{bleu[kind]:.1f}" for kind in ("cased", "paper")]
        for name, bleu in long["test_sets"].items()
    ]
    rows.append(
        ["Transformer-Tiny (Wu et al. 2021)", "Multi30k's test2016", "", f"{PUBLISHED:.1f}"]
    )
    return f"""{record.table(["model", "test set", "cased BLEU", "BLEU as in papers"], rows)}

The signature of cased BLEU is `{long["test"]["signature"]}`.
The first run read {short["tokens"] / 1e6:.1f} million target tokens, on \
{record.describe(short["environment"])}.
The second read {long["tokens"] / 1e6:.1f} million, on {record.describe(long["environment"])}."""


def on_gpus() -> str:
    sections = {"gpu": gpu.section, "cards": cards.section}
    written = [section(found) for name, section in sections.items() if (found := record.load(name))]
    return "\n".join(written) or "There is no GPU figure, because none has been measured on a card."


def headlines() -> str:
    results, multi30k = record.load("speed"), record.load("quality")["multi30k"]
    tiny, beam = results["races"]["tiny"], results["races"]["beam"]
    training = min(speed_ratio(tiny, f"PyTorch, {mode}") for mode in ("eager", "compiled"))
    rows = [
        ["The first run, above", f"{results['first_run']['seconds']:.0f} seconds"],
        [
            "Training a small translator",
            f"{training:.1f} times as fast as PyTorch in float32, on an "
            f"{results['environment']['cpu']}",
        ],
        [
            "Translating",
            f"Takes {1 / speed_ratio(beam, 'CTranslate2'):.1f} times as long as CTranslate2, "
            "a C++ engine",
        ],
        [
            "Everyday sentences that the bundled translator gets right",
            f"{bundle.right_among(record.load('bundle')['everyday'])}. They are model-labelled: a "
            "language model wrote the right answers",
        ],
        [
            "Translation quality after 50 minutes of training on Multi30k",
            f"{multi30k['test_sets']['test2016']['paper']:.1f} BLEU (higher is better), where a "
            f"published model of the same size has {PUBLISHED:.1f}",
        ],
    ]
    return record.table(["on two CPU cores", "measured"], rows)


def usual_settings() -> str:
    shown, meanings = ("toy", "tiny", "small", "base", "big"), PRESETS["tiny"].meanings()
    rows = [
        [f"`{key}`", meanings[key], *(str(PRESETS[name].flat()[key]) for name in shown)]
        for key in USUAL_SETTINGS
    ]
    return record.table(["key", "meaning", *(f"`{name}`" for name in shown)], rows)


def other_settings() -> str:
    """A key that several families have is described as for a translator."""
    meanings: dict[str, str] = {}
    for preset in PRESETS.values():
        meanings |= {key: text for key, text in preset.meanings().items() if key not in meanings}
    return "\n".join(
        f"- `{key}`: {text.replace('<', '&lt;')}"
        for key, text in meanings.items()
        if key not in USUAL_SETTINGS
    )


TABLES = {
    "figures": headlines,
    "speed": speed,
    "time": breakdown,
    "scores": scores,
    "GPUs": on_gpus,
    "usual settings": usual_settings,
    "other settings": other_settings,
    "ablations": lambda: table3.table(record.load("table3")),
}


def generated() -> dict[Path, str]:
    def filled(page: Path) -> str:
        text = page.read_text(encoding="utf-8")
        return MARKED.sub(lambda found: f"{found[1]}{TABLES[found[2]]()}\n{found[3]}", text)

    pages = [record.ROOT / "README.md", *record.ROOT.glob("docs/*.md")]
    card = {BUNDLED / "README.md": bundle.card(record.load("bundle"))}
    return {page: filled(page) for page in pages} | card


def write() -> None:
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
    print("Wrote the tables of README.md and docs/, and the bundled model's card.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contributed", nargs="*", type=Path, metavar="FILE")
    try:
        if paths := parser.parse_args().contributed:
            cards.add(*paths)
    except InputError as error:
        parser.error(str(error))
    write()


if __name__ == "__main__":
    main()

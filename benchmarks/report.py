"""Writes what the docs must not keep by hand: python -m benchmarks.report

That is docs/benchmarks.md with its plot, the bundled model's card, and three pages' tables.
Given files that notebooks/gpu.ipynb wrote, it first adds their figures to the results.
"""

import argparse
import importlib
import re
from pathlib import Path

from benchmarks import (
    bleu_by_minutes,
    bundle,
    cards,
    decoding_speed,
    long_context,
    record,
    table3,
    ten_minutes,
    training_speed,
)
from benchmarks.paper_bleu import PUBLISHED
from minitfm import InputError
from minitfm.fields import description
from minitfm.runs.load import BUNDLED
from minitfm.runs.presets import PRESETS
from minitfm.viz.plots import png_bytes

FIRST = ["quality", "ten_minutes", "bleu_by_minutes", "training_speed", "long_context"]
FIRST += ["decoding_speed", "growth", "scale"]
ELSEWHERE = ["bundle", "table3"]  # these have pages of their own
HEADING = """# Benchmarks

Every measured figure, with its method. `python -m benchmarks.report` writes this page from
`benchmarks/results/`. To measure again, run `pip install '.[bench]'` and then a command below from
the project's root, on an idle Linux machine. Leave `OPENBLAS_CORETYPE` unset: it can hold NumPy to
an older kernel, at half the speed. A figure whose kernel is "not recorded" may have been slowed so.
Where the kernel is Haswell, the processor has no AVX-512, and that is the best one for it.
"The bundled model" is that of the commit named with a figure. Until commit 8ee3822 it had
`d_ff=256`, and had read only Multi30k.
"""
LOSSES = """## Where minitfm loses

- **[Translating in bulk](#translation-speed), to CTranslate2.** Its softmax, attention and search
  are compiled loops, where ours are passes of NumPy. The loss is spread over many such passes, and
  processes in place of threads gain nothing. [Export](export.md) the model to use it.
- **[Very long sentences](#ten-times-the-work).** Time outgrows the arithmetic. In translation it
  does so by far: each new token reads every stored key and value, and does only two operations with
  each number. In training it does so a little: attention's softmax grows with the square of the
  length, and is not counted as arithmetic.
- **[Wide models, to PyTorch in bf16](#training-speed-and-memory-against-pytorch).** Nearly all
  their time is in products, and NumPy cannot do those in 16 bits.
- **[Test sets unlike the training text](#translation-quality).** Published models do better on
  test2017 and MSCOCO.
- **[Intel processors](#training-speed-and-memory-against-pytorch).** Expect a smaller lead in
  training there than the table shows, which is from an AMD processor.
- **[Very small steps](#a-character-model-of-shakespeare).** A tie at best: Python's cost for each
  call outweighs the arithmetic.
- **[BLEU after ten minutes](#bleu-against-minutes).** Count it as a tie. PyTorch gains from the
  same recipe, and our lead is too small for one seed to settle.
- **Many cores, perhaps.** That has not been measured. Threads share one interpreter lock.
- **Long contexts on a GPU, probably.** Attention's kernel uses no tensor cores, and PyTorch's does.
"""


def benchmarks_page() -> str:
    others = sorted({path.stem for path in record.RESULTS.glob("*.json")} - {*FIRST, *ELSEWHERE})
    sections = [
        importlib.import_module(f"benchmarks.{name}").section(results)
        for name in FIRST + others
        if (results := record.load(name))
    ]
    return "\n".join([HEADING, *sections, LOSSES])


def headline_table() -> str:
    quality, speed = record.load("quality"), record.load("training_speed")["presets"]
    toy, long, bundled = quality["toy"], quality["multi30k-long"], record.load("bundle")
    short = ten_minutes.headline(record.load("ten_minutes"))
    as_in_papers = [scores["paper"] for scores in long["test_sets"].values()]
    speed_up, growth = long_context.ratios(record.load("long_context"))
    decoding = decoding_speed.ratios(record.load("decoding_speed"))
    tiny, base = (training_speed.ratios(speed[preset]) for preset in ("tiny", "base"))
    rows = [
        [
            "`minitfm train`",
            f"{toy['test']['exact']:.1%} of held-out synthetic sentences exactly right, "
            f"in {toy['seconds']:.0f} s",
        ],
        [
            "`minitfm train tatoeba --minutes 10`",
            f"Cased sacreBLEU on held-out Tatoeba, English to German, is {short}",
        ],
        [
            f"The bundled translator, after {bundled['seconds'] / 60:.0f} minutes of training",
            f"{bundled['tatoeba']:.1f} on held-out Tatoeba, and "
            f"{bundled['multi30k']['test2016']['cased']:.1f} on Multi30k's test2016. It gets "
            f"{bundle.right_among(bundled['everyday'])} model-labelled everyday sentences right",
        ],
        [
            f"`{long['command']}`",
            f"{long['test']['bleu']:.1f} on test2016. Lowercased and tokenised it is "
            f"{as_in_papers[0]:.1f}, where a published model of that shape has {PUBLISHED:.1f}. On "
            f"the harder test2017 and MSCOCO it is {as_in_papers[1]:.1f} and {as_in_papers[2]:.1f}",
        ],
        [
            "Training speed",
            f"{tiny[0]:.2f}× on `tiny` and {base[0]:.2f}× on `base`, against the faster of eager "
            f"and compiled PyTorch in float32. {training_speed.caveats(speed)}",
        ],
        [
            "A `gpt` step at 1,024 tokens",
            f"{speed_up:.2f}× PyTorch's speed. Four times the length takes {growth:.1f} times "
            "the memory",
        ],
        ["Translation speed", ", ".join(f"{x:.2f}× {name}" for name, x in decoding.items())],
        [
            "Peak memory (less is better)",
            f"{tiny[1]:.2f}× PyTorch's on `tiny`, {base[1]:.2f}× on `base`",
        ],
    ]
    return record.table(["on two CPU cores", "measured"], rows)


def settings_table() -> str:
    presets = {name: preset.flat() for name, preset in PRESETS.items() if preset.search}
    rows = [
        [f"`{key}`", description(section, key)["meaning"]]
        + [str(values[key]).lower() for values in presets.values()]
        for section in PRESETS["base"].sections().values()
        for key in vars(section)
    ]
    return record.table(["key", "meaning", *(f"`{name}`" for name in presets)], rows)


def with_table(path: Path, table: str) -> str:
    """The file's text, with this table between its two markers."""
    marked = r"(<!-- table of .*? -->\n).*?(<!-- end of table -->)"
    text = path.read_text(encoding="utf-8")
    return re.sub(marked, lambda found: f"{found[1]}{table}\n{found[2]}", text, flags=re.DOTALL)


def generated() -> dict[Path, str]:
    readme, settings = record.ROOT / "README.md", record.ROOT / "docs" / "settings.md"
    ablations = record.ROOT / "docs" / "table3.md"
    return {
        record.ROOT / "docs" / "benchmarks.md": benchmarks_page(),
        BUNDLED / "README.md": bundle.card(record.load("bundle")),
        readme: with_table(readme, headline_table()),
        settings: with_table(settings, settings_table()),
        ablations: with_table(ablations, table3.table(record.load("table3"))),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contributed", nargs="*", type=Path, metavar="FILE")
    try:
        if paths := parser.parse_args().contributed:
            cards.add(*paths)
    except InputError as error:
        parser.error(str(error))
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
    picture = png_bytes(bleu_by_minutes.picture())
    (record.ROOT / "docs" / bleu_by_minutes.PICTURE).write_bytes(picture)
    print("Wrote docs/benchmarks.md, the card, and the tables in README.md and the other pages.")


if __name__ == "__main__":
    main()

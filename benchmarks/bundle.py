"""Makes a run of the recipe the bundled translator, and scores it: python -m benchmarks.bundle RUN

`python -m benchmarks.report` then writes its card.
"""

import argparse
import re
import shutil
import tomllib
from pathlib import Path

import numpy as np

import minitfm
from benchmarks import record
from benchmarks.paper_bleu import on_test_sets
from minitfm.data.seen import BYTES_COMPARED
from minitfm.data.tokenizer import Tokenizer
from minitfm.pipelines.translator import Translator
from minitfm.runs import storage
from minitfm.runs.folder import RunFolder
from minitfm.runs.load import BUNDLED
from minitfm.runs.probe import probe

EVERYDAY = Path(__file__).with_name("everyday.toml")


def bundle(source: RunFolder) -> None:
    bundled = RunFolder(BUNDLED)
    shutil.copyfile(source.config, bundled.config)
    shutil.copyfile(source.path / Tokenizer.file, bundled.path / Tokenizer.file)
    hashes = source.read_seen().hashes.astype("<u8").view(np.uint8).reshape(-1, 8)
    storage.write_tensors(
        bundled.seen, {"hashes": hashes[:, :BYTES_COMPARED]}, {"is_complete": True}
    )
    weights, notes = storage.read_tensors(source.model)
    halved = {name: array.astype(np.float16) for name, array in weights.items()}
    storage.write_tensors(bundled.model, halved, notes | {"probe": None})
    notes["probe"] = probe(minitfm.load().model)  # that of the rounded weights
    storage.write_tensors(bundled.model, halved, notes)


def everyday(translator: Translator) -> list[dict]:
    """Each everyday sentence, its translation, and whether that is one of the right ones."""
    marked, seen = [], RunFolder(BUNDLED).read_seen()
    for kind, patterns in tomllib.loads(EVERYDAY.read_text(encoding="utf-8")).items():
        for english, german in zip(patterns, translator.translate([*patterns]), strict=True):
            plain = " ".join(german.replace("’", "'").replace(",", "").rstrip(".!?").split())
            marks = {
                "is_right": bool(re.fullmatch(patterns[english], plain)),
                "is_in_the_corpora": bool(seen.has([english])[0]),
            }
            marked.append({"kind": kind, "english": english, "german": german} | marks)
    return marked


def measure(source: RunFolder) -> dict:
    translator, tatoeba = minitfm.load(), minitfm.load_corpus("tatoeba").test
    scores, last = translator.evaluate(tatoeba.sources, tatoeba.targets), source.read_metrics()[-1]
    recipe = f"--preset {source.read_origins().preset} --steps {last['step']}"
    return {
        "command": f"minitfm train tatoeba multi30k {recipe}",
        "tokens": last["tokens"],
        "seconds": last["seconds"],
        "parameters": translator.model.parameter_count(),
        "signature": scores.signature,
        "tatoeba": round(scores.bleu, 2),
        "multi30k": on_test_sets(translator),
        "everyday": everyday(translator),
        "environment": record.environment(),
    }


def right_among(sentences: list[dict]) -> str:
    return f"{sum(each['is_right'] for each in sentences)} of {len(sentences)}"


def card(results: dict) -> str:
    settings = RunFolder(BUNDLED).read_description()[0]
    config, sentences = settings.model, results["everyday"]
    new = [each for each in sentences if not each["is_in_the_corpora"]]
    kinds = {each["kind"]: [] for each in sentences}
    for each in sentences:
        kinds[each["kind"]].append(each)
    by_kind = [
        [kind, right_among(ones), next((_shown(x) for x in ones if not x["is_right"]), "")]
        for kind, ones in kinds.items()
    ]
    by_test_set = [["Tatoeba's test split", f"{results['tatoeba']:.1f}"]] + [
        [f"Multi30k's {name}", f"{bleu['cased']:.1f}"] for name, bleu in results["multi30k"].items()
    ]
    return f"""# The bundled translator

It translates English to German. `minitfm translate` and `minitfm.load()` use it when no model is
named, and other commands know it as `bundled`. It is for learning, and not for translation that
anyone relies on.

It is the paper's architecture, with {config.layers}+{config.layers} layers, \
{config.heads} heads, a width of {config.d_model}, a feed-forward width of {config.d_ff}
and {config.vocab_size:,} subwords. Its {results["parameters"]:,} parameters are stored in \
float16, and it computes in float32.

## What it can do, and what it cannot

It has read short everyday sentences and the captions of photographs. You can type in lower case,
and leave out the full stop. Words in CAPITALS are put into lower case before the model reads them.
So the translation is not in capitals, and a sentence in capitals can lose a name such as USA.

- It knows a few thousand words. It copies any other, or invents something, and never says that it
  is unsure. News, technical writing and long sentences come out fluent and wrong.
- Its data has few greetings, so it gets even "Good morning!" slightly wrong.
- It has never seen markup or a web address. One of those can spoil the whole sentence.
- It usually copies a name, a number or a time, but it can change one. Check them.
- It translates each sentence alone. So it guesses whether *you* is *du*, *ihr* or *Sie*, and it
  guesses a person's gender by the habits of its data.
- It takes any text in the Latin alphabet for English.

## How it was made

This one command trains it from nothing. With `--out RUN --resume`, it goes on after a stop.

```shell
{results["command"]}
```

That reads {results["tokens"] / 1e6:.0f} million target tokens. It took \
{results["seconds"] / 60:.0f} minutes on two CPU cores that had some other work.
`python -m benchmarks.bundle RUN` puts the result here, and measures the figures below.

## Scores

{record.table(["test set", "cased BLEU"], by_test_set)}

The beam is {settings.search.beam}, and the signature is `{results["signature"]}`.
`minitfm evaluate bundled tatoeba` repeats the first row.

It gets **{right_among(sentences)}** [everyday sentences](../../benchmarks/everyday.toml) right.
That list is model-labelled: a language model wrote the sentences and the translations that count
as right, without seeing the translator's. A good one that it did not foresee counts as a miss.
The list was not trained on, but the corpora have some of its commonest phrases. Without those, the
model gets {right_among(new)} right.

{record.table(["kind", "right", "the first miss"], by_kind)}

Measured on {record.describe(results["environment"])}.

## Data and terms

- **Tatoeba** is the work of the contributors of [tatoeba.org](https://tatoeba.org), in
  manythings.org's selection of 7 April 2018. It is under
  [CC BY 2.0](https://creativecommons.org/licenses/by/2.0/), which asks that you credit them.
- **Multi30k** is the work of Desmond Elliott, Stella Frank, Khalil Sima'an and Lucia Specia
  ("Multi30K: Multilingual English-German Image Descriptions", 2016). It is made available for
  non-commercial research and education.

minitfm's MIT licence covers the code. Use these weights on the terms of both corpora, which means
for non-commercial research and education, and with credit.
"""


def _shown(sentence: dict) -> str:
    return f"{sentence['english']} → {sentence['german']}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=RunFolder)
    bundle(source := parser.parse_args().run)
    record.save("bundle", measure(source))


if __name__ == "__main__":
    main()

"""Makes a Multi30k run the bundled translator, scores it, and writes its card.

python -m benchmarks.bundle RUN "the command that trained it" ["the one after that" ...]
"""

import shutil
import sys
from collections.abc import Sequence

import numpy as np

import minitfm
from benchmarks.paper_bleu import on_test_sets
from minitfm.data.tokenizer import Tokenizer
from minitfm.pipelines.scoring import score
from minitfm.runs import storage
from minitfm.runs.folder import RunFolder
from minitfm.runs.load import BUNDLED
from minitfm.runs.probe import probe

CARD = """# The bundled translator

English to German. `minitfm translate` and `minitfm.load()` use it when no model is named, and other
commands know it as `bundled`.

| | |
| --- | --- |
| trained by | {commands}, on two CPU cores |
| shape | {config.layers}+{config.layers} layers, width {config.d_model}, {config.heads} heads, \
{config.vocab_size:,} subwords, {parameters:,} parameters |
| stored as | float16; it computes in float32 |
| score | BLEU {scores.bleu:.1f} and chrF {scores.chrf:.1f} on Multi30k test2016, beam {beam} |
| scored by | `minitfm evaluate bundled multi30k` |

A later command starts from the model that the one before it made, which commit c14e0c6 keeps in the
folder after `--init`. To repeat the whole recipe, name your own first run there.

That BLEU is of cased, detokenised text: `{scores.signature}`.
On lowercased, Moses-tokenised text, as papers report it, it is
{as_in_papers}.

## What it knows

It has read 29,000 image captions and nothing else. It does well on one sentence that describes a
scene in the present tense, such as "A dog runs on the beach." It usually copies a whole number that
is written in plain digits, but it can garble 3.50 or 1,000. It usually copies a name too, unless
the name opens the sentence. Given questions, conversation or news it still answers, fluently and
wrongly. It repeats the captions' habits, including their guesses at gender. It is for learning, not
for translation that anyone relies on.

## Data and terms

Multi30k is the work of Desmond Elliott, Stella Frank, Khalil Sima'an and Lucia Specia ("Multi30K:
Multilingual English-German Image Descriptions", 2016). It is made available for non-commercial
research and education. minitfm's MIT licence covers the code. Use these weights on the data's
terms.
"""


def main(run: str, command: str, *later: str) -> None:
    source, bundled = RunFolder(run), RunFolder(BUNDLED)
    BUNDLED.mkdir(exist_ok=True)
    shutil.copyfile(source.config, bundled.config)
    shutil.copyfile(source.path / Tokenizer.file, bundled.path / Tokenizer.file)
    shutil.copyfile(source.seen, bundled.seen)
    weights, notes = storage.read_tensors(source.model)
    halved = {name: array.astype(np.float16) for name, array in weights.items()}
    storage.write_tensors(bundled.model, halved, notes | {"probe": None})
    notes["probe"] = probe(minitfm.load().model)  # that of the rounded weights
    storage.write_tensors(bundled.model, halved, notes)
    write_card([command, *later])


def write_card(commands: Sequence[str]) -> None:
    translator, test = minitfm.load(), minitfm.load_corpus("multi30k").test
    translations = translator.translate(test.sources, split=False)
    card = CARD.format(
        commands=" and then ".join(f"`{command}`" for command in commands),
        config=translator.model.config,
        parameters=translator.model.parameter_count(),
        scores=score(translations, test.targets),
        as_in_papers=", ".join(
            f"{scores['paper']:.1f} on {name}" for name, scores in on_test_sets(translator).items()
        ),
        beam=translator.search.beam,
    )
    (BUNDLED / "README.md").write_text(card, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])

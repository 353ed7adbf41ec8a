"""The two finishing lines: translate with trained weights, and train a translator from nothing."""

import argparse
import re
from functools import partial
from pathlib import Path

import numpy as np
from sentencepiece import SentencePieceProcessor
from stage03_loss import END
from stage09_greedy import greedy, load_weights
from stage10_training import new_weights, train
from stage11_beam import beam_search, cached_step, new_cache


def translate(text: str, folder: Path, beam: int) -> str:
    weights = load_weights(folder / "model.safetensors")
    tokenizer = SentencePieceProcessor(model_proto=(folder / "tokenizer.model").read_bytes())
    sentence = tokenizer.encode(text.lower() if text.isupper() else text)  # it knows no CAPITALS
    limit, step = 50 + len(sentence), partial(cached_step, weights)
    if beam == 1:
        return tokenizer.decode(greedy(weights, sentence, limit))
    return tokenizer.decode(beam_search(step, new_cache(weights, sentence), beam, 1.1, limit))


def train_from_nothing(folder: Path, steps: int, seed: int) -> None:
    rng, ids = np.random.default_rng(seed), {}

    def read(name):  # every word and every mark is a token, and a new one gets the next id
        lines = (folder / name).read_text("utf-8-sig").splitlines()
        words = (re.findall(r"\w+|\S", line) for line in lines)
        return [[ids.setdefault(word, END + 1 + len(ids)) for word in line] for line in words]

    en, de, test_en, test_de = map(read, ["train.en", "train.de", "test.en", "test.de"])
    if not (0 < len(en) == len(de) and 0 < len(test_en) == len(test_de)):
        raise SystemExit(f"Each .en file in {folder} needs lines, and as many as its .de file has.")
    pairs, tests = list(zip(en, de, strict=True)), list(zip(test_en, test_de, strict=True))
    weights = new_weights(rng, END + 1 + len(ids))

    def next_pairs():
        print(end=".", flush=True)
        return [pairs[i] for i in rng.choice(len(pairs), 32)]

    print(f"Training on {len(pairs):,} pairs, with a dot for each of {steps} steps.")
    losses = train(weights, next_pairs, steps, 4e-3)
    print("\nThe loss went", ", ".join(f"{loss:.3f}" for loss in losses[:: steps // 6 or 1]))
    right = np.mean([greedy(weights, source) == target for source, target in tests])
    print(f"{right:.1%} of {len(tests)} unseen sentences are translated exactly.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["translate", "train"])
    parser.add_argument("what", help="an English sentence, or a folder with train.en and the rest")
    parser.add_argument("--model", type=Path, default="minitfm/bundled", metavar="FOLDER")
    parser.add_argument("--beam", type=int, default=1, choices=range(1, 101), metavar="1..100")
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    try:
        if given.job == "translate":
            print(translate(given.what, given.model, given.beam))
        else:
            train_from_nothing(Path(given.what), given.steps, given.seed)
    except NotImplementedError:
        parser.error("a stage is not written yet. See: python -m lessons.check workshop")
    except (OSError, UnicodeError) as error:
        parser.error(f"{error}. Run this in minitfm's folder, after `minitfm data toy --split-to`.")

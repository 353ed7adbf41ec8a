import numpy as np

import minitfm
from lessons.tools.marking import expect, require
from lessons.tools.workbench import expect_tensor, weights_of
from minitfm.runs import load

BUNDLED = load.BUNDLED / "model.safetensors"
START, END = 2, 3


def written(model, source, count):
    """The first tokens of the likeliest path, with no thought of END."""
    ids = [START]
    for _ in range(count):
        ids.append(int(model(np.array([source]), np.array([ids])).data[0, -1].argmax()))
    return ids[1:]


def check_load(answer):
    """load_weights reads the bundled model."""
    weights, wanted = answer.load_weights(BUNDLED), dict(minitfm.load().model.named_parameters())
    fault = "Return a dict with the file's own names, such as embedding.table."
    require(isinstance(weights, dict) and weights.keys() == wanted.keys(), fault)
    expect_tensor(answer, "The table", weights["embedding.table"], wanted["embedding.table"])


def check_limit(answer):
    """greedy takes the likeliest token each time, and stops at the limit."""
    translator = minitfm.load()
    sentence = translator.tokenizer.encode("Two men play chess in the park.")
    ids = written(translator.model, [*sentence, END], 4)
    mistakes = {
        "Leave START out of the result.": [START, *ids[:3]],
        "START does not count towards the limit.": ids[:2],
        "That is one token more than the limit.": ids,
        "The next token's logits are at the last place, not the first.": ids[:1] * 3,
    }
    got = answer.greedy(weights_of(answer, translator.model), sentence, 3)
    require(isinstance(got, list), f"Return a list of ids, not {type(got).__name__}.")
    expect("With a limit of 3, the result", got, ids[:3], mistakes=mistakes)


def check_translations(answer):
    """Your code loads the bundled weights, and translates as the package does."""
    translator, weights = minitfm.load(), answer.load_weights(BUNDLED)
    for text in ("A dog runs on the beach.", "Dogs"):  # the second leans most on the source's END
        sentence = translator.tokenizer.encode(text)
        ids = written(translator.model, [*sentence, END], 10)
        wanted = ids[: ids.index(END)]
        mistakes = {"Leave END out of the result.": [*wanted, END], "Stop at END.": ids}
        hint = "As in training, the source ends with END and has no START."
        expect(
            f"The ids for {text!r}", answer.greedy(weights, sentence, 10), wanted, hint, mistakes
        )

"""The workshop's own tokenizer and GPT, with GPT-2's files, against transformers."""

import runpy

import numpy as np
import pytest

from lessons.tools.pages import FOLDER

pytestmark = pytest.mark.full

hf = pytest.importorskip("transformers")
NAME = "openai-community/gpt2"
PARTS = ["'s", "'ll", "'S", "12", "3.5", "e\u0301", "...", "the", "ing", "  "]
PARTS += "aI²Ⅷéß猫🙂_ \n\t\r\xa0\x85\x1c"


@pytest.fixture(scope="module")
def ours():
    return runpy.run_path(str(FOLDER / "workshop" / "gpt.py"))


def test_the_ids_are_gpt2s(ours):
    theirs, merges = hf.AutoTokenizer.from_pretrained(NAME), ours["gpt2_merges"]()
    mixed = "".join(np.random.default_rng(0).choice(PARTS, 5000))
    for text in "Hello, world!", mixed, (FOLDER / "07-attention.md").read_text(encoding="utf-8"):
        ids = ours["tokenize"](text, merges)
        assert ids == theirs.encode(text) and ours["detokenize"](ids, merges) == text


def test_it_writes_what_gpt2_writes(ours, capsys):
    tokenizer, model = (
        kind.from_pretrained(NAME) for kind in (hf.AutoTokenizer, hf.GPT2LMHeadModel)
    )
    prompt = tokenizer("The Transformer is", return_tensors="pt")
    (ids,) = model.generate(**prompt, max_new_tokens=12, do_sample=False)
    ours["write_as_gpt2"]("The Transformer is", 12, 0, None)
    assert capsys.readouterr().out == tokenizer.decode(ids) + "\n"

"""What `explain` gathers and what it refuses. tests/slow/test_explain_page.py reads the page."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from small_writers import VARIANTS, bundled, writer

import minitfm
from minitfm import InputError, nn
from minitfm.cli import main
from minitfm.pipelines.encoder import TextEncoder
from minitfm.terminal import printable
from minitfm.viz.explain import explain as explaining
from minitfm.viz.explain.explain import MOST_TOKENS, story
from minitfm.viz.explain.page import page
from minitfm.viz.explain.writing import MOST_FOLLOWED

TEXT = "A dog runs."


@pytest.mark.parametrize("beam", [1, 5])
def test_the_beam_is_that_of_the_real_search(beam):
    translator = replace(bundled(), search=replace(bundled().search, beam=beam))
    told = story(translator, "Two men play football in the rain.")
    ((best,),) = translator.n_best(["Two men play football in the rain."], 1)
    rounds, (last, place) = told["search"]["rounds"], told["search"]["winner"]
    ending, tokens = rounds[last][place], []
    for kept in rounds[last::-1]:
        tokens, place = [kept[place]["token"], *tokens], kept[place]["parent"]
    assert "".join(tokens).replace("▁", " ") == f" {best.text}</s>" and told["written"] == best.text
    assert ending["total"] / ending["penalty"] == pytest.approx(best.score, abs=1e-5)
    assert {len(kept) for kept in rounds} == {beam}


@pytest.mark.parametrize("name", ["gpt", "llama", "experts", "lora"])
def test_a_language_model_writes_what_generate_writes(name):
    generator = writer(**VARIANTS[name])
    written = generator.generate(TEXT, 8, temperature=0)
    assert story(generator, TEXT)["written"] == printable(written)


def test_a_text_may_fill_the_context():
    told = story(writer(context=len(TEXT)), TEXT)
    assert len(told["stacks"]["decoder"]["tokens"]) == len(TEXT)
    with pytest.raises(InputError, match="12 tokens, and explain takes 1 to 11"):
        story(writer(context=len(TEXT)), TEXT + "!")


def test_the_largest_page_of_the_bundled_model_is_under_five_megabytes():
    translator = minitfm.load()
    translator.model.embedding.table.data[translator.tokenizer.end] = 0  # so it rambles on
    told = story(translator, "dog " * MOST_TOKENS)
    lengths = [len(stack["tokens"]) for stack in told["stacks"].values()]
    assert lengths == [MOST_TOKENS + 1, MOST_FOLLOWED]
    assert len(page(told).encode()) < 5_000_000


def test_the_command_writes_one_page_in_which_text_is_only_data(tmp_path, capsys):
    text, out = "</script><img src=x> {{script}} \x1b", tmp_path / "page.html"
    assert main(["explain", "--text", text, "--out", str(out)]) == 0
    assert capsys.readouterr().out == f"{out}\n"
    html = out.read_text(encoding="utf-8")
    data = json.loads(re.search(r'id="story">(.*?)</script>', html, re.DOTALL)[1])
    assert data["text"] == text.replace("\x1b", r"\x1b") and "<img" not in html


@pytest.mark.parametrize(
    ("text", "out", "message"),
    [
        (" \n", "a.html", "no text to explain. Give 1 to 32 tokens"),
        ("dog " * 33, "a.html", "33 tokens, and explain takes 1 to 32"),
        ("\udcff", "a.html", "not valid UTF-8"),
        (TEXT, ".", "is a folder"),
        (TEXT, "missing/a.html", "there is no folder"),
        (TEXT, "a.png", "ends in .html"),
    ],
)
def test_a_mistake_is_refused_before_any_work(text, out, message, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(explaining, "load", lambda *_, **__: bundled())
    monkeypatch.setattr(explaining, "translation", None)
    assert main(["explain", "--text", text, "--out", str(tmp_path / out)]) == 2
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_file_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot write .*aaa\.html"):
        minitfm.explain(TEXT, tmp_path / f"{'a' * 300}.html", writer())


class Doubled(nn.FeedForward):
    def forward(self, x):
        return 2 * super().forward(x)


class Windowed(nn.SelfAttention):
    def forward(self, x, mask, cache=None):
        return super().forward(x, None if cache else np.eye(x.shape[1], dtype=bool), cache)


class Cooled(minitfm.LanguageModel):
    def logits(self, x):
        return super().logits(x) * 1.01


class Bigram(nn.Module):
    config = writer().model.config


def test_a_model_whose_sums_would_not_add_up_is_refused():
    for part, own in [
        ("feed_forward", Doubled(16, 12)),
        ("self_attention", Windowed(16, 2)),
        ("feed_forward", nn.Linear(16, 16)),
    ]:
        generator = writer()
        setattr(generator.model.layers[1], part, own)
        with pytest.raises(InputError, match=f"computes layers.1.{part} in a way of its own"):
            story(generator, TEXT)
    with pytest.raises(InputError, match="Cooled computes logits"):
        story(writer(Cooled), TEXT)
    with pytest.raises(InputError, match=r"Bigram is an architecture of your own.*minitfm\.watch"):
        story(replace(writer(), model=Bigram()), TEXT)


def test_a_model_that_writes_no_text_is_refused():
    config = minitfm.EncoderConfig(vocab_size=9, d_model=8, heads=2, layers=1, d_ff=8)
    with pytest.raises(InputError, match=r"writes no text\. Give explain a translator or a"):
        story(TextEncoder(minitfm.Encoder(config), writer().tokenizer), TEXT)

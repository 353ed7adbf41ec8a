"""Running text: reading it, cutting it into batches, and writing more of it."""

import gzip
import unicodedata
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minitfm import InputError, LanguageModel, LanguageModelConfig
from minitfm.data.running_text import load_text
from minitfm.data.text_tokenizer import TextTokenizer
from minitfm.data.windows import MaskedTokens, NextTokens
from minitfm.debug.cases import perturbed
from minitfm.decoding import Sampling, greedy_search, prompted_step, sample
from minitfm.pipelines.generator import spelled

TEXT = "".join(f"  Line {n}:\tthe  dog sees {n % 7} cats. \n\n" for n in range(300))
SUBWORDS, CHARACTERS = TextTokenizer.learn(TEXT, 300), TextTokenizer.learn(TEXT, 300, True)
# sentencepiece itself writes a space as "▁", so that one character comes back as a space.
any_text = st.text(
    st.sampled_from(" \n\tdogs") | st.characters(codec="utf-8", exclude_characters="▁")
)


@given(any_text)
def test_subwords_keep_every_character_and_stream_whole_ones(text):
    text, ids = unicodedata.normalize("NFC", text), SUBWORDS.encode(text)
    assert SUBWORDS.decode(ids) == text and min(ids, default=99) >= SUBWORDS.reserved
    assert "".join(spelled(ids, SUBWORDS.encode("the"), SUBWORDS)) == text


def test_by_characters_each_is_one_token():
    ids = CHARACTERS.encode(TEXT)
    assert len(ids) == len(TEXT) and CHARACTERS.decode(ids) == TEXT
    assert len(CHARACTERS) == CHARACTERS.reserved + len(set(TEXT))
    assert CHARACTERS.by_characters and not SUBWORDS.by_characters
    assert CHARACTERS.unknown_characters("dog? é") == ["?", "é"]
    assert CHARACTERS.pieces([CHARACTERS.start, CHARACTERS.mask]) == ["\n", "[MASK]"]


def test_text_is_read_in_any_encoding_and_a_tenth_held_out(tmp_path):
    (tmp_path / "a.txt").write_text(TEXT, "utf-16", newline="\r\n")
    (tmp_path / "b.gz").write_bytes(gzip.compress(TEXT.encode()))
    text = load_text(tmp_path / "a.txt")
    assert text.whole == TEXT and sorted(text.train + text.val) == sorted(TEXT)
    assert len(text.val) == pytest.approx(len(TEXT) / 10, rel=0.2)
    assert load_text(tmp_path / "a.txt", rules=1).val == TEXT[len(TEXT) * 9 // 10 :]
    assert text.fingerprint == load_text(tmp_path / "b.gz").fingerprint
    assert text.fingerprint == load_text(tmp_path).fingerprint


def test_the_held_out_lines_are_spread_through_a_book(tmp_path):
    (tmp_path / "a.txt").write_text("".join(f"Line {n}\n" for n in range(10_000, 20_000)))
    held_out = [int(line[5:]) for line in load_text(tmp_path / "a.txt").val.splitlines()]
    assert np.histogram(held_out, 10, (10_000, 20_000))[0].tolist() == pytest.approx(
        [100] * 10, abs=1
    )


def test_a_text_needs_no_line_ends(tmp_path):
    (tmp_path / "a.txt").write_text("one word " * 120_000)
    text = load_text(tmp_path / "a.txt")
    tokenizer = TextTokenizer.learn(text.train, 300)
    assert NextTokens(text.val, tokenizer, 8).ids.tolist() == tokenizer.encode(text.val)


def test_validation_windows_predict_each_token_once():
    windows = NextTokens(TEXT[:1001], CHARACTERS, 10)
    predicted = np.concatenate([batch.ids[:, 1:] for batch in windows.cover(10**6, 70)])
    assert CHARACTERS.decode(predicted.ravel()) == TEXT[1:1001]
    assert sum(batch.tokens for batch in windows.cover(300, 70)) == 250


def test_fifteen_percent_are_hidden_as_bert_hid_them():
    windows = MaskedTokens(TEXT, SUBWORDS, 40)
    ids, places, wanted = batch = next(windows.stream(40_000))
    assert places.shape == (1000, 6) and all(len(set(row)) == 6 for row in places)
    shown = np.take_along_axis(ids, places, 1)
    assert (shown == SUBWORDS.mask).mean() == pytest.approx(0.8, abs=0.02)
    assert (shown == wanted).mean() == pytest.approx(0.1, abs=0.02)
    np.put_along_axis(ids, places, wanted, 1)
    assert all(SUBWORDS.decode(row) in TEXT for row in ids)
    assert [part.tokens for part in batch.split(3)] == [2004, 1998, 1998]


LOG_P = np.log([0.1, 0.5, 0.15, 0.25])


@pytest.mark.parametrize(
    ("settings", "weights"),
    [
        ({}, [0.1, 0.5, 0.15, 0.25]),
        ({"temperature": 0.5}, [0.01, 0.25, 0.0225, 0.0625]),
        ({"temperature": 0}, [0, 1, 0, 0]),
        ({"temperature": 1e-320}, [0, 1, 0, 0]),
        ({"top_k": 2}, [0, 2, 0, 1]),
        ({"top_k": 9}, [0.1, 0.5, 0.15, 0.25]),
        ({"top_p": 0.8}, [0, 0.5, 0.15, 0.25]),
        ({"top_p": 0.01}, [0, 1, 0, 0]),
        ({"top_k": 3, "top_p": 0.8}, [0, 2, 0, 1]),
    ],
)
def test_tokens_are_drawn_as_often_as_they_should_be(settings, weights, rng):
    drawn = sample(lambda *_: LOG_P[None], 0, Sampling(**settings), rng)
    shares = np.bincount(list(islice(drawn, 1500)), minlength=4) / 1500
    assert shares == pytest.approx(np.array(weights) / sum(weights), abs=0.04)
    assert list(shares == 0) == [weight == 0 for weight in weights]


@pytest.mark.parametrize("bad", [{"temperature": -1}, {"top_p": 0}, {"top_p": 2}, {"top_k": 1.5}])
def test_bad_sampling_is_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        Sampling(**bad)


@pytest.mark.parametrize("length", [1, 3, 8])
def test_past_its_context_a_model_goes_on_from_the_newer_half(length, rng):
    config = LanguageModelConfig(vocab_size=30, context=8, d_model=8, heads=2, layers=1, d_ff=8)
    model, prompt = perturbed(LanguageModel(config), rng), list(range(length))
    text, seen = list(prompt), list(prompt)
    step, prefix = prompted_step(model, prompt, 20), [prompt[-1]]
    for token in rng.integers(0, 30, 20).tolist():
        logits, log_p = model(np.array([seen])).numpy()[0, -1], step(np.array([prefix]), [0])[0]
        assert log_p - log_p[0] == pytest.approx(logits - logits[0], abs=1e-4)
        text, prefix = [*text, token], [*prefix, token]
        seen = [*seen, token] if len(seen) < 8 else text[-4:]

    drawn = sample(prompted_step(model, prompt, 20), prompt[-1], Sampling(temperature=0), rng)
    searched = greedy_search(prompted_step(model, prompt, 20), np.array([20]), prompt[-1], -1)
    assert [list(islice(drawn, 20))] == searched

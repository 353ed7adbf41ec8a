"""A translation neither drops nor invents."""

from dataclasses import replace

import numpy as np
import pytest

import minitfm
from minitfm.pipelines.long_lines import joined, sentences_in
from minitfm.pipelines.translator import UNENDED


@pytest.fixture(scope="module")
def translator():
    return minitfm.load()


@pytest.mark.parametrize(
    "sentences",
    [
        ['A man holds a 6" fish.', "Two girls play.", 'A woman holds a 12" pizza.'],
        ["The old woman is ill.", "A dog runs."],
        ["She studies art.", "I do not."],
        ['"A woman sings.', "A dog runs.", 'A cat sleeps."'],
        ["He left (it was late.", "Very late).", "We stayed."],
        ['"Stop!" he said.', '"Why?"', "Nobody knew."],
        ["Dr. Smith met Mr. Jones in St. Louis.", "It was Ali vs. Frazier in No. 5."],
        ['His shirt says "got rocks?" and is red.'],
        ["(A dog runs.)", "[A cat sleeps.]"],
        ["He lives in the U.S.", "A cat sleeps…", "She sings."],
        ["It's the dogs' ball.", "Don't take it."],
    ],
)
def test_a_line_is_divided_at_its_sentences(sentences):
    assert sentences_in(" ".join(sentences), "en") == sentences


def test_a_german_abbreviation_may_come_before_a_noun():
    assert len(sentences_in("Er kauft z. B. Brot bzw. Kuchen für ca. Zehn.", "de")) == 1


def test_every_sentence_of_a_quotation_is_translated_inside_its_marks(translator):
    apart = translator.translate(sentences := ["A woman sings.", "A cat sleeps."])
    assert translator.translate(['"{} {}"'.format(*sentences)]) == ['"{} {}"'.format(*apart)]


def test_what_has_no_letters_comes_back_as_it_is(translator):
    lines = ["7", "...", "12:30 - 14:00", "€ 3,50", "👍"]
    assert translator.translate(lines) == translator.hypotheses(lines) == lines
    sums = replace(translator, search=replace(translator.search, split=False))
    assert sums.translate(["12 + 7"]) != ["12 + 7"]  # a model whose sources were such


def test_what_the_model_cannot_read_is_kept_from_it(translator):
    (dog,) = translator.translate(["A dog runs."])
    lines = ['"A dog runs."', "(A dog runs.) [A dog runs.]", "A dog runs 🐶."]
    assert translator.translate(lines) == [f'"{dog}"', f"({dog}) [{dog}]", f"{dog} 🐶"]
    with pytest.warns(UserWarning, match="line 1 is in a script"):
        assert translator.translate(["Собака бежит. A dog runs."]) == [f"Собака бежит. {dog}"]


def test_chinese_and_japanese_gain_no_spaces():
    assert (
        joined(["狗在跑。", "猫です。", "OK.", "", "개.", "개."]) == "狗在跑。猫です。 OK. 개. 개."
    )


def never_ending(ids, logits):
    logits[:, 3] = -np.inf
    return logits


@pytest.mark.parametrize("beam", [1, 2])
def test_a_search_that_never_ends_is_marked_but_scored_as_it_is(translator, beam):
    (text,) = translator.translate(["A dog."], beam, logits_processor=never_ending)
    (scored,) = translator.hypotheses(["A dog."], beam, logits_processor=never_ending)
    assert text == scored + UNENDED


def test_a_long_sentence_whose_search_never_ends_is_translated_in_parts(translator):
    clauses = ["A black dog runs along the sandy beach with a red ball in its mouth,"]
    clauses += ["and two young girls play in the white snow in front of a house."]
    first = translator.tokenizer.encode(clauses[0])
    calls = []

    def lost_the_first_time(ids, logits):
        calls.append(ids.shape[1])
        return never_ending(ids, logits) if calls.count(1) == 1 else logits

    found = translator.translate([" ".join(clauses)], 1, logits_processor=lost_the_first_time)
    assert len(first) <= 24 and found == [" ".join(translator.translate(clauses, 1))]

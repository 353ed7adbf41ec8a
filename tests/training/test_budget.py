"""Defaults that follow the budget, and the three settings that they turn on."""

import itertools
import json

import numpy as np
import pytest
from small_runs import train_small

import minitfm
from minitfm.data.batching import Encoded, Examples
from minitfm.data.corpus import Corpus, Pairs
from minitfm.data.tokenizer import Tokenizer
from minitfm.data.variations import Renamer, VariedExamples, halves_of, with_subwords_split
from minitfm.errors import InputError
from minitfm.runs.presets import PRESETS
from minitfm.training import budget, first_embeddings
from minitfm.training.reporter import Reporter

SMALL = {"preset": "toy", "layers": 1, "d_model": 32, "d_ff": 32, "threads": 1, "quiet": True}
NAMED = Pairs(
    ["In 1987 Tom met Mary in Paris.", "Tom runs.", "In Vienna it rains."],
    ["1987 traf Tom Mary in Paris.", "Er rennt.", "In Wien regnet es."],
)


@pytest.fixture(scope="module")
def toy():
    pairs = minitfm.load_corpus().train
    return pairs, Tokenizer.train(pairs.sources, pairs.targets, vocab_size=600)


@pytest.fixture
def fitted(monkeypatch):
    def settings(pairs, pace, **changes):
        monkeypatch.setattr(budget, "tokens_a_second", lambda *_: pace)
        side = ["A sentence of ordinary length, as the captions of Multi30k have."] * pairs
        text = Pairs(side, side)
        corpus = Corpus("c", "c", ("en", "de"), text, text, text, "")
        return budget.default_settings(corpus, changes, "cpu", 1, Reporter(quiet=True)).flat()

    return settings


def test_a_faster_machine_gets_what_a_longer_run_gets(fitted):
    short, long = (fitted(170_000, 8000, minutes=minutes) for minutes in (10, 200))
    assert fitted(170_000, 160_000, minutes=10) == long
    for key in ("layers", "vocab_size", "batch_tokens", "dropout", "subword_dropout"):
        assert short[key] < long[key]


def test_text_that_is_read_more_often_is_varied_more(fitted):
    few, many = (fitted(pairs, 8000, minutes=10) for pairs in (3000, 170_000))
    for key in ("dropout", "word_dropout", "subword_dropout", "renaming", "weight_decay"):
        assert few[key] > many[key]


def test_a_budget_in_steps_does_not_depend_on_the_machine(fitted):
    assert fitted(30_000, 1, steps=500) == fitted(30_000, 1e9, steps=500)


def test_a_handful_of_pairs_keeps_the_usual_settings(fitted):
    assert fitted(200, 8000, minutes=10) == fitted(200, 8000, steps=100)


def test_changing_one_setting_moves_no_other(fitted):
    assert fitted(30_000, 8000, minutes=5, batch_tokens=64) == fitted(30_000, 8000, minutes=5)


def test_a_run_by_the_clock_stores_what_it_chose(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(budget, "FEWEST_PAIRS", 1)
    train_small(tmp_path / "run", minutes=0.002, quiet=False)
    said = "".join(capsys.readouterr())
    assert "Pace: about" in said and "first_embeddings=counted" in said
    assert "batch_tokens=" not in said  # which was given
    recipe = json.loads((tmp_path / "run" / "config.json").read_text())["training"]
    assert (recipe["first_embeddings"], recipe["batch_tokens"]) == ("counted", 48)


def test_split_subwords_spell_the_same_text(toy, rng):
    pairs, tokenizer = toy
    lines = [*pairs.sources[:50], "", "Žluťoučký <s> 42"]
    whole = Encoded.encode(lines, tokenizer)
    split = with_subwords_split(whole, halves_of(tokenizer), 0.5, rng)
    assert len(split.ids) > 1.3 * len(whole.ids)
    for i, line in enumerate(lines):
        assert tokenizer.decode(split.ids[split.starts[i] :][: split.lengths[i]].tolist()) == line


def test_only_what_both_sides_share_is_renamed_and_on_both_alike(rng):
    new = Renamer(NAMED).pairs(100, rng)
    assert len(set(new.sources)) == 4
    for source, target in new:
        _, year, first, _, second, _, place = source.removesuffix(".").split()
        assert source == f"In {year} {first} met {second} in {place}." and year.isdigit()
        assert target == f"{year} traf {first} {second} in {place}." and first != "Tom"


def test_renaming_says_when_it_has_too_little_to_work_on(tmp_path, capsys):
    train_small(tmp_path / "run", steps=1, renaming=0.5, quiet=False)
    assert "renaming=0.5 adds only 0 to each epoch" in "".join(capsys.readouterr())


def test_numbers_to_sort_are_not_renamed(rng):
    assert len(Renamer(Pairs(["3 1 2"], ["1 2 3"])).pairs(5, rng)) == 0


def test_varied_epochs_differ_and_a_resumed_run_meets_the_same_batches(toy):
    examples = VariedExamples(NAMED, toy[1], 256, 0.3, 0.5)
    whole = [batch.source.tolist() for batch in itertools.islice(examples.stream(999, 1), 6)]
    resumed = itertools.islice(examples.stream(999, 1, skip=4), 2)
    assert [batch.source.tolist() for batch in resumed] == whole[4:]
    assert whole[0] != whole[1] and len(whole[0]) == len(NAMED) + 2


def test_counting_starts_a_word_nearest_to_its_translation(toy):
    pairs, tokenizer = toy
    model = minitfm.Transformer(PRESETS["toy"].changed({"vocab_size": len(tokenizer)}).model)
    before = np.linalg.norm(model.embedding.table.data, axis=1)
    examples = Examples(pairs.sources, pairs.targets, tokenizer)
    first_embeddings.start_from_counts(model, examples, len(tokenizer), seed=0)
    table = model.embedding.table.data
    np.testing.assert_allclose(np.linalg.norm(table, axis=1), before, rtol=0.3)
    (dog,), (hund,) = tokenizer.encode("dog"), tokenizer.encode("Hund")
    assert hund in np.argsort(-table @ table[dog])[:3]


def test_a_run_with_all_three_resumes_to_the_same_weights(tmp_path):
    options = SMALL | {"subword_dropout": 0.1, "renaming": 0.1, "first_embeddings": "counted"}
    options |= {"schedule": "constant", "keep": "last"}
    whole = minitfm.train(out=tmp_path / "whole", steps=6, **options)
    minitfm.train(out=tmp_path / "parts", steps=3, **options)
    parts = minitfm.train(out=tmp_path / "parts", steps=6, resume=True, **options)
    np.testing.assert_array_equal(*(run.model.embedding.table.data for run in (whole, parts)))


def test_they_are_refused_where_they_would_do_nothing(tmp_path):
    with pytest.raises(InputError, match="pairs of sentences"):
        PRESETS["gpt"].changed({"renaming": 0.1})
    with pytest.raises(InputError, match="has learned its embeddings"):
        minitfm.train(out=tmp_path, init="bundled", first_embeddings="counted", quiet=True)

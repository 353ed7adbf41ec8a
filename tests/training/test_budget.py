"""Defaults that follow the budget, and the settings that they turn on."""

import itertools
import json
import re
from pathlib import Path

import numpy as np
import pytest
import small_runs
from small_runs import train_small, values_of, write_corpus

import minitfm
from minitfm.data.batching import Encoded, Examples
from minitfm.data.corpus import Pairs
from minitfm.data.tokenizer import Tokenizer
from minitfm.data.variations import (
    Renamer,
    Renumberer,
    VariedExamples,
    halves_of,
    typed_casually,
    with_subwords_split,
)
from minitfm.errors import InputError
from minitfm.runs import defaults
from minitfm.runs.defaults import default_settings
from minitfm.runs.presets import PRESETS
from minitfm.training import first_attention, first_embeddings, prepare

SMALL = {"preset": "toy", "layers": 1, "d_model": 32, "d_ff": 32, "threads": 1, "quiet": True}
ONE_STACK = f"{Path(__file__).parents[2]}/examples/one_stack.py:OneStack"
NAMED = Pairs(
    ["In 1987 Tom met Mary in Paris.", "Tom runs.", "In Vienna it rains."],
    ["1987 traf Tom Mary in Paris.", "Er rennt.", "In Wien regnet es."],
)


@pytest.fixture(scope="module")
def toy():
    pairs = minitfm.load_corpus().train
    return pairs, Tokenizer.train(pairs.sources, pairs.targets, vocab_size=600)


def fitted(pairs, budget, sentence=16):
    return default_settings(pairs, sentence * pairs, budget).flat()


def test_a_larger_budget_gets_a_larger_model():
    short, long = fitted(170_000, 5e6), fitted(170_000, 1e8)
    for key in ("layers", "vocab_size", "batch_tokens", "dropout", "subword_dropout"):
        assert short[key] < long[key]


def test_text_that_is_read_more_often_is_varied_more():
    few, many = fitted(3000, 5e6), fitted(170_000, 5e6)
    for key in ("dropout", "word_dropout", "subword_dropout", "renaming", "weight_decay"):
        assert few[key] > many[key]


def test_text_that_is_read_only_once_gets_subwords_and_decay_for_what_is_read():
    large, huge = fitted(170_000, 1.5e6), fitted(1_000_000, 1.5e6)
    assert large == huge and large["vocab_size"] == 7000
    forgotten = large["steps"] * large["learning_rate"] * large["weight_decay"]
    assert forgotten == pytest.approx(1, abs=0.05)


def test_short_sentences_get_a_milder_length_penalty():
    assert (fitted(9000, 5e6)["alpha"], fitted(9000, 5e6, sentence=3)["alpha"]) == (1.5, 1.1)


def test_a_handful_of_pairs_keeps_the_usual_settings():
    assert fitted(200, 5e6) == fitted(200, 0)


def test_minutes_become_a_budget_that_repeats_the_run_anywhere(tmp_path, capsys, monkeypatch):
    def stored(name):
        config = json.loads((tmp_path / name / "config.json").read_text())
        return config["model"] | config["training"] | config["search"]

    monkeypatch.setattr(defaults, "FEWEST_PAIRS", 1)
    monkeypatch.setattr(prepare, "tokens_a_second", lambda *_: 4000)
    train_small(tmp_path / "timed", minutes=0.002, quiet=False)
    said, timed = capsys.readouterr().err, stored("timed")
    assert "--set token_budget=480 " in said and "first_embeddings=counted" in said
    assert "batch_tokens=" not in said and timed["batch_tokens"] == 48  # which was given

    monkeypatch.delattr(prepare, "tokens_a_second")  # nothing but minutes may time the machine
    files = write_corpus(tmp_path)
    minitfm.train(files, out=tmp_path / "again", token_budget=480, quiet=True, **small_runs.SMALL)
    assert stored("again") == timed | {"minutes": 0, "steps": 10}
    train_small(tmp_path / "plain")
    assert stored("plain")["first_embeddings"] == "random"


def test_a_sweep_times_the_machine_once_however_often_it_is_started(tmp_path, monkeypatch):
    monkeypatch.setattr(defaults, "FEWEST_PAIRS", 1)
    options = small_runs.SMALL | {"out": tmp_path / "s", "minutes": 0.001, "quiet": True}
    for pace, heads in ((1e6, [1]), (1e3, [1, 2])):
        monkeypatch.setattr("minitfm.experiments.sweep.tokens_a_second", lambda *_, p=pace: p)
        rows = minitfm.sweep(
            write_corpus(tmp_path), vary={"heads": heads}, **options
        ).comparison.rows
    assert [row["settings"] for row in rows] == [{"heads": 1}, {"heads": 2}]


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


def test_renumbering_changes_the_numbers_alone_and_most_times_stay_times(rng):
    pairs = Pairs(
        ["Tom left at 2:30.", "Tom left."] * 20, ["Tom ging um 2.30 Uhr.", "Tom ging."] * 20
    )
    new = Renumberer(pairs).pairs(80, rng)
    times = [re.fullmatch(r"Tom left at (\d+):(\d+)\.", source) for source in new.sources]
    assert new.targets == [f"Tom ging um {time[1]}.{time[2]} Uhr." for time in times]
    assert len(set(new.sources)) > 60
    assert sum((len(time[1]), len(time[2])) == (1, 2) for time in times) > 40


def test_casual_typing_loses_only_capitals_and_marks(rng):
    typed = {typed_casually("Hi, I'm Tom, at 1,000?", rng) for _ in range(300)}
    assert len(typed) == 8 and {"hi im tom at 1,000", "Hi, I'm Tom, at 1,000"} <= typed
    assert {typed_casually("...", rng) for _ in range(20)} == {"..."}


def test_casual_typing_leaves_the_targets_alone(toy, rng):
    pairs, tokenizer = toy
    examples = VariedExamples(pairs, tokenizer, 256, casual_typing=0.5)
    varied = examples.for_an_epoch(rng)
    sources = [tokenizer.decode(varied.sources[i]) for i in range(len(pairs))]
    assert 0.35 < np.mean([a != b for a, b in zip(sources, pairs.sources, strict=True)]) < 0.55
    assert np.array_equal(varied.targets.ids, examples.targets.ids)


@pytest.mark.parametrize("rate", [0, 0.2])
def test_capitals_are_read_in_lower_case_only_by_a_model_that_learned_it(tmp_path, rate):
    train_small(tmp_path / "run", steps=1, casual_typing=rate)
    files, start = write_corpus(tmp_path), tmp_path / "run"
    tuned = minitfm.train(files, init=start, out=tmp_path / "tuned", steps=1, quiet=True)
    for translator in minitfm.load(start), tuned:
        encode = translator.tokenizer.encode
        assert translator.source_ids("THE DOG sees") == encode(
            "the dog sees" if rate else "THE DOG sees"
        )
        assert translator.source_ids("The DOG sees") == encode(
            "The dog sees" if rate else "The DOG sees"
        )


def test_varied_epochs_differ_and_a_resumed_run_meets_the_same_batches(toy):
    examples = VariedExamples(NAMED, toy[1], 256, 0.3, 0.5, casual_typing=0.5)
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


def copier(**shape):
    attention = minitfm.nn.CrossAttention(16, 4, np.random.default_rng(0), **shape)
    first_attention.start_copying(attention)
    return attention


def test_copying_attention_finds_the_likest_vector_and_passes_it_on(rng):
    memory = 30 * np.linalg.qr(rng.standard_normal((16, 16))).Q[None, :2].astype("float32")
    memory[0, 1] = -memory[0, 0]  # the least alike in every head
    read = copier()(minitfm.Tensor(memory[:, ::-1]), minitfm.Tensor(memory))
    np.testing.assert_allclose(read.numpy(), 0.7 * memory[:, ::-1], atol=1e-3)


@pytest.mark.parametrize(
    ("shape", "rank"), [({"kv_heads": 2}, 8), ({"d_head": 2, "d_key": 3}, 8), ({"d_head": 8}, 16)]
)
def test_copying_attention_of_any_shape_passes_on_what_fits_through_it(shape, rank):
    rows = minitfm.Tensor(np.eye(16, dtype="float32")[:, None])
    strengths = np.linalg.eigvals(copier(**shape)(rows, rows).numpy()[:, 0])
    np.testing.assert_allclose(np.sort(strengths), [0] * (16 - rank) + [0.7] * rank, atol=1e-5)


def test_an_attention_with_parts_of_your_own_keeps_its_first_weights():
    attention = minitfm.nn.CrossAttention(16, 4)
    attention.query = minitfm.nn.FeedForward(16, 4)
    before = values_of(attention)
    first_attention.start_copying(attention)
    np.testing.assert_equal(values_of(attention), before)


def test_a_run_starts_copying_only_when_asked(tmp_path):
    for start in ("random", "copying"):
        run = train_small(tmp_path / start, steps=1, learning_rate=1e-9, first_attention=start)
        attention = run.model.decoder[0].cross_attention
        is_shared = np.allclose(attention.query.weight.data, attention.key.weight.data, atol=1e-6)
        assert is_shared == (start == "copying")


def test_a_run_says_when_its_model_has_nothing_for_a_head_start(tmp_path, capsys):
    starts = {"first_embeddings": "counted", "first_attention": "copying", "steps": 1}
    for name, kind in (("usual", None), ("own", ONE_STACK)):
        train_small(tmp_path / name, quiet=False, architecture=kind, **starts)
        said = capsys.readouterr().err
        assert "Training for 1 step (" in said
        for key in ("first_embeddings", "first_attention"):
            assert (f"{key} does nothing" in said) == (name == "own")


def test_a_run_with_all_of_them_resumes_to_the_same_weights(tmp_path):
    options = SMALL | {"subword_dropout": 0.1, "renaming": 0.1, "first_embeddings": "counted"}
    options |= {"first_attention": "copying", "schedule": "constant", "keep": "last"}
    whole = minitfm.train(out=tmp_path / "whole", steps=6, **options)
    minitfm.train(out=tmp_path / "parts", steps=3, **options)
    parts = minitfm.train(out=tmp_path / "parts", steps=6, resume=True, **options)
    np.testing.assert_array_equal(*(run.model.embedding.table.data for run in (whole, parts)))


def test_they_are_refused_where_they_would_do_nothing(tmp_path):
    with pytest.raises(InputError, match="pairs of sentences"):
        PRESETS["gpt"].changed({"renaming": 0.1})
    for start in ({"first_embeddings": "counted"}, {"first_attention": "copying"}):
        with pytest.raises(InputError, match="pairs of sentences"):
            PRESETS["gpt"].changed(start)
        with pytest.raises(InputError, match="has already learned its weights"):
            minitfm.train(out=tmp_path, init="bundled", quiet=True, **start)

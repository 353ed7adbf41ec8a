"""Corpora: their splits, their folders, their fingerprints and what is said about them."""

import json
import random
import re

import pytest

from minitfm.cli import main
from minitfm.data.corpus import Pairs
from minitfm.data.held_out import pairs_to_score as chosen_pairs
from minitfm.data.load_corpus import load_corpus, read_corpus
from minitfm.errors import InputError


def numbered(count, start=0):
    return [(f"Sentence {n}.", f"Satz {n}, schön.") for n in range(start, start + count)]


def save_table(path, pairs, header="en\tde\n"):
    path.write_text(header + "".join(f"{s}\t{t}\n" for s, t in pairs), "utf-8")
    return path


def save_aligned(stem, pairs, suffixes=("en", "de")):
    paths = [stem.with_name(f"{stem.name}.{suffix}") for suffix in suffixes]
    for path, side in zip(paths, zip(*pairs, strict=True), strict=True):
        path.write_text("\n".join(side) + "\n", "utf-8")
    return paths


def pairs_to_score(data, corpus, pair=None):
    pairs, which = chosen_pairs(data, pair, None, corpus.languages, [corpus.fingerprint])
    return list(pairs), which


def test_stored_sentences_behave_as_a_list(tmp_path):
    sentences = load_corpus(save_table(tmp_path / "a.tsv", numbered(5000))).train.targets
    as_list = list(sentences)
    assert len(as_list) == len(sentences) == 4500
    assert [sentences[0], sentences[-1]] == [as_list[0], as_list[-1]]
    assert list(sentences[10:4400:7][2:]) == as_list[10:4400:7][2:]
    with pytest.raises(IndexError):
        sentences[4500]


def test_pairs_need_equal_sides():
    assert list(Pairs(["a"], ["b"])) == [("a", "b")]
    with pytest.raises(ValueError, match="1 sources, but 2 targets"):
        Pairs(["a"], ["b", "c"])


@pytest.mark.parametrize(("count", "held_out"), [(3, 1), (20, 1), (200, 10), (30_000, 1000)])
def test_sizes_of_the_splits(tmp_path, count, held_out):
    corpus = load_corpus(save_aligned(tmp_path / "a", numbered(count)))
    assert len(corpus.val) == len(corpus.test) == held_out
    assert sorted([*corpus.train, *corpus.val, *corpus.test]) == sorted(numbered(count))


def test_too_few_sources_to_split(tmp_path):
    with pytest.raises(InputError, match="only 2 different source sentences"):
        load_corpus(save_table(tmp_path / "a.tsv", numbered(2) * 10))


def test_the_split_is_random_and_by_source(tmp_path):
    by_length = [("a" * n, f"{way} " + "b" * n) for n in range(1, 1001) for way in range(n % 3 + 1)]
    corpus = load_corpus(save_table(tmp_path / "a.tsv", by_length))
    train, val, test = (set(split.sources) for split in (corpus.train, corpus.val, corpus.test))
    assert not (train & val or train & test or val & test)
    for held_out in (val, test):
        assert 400 < sum(map(len, held_out)) / len(held_out) < 600


def test_a_very_common_source_does_not_fill_a_split(tmp_path):
    for word in range(8):
        pairs = [(f"Yes {word}.", "Ja.")] * 500 + numbered(20)
        assert len(load_corpus(save_table(tmp_path / "a.tsv", pairs)).train) == 501


def test_the_fingerprint_follows_the_text_and_not_the_file(tmp_path):
    pairs = numbered(50)
    table = load_corpus(save_table(tmp_path / "my phrases.tsv", pairs))
    aligned = load_corpus(save_aligned(tmp_path / "news.de-en", pairs))
    assert (table.name, aligned.name) == ("my-phrases", "news-de-en")
    assert table.fingerprint == aligned.fingerprint
    assert table.fingerprint[:12] == "aa1d90ed6a65"  # saved runs hold it, so it must never change
    assert table.fingerprint != load_corpus(tmp_path / "my phrases.tsv", "de-en").fingerprint
    pairs[7] = (pairs[7][0], "Anders.")
    assert table.fingerprint != load_corpus(save_table(tmp_path / "b.tsv", pairs)).fingerprint


def test_file_names_that_contradict_pair_are_refused(tmp_path):
    with pytest.raises(InputError, match="hold en and de, and not fr"):
        load_corpus(save_aligned(tmp_path / "a", numbered(9)), "en-fr")


def test_pair_may_number_two_files(tmp_path):
    files = save_aligned(tmp_path / "a", numbered(9), ("one.txt", "two.txt"))
    corpus = load_corpus(files, "de=2,en=1")
    assert corpus.languages == ("de", "en") and corpus.train.sources[0].startswith("Satz")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nowhere\.tsv does not exist"):
        load_corpus(tmp_path / "nowhere.tsv")


@pytest.mark.parametrize("suffixes", [("en", "de"), ("src", "tgt"), ("en.txt", "de.txt")])
def test_a_folder_keeps_its_splits(tmp_path, suffixes):
    given = {"train": numbered(30), "dev": numbered(4, 29), "test2016": numbered(5, 50)}
    for stem, pairs in {**given, "test2017": numbered(2, 70)}.items():
        save_aligned(tmp_path / stem, pairs, suffixes)
    (tmp_path / "train.py").write_text("pass")
    corpus = load_corpus(tmp_path)
    as_stored = read_corpus(tmp_path, None, None, rules=1)
    assert [list(as_stored.train), list(corpus.val), list(corpus.test)] == list(given.values())
    assert list(corpus.train) == numbered(29) and corpus.fingerprint == as_stored.fingerprint
    assert "Overlap: 1 of 4 val sources also in train." in corpus.summary()


def test_pair_chooses_among_a_folders_languages(tmp_path):
    save_aligned(tmp_path / "train", [(*p, "Oui.") for p in numbered(30)], ("en", "de", "fr"))
    with pytest.raises(InputError, match="--pair chooses"):
        load_corpus(tmp_path)
    corpus = load_corpus(tmp_path, "de-fr")
    assert corpus.train.sources[0].startswith("Satz") and corpus.train.targets[0] == "Oui."


def test_a_folders_tables_are_never_read_in_opposite_directions(tmp_path):
    save_table(tmp_path / "train.tsv", numbered(30))
    save_table(tmp_path / "val.tsv", [("Satz.", "Sentence.")], header="de\ten\n")
    with pytest.raises(InputError, match="--pair en-de"):
        load_corpus(tmp_path)
    assert list(load_corpus(tmp_path, "en-de").val) == [("Sentence.", "Satz.")]


def test_given_test_files_are_kept_whole(tmp_path):
    awkward = [
        ("a", "b"),
        ("a", "b"),
        ("long " * 2000 + "!", "lang"),
        ("", "leer"),
        ("c", "u\u0308"),
    ]
    save_aligned(tmp_path / "train", numbered(30) + awkward)
    files = save_aligned(tmp_path / "test", awkward)
    corpus = load_corpus(tmp_path)
    assert list(corpus.test) == awkward
    assert pairs_to_score(tmp_path, corpus)[0] == pairs_to_score(files, corpus)[0] == awkward
    summary = "\n".join(corpus.summary())
    assert "over 5,000 characters (line 33)" in summary and "1 duplicate pair" in summary


@pytest.mark.parametrize(
    ("header", "pair"), [("en\tde\n", None), ("en\tde\n", "de-en"), ("", None), ("", "2,1")]
)
def test_the_training_file_is_scored_on_its_held_out_split(tmp_path, header, pair):
    path = save_table(tmp_path / "a.tsv", numbered(100), header)
    corpus = load_corpus(path, pair)
    pairs, which = pairs_to_score(path, corpus)
    assert pairs == list(corpus.test) and "held out" in which


def test_another_file_is_scored_whole_and_in_the_models_direction(tmp_path):
    corpus = load_corpus(save_table(tmp_path / "a.tsv", numbered(100)), "de-en")
    pairs, which = pairs_to_score(save_table(tmp_path / "b.tsv", numbered(2)), corpus)
    assert pairs == [(de, en) for en, de in numbered(2)] and which == "every pair in b.tsv"


def translations_of_varied_length(count):
    draw = random.Random(0)
    lengths = [draw.randint(15, 150) for _ in range(count)]
    return ["a" * n for n in lengths], ["ä" * round(n * draw.uniform(0.8, 1.3)) for n in lengths]


def warned_lines(tmp_path, sources, targets):
    files = save_aligned(tmp_path / "a", list(zip(sources, targets, strict=True)))
    return re.findall(
        r"lines (.*) look misaligned", "\n".join(read_corpus(files, None, None, rules=1).summary())
    )


def test_a_stretch_out_of_step_is_found(tmp_path):
    sources, targets = translations_of_varied_length(1000)
    assert warned_lines(tmp_path, sources, targets) == []
    slipped = [*targets[:300], *targets[301:500], "extra", *targets[500:]]
    assert warned_lines(tmp_path, sources, slipped) == ["301-500"]
    assert warned_lines(tmp_path, sources, targets[::-1]) == ["1-1000"]


def test_a_file_sorted_by_length_raises_no_alarm(tmp_path):
    pairs = sorted(zip(*translations_of_varied_length(1000), strict=True))
    assert warned_lines(tmp_path, *zip(*pairs, strict=True)) == []


def test_the_command_reports(tmp_path, capsys):
    path = save_table(tmp_path / "a.tsv", [*numbered(40), ("Alone.", ""), *numbered(1)])
    assert main(["data", str(path), "--pair", "en-de"]) == 0
    report = capsys.readouterr().out
    for fact in ("read 42 pairs, kept 41", "blank (line 42)", "1 duplicate", "de: Satz 0, schön."):
        assert fact in report
    assert re.search(r"de, words +3 +3 +3 +3", report)


def test_the_command_dumps_one_line_a_pair_and_warns_on_stderr(tmp_path, capsys):
    path = save_table(tmp_path / "a.tsv", [("a\u2028b", "ä"), ("Alone.", "")])
    assert main(["data", str(path), "--dump"]) == 0
    out, err = capsys.readouterr()
    assert list(map(json.loads, out.splitlines())) == [{"source": "a\u2028b", "target": "ä"}]
    assert "blank (line 3)" in err


def test_pairs_that_are_surely_out_of_step_are_neither_trained_on_nor_scored(tmp_path):
    sources, targets = translations_of_varied_length(200)
    files = save_aligned(
        tmp_path / "a", list(zip(sources, targets[:60] + targets[61:] + ["x"], strict=True))
    )
    for read in (load_corpus, lambda data: chosen_pairs(data, None, None, ("en", "de"), [])):
        with pytest.raises(InputError, match=r"misaligned.*lines from 51"):
            read(files)
    assert read_corpus(files, None, None, rules=1).findings  # a run that began so goes on


def test_files_in_the_wrong_order_are_refused_with_both_ways_to_number_them(tmp_path):
    pairs = [(f"Die Tür {n}.", f"The door {n}.") for n in range(30)]
    files = save_aligned(tmp_path / "a", pairs, ("one", "two"))
    with pytest.raises(InputError, match=r"--pair en=2,de=1.*--pair en=1,de=2"):
        load_corpus(files, "en-de")
    assert load_corpus(files, "en=2,de=1").train.sources[0].startswith("The")
    assert load_corpus(files, "en=1,de=2").train.sources[0].startswith("Die")


def test_columns_under_the_wrong_headings_are_refused(tmp_path):
    table = save_table(tmp_path / "a.tsv", [(f"Die Tür {n}.", f"The door {n}.") for n in range(30)])
    for pair in (None, "en-de"):
        with pytest.raises(InputError, match="--pair en=2,de=1"):
            load_corpus(table, pair)
    assert load_corpus(table, "en=2,de=1").train.sources[0].startswith("The")


def test_a_column_that_was_sorted_alone_is_refused_unless_it_is_no_translation(tmp_path):
    sources, targets = translations_of_varied_length(200)
    pairs = list(zip(sources, targets[::-1], strict=True))
    with pytest.raises(InputError, match=r"by chance.*--pair source=1,target=2"):
        load_corpus(table := save_table(tmp_path / "a.tsv", pairs))
    assert len(load_corpus(table, "source=1,target=2").train) > 150
    assert len(load_corpus(save_table(table, pairs, "source\ttarget\n")).train) > 150


def test_damaged_references_are_not_scored(tmp_path):
    files = save_aligned(tmp_path / "a", numbered(9))
    files[1].write_bytes(files[1].read_bytes().replace(b"Satz 4", b"Satz\xa04"))
    with pytest.raises(InputError, match="line 5 has damaged characters"):
        chosen_pairs(files, None, None, ("en", "de"), [])

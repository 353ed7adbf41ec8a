"""The splits and the joining, on a made-up archive under the real name."""

import hashlib
import zipfile
from pathlib import Path

import pytest

from minitfm.data import multi30k, tatoeba
from minitfm.data.held_out import pairs_to_score
from minitfm.data.load_corpus import load_corpus, name_of
from minitfm.errors import InputError

ALONE = [(f"Sentence {n}.", f"Satz {n}.") for n in range(12)]
SHARING = [(f"Go {n}!", f"Geh {n}!") for n in range(40)]
SHARING += [(f"go {n}", f"Gehen Sie {n}!") for n in range(20)]
SHARING += [(f"Leave {n}!", f"GEH {n}.") for n in range(20, 40)]


@pytest.fixture(autouse=True)
def archive(tmp_path, monkeypatch):
    for corpus in ("tatoeba", "multi30k"):
        (tmp_path / "data" / corpus).mkdir(parents=True)
    with zipfile.ZipFile(path := tmp_path / "data/tatoeba/deu-eng.zip", "w") as file:
        file.writestr("deu.txt", "".join(f"{en}\t{de}\n" for en, de in SHARING + ALONE))
    for name in multi30k.SHA256:
        (tmp_path / "data/multi30k" / name.removesuffix(".gz")).write_text(f"{name}\n")
    monkeypatch.setattr(tatoeba, "SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
    monkeypatch.setattr(tatoeba, "VAL", 3)
    monkeypatch.setattr(tatoeba, "TEST", 5)
    monkeypatch.setenv("MINITFM_DATA", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)
    return path


def test_a_held_out_pair_shares_neither_side_and_is_the_same_in_both_directions():
    corpus, reverse = load_corpus("tatoeba"), load_corpus("tatoeba", "de-en")
    assert (len(corpus.val), len(corpus.test)) == (3, 5)
    assert {*corpus.val, *corpus.test} <= {*ALONE}
    assert sorted([*corpus.train, *corpus.val, *corpus.test]) == sorted(SHARING + ALONE)
    assert list(reverse.test) == [(de, en) for en, de in corpus.test]


def test_the_two_are_joined_in_either_order():
    names = ["multi30k", "tatoeba"]
    joined, parts = load_corpus(names), [load_corpus(name) for name in names[::-1]]
    for split in ("train", "val", "test"):
        assert [*getattr(joined, split)] == [p for part in parts for p in getattr(part, split)]
    assert joined.fingerprint == load_corpus(joined.location).fingerprint
    assert joined.name == name_of(names) == "tatoeba-multi30k"
    with pytest.raises(InputError, match="Multi30k alone"):
        pairs_to_score(names, None, "test2017", ("en", "de"), ())


def test_another_archive_is_not_taken_for_it(archive):
    archive.write_bytes(archive.read_bytes() + b" ")
    with pytest.raises(InputError, match="not the archive of 7 April 2018"):
        load_corpus("tatoeba")


def test_a_folder_of_the_same_name_is_not_passed_over():
    Path("tatoeba").mkdir()
    with pytest.raises(InputError, match=r"\./tatoeba"):
        load_corpus("tatoeba")


def test_with_no_network_the_message_says_where_to_put_it(archive, monkeypatch):
    import requests

    def unplugged(*arguments, **options):
        raise requests.ConnectionError("Network is unreachable")

    archive.unlink()
    monkeypatch.setattr(requests, "get", unplugged)
    with pytest.raises(InputError, match=r"put \S+/deu-eng.zip in \S+tatoeba"):
        load_corpus("tatoeba")

"""A contributed file reaches the benchmarks page as figures and text, or is refused."""

import json

import pytest

from benchmarks import cards, record
from minitfm import InputError

SENT = {"device": "A card", "precision": "fp16", "optimizer": "muon", "commit": "abc1234"}
SENT |= {"parameters": 1000, "steps": 10, "tokens_a_second": 2500, "seconds": 2.0, "bleu": 1.25}
SENT |= {"speed_up": 3.0}


@pytest.fixture
def send(tmp_path, monkeypatch):
    monkeypatch.setattr(record, "RESULTS", tmp_path / "results")

    def send(content, encoding="utf-8"):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / "sent.json").write_text(text, encoding)
        cards.add(tmp_path / "sent.json")
        return cards.section(record.load("cards"))

    return send


def test_a_file_becomes_one_row_however_often_and_however_saved(send):
    pages = [send(SENT, encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16")]
    assert pages[-1].count("| A card | fp16 | muon | abc1234 | 1,000 | 10 | 2 s | 2,500 |") == 1


def test_its_words_stay_words(send):
    row = send(SENT | {"device": "<b>|[a](b)\n\x1b`"}).splitlines()[-1]
    assert row.startswith("| &#60;b&#62;&#124;&#91;a&#93;(b)  &#96; | fp16 |")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "cannot read"),
        ([1], "cannot read"),
        ({"machine": {}}, "has no 'device'"),
        (SENT | {"bleu": "high"}, "impossible bleu"),
        (SENT | {"bleu": 380}, "impossible bleu"),
        (SENT | {"steps": 0.5}, "impossible steps"),
        (SENT | {"seconds": float("nan")}, "impossible seconds"),
        (SENT | {"device": "cupy_on_cpu"}, "simulator"),
    ],
)
def test_anything_else_is_refused_and_nothing_is_kept(send, content, cause):
    with pytest.raises(InputError, match=cause):
        send(content)
    assert record.load("cards") == {}


def test_a_failure_still_leaves_a_file_that_says_what_failed(send, tmp_path):
    (tmp_path / "bench.json").write_text("")
    entry = cards.gathered(tmp_path / "no-run", tmp_path / "bench.json", {"doctor": "FAILED: why"})
    assert entry["device"] and entry["errors"].keys() == {"doctor", "bench", "train"}
    with pytest.raises(InputError, match="training failed"):
        send(entry)
    page = send(SENT | {"speed_up": 0, "errors": {"doctor": "why", "bench": "why"}})
    assert page.endswith("| 1.2 |  | doctor, bench |\n")

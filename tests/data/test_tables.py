"""Conversations and labelled texts, in files as people save them."""

import csv
import gzip
import json
import random
from collections import Counter
from pathlib import Path

import openpyxl
import pyarrow.parquet
import pytest

from minitfm import InputError
from minitfm.data.conversations import load_conversations
from minitfm.data.labelled_text import load_labelled_text
from minitfm.data.running_text import load_text
from minitfm.data.source import Source

ROWS = [(f'Café {n} was "fine",\nreally; yes', "good" if n % 4 else "bad") for n in range(80)]
TALKS = [(f"Why {n}?", f"Because,\n{n}.") for n in range(30)]


@pytest.fixture(autouse=True)
def in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def as_csv(rows, name="t.csv", encoding="utf-8", **how):
    with open(name, "w", newline="", encoding=encoding) as file:
        csv.writer(file, **how).writerows(rows)
    return name


def as_jsonl(records, name="t.jsonl"):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    return name


def as_workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


def written(name, content):
    Path(name).write_bytes(content)
    return name


def as_parquet(records):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), "t.parquet")
    return "t.parquet"


TABLE, RECORDS = [("text", "label"), *ROWS], [{"text": a, "label": b} for a, b in ROWS]
SAVED = {
    "Excel's CSV": lambda: as_csv(TABLE, encoding="utf-8-sig"),
    "semicolons": lambda: as_csv(TABLE, delimiter=";"),
    "Excel's Unicode text": lambda: as_csv(TABLE, "t.txt", "utf-16", delimiter="\t"),
    "a title, gaps and an index": lambda: as_csv(
        [["Reviews"], [], ["", "Label ", "Text"], *([n, b, a] for n, (a, b) in enumerate(ROWS)), []]
    ),
    "shuffled": lambda: as_csv([TABLE[0], *random.Random(0).sample(ROWS, len(ROWS))]),
    "capitals in a label": lambda: as_csv([TABLE[0], (ROWS[0][0], " BAD"), *ROWS[1:]]),
    "JSON Lines": lambda: as_jsonl(RECORDS),
    "JSON": lambda: written("t.json", json.dumps(RECORDS, indent=2).encode()),
    "gzip": lambda: written("t.csv.gz", gzip.compress(Path(as_csv(TABLE)).read_bytes())),
    "a workbook": lambda: as_workbook(TABLE),
    "Parquet": lambda: as_parquet(RECORDS),
}


@pytest.mark.parametrize("way", SAVED)
def test_labelled_text_reads_the_same_however_it_was_saved(way):
    clean = load_labelled_text(Source(as_csv(TABLE, "clean.csv")))
    assert sorted((each.input, each.label) for each in clean.examples) == sorted(ROWS)
    assert load_labelled_text(Source(SAVED[way]())).fingerprint == clean.fingerprint


@pytest.mark.parametrize("header", [[], [("The review", "My verdict")]])
def test_columns_go_by_number_with_or_without_a_header(header):
    found = load_labelled_text(Source(as_csv([*header, *ROWS])), "1,2")
    assert found.labels == ["bad", "good"] and len(found.examples) == len(ROWS)


def test_every_split_has_the_labels_in_their_shares_and_copies_stay_together():
    found = load_labelled_text(Source(as_csv(TABLE)))
    for split in (found.train, found.val, found.test):
        counts = Counter(each.label for each in split)
        assert counts["good"] == 3 * counts["bad"] > 0
    found = load_labelled_text(Source(as_csv([*TABLE, *((a.upper(), b) for a, b in ROWS)])))
    train, val, test = ({e.input.lower() for e in s} for s in (found.train, found.val, found.test))
    assert len(train) + len(val) + len(test) == len(ROWS)


def test_given_splits_are_kept_and_their_copies_are_not_trained_on():
    Path("d").mkdir()
    as_csv(TABLE, "d/train.csv"), as_csv(TABLE[:6], "d/test.csv"), written("d/README.txt", b"Hi")
    found = load_labelled_text(Source("d"))
    assert [each.input for each in found.test] == [text for text, _ in ROWS[:5]]
    assert len(found.examples) == len(ROWS) and "Left 5 texts out" in found.findings[-1]


def test_a_number_is_one_label_however_it_is_written():
    rows = [("text", "label"), ("a", "1.0"), ("b", "1"), ("c", "0"), ("d", ""), ("e", "#N/A")]
    found = load_labelled_text(Source(as_csv(rows)))
    assert found.labels == ["0", "1"] and "(lines 5, 6)" in found.findings[0]


def turns(question, answer):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]


SHAPES = {
    "messages": lambda q, a: {"id": 7, "messages": turns(q, a)},
    "a bare list": turns,
    "parts": lambda q, a: {"messages": turns([{"type": "text", "text": q}], a)},
    "ShareGPT": lambda q, a: {
        "conversations": [{"from": "human", "value": q}, {"from": "gpt", "value": a}]
    },
    "Alpaca": lambda q, a: {"instruction": q, "input": "", "output": a},
    "prompts": lambda q, a: {"completion": a, "prompt": q},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_conversations_read_the_same_in_every_shape(shape):
    table = load_conversations(Source(as_csv([("Frage", "Antwort"), *TALKS])), "Frage,Antwort")
    assert sorted(map(str, (e.input for e in table.examples))) == sorted(
        str(turns(*t)) for t in TALKS
    )
    found = load_conversations(Source(as_jsonl([SHAPES[shape](*talk) for talk in TALKS])))
    assert found.fingerprint == table.fingerprint and len(found.val) == 3


def test_an_instruction_keeps_its_input_and_its_system_message():
    record = {"system": "Be brief.", "instruction": "Add these.", "input": "1 2", "output": 3}
    (example,) = load_conversations(Source(as_jsonl([record] * 1))).examples
    system = {"role": "system", "content": "Be brief."}
    assert example.input == [system, *turns("Add these.\n\n1 2", "3")]


@pytest.mark.parametrize(
    ("record", "fault"),
    [
        ({"messages": [{"role": "robot", "content": "Hi"}]}, "has the role 'robot'"),
        ({"messages": [{"role": "user", "text": "Hi"}]}, 'no "content"'),
        ({"messages": [{"role": "assistant", "tool_calls": [{}]}]}, "a tool call"),
        ({"messages": turns({"image": "a.png"}, "A cat.")}, "not plain text"),
        ({"messages": "Hi"}, "no list of messages"),
        ({"mesages": turns("a", "b")}, "no list of messages"),
        ("Hi", "with no fields"),
    ],
)
def test_a_bad_conversation_is_named_by_its_line(record, fault):
    good = {"messages": turns("a", "b")}
    with pytest.raises(InputError, match=f"t.jsonl, line 3, .*{fault}"):
        load_conversations(Source(as_jsonl([good, good, record, good])))


def test_a_conversation_with_nothing_to_learn_is_left_out_by_its_line():
    records = [turns("a", "b"), turns("a", " "), turns("a", "b")[:1]]
    found = load_conversations(Source(as_jsonl(records)))
    assert len(found.examples) == 1 and "(lines 2, 3)" in found.findings[0]


def test_a_comma_that_shifts_the_cells_is_named_by_its_line():
    lines = ["text,label", *(f"fine {n},good" for n in range(9)), "well, no,bad"]
    with pytest.raises(InputError, match=r"line 11, has more than the table's 2 cells"):
        load_labelled_text(Source(written("t.csv", "\n".join(lines).encode())))


@pytest.mark.parametrize(
    ("line", "is_table"),
    [
        ('{"text": "Line %d"}', True),
        ("spam\tWin %d pounds", True),
        ("Win %d pounds,spam", True),
        ("\tAn indented line, number %d.", False),
        ("Well, it was 1,000 or %d; no more.", False),
        ("[%d] A footnote.", False),
        ("A line of verse %d,", False),
        ('"I saw %d," she said.', False),
        ("{ return %d; }", False),
    ],
)
def test_a_table_is_told_from_prose_whatever_its_name(line, is_table):
    name = written("notes.txt", "\n".join(line % n for n in range(20)).encode())
    assert Source(name).has_tables == is_table


def test_one_column_is_running_text():
    text = load_text(as_jsonl(RECORDS), "text")
    assert text.whole == "\n\n".join(text for text, _ in ROWS)

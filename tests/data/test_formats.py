"""Whatever the format and its habits, the same pairs come out; or a message that says why not."""

import bz2
import csv
import gzip
import io
import json
import lzma
import sys
import unicodedata
from functools import partial
from pathlib import Path
from xml.sax.saxutils import escape

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minitfm.data import limits
from minitfm.data.load_corpus import load_corpus, locate, read_contents
from minitfm.data.readers.languages import parse_pair
from minitfm.errors import InputError

CASES = Path(__file__).parents[1] / "fixtures" / "corpus"
EXPECTED = [
    tuple(json.loads(line).values())
    for line in (CASES / "expected.jsonl").read_text("utf-8").splitlines()
]
TWO = [("The door is open.", "Die Tür ist offen."), ("Yes, it is.", "Ja, das ist sie.")]


def read(*paths, pair="en-de"):
    """The pairs kept, and the lines that report on them."""
    part = read_contents(locate(paths, parse_pair(pair) if pair else None)).parts["train"]
    return list(part.pairs()), "\n".join(part.report.lines())


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode()


def as_records(pairs):
    return [{"en": source, "de": target} for source, target in pairs]


def as_workbook(**sheets):
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f"):
            cell.data_type = "s"  # text that begins with =, and not a formula
    workbook.save(content)
    return content.getvalue()


def as_tmx(pairs, escape=escape):
    units = "".join(
        f'<tu><tuv xml:lang="de-DE"><seg>{escape(target)}</seg></tuv>'
        f'<tuv xml:lang="EN-GB"><seg>{escape(source)}</seg></tuv></tu>'
        for source, target in pairs
    )
    return f'<tmx><header srclang="en-GB"/><body>{units}</body></tmx>'.encode()


def as_parquet(pairs):
    content = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table({"translation": as_records(pairs)}), content)
    return content.getvalue()


WRITERS = {
    "comma.csv": lambda pairs: as_csv([("en", "de"), *pairs]),
    "semicolon.csv": lambda pairs: as_csv([("en", "de"), *pairs], delimiter=";"),
    "excel.tsv": lambda pairs: as_csv([("en", "de"), *pairs], delimiter="\t"),
    "all-quoted.tsv": lambda pairs: as_csv(pairs, delimiter="\t", quoting=csv.QUOTE_ALL),
    "raw.tsv": lambda pairs: "".join(f"{s}\t{t}\n" for s, t in [("en", "de"), *pairs]).encode(),
    "flat.json": lambda pairs: json.dumps(as_records(pairs), indent=1).encode(),
    "nested.jsonl": lambda pairs: "\n".join(
        json.dumps({"translation": record}, ensure_ascii=False) for record in as_records(pairs)
    ).encode(),
    "memory.tmx": as_tmx,
    "book.xlsx": lambda pairs: as_workbook(pairs=[("en", "de"), *pairs]),
    "data.parquet": as_parquet,
}
characters = st.sampled_from('"",;|\'\\<>&#= a') | st.characters(
    categories=["L", "M", "N", "P", "S"], exclude_characters="\ufffd"
)
sentences = (
    st.text(characters, min_size=1, max_size=20)
    .map(lambda text: unicodedata.normalize("NFC", text).strip())
    .filter(lambda text: text and text not in ("en", "de"))
)
corpora = st.lists(st.tuples(sentences, sentences), max_size=6).map(lambda more: EXPECTED + more)


@pytest.mark.parametrize("name", [*WRITERS, "aligned"])
@settings(derandomize=True, deadline=None, max_examples=15, database=None)
@given(pairs=corpora, gzipped=st.booleans())
def test_pairs_survive_a_round_trip(tmp_path_factory, name, pairs, gzipped):
    if name == "aligned":
        sides = ["\n".join(side).encode() for side in zip(*pairs, strict=True)]
        files = dict(zip(["text.en", "text.de"], sides, strict=True))
    else:
        files = {name: WRITERS[name](pairs)}
    folder = tmp_path_factory.mktemp("round-trip")
    for file, content in files.items():
        (folder / (file + ".gz" * gzipped)).write_bytes(
            gzip.compress(content) if gzipped else content
        )
    assert read(*folder.iterdir())[0] == pairs


@pytest.mark.parametrize(
    "pattern",
    sorted(
        path.name.replace(".en", ".*")
        for path in CASES.glob("[a-z]*")
        if path.suffix not in (".de", ".md") and not path.name.startswith("refuse")
    ),
)
def test_the_same_pairs_as_people_save_them(pattern):
    files = sorted(CASES.glob(pattern))
    assert read(*files)[0] == EXPECTED
    if pattern != "expected.jsonl":  # whose keys, source and target, name no language
        assert read(*files, pair="de-en")[0] == [(de, en) for en, de in EXPECTED]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("refuse-one-column.txt", "one column.*second file"),
        ("refuse-other-languages.csv", "no columns for en and de.*'fr', 'es', 'it'.*--pair"),
        ("refuse-uneven.*", r"uneven.en has 12 lines, but .*uneven.de has 11\."),
    ],
)
def test_files_that_must_be_refused(pattern, message):
    with pytest.raises(InputError, match=message):
        read(*CASES.glob(pattern))


def test_blank_lines_drop_whole_pairs_and_are_counted():
    report = read(CASES / "blanks.en", CASES / "blanks.de")[1]
    assert "dropped 2 pairs with one side blank (lines 2, 3)" in report


def test_three_lines_against_four(save):
    with pytest.raises(InputError, match=r"has 3 lines, but .* has 4\."):
        read(save("a.en", "a\nb\nc\n"), save("a.de", "a\nb\nc\nd\n"))


def test_blank_lines_at_the_end_of_one_file_are_harmless(save):
    assert read(save("a.en", "a\nb"), save("a.de", "x\ny\n\n\n"))[0] == [("a", "x"), ("b", "y")]


@pytest.mark.parametrize("inside", ["\r", "\u2028", "\t", "\x85", "\f"])
def test_a_line_stays_one_sentence(save, inside):
    pairs = [(f"one{inside}two", "eins"), ("three", "drei")]
    assert read(save("a.en", f"one{inside}two\nthree\n"), save("a.de", "eins\ndrei\n"))[0] == pairs
    assert read(save("a.csv", f"en,de\none{inside}two,eins\nthree,drei\n"))[0] == pairs


def test_a_quote_that_opens_a_cell_swallows_no_rows(save):
    pairs = [('"Wait.', "Warte."), ("I am here.", "Ich bin hier."), ('Go."', "Geh.")]
    assert read(save("a.tsv", WRITERS["raw.tsv"](pairs)))[0] == pairs


def test_a_quotation_keeps_its_quotes_in_a_raw_tsv(save):
    pairs = [*TWO, ('"Wait."', '"Warte."')]
    assert read(save("a.tsv", WRITERS["raw.tsv"](pairs)))[0] == pairs


def test_a_tsv_from_excel_loses_the_quotes_around_commas(save):
    text = 'The door is open.\tDie Tür ist offen.\n"Yes, it is."\t"Ja, das ist sie."\n'
    assert read(save("a.txt", text))[0] == TWO


def test_a_line_break_in_a_cell_becomes_a_space(save):
    pairs, report = read(save("a.csv", 'en,de\r\n"one\r\ntwo",eins\r\n,drei\r\n'))
    assert pairs == [("one two", "eins")]
    assert "line break inside quotes" in report and "(line 4)" in report


@pytest.mark.parametrize(
    "compress", [gzip.compress, bz2.compress, partial(bz2.compress, compresslevel=1), lzma.compress]
)
def test_compression_is_known_by_content(save, compress):
    assert read(save("a.csv", compress(WRITERS["comma.csv"](TWO))))[0] == TWO


@pytest.mark.parametrize(
    "document",
    [
        {"version": 1, "data": as_records(TWO)},
        {"en": [en for en, _ in TWO], "de": [de for _, de in TWO]},
        {"en": {"0": TWO[0][0], "1": TWO[1][0]}, "de": {"0": TWO[0][1], "1": TWO[1][1]}},
        {"columns": ["de", "en"], "index": [0, 1], "data": [pair[::-1] for pair in TWO]},
        dict(zip("ab", as_records(TWO), strict=True)),
        [{"source": {"text": en}, "target": {"text": de}} for en, de in TWO],
        [{"id": 1, "en": TWO[0][0], "de": TWO[0][1]}, {"DE": TWO[1][1], "EN": TWO[1][0]}],
        TWO,
    ],
)
def test_layouts_of_json(save, document):
    assert read(save("a.json", json.dumps(document)))[0] == TWO


def test_missing_json_values_never_become_words(save):
    values = ["null", "NaN", '"\\ud83d"', "3.50"]
    pairs, report = read(save("a.jsonl", "\n".join(f'{{"en": "a", "de": {v}}}' for v in values)))
    assert pairs == [("a", "3.50")]
    assert "blank (lines 1, 2)" in report and "damaged characters (line 3)" in report


def test_a_json_document_may_be_one_very_long_line(save, monkeypatch):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 100)
    assert read(save("a.json", json.dumps(as_records(EXPECTED))))[0] == EXPECTED


def test_tmx_formatting_is_left_out_and_its_source_language_leads(save):
    marked = "Press <bpt i='1'>&lt;b></bpt><hi>Save</hi><ept i='1'>&lt;/b></ept> now."
    path = save("a.tmx", as_tmx([(marked, "Jetzt speichern.")], escape=str))
    assert read(path, pair=None)[0] == [("Press Save now.", "Jetzt speichern.")]


def test_the_sheet_with_a_header_is_read_and_the_others_are_named(save):
    notes = [("Made by", "Anna")] * 9
    rows = [("en", "de"), *TWO, ("Five", 5), ("Six", "#N/A")]
    pairs, report = read(save("a.xlsx", as_workbook(notes=notes, pairs=rows)))
    assert pairs == [*TWO, ("Five", "5")]
    assert "not 'notes'" in report and "error in place of a sentence (row 5)" in report


def test_a_second_sheet_of_pairs_is_not_left_out(save):
    book = save("a.xlsx", as_workbook(one=[("en", "de"), *EXPECTED], two=[("en", "de"), *TWO]))
    with pytest.raises(InputError, match="'one' and 'two' both hold"):
        load_corpus(book)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "en,de\n", "no sentence pairs"),
        ("a.csv", 'en,de\na,b\n"c,d\ne,f\n', "line 3: a quote opens a cell"),
        ("a.csv.gz", gzip.compress(WRITERS["comma.csv"](EXPECTED), mtime=0)[:-20], "cut short"),
        ("a.txt", "Yes, sir.\nNo, madam.\nWell, then.\n", "one column"),
        ("a.txt", "<!DOCTYPE html><html>Not found</html>", "web page"),
        ("a.txt", bytes(range(256)) * 8, "not a text file"),
        ("a.jsonl", '{"en": "a", "de": "b"}\n{"en": \n', "line 2.*not valid JSON"),
        ("a.json", '["a", "b"]', "no records with fields"),
        ("a.json", '{"en": ["a"], "de": ["b", "c"]}', "en has 1, de has 2"),
        ("a.json", '{"train": [{"a": 1}], "test": [{"a": 1}]}', "several lists.*train, test"),
        ("a.tmx", as_tmx(TWO)[:-30], "cannot be read as XML"),
        ("a.xml", "<?xml version='1.0'?><svg/>", "not TMX"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(100), "Save it as .xlsx"),
        ("a.srt", "1\r\n00:00:01,000 --> 00:00:02,500\r\nHi.\r\n", "is subtitles"),
        ("a.vtt", "\ufeffWEBVTT\n\n00:01.000 --> 00:02.500\nHi.\n", "is subtitles"),
        ("a.po", '# A title\n#, fuzzy\nmsgid ""\nmsgstr ""\n', "gettext.*po2csv"),
        ("a.xlf", "<?xml version='1.0'?>\n<!-- c -->\n<xliff/>", "is XLIFF"),
        ("a.json", '[{"id": 1, "turns": [{"en": "a", "de": "b"}]}]', "under 'turns'.*normalize"),
        ("a.json", '{"a":' * 500 + "1" + "}" * 500, "nested"),
        ("a.tmx", "<tmx><body>" + "<hi>" * 2000, "nested over the limit"),
        ("a.xlsx", as_workbook(a=TWO).replace(b"xl/workbook", b"xl/workbooc"), "damaged"),
        ("a.parquet", as_parquet(TWO)[:-10], "cut short"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_gets_its_cause(save, name, content, message):
    with pytest.raises(InputError, match=message):
        read(save(name, content))


def test_two_tables_are_not_taken_for_aligned_text(save):
    with pytest.raises(InputError, match="is a table"):
        read(save("train.txt", "a\tb\nc\td\n"), save("test.txt", "e\tf\ng\th\n"))


def test_parquet_without_its_extra_says_what_to_install(save, monkeypatch):
    path = save("a.parquet", as_parquet(TWO))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        read(path)


@pytest.mark.parametrize(
    ("limit", "name"),
    [("LINE_CHARACTERS", "raw.tsv"), ("FILE_BYTES", "raw.tsv"), ("WHOLE_FILE_BYTES", "flat.json")],
)
def test_past_a_limit_a_file_is_refused(save, monkeypatch, limit, name):
    monkeypatch.setattr(limits, limit, 20)
    with pytest.raises(InputError, match="over the limit"):
        read(save(name, WRITERS[name](TWO)))


def test_a_sheet_with_one_column_is_not_called_empty(tmp_path):
    (tmp_path / "book.xlsx").write_bytes(as_workbook(blank=[], words=[("A dog.",), ("A cat.",)]))
    with pytest.raises(InputError, match="1 column"):
        read(tmp_path / "book.xlsx")

"""Choosing a table's two columns: by header, by `--pair`, by content, or not at all."""

import pytest

from minitfm.data.load_corpus import locate, read_contents
from minitfm.data.readers.languages import language_of, parse_pair
from minitfm.errors import InputError

PAIRS = [
    ("The door is open.", "Die Tür ist offen."),
    ("Are you there?", "Bist du da?"),
    ("She has the key.", "Sie hat den Schlüssel."),
    ("What is that?", "Was ist das?"),
]


@pytest.fixture
def read(tmp_path):
    """Reads `above`, then a line in the shape of `row` for each pair, then `below`."""

    def read(above, row, pair, below=""):
        rows = [row.format(en=en, de=de, n=n) for n, (en, de) in enumerate(PAIRS)]
        (tmp_path / "table.txt").write_text("\n".join([above, *rows, below]), "utf-8")
        contents = read_contents(locate(tmp_path / "table.txt", parse_pair(pair) if pair else None))
        part = contents.parts["train"]
        return list(part.pairs()), contents.languages, "\n".join(part.report.lines())

    return read


@pytest.mark.parametrize(
    ("above", "row"),
    [
        ("EN,DE", "{en},{de}"),
        (" German ; English ", "{de};{en}"),
        ("Deutsch|Englisch", "{de}|{en}"),
        ("de_DE,en-US", "{de},{en}"),
        ("deu\teng", "{de}\t{en}"),
        ("German sentence,English (UK)", "{de},{en}"),
        ("text_de,text_en", "{de},{en}"),
        ("target,source", "{de},{en}"),
        ("source,target", "{de},{en}"),
        ("sentence,translation", "{en},{de}"),
        ("Translation,English", "{de},{en}"),
        ("id,fr,de,notes,en", "{n},Oui.,{de},checked twice,{en}"),
        ("sep=;\nen;de", "{en};{de}"),
        ("My phrases, 2024\nSource,English\nMade by,Anna\n\nde,en", "{de},{en}"),
        ("de,en\nGerman,English", "{de},{en}"),
        ("| en | de |\n| --- | --- |", "| {en} | {de} |"),
        ("en,de,", "{en},{de},"),
        ("", "{en},{de}"),
        ("", "{en} ||| {de}"),
        ("", "{de}\t{en}"),
        ("", "{n}\t{en}\t10{n}\t{de}"),
        ("", "{en}\t{de}\tCC-BY 2.0 (France) Attribution: example #{n}"),
        ("", "{en}\t{de}\thttps://example.org/{n}"),
        (",0,1", "{n},{en},{de}"),
        ("#separator:tab\n#html:false", "{en}\t{de}"),
    ],
)
def test_spelling_order_and_extras_make_no_difference(read, above, row):
    assert read(above, row, "en-de")[:2] == (PAIRS, ("en", "de"))


@pytest.mark.parametrize(
    ("above", "row", "pair", "languages"),
    [
        ("id,English,German", "{n},{en},{de}", None, ("en", "de")),
        ("Target (de),Source (en)", "{de},{en}", None, ("en", "de")),
        ("tgt,src", "{de},{en}", None, ("source", "target")),
        ("", "{en}\t{de}", None, ("source", "target")),
        ("answer,question", "{de},{en}", "question,answer", ("question", "answer")),
        ("answer,question", "{de},{en}", "question-answer", ("question", "answer")),
        ("Satz,Zeile", "{de},{en}", "en=Zeile,de=Satz", ("en", "de")),
        ("en-GB,en-US,de", "x,{en},{de}", "en-US-de", ("en", "de")),
        ("en-GB,en-US", "{en},{de}", "en-GB-en-US", ("en-GB", "en-US")),
        ("de,en", "{de},{en}", "2,1", ("en", "de")),
        ("", "{de}\tsome note\t{en}", "3,1", ("source", "target")),
        ("", "{de}\tsome note\t{en}", "en=3,de=1", ("en", "de")),
        ("", "{en}\t{de}", "en-gsw", ("en", "gsw")),
    ],
)
def test_what_pair_takes_and_what_happens_without_it(read, above, row, pair, languages):
    assert read(above, row, pair)[:2] == (PAIRS, languages)


@pytest.mark.parametrize(
    ("above", "row", "pair", "message"),
    [
        ("en,de,fr", "{en},{de},Oui.", None, 'en, de, fr.*--pair "en,de"'),
        ("en,de,de", "{en},{de},{de}", "en-de", '--pair "1,2"'),
        ("en,de-AT,de-CH", "{en},{de},{de}", "en-de", '--pair "en,de-AT"'),
        ("en,fr", "{en},{de}", "en-de", "no columns for en and de"),
        ("en,notes", "{en},{de}", "en-de", "no columns for en and de"),
        ("question,answer", "{en},{de}", "qestion,anser", "it has 'question', 'answer'"),
        ("", "{en}\t{de}\tnote number {n}", "en-de", "3 columns of text.*--pair 1,2"),
        ("", "{n}\t{en}", "en-de", "1 column of text"),
        ("", "{en}\t{de}", "1,3", "has 2 columns"),
        ("", "{en}\t{de}", "en", "Write it as en-de"),
        ("", "{en}\t{de}", "en-EN", "a different target"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cure(read, above, row, pair, message):
    with pytest.raises(InputError, match=message):
        read(above, row, pair)


@pytest.mark.parametrize("first", ["English\tEnglisch", "Hi\tHallo", "Text\tText", "Run!\tLauf!"])
def test_a_first_pair_that_resembles_a_header_is_kept(read, first):
    assert read(first, "{en}\t{de}", "en-de")[0] == [tuple(first.split("\t")), *PAIRS]


def test_words_that_are_also_language_codes_are_not_a_header(read):
    assert read("", "{en}\t{de}", None, below="it\tes\nhe\ter")[0] == [
        *PAIRS,
        ("it", "es"),
        ("he", "er"),
    ]


def test_a_row_whose_cells_have_shifted_is_dropped(read):
    pairs, _, report = read("en,de", "{en},{de}", "en-de", below="Yes, please.,Ja bitte.")
    assert pairs == PAIRS
    assert "more than the table's 2 cells (line 6)" in report


def test_a_credit_never_becomes_text(read):
    credit = "CC-BY 2.0 (France) Attribution: example"
    pairs, _, report = read("", "{en}\t{de}\t" + credit, "en-de", below=f"Go.\t{credit}")
    assert pairs == PAIRS
    assert "credit in place of a sentence (line 6)" in report


def test_the_header_of_a_second_file_joined_on_is_dropped(read):
    assert read("en,de", "{en},{de}", "en-de", below="\ufeffen,de")[0] == PAIRS


def test_a_guess_is_announced(read):
    report = read("", "{de}\t{en}", "en-de")[2]
    assert "no header; read column 2 as en and column 1 as de" in report


@pytest.mark.parametrize("name", ["txt", "val", "src", "It is", "English is hard", "No.", ""])
def test_names_of_no_language(name):
    assert language_of(name) is None

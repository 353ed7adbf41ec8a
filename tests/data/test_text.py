"""From bytes to lines."""

import io
import subprocess
import sys

import pytest

from minitfm.data.readers.text import BLOCK_BYTES, SAMPLE_BYTES, TextReader
from minitfm.errors import InputError

LINES = ["Die Tür ist offen.", "", " ", "„Es kostet 3 €“, sagte er."]


def lines_of(content, encoding=None):
    return [s for lines in TextReader("input", encoding).lines(io.BytesIO(content)) for s in lines]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings_and_line_ends(encoding, line_end):
    text = line_end.join(LINES)
    assert lines_of(text.encode(encoding)) == LINES
    assert lines_of((text + line_end).encode(encoding)) == LINES


def test_no_input_is_no_lines():
    assert lines_of(b"") == []
    assert lines_of(b"\n") == [""]


@pytest.mark.parametrize("inside", ["\r", "\u2028", "\t"])
def test_only_a_line_end_ends_a_line(inside):
    assert lines_of(f"a{inside}b\n".encode()) == [f"a{inside}b"]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Dziękuję bardzo, było miło."),
        ("cp1254", "Teşekkür ederim, kapı açık."),
        ("cp1251", "Спасибо."),
        ("gb18030", "今天天气很好。我是一个学生，我们回家吧。"),
        ("cp1251", "Привет, как дела? Я иду домой."),
        ("cp932", "今日はいい天気ですね。私は学生です。"),
    ],
)
def test_a_code_page_is_guessed_and_the_guess_is_announced(encoding, text, caplog):
    assert lines_of(text.encode(encoding)) == [text]
    assert "was read as" in caplog.text and "--encoding" in caplog.text


def test_a_given_encoding_is_not_doubted(caplog):
    assert lines_of("È già lì.".encode("cp1252"), "cp1252") == ["È già lì."]
    assert lines_of("Tür\n".encode() + b"b\xffd", "utf-8") == ["Tür", "b\ufffdd"]
    assert not caplog.text


@pytest.mark.parametrize("encoding", ["utf-9", "base64", "a\0", "utf-16"])
def test_an_encoding_that_cannot_be_is_refused(encoding):
    with pytest.raises(InputError, match="encoding"):
        lines_of(b"no byte-order mark", encoding)


def test_the_first_accent_may_come_late():
    content = b"plain\n" * (BLOCK_BYTES // 5) + "Die Tür ist offen.".encode("cp1252")
    assert lines_of(content)[-1] == "Die Tür ist offen."


def test_a_bad_byte_past_the_opening_does_not_garble_a_utf8_file():
    lines = lines_of("Tür, Straße\n".encode() * (SAMPLE_BYTES // 10) + b"b\xffd")
    assert set(lines) == {"Tür, Straße", "b\ufffdd"}


def test_reading_lines_imports_nothing_heavy():
    program = "import sys, minitfm.data.readers.text; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"chardet", "langcodes", "openpyxl", "pooch"}.isdisjoint(loaded)


def test_colabs_chardet_is_not_trusted_with_a_code_page(monkeypatch):
    monkeypatch.delattr("chardet.EncodingEra", raising=False)
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le"):
        assert lines_of("\n".join(LINES).encode(encoding)) == LINES
    assert lines_of(("x" * 255 + "über").encode()) == ["x" * 255 + "über"]
    assert lines_of("b\ufffdd".encode()) == ["b\ufffdd"]
    others = [text.encode("cp1250") for text in ("było miło", "Über", "café")]
    for content in [*others, "Да, да.".encode("utf-16-le")]:
        with pytest.raises(InputError, match="--encoding cp1252"):
            lines_of(content)


@pytest.mark.parametrize("place", [0, 1, 5])
def test_one_bad_byte_anywhere_spoils_only_its_own_line(place, caplog):
    lines = [b"Die T\xc3\xbcr"] * 5
    lines.insert(place, b"caf\xe9")
    found = lines_of(b"\n".join(lines))
    assert found.pop(place) == "caf\ufffd" and found == ["Die Tür"] * 5 and not caplog.text

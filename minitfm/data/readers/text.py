"""From bytes to text, and from text to lines."""

import codecs
import functools
import json
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from minitfm.data import limits
from minitfm.errors import InputError

BLOCK_BYTES, SAMPLE_BYTES = 1 << 18, 1 << 14
DAMAGED = "\ufffd"  # what stands in for bytes that the encoding does not allow
WHOLE, HALVES = "[^\0-\x7f\udc80-\udcff]", "[\udc80-\udcff]"  # beyond ASCII: characters, bad bytes
warn = functools.cache(logging.getLogger("minitfm").warning)  # once, though a file is read twice


@dataclass
class TextReader:
    name: str  # for messages
    encoding: str | None = None  # None until it is given, or guessed

    def __post_init__(self) -> None:
        try:
            b" ".decode(self.encoding or "utf-8", "replace")
        except (LookupError, ValueError):
            raise InputError(f"{self.encoding!r} is no encoding. Try utf-8 or cp1252.") from None

    def pieces(self, stream: Any) -> Iterator[str]:
        """The text, as it arrives. ASCII needs no encoding, so the guess waits for other bytes."""
        decoder = None
        while block := stream.read1(BLOCK_BYTES):
            if not self.encoding and (telling := re.search(rb"[\0\x80-\xff]", block)):
                block += b"" if block.endswith(b"\n") else stream.readline(BLOCK_BYTES)
                self.encoding = self._guess(block[telling.start() // 256 * 256 :])
            if self.encoding and not decoder:
                decoder = codecs.getincrementaldecoder(self.encoding)("replace")
            try:
                yield decoder.decode(block) if decoder else block.decode()
            except UnicodeError as error:
                raise InputError(f"{self.name}: {error}. Give another --encoding.") from None
        yield decoder.decode(b"", final=True) if decoder else ""

    def lines(self, stream: Any) -> Iterator[list[str]]:
        """The lines that have arrived since the last ones, blank ones too, without their ends."""
        rest, end, count = "", "", 0
        for text in chain(self.pieces(stream), [None]):
            rest += text or ""
            if not end and ("\n" in rest or len(rest) > BLOCK_BYTES or text is None):
                # A stray CR must not split a sentence. It ends lines only where LF hardly occurs.
                end = "\r" if rest.count("\r") > 2 * rest.count("\n") else "\n"
            *lines, rest = rest.split(end or "\n")
            if len(longest := max([*lines, rest], key=len)) > limits.LINE_CHARACTERS:
                number = count + [*lines, rest].index(longest) + 1
                raise InputError(
                    f"{self.name}, line {number:,}, is over the limit of "
                    f"{limits.LINE_CHARACTERS:,} characters. Put one sentence on each line."
                )
            lines += [rest] if text is None and rest else []
            count += len(lines)
            if lines:
                yield [line.rstrip("\r\n").lstrip("\ufeff") for line in lines]

    def _guess(self, sample: bytes) -> str:
        # Other bytes seldom spell UTF-8 by chance, and chardet gives it up at the first bad byte.
        text = sample[:SAMPLE_BYTES].decode("utf-8", "surrogateescape")
        spelled, damaged = (len(re.findall(kind, text)) for kind in (WHOLE, HALVES))
        if spelled >= max(damaged, 1) and "\0" not in text:
            return "utf-8"
        import chardet

        if not hasattr(chardet, "EncodingEra"):  # Colab's, version 5, which often guesses wrong
            if (wide := json.detect_encoding(sample)) != "utf-8":  # by a mark, or by its zeros
                return wide
            raise InputError(
                f"{self.name} is not UTF-8. Name its encoding, as in --encoding cp1252, or to have "
                "it guessed, run `pip install --upgrade chardet`."
            )
        era = chardet.EncodingEra.MODERN_WEB
        guess = chardet.detect(
            sample, encoding_era=era, max_bytes=SAMPLE_BYTES, prefer_superset=True
        )
        if not (encoding := guess["encoding"] and codecs.lookup(guess["encoding"]).name):
            raise InputError(f"{self.name} is not a text file. Save it as text, in UTF-8.")
        if not encoding.startswith("utf") and not sample.isascii():
            text = sample[:SAMPLE_BYTES].decode(encoding, "replace")
            words = " ".join(re.findall(r"\w{0,12}[^\0-\x7f]\w{0,12}", text)[:4])
            warn(
                f"{self.name} is not UTF-8, and was read as {encoding}: {words!r}. If that looks "
                "wrong, name the encoding, as in --encoding cp1250, mac_roman or utf-8."
            )
        return encoding

"""The part of sentencepiece that applies minitfm's byte-pair subwords, for a page.

It reads a tokenizer.model that `Tokenizer.train` made, and cannot make one. Lesson 5 has the idea.
"""

import itertools
import re
import struct
from collections.abc import Iterator, Sequence
from typing import Any

SPACE = "▁"
NORMAL, UNKNOWN, BYTE = 1, 2, 6  # kinds of piece. START, END and PAD are of another


class SentencePieceProcessor:
    def __init__(self, model_proto: bytes) -> None:
        entries = [dict(_fields(value)) for field, value in _fields(model_proto) if field == 1]
        self._pieces = [entry[1].decode() for entry in entries]
        self._kinds = [entry.get(3, NORMAL) for entry in entries]
        self._ids = {piece: i for i, piece in enumerate(self._pieces)}
        self._scores = {  # a merge that was learned earlier has a higher one
            piece: entry[2]
            for piece, kind, entry in zip(self._pieces, self._kinds, entries, strict=True)
            if kind == NORMAL
        }

    def get_piece_size(self) -> int:
        return len(self._pieces)

    def id_to_piece(self, number: int) -> str:
        return self._pieces[number]

    def encode(self, text: str | list[str]) -> list:
        if isinstance(text, list):
            return [self.encode(line) for line in text]
        marked = "".join(SPACE + word for word in text.split(" ") if word).rstrip(SPACE)
        words = re.findall(f"{SPACE}[^{SPACE}]*", marked)  # no piece spans two of them
        return [i for word in words for piece in self._merged(word) for i in self._ids_of(piece)]

    def _merged(self, word: str) -> list[str]:
        """Joins the best pair of neighbours, until no pair makes a piece."""
        parts = list(word)
        while True:
            pairs = {i: a + b for i, (a, b) in enumerate(itertools.pairwise(parts))}
            scores = {i: self._scores[pair] for i, pair in pairs.items() if pair in self._scores}
            if not scores:
                return parts
            best = max(scores, key=scores.__getitem__)
            parts[best : best + 2] = [pairs[best]]

    def _ids_of(self, piece: str) -> list[int]:
        """A character that is no piece is spelled in bytes."""
        if piece in self._scores:
            return [self._ids[piece]]
        return [self._ids[f"<0x{byte:02X}>"] for byte in piece.encode()]

    def decode(self, ids: Sequence[int]) -> str:
        text = ""
        for kind, run in itertools.groupby(ids, self._kinds.__getitem__):
            pieces = [self._pieces[i] for i in run]
            if kind == BYTE:
                spelled = bytes(int(piece[3:5], 16) for piece in pieces)
                text += re.sub(
                    "[\udc80-\udcff]", "\ufffd", spelled.decode(errors="surrogateescape")
                )
            elif kind == UNKNOWN:
                text += " ⁇ " * len(pieces)
            elif kind == NORMAL:
                for piece in pieces:
                    text += (piece if text else piece.removeprefix(SPACE)).replace(SPACE, " ")
        return text


def _fields(message: bytes) -> Iterator[tuple[int, Any]]:
    """Each field of a protocol buffer, as its number and its value: an int, a float or bytes."""
    stream = iter(message)

    def varint(byte: int) -> int:
        """Seven bits to a byte, lowest first. The eighth bit says that more follow."""
        return byte if byte < 128 else byte - 128 + 128 * varint(next(stream))

    for byte in stream:
        field, encoding = divmod(varint(byte), 8)
        if encoding == 0:
            yield field, varint(next(stream))
        elif encoding == 5:
            yield field, struct.unpack("<f", bytes(itertools.islice(stream, 4)))[0]
        else:
            yield field, bytes(itertools.islice(stream, varint(next(stream))))

"""Text to token ids and back, through byte-pair subwords (§5.1) learned by sentencepiece."""

import functools
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import sentencepiece

from minitfm.errors import InputError
from minitfm.special_tokens import END, PAD, START, UNKNOWN

RESERVED_PIECES = 4 + 256  # the special tokens, and one for each byte
MOST_TRAINING_LINES = 400_000  # a random sample this large finds the same subwords as more would
BLOCK = "▅"  # sentencepiece keeps this character for itself, and learns from no line that has it
# Soft hyphens, word joiners, byte-order marks, marks of direction, and a terminal's colour codes.
INVISIBLE = re.compile("[\u00ad\u2060\ufeff\u200e\u200f]|\x1b\\[[0-9;]*m")


class Tokenizer:
    """One vocabulary for both languages. A character that it has never seen is spelled in bytes."""

    file = "tokenizer.model"  # its name in a run folder
    start, end, pad = START, END, PAD  # a published model's tokenizer has others
    reserved = END  # the ids below this one are never written
    unknown: int | None = UNKNOWN  # stands for what cannot be spelled
    generation: Mapping[str, Any] = {}  # what a published model asks for when it writes

    def __init__(self, serialized: bytes) -> None:
        self.serialized = serialized  # the content of that file
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=serialized)

    @classmethod
    def from_bytes(cls, serialized: bytes) -> Self:
        return cls(serialized)

    @classmethod
    def train(cls, *texts: Sequence[str], vocab_size: int) -> "Tokenizer":
        """Learns subwords from one or more lists of lines.

        The size gives way to the text: it shrinks if there are too few subwords to be found, and
        grows if the characters alone would fill it. `len(tokenizer)` is the size that resulted.
        """
        per_text = MOST_TRAINING_LINES // len(texts)
        lines = [cls.tidied(line) for text in texts for line in sample_of(text, per_text)]
        characters: set[str] = set()
        for line in lines:
            characters.update(line)
        if not "".join(characters).strip():
            raise ValueError("there is no text to learn subwords from")
        if vocab_size <= RESERVED_PIECES + len(characters):
            vocab_size = RESERVED_PIECES + len(characters) * 3 // 2 + 1  # with room for subwords
        return cls(run_sentencepiece(lines, vocab_size))

    @staticmethod
    def tidied(text: str) -> str:
        """Differences that a reader cannot see, such as a no-break space, should not be tokens."""
        if not text.isprintable():
            text = " ".join(INVISIBLE.sub("", text).split())
        return composed(text)

    @property
    def for_targets(self) -> "Tokenizer":
        """A published translator may divide its two languages by different rules."""
        return self

    def __len__(self) -> int:
        return self._processor.get_piece_size()

    def encode(self, text: str) -> list[int]:
        """The ids of the text's subwords, with no START or END."""
        return self._processor.encode(self.tidied(text))

    def encode_all(self, lines: Sequence[str]) -> list[list[int]]:
        """`encode` for many lines, on all cores."""
        return self._processor.encode([self.tidied(line) for line in lines])

    def decode(self, ids: Sequence[int]) -> str:
        return self._processor.decode([int(i) for i in ids])

    def pieces(self, ids: Sequence[int]) -> list[str]:
        """Each id's subword. "▁" marks the start of a word."""
        return [self._processor.id_to_piece(int(i)) for i in ids]

    def has_seen(self, character: str) -> bool:
        """Whether it was in the training text. Any other is spelled in bytes, such as <0xF0>."""
        return not any(piece.startswith("<0x") for piece in self.pieces(self.encode(character)))

    @functools.cached_property
    def is_of_words(self) -> bool:
        """Whether it was learned from a language, and not from sums, dates or Morse code."""
        pieces = [piece for piece in self.pieces(range(len(self))) if piece[:1] != "<"]
        return sum(any(map(str.isalpha, piece)) for piece in pieces) > 0.9 * len(pieces)

    @functools.cached_property
    def blanks(self) -> np.ndarray:
        return np.flatnonzero([*map(self.is_blank, range(len(self)))])

    def is_blank(self, token: int) -> bool:
        """Whether it spells nothing visible."""
        return not self.decode([token]).strip()


def run_sentencepiece(lines: Sequence[str], vocab_size: int, **options: Any) -> bytes:
    """The content of a tokenizer.model: byte-pair subwords, unless the options say otherwise."""
    chosen: dict[str, Any] = {"model_type": "bpe", "byte_fallback": True, **options}
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(line.replace(BLOCK, " ") for line in lines),
        model_writer=model,
        vocab_size=vocab_size,
        hard_vocab_limit=False,
        # The defaults would drop rare characters and rewrite others, "m²" as "m2".
        character_coverage=1.0,
        normalization_rule_name="identity",
        max_sentence_length=1 << 22,
        pad_id=PAD,
        unk_id=UNKNOWN,
        bos_id=START,
        eos_id=END,
        minloglevel=2,
        **chosen,
    )
    return model.getvalue()


def composed(text: str) -> str:
    """Unicode can write "ü" as one code point or as two. The model should see one spelling."""
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())  # no surrogates


def sample_of(lines: Sequence[str], count: int) -> Sequence[str]:
    if len(lines) <= count:
        return lines
    chosen = np.random.default_rng(0).choice(len(lines), count, replace=False)
    return [lines[i] for i in np.sort(chosen).tolist()]


def require_spelled(
    sides: Sequence[tuple[Sequence[str], Tokenizer]],
    model: str,
    warn: Callable[[str], None],
    most: float = 0.001,  # of the tokens. A stray symbol does no harm
) -> None:
    """A model would learn one meaningless token for all that it cannot spell."""
    unknown = total = 0
    lost: Counter[str] = Counter()
    for lines, tokenizer in sides:
        sample = sample_of(lines, 2500)
        for line, ids in zip(sample, tokenizer.encode_all(sample), strict=True):
            unknown, total = unknown + sum(i == tokenizer.unknown for i in ids), total + len(ids)
            lost.update(line if tokenizer.unknown in ids else "")
    if not unknown:
        return
    shown = [c for c, _ in lost.most_common() if tokenizer.unknown in tokenizer.encode(c)][:20]
    share = unknown / total
    fault = f"{model} cannot spell {''.join(shown)!r}, so {share:.2%} of the tokens are unknown."
    if share > most:
        raise InputError(f"{fault} Remove those characters, or train from nothing, with no --init.")
    warn(fault)

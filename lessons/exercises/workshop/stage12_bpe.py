"""Stage 12: byte-level BPE, which can spell any text.

The brief is lessons/workshop/12-bpe.md. Check with: python -m lessons.check workshop 12
"""

import re
import unicodedata
from collections import Counter
from itertools import pairwise

# The first 256 tokens, in GPT-2's order: the bytes that can be printed, and then the others.
PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
BYTES = [bytes([byte]) for byte in PRINTABLE + sorted(set(range(256)) - set(PRINTABLE))]
# An ending such as 's; or letters, digits or marks with the space before them; or white space.
WORD = re.compile(r"(?a)'(?:[stmd]|re|ve|ll)| ?[a-zA-Z]+| ?\d+| ?[^\sa-zA-Z\d]+|\s+(?!\S)|\s+")


def words_of(text: str) -> list[list[bytes]]:
    """The text cut as GPT-2 cuts it, with each word as its bytes. No merge joins two words."""

    def stand_in(character):  # `re` cannot ask for any script's letters, so é is matched as a
        kind = unicodedata.category(character)[0]
        return {"L": "a", "N": "0"}.get(kind, "\t" if character.isspace() else "!")

    found = WORD.finditer("".join(c if c.isascii() else stand_in(c) for c in text))
    return [[bytes([byte]) for byte in text[word.start() : word.end()].encode()] for word in found]


def merged(word: list[bytes], pair: tuple[bytes, bytes]) -> list[bytes]:
    """The word with this pair of neighbours joined wherever it stands, from the left."""
    raise NotImplementedError


def learn_merges(text: str, count: int) -> list[tuple[bytes, bytes]]:
    """Up to `count` merges, each of the commonest pair. Of equals, the one met first wins."""
    raise NotImplementedError


def vocabulary(merges: list) -> list[bytes]:
    """Every token, in the order of their ids: BYTES, and then what each merge makes."""
    raise NotImplementedError


def tokenize(text: str, merges: list) -> list[int]:
    """The ids of the text. In each word, the merges are made in the order of their learning."""
    raise NotImplementedError


def detokenize(ids: list[int], merges: list) -> str:
    """The text again. Bytes that are no whole character, as a model may write, become �."""
    raise NotImplementedError

"""Stage 12: byte-level BPE, which can spell any text."""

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
    tokens = []
    for token in word:
        if tokens and (tokens[-1], token) == pair:
            token = tokens.pop() + token
        tokens.append(token)
    return tokens


def learn_merges(text: str, count: int) -> list[tuple[bytes, bytes]]:
    """Up to `count` merges, each of the commonest pair. Of equals, the one met first wins."""
    words, merges = words_of(text), []
    for _ in range(count):
        pairs = Counter(pair for word in words for pair in pairwise(word))
        if not pairs:
            break
        merges.append(max(pairs, key=pairs.get))
        words = [merged(word, merges[-1]) for word in words]
    return merges


def vocabulary(merges: list) -> list[bytes]:
    """Every token, in the order of their ids: BYTES, and then what each merge makes."""
    return BYTES + [left + right for left, right in merges]


def tokenize(text: str, merges: list) -> list[int]:
    """The ids of the text. In each word, the merges are made in the order of their learning."""
    ranks = {pair: rank for rank, pair in enumerate(merges)}
    id_of = {token: number for number, token in enumerate(vocabulary(merges))}
    ids = []
    for word in words_of(text):
        while possible := [pair for pair in pairwise(word) if pair in ranks]:
            word = merged(word, min(possible, key=ranks.get))
        ids += [id_of[token] for token in word]
    return ids


def detokenize(ids: list[int], merges: list) -> str:
    """The text again. Bytes that are no whole character, as a model may write, become �."""
    tokens = vocabulary(merges)
    return b"".join(tokens[number] for number in ids).decode(errors="replace")

"""A word in CAPITALS would be spelled letter by letter, and so be a stranger to the model."""

import re

from minitfm.data.tokenizer import Tokenizer

WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*")


def truecased(text: str, tokenizer: Tokenizer) -> str:
    """Each such word gets the case in which it has the fewest subwords: "hi Tom in the USA"."""
    is_all_shouted = sum(map(str.isupper, text)) > sum(map(str.islower, text))

    def subwords(word: str) -> int:
        return len(tokenizer.encode(word))

    def recased(word: str) -> str:
        if not word.isupper():
            return word
        best, is_short = min(word.lower(), word.capitalize(), key=subwords), len(word) <= 2
        if is_all_shouted:
            return best if is_short or subwords(best) < subwords(word) else word
        # Among ordinary words, capitals are more often an abbreviation, such as US or NASA.
        return best if not is_short and subwords(best) == 1 else word

    return WORD.sub(lambda found: recased(found[0]), text)

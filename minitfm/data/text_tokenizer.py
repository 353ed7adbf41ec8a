"""A tokenizer for running text, in which every space and line end is kept."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from minitfm.data.tokenizer import (
    BLOCK,
    MOST_TRAINING_LINES,
    RESERVED_PIECES,
    Tokenizer,
    composed,
    run_sentencepiece,
    sample_of,
)
from minitfm.special_tokens import END, UNKNOWN

MASK = "[MASK]"  # how people write a hidden token
LONGEST_LINE = 4096  # characters; subwords are learned from a longer line in parts


@dataclass(frozen=True)
class TokenizerConfig:
    """What a published model expects of its text, beyond the subwords. Run folders keep this."""

    start: int
    stops: Sequence[int]
    specials: dict = field(default_factory=dict)  # such as {"eos_token": "</s>"}
    template: str | None = None  # turns a conversation into text
    reserved: int = 0
    pooling: str = "mean"  # how an encoder's token vectors become one: "mean" or "first"
    longest: int = 0  # the most tokens that go into that; 0 is the whole context
    generation: dict = field(default_factory=dict)  # such as {"repetition_penalty": 1.1}
    needs_prefix: bool = False  # to tell it its task


class TextTokenizer(Tokenizer):
    """By subwords, or by characters. These attributes differ in a published model's tokenizer."""

    opening: Sequence[int] = ()  # what the model expects before every text, as BERT does [CLS]
    closing: Sequence[int] = ()  # and after it
    stops: Sequence[int] = ()  # writing one of these ends the text
    mask: int | None = END + 1  # stands in for a hidden token
    reserved = END + 2  # the ids below this one are never part of a text
    start = END + 2  # a line end, which is what an empty prompt is taken to follow
    config = TokenizerConfig(start, stops)
    tidied = staticmethod(composed)

    @classmethod
    def learn(cls, text: str, vocab_size: int, by_characters: bool = False) -> "TextTokenizer":
        """By characters, the size is what the text needs. By subwords, it gives way to the text."""
        text = composed(text)
        characters = set(text) - {"\n", "\t"}
        if by_characters:
            lines, vocab_size = ["".join(sorted(characters))], RESERVED_PIECES + len(characters)
        else:
            lines = [
                line[first : first + LONGEST_LINE]
                for line in sample_of(text.split("\n"), MOST_TRAINING_LINES)
                for first in range(0, len(line), LONGEST_LINE)
            ]
            vocab_size = max(vocab_size, RESERVED_PIECES + 4 + len(characters) * 3 // 2)
        serialized = run_sentencepiece(
            lines,
            vocab_size,
            model_type="char" if by_characters else "bpe",
            byte_fallback=not by_characters,
            add_dummy_prefix=False,
            remove_extra_whitespaces=False,
            allow_whitespace_only_pieces=True,
            control_symbols=[MASK],
            user_defined_symbols=["\n", "\t", *({BLOCK} & characters)],
        )
        return cls(serialized)

    @property
    def by_characters(self) -> bool:
        return self._processor.piece_to_id("<0x00>") == UNKNOWN  # subwords come with all bytes

    def unknown_characters(self, text: str) -> list[str]:
        """Those that cannot be spelled. Only a vocabulary of characters has any."""
        return sorted(c for c in set(composed(text)) if UNKNOWN in self.encode(c))

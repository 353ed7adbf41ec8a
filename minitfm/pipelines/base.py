"""What every pipeline has, and the checks on the text that goes into one."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from minitfm.data.text_tokenizer import TextTokenizer
from minitfm.errors import InputError
from minitfm.machine import choose_device
from minitfm.nn.module import home_device


class Pipeline:
    model: Any
    folder: Path | None

    def read_adapters(self) -> Any:
        """`load` puts a run folder's in its place."""
        raise InputError("only a run that was trained with lora_rank has adapters to export.")

    @property
    def device(self) -> str:
        return home_device(self.model)

    def to(self, device: str) -> Self:
        self.model.to(choose_device(device))
        return self

    def operations(self, tokens: float) -> float:
        """The arithmetic for that many tokens: a product and a sum for each weight."""
        return 2 * self.model.parameter_count() * tokens


def tokens_to_translate(lines: Iterable[str], beam: int) -> float:
    """A token is about four bytes. Half of the model reads each, and half writes `beam` more."""
    return sum(len(line.encode(errors="replace")) for line in lines) / 4 * (1 + beam) / 2


def encoded(text: str, tokenizer: TextTokenizer) -> list[int]:
    """The ids of a text that a person gave, with nothing around them."""
    if not isinstance(text, str):
        raise InputError(f"{text!r} is not text. Pass a string.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{text[:40]!a} has bytes that are not UTF-8. Give it as UTF-8.") from None
    if unknown := tokenizer.unknown_characters(text):
        raise InputError(
            f"this model reads characters, and its training text had no {''.join(unknown[:20])!r}. "
            "Leave them out, or train by subwords, which can spell anything."
        )
    return tokenizer.encode(text)


def require_top(top: int) -> None:
    if not isinstance(top, Integral) or top < 1:
        raise InputError(f"top must be a whole number of at least 1, not {top!r}.")


def fitting(ids: Sequence[int], context: int, what: str) -> list[int]:
    if len(ids) > context:
        raise InputError(
            f"{what} has {len(ids):,} tokens, and this model's context holds {context:,}. "
            "Give a shorter one."
        )
    return list(ids)

"""A published model's own tokenizer.json, run by the tokenizers library."""

import copy
import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

from minitfm.data.text_tokenizer import MASK, TextTokenizer, TokenizerConfig
from minitfm.errors import InputError
from minitfm.pretrained.files import NEEDS_EXTRA, Files, damaged
from minitfm.pretrained.tokenizer_config import saved_options, spelled, tokenizer_config

# GPT-2's kind of tokenizer spells in bytes. It writes each that can be printed as that character
# of Latin-1, and the others as the characters from 256 on. So a space is "Ġ", and "ö" is "Ã¶".
PRINTED = [*range(33, 127), *range(161, 173), *range(174, 256)]
UNPRINTED = [byte for byte in range(256) if byte not in PRINTED]
BYTE_OF = {chr(b): b for b in PRINTED} | {chr(256 + n): b for n, b in enumerate(UNPRINTED)}
BERTS_OPTIONS = {  # each one's name in tokenizer.json, and its default
    "do_lower_case": ("lowercase", True),
    "strip_accents": ("strip_accents", None),
    "tokenize_chinese_chars": ("handle_chinese_chars", True),
}
# The library looks for special tokens first, and tidies the text afterwards. So a character that
# tidying deletes can hide one, which is then spelled like any other text.
HIDING = "\ufdd0"


class PublishedTokenizer(TextTokenizer):
    file = "tokenizer.json"

    def __init__(self, serialized: bytes, config: TokenizerConfig) -> None:
        try:
            import tokenizers
        except ImportError:
            raise InputError(f"a published tokenizer needs the hub extra. {NEEDS_EXTRA}") from None
        if not hasattr(tokenizers.Tokenizer, "from_buffer"):
            raise InputError(f"tokenizers {tokenizers.__version__} is too new. {NEEDS_EXTRA}")
        try:
            self._library = library = tokenizers.Tokenizer.from_buffer(serialized)
        except Exception as error:  # the library has no error class of its own
            raise InputError(
                f"tokenizer.json cannot be read ({error}). Fetch it, or save it, again."
            ) from error
        library.no_truncation()  # some files ask for these, and text would be lost without a word
        library.no_padding()
        self.serialized, self.config, self.generation = serialized, config, config.generation
        self.start, self.stops, self.reserved = config.start, config.stops, config.reserved
        self.end = self.stops[0] if self.stops else self.start
        self.mask = library.token_to_id(MASK)
        unknowns = map(library.token_to_id, ("<unk>", "[UNK]"))
        self.unknown = next((token for token in unknowns if token is not None), None)
        self._spells_bytes = isinstance(library.decoder, tokenizers.decoders.ByteLevel)
        wrapped = library.encode("a")  # shows what goes around every text
        inner = [i for i, is_special in enumerate(wrapped.special_tokens_mask) if not is_special]
        self.opening, self.closing = wrapped.ids[: inner[0]], wrapped.ids[inner[-1] + 1 :]

    @classmethod
    def of(cls, files: Files) -> Self:
        if (description := files.read_json("tokenizer.json")) is None:
            raise InputError(
                f"{files.name} has no tokenizer.json. Save one with transformers' AutoTokenizer, "
                "or load the model alone with minitfm.pretrained.load_model."
            )
        try:
            _overrule(description, saved_options(files))
        except (TypeError, AttributeError, KeyError) as error:
            raise damaged(files.require("tokenizer.json"), "or a file beside it is") from error
        return cls(json.dumps(description).encode(), tokenizer_config(files))

    def __len__(self) -> int:
        return self._library.get_vocab_size()

    @property
    def by_characters(self) -> bool:
        return False

    def unknown_characters(self, text: str) -> list[str]:
        return []

    def encode(self, text: str) -> list[int]:
        return self._library.encode(text, add_special_tokens=False).ids

    def encode_all(self, lines: Sequence[str]) -> list[list[int]]:
        rows = self._library.encode_batch_fast(list(lines), add_special_tokens=False)
        return [row.ids for row in rows]

    def as_plain_text(self, text: str) -> str:
        """For `encode_with_places`: a special token that the text quotes is to stay text."""
        for marker in (each for each in self._markers if each in text):
            hidden = marker[0] + HIDING + marker[1:]
            if self._markers[marker] in self.encode_with_places(hidden)[0]:
                raise InputError(f"this model would obey the {marker} in a message. Leave it out.")
            text = text.replace(marker, hidden)
        return text

    def encode_with_places(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """And where in the text each token starts and stops."""
        encoding = self._unhiding.encode(text, add_special_tokens=False)
        return encoding.ids, encoding.offsets

    @cached_property
    def _markers(self) -> dict[str, int]:
        added = self._library.get_added_tokens_decoder().items()
        return {token.content: number for number, token in added if token.special}

    @cached_property
    def _unhiding(self) -> Any:
        from tokenizers import normalizers

        library, deleting = copy.copy(self._library), normalizers.Replace(HIDING, "")
        library.normalizer = normalizers.Sequence([deleting, *filter(None, [library.normalizer])])
        library.post_processor = None  # some would trim the spaces off the places
        return library

    def decode(self, ids: Sequence[int]) -> str:
        return self._library.decode([int(i) for i in ids], skip_special_tokens=False)

    def pieces(self, ids: Sequence[int]) -> list[str]:
        """As ours are shown: "▁" for a space, and in hex a byte that is part of a character."""
        pieces = [self._library.id_to_token(int(i)) or f"<{i}>" for i in ids]
        return list(map(_readable, pieces)) if self._spells_bytes else pieces


def _readable(piece: str) -> str:
    if not BYTE_OF.keys() >= set(piece):  # a special token is written as itself
        return piece
    return (
        bytes(map(BYTE_OF.__getitem__, piece)).decode(errors="backslashreplace").replace(" ", "▁")
    )


def _overrule(description: dict[str, Any], options: dict[str, Any]) -> None:
    """Where the other files disagree with tokenizer.json, transformers lets them win.

    A tokenizer that has a class of its own there also gets that class's way of splitting a text.
    """
    if options.get("split_special_tokens"):
        raise InputError(
            "this tokenizer has split_special_tokens, which minitfm does not implement."
        )
    kind, spaced = options["tokenizer_class"], options.get("add_prefix_space")
    normalizer, splitter = (description.get(key) or {} for key in ("normalizer", "pre_tokenizer"))
    if kind.startswith("bert"):
        normalizer |= {
            name: options.get(key, usual) for key, (name, usual) in BERTS_OPTIONS.items()
        }
    if kind.startswith("gpt2") and "ByteLevel" in str(splitter):
        splitter = {"type": "ByteLevel", "add_prefix_space": bool(spaced), "trim_offsets": True}
        description["pre_tokenizer"] = splitter
    if kind.startswith("llama") and splitter.get("type") in (None, "Metaspace"):
        scheme = "never" if spaced is False else "always" if options.get("legacy") else "first"
        splitter = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme}
        description |= {"normalizer": None, "pre_tokenizer": splitter | {"split": False}}

    # The library gives a new token the next free id, whatever id is written beside it.
    added = {token["content"]: token for token in description.get("added_tokens", [])}
    blank: dict[str, Any] = {"id": 0} | dict.fromkeys(
        ["single_word", "lstrip", "rstrip", "normalized", "special"], False
    )
    for _, token in sorted(options["added_tokens_decoder"].items(), key=lambda item: int(item[0])):
        known = added.get(token["content"])
        added[token["content"]] = (
            known if known and "special" not in token else (known or blank) | token
        )
    more = options.get("additional_special_tokens") or options.get("extra_special_tokens") or []
    named = [token for key, token in options.items() if key.endswith("_token")]
    for token in map(spelled, [*named, *(more.values() if isinstance(more, dict) else more)]):
        if isinstance(token, str):
            added.setdefault(token, blank | {"content": token, "special": True})
    description["added_tokens"] = list(added.values())

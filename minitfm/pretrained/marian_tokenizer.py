"""Marian's tokenizer: a sentencepiece model for each language, and one table of ids for both."""

import copy
import io
import json
import zipfile
from collections.abc import Sequence
from typing import Any, Self

from sentencepiece import SentencePieceProcessor

from minitfm.data.tokenizer import Tokenizer
from minitfm.errors import InputError
from minitfm.pretrained.files import Files
from minitfm.pretrained.generation import generation_options
from minitfm.pretrained.options import Options

PARTS = "source.spm", "target.spm", "vocab.json"


class MarianTokenizer(Tokenizer):
    file, reserved = "tokenizer.zip", 0  # the archive holds PARTS, and the ids that start and end

    def __init__(self, serialized: bytes) -> None:
        self.serialized, archive = serialized, zipfile.ZipFile(io.BytesIO(serialized))
        self.parts = {name: archive.read(name) for name in PARTS}
        source, target, vocab = self.parts.values()
        self._processor, self._target = (
            SentencePieceProcessor(model_proto=m) for m in (source, target)
        )
        self._ids: dict[str, int] = json.loads(vocab)
        self._pieces = {number: piece for piece, number in self._ids.items()}
        self.start, self.end, *more = json.loads(archive.read("ids.json"))
        self.generation = dict(*more)
        self.pad, self.unknown = self._ids["<pad>"], self._ids["<unk>"]

    @classmethod
    def joining(
        cls, source: bytes, target: bytes, vocab: Any, start: int, end: int, *generation: Any
    ) -> Self:
        contents: Any = source, target, json.dumps(vocab), json.dumps([start, end, *generation])
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, content in zip((*PARTS, "ids.json"), contents, strict=True):
                archive.writestr(zipfile.ZipInfo(name), content)  # with no date, so always the same
        return cls(packed.getvalue())

    @classmethod
    def of(cls, files: Files) -> Self:
        source, target, _ = (files.require(name).read_bytes() for name in PARTS)
        options, vocab = Options(files.decoding_options()), files.read_json("vocab.json")
        ids = options.get("decoder_start_token_id", 58_100), options.get("eos_token_id", 0)
        if (generation := generation_options(files)).get("bad_words_ids") == [
            [options.get("pad_token_id")]
        ]:
            del generation["bad_words_ids"]  # the search never writes padding
        try:
            tokenizer = cls.joining(source, target, vocab, *ids, generation)
            fits = (
                bool(source and target)
                and {*ids} <= tokenizer._pieces.keys()
                and len(tokenizer) > tokenizer.pad
            )
        except (RuntimeError, KeyError, TypeError):
            fits = False
        if not fits or tokenizer.pad != options.get("pad_token_id", 58_100):
            raise InputError(
                f"{', '.join(PARTS)} of {files.name} are damaged, or do not fit its config.json. "
                "Fetch or save the model again."
            )
        return tokenizer

    @property
    def for_targets(self) -> Self:
        twin = copy.copy(self)
        twin._processor = self._target
        return twin

    def __len__(self) -> int:
        return max(self._pieces) + 1

    def encode(self, text: str) -> list[int]:
        """A model that writes several languages is told which by a first token, such as >>de<<."""
        code, closing, rest = (text := self.tidied(text)).partition("<<")
        opening = [code + closing] if code.startswith(">>") and code + closing in self._ids else []
        pieces = opening + self._processor.encode(rest if opening else text, out_type=str)
        return [self._ids.get(piece, self._ids["<unk>"]) for piece in pieces]

    def encode_all(self, lines: Sequence[str]) -> list[list[int]]:
        return list(map(self.encode, lines))

    def decode(self, ids: Sequence[int]) -> str:
        """A piece of the other language passes through sentencepiece with its "▁" still on."""
        pieces = self.pieces([i for i in ids if i not in (self.pad, self.end)])
        return self._target.decode_pieces(pieces).replace("▁", " ").strip()

    def pieces(self, ids: Sequence[int]) -> list[str]:
        return [self._pieces.get(int(i), "<unk>") for i in ids]

"""A tokenizer as the files that transformers reads."""

from typing import Any

from minitfm.data.text_tokenizer import TextTokenizer
from minitfm.pretrained.marian_tokenizer import MarianTokenizer
from minitfm.pretrained.tokenizer import PublishedTokenizer

Json = dict[str, Any]


def tokenizer_files(tokenizer: Any, loaded: Any) -> tuple[Json, Json, Json]:
    """The content of each file; the special ids; and how the model is to write."""
    options = {
        "model_max_length": loaded.model.config.context,
        "clean_up_tokenization_spaces": False,
    }
    is_translator = hasattr(loaded, "search")
    ids: Json = {
        "bos_token_id": tokenizer.start,
        "eos_token_id": getattr(tokenizer, "stops", 0) or None,
    }
    if is_translator:
        ids = {"decoder_start_token_id": tokenizer.start, "eos_token_id": tokenizer.end}
        ids["pad_token_id"] = tokenizer.pad

    if isinstance(tokenizer, MarianTokenizer):
        options |= dict(zip(("source_lang", "target_lang"), loaded.languages, strict=True))
        options["tokenizer_class"] = "MarianTokenizer"
        search = {"num_beams": loaded.search.beam, "max_length": 512}
        search["bad_words_ids"] = [[tokenizer.pad]]
        ids["forced_eos_token_id"] = tokenizer.end
        return (
            tokenizer.parts | {"tokenizer_config.json": options},
            ids,
            search | dict(tokenizer.generation),
        )

    options["tokenizer_class"] = "PreTrainedTokenizerFast"  # which takes tokenizer.json as it is
    options["model_input_names"] = ["input_ids", "attention_mask"]
    if is_translator:
        pad, end = tokenizer.pieces([tokenizer.pad, tokenizer.end])
        options |= {"pad_token": pad, "eos_token": end}
    options |= tokenizer.config.specials
    options |= {"chat_template": template} if (template := tokenizer.config.template) else {}
    is_published = isinstance(tokenizer, PublishedTokenizer)
    files = {"tokenizer.json": tokenizer.serialized if is_published else described(tokenizer)}
    banned = {"suppress_tokens": list(range(tokenizer.reserved))} if tokenizer.reserved else {}
    return files | {"tokenizer_config.json": options}, ids, banned | dict(tokenizer.generation)


def described(tokenizer: TextTokenizer) -> Json:
    """Our own subwords or characters, as a tokenizer.json.

    sentencepiece joins the two neighbours that make the piece with the lowest id. So the merges
    are every way to cut each piece into two others, in the order of the ids.
    """
    pieces = tokenizer.pieces(range(len(tokenizer)))
    ordinary = {piece for piece in pieces[tokenizer.reserved :] if not piece.startswith("<0x")}
    cuts = (
        [piece[:n], piece[n:]]
        for piece in pieces
        if piece in ordinary
        for n in range(1, len(piece))
    )

    def replacing(old: str, new: str) -> Json:
        return {"type": "Replace", "pattern": {"String": old}, "content": new}

    decoders = [replacing("▁", " "), {"type": "ByteFallback"}, {"type": "Fuse"}]
    return {
        "normalizer": {"type": "Sequence", "normalizers": [{"type": "NFC"}, replacing(" ", "▁")]},
        "decoder": {"type": "Sequence", "decoders": decoders},
        "added_tokens": [],
        "model": {
            "type": "BPE",
            "vocab": {piece: number for number, piece in enumerate(pieces)},
            "merges": [cut for cut in cuts if ordinary.issuperset(cut)],
            "unk_token": "<unk>",
            "byte_fallback": not tokenizer.by_characters,
        },
    }

"""How a published model is meant to be used, gathered from the small files beside its weights."""

import warnings
from typing import Any

from minitfm.data.text_tokenizer import TokenizerConfig
from minitfm.errors import InputError
from minitfm.pretrained.files import Files
from minitfm.pretrained.options import DECODING, Options

USUAL_IDS = {"gpt2": (50_256, 50_256), "t5": (0, 1)}  # start and end, if unsaid
POOLINGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "first"}


def tokenizer_config(files: Files) -> TokenizerConfig:
    kind, saved = files.config["model_type"], files.read_json("tokenizer_config.json") or {}
    named = {key: value for key, value in saved.items() if key.endswith("_token")}
    named = {key: t.get("content") if isinstance(t, dict) else t for key, t in named.items()}
    specials = {key: token for key, token in named.items() if isinstance(token, str)}
    if kind == "bert":
        return TokenizerConfig(0, [], specials, **_for_sentence_vectors(files))

    options, (start, end) = Options(files.decoding_options()), USUAL_IDS.get(kind, (1, 2))
    start = options.get("decoder_start_token_id" if kind == "t5" else "bos_token_id", start)
    end = options.get("eos_token_id", end)
    stops = end if isinstance(end, list) else [end]
    if not all(type(each) is int for each in (start, *stops)):
        raise InputError(
            f"the ids that start and end a text in {files.name} are not ids. Mend them."
        )
    banned = options.get("suppress_tokens", [])  # our own exports ban the first few ids
    reserved = len(banned) if isinstance(banned, list) and banned == [*range(len(banned))] else 0
    beam = {"num_beams": options.get("num_beams")} if kind == "t5" else {}
    warn_of_decoding(files, suppress_tokens=[*range(reserved)], **beam)
    return TokenizerConfig(start, stops, specials, _template(files, saved), reserved)


def warn_of_decoding(files: Files, **honoured: Any) -> None:
    """Names each generation option that we do not follow."""
    asked = Options(files.read_json("generation_config.json") or {}).unread()
    options, followed = files.decoding_options(), DECODING | honoured
    asked += [
        key for key in DECODING if options.get(key) not in (None, DECODING[key], followed[key])
    ]
    if unmet := ", ".join(f"{key}={options[key]}"[:60] for key in asked if options[key]):
        warnings.warn(
            f"{files.name} asks for {unmet} when it writes. minitfm does not do that, so its "
            "text may differ from that of transformers.",
            stacklevel=2,
        )


def _template(files: Files, saved: dict[str, Any]) -> str | None:
    """It has a file of its own, or stands in the tokenizer's config, perhaps among several."""
    if path := files.find("chat_template.jinja"):
        return path.read_text(encoding="utf-8-sig", errors="replace")
    template = saved.get("chat_template")
    if isinstance(template, list):
        named = {
            each.get("name"): each.get("template") for each in template if isinstance(each, dict)
        }
        template = named.get("default")
    return template if isinstance(template, str) else None


def _for_sentence_vectors(files: Files) -> dict[str, Any]:
    """What sentence-transformers would do. With no such files, a mean over the whole context."""
    modes = files.read_json("1_Pooling/config.json") or {}
    chosen = [key for key, value in modes.items() if key.startswith("pooling_mode_") and value]
    pooling = modes.get("pooling_mode") or " and ".join(POOLINGS.get(key, key) for key in chosen)
    if files.find("2_Dense/config.json"):
        pooling = f"{pooling}, and then a dense layer"
    longest = Options(files.read_json("sentence_bert_config.json") or {}).get("max_seq_length", 0)
    if not isinstance(longest, int) or longest < 0:
        raise InputError(f"max_seq_length of {files.name} is not a whole number. Mend it.")
    return {"pooling": "first" if pooling == "cls" else str(pooling or "mean"), "longest": longest}

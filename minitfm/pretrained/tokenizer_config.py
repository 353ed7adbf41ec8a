"""How a published model is meant to be used, gathered from the small files beside its weights."""

from dataclasses import replace
from typing import Any

from minitfm.data.text_tokenizer import TokenizerConfig
from minitfm.errors import InputError
from minitfm.pretrained.files import Files
from minitfm.pretrained.generation import generation_options
from minitfm.pretrained.options import Options

USUAL_IDS = {"gpt2": (50_256, 50_256), "t5": (0, 1)}  # start and end, if unsaid
USUAL_TOKENS = {"gpt2": dict.fromkeys(["bos_token", "eos_token"], "<|endoftext|>")}
USUAL_TOKENS["llama"] = {"bos_token": "<s>", "eos_token": "</s>"}
POOLINGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "first"}


def saved_options(files: Files) -> dict[str, Any]:
    """tokenizer_config.json. An older one leaves its special and added tokens to two more files."""
    saved = files.read_json("tokenizer_config.json") or {}
    if "added_tokens_decoder" not in saved:
        added = (files.read_json("added_tokens.json") or {}).items()
        saved["added_tokens_decoder"] = {
            n: {"content": token, "normalized": True} for token, n in added
        }
        saved |= files.read_json("special_tokens_map.json") or {}
    kind = str(saved.get("tokenizer_class") or files.config["model_type"]).lower()
    return saved | {"tokenizer_class": kind}


def spelled(token: Any) -> Any:
    return token.get("content") if isinstance(token, dict) else token


def tokenizer_config(files: Files) -> TokenizerConfig:
    kind, saved = files.config["model_type"], saved_options(files)
    named = {key: spelled(token) for key, token in saved.items() if key.endswith("_token")}
    for name, usual in USUAL_TOKENS.items():  # what that class of transformers' would supply
        named = usual | named if saved["tokenizer_class"].startswith(name) else named
    specials = {key: token for key, token in named.items() if isinstance(token, str)}
    if kind == "bert":
        return TokenizerConfig(0, [], specials, **_for_sentence_vectors(files))

    options, (start, end) = Options(files.decoding_options()), USUAL_IDS.get(kind, (1, 2))
    start = options.get("decoder_start_token_id" if kind == "t5" else "bos_token_id", start)
    end = options.get("eos_token_id", end)
    stops = end if isinstance(end, list) else [end]
    if not all(type(each) is int for each in (start, *stops)):
        raise InputError(
            f"the ids that start and end a text in {files.name} are not ids. Fix them."
        )
    banned = (generation := generation_options(files)).get("suppress_tokens", [])
    reserved = 0
    if banned == [*range(len(banned))]:  # as in our own exports
        reserved = len(generation.pop("suppress_tokens", []))
    config = TokenizerConfig(start, stops, specials, _template(files, saved), reserved)
    has_tasks = kind == "t5" and bool(files.config.get("task_specific_params"))
    return replace(config, generation=generation, needs_prefix=has_tasks)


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
        raise InputError(f"max_seq_length of {files.name} is not a whole number. Fix it.")
    return {"pooling": "first" if pooling == "cls" else str(pooling or "mean"), "longest": longest}

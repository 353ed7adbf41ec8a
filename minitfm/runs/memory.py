"""Whether a run can fit in this machine's memory, judged before any of it is asked for."""

from collections.abc import Mapping
from typing import Any

from minitfm.errors import InputError
from minitfm.machine import usable_memory
from minitfm.ops.chunked_attention import LONG
from minitfm.runs.settings import Settings

SIZES = "vocab_size d_model layers decoder_layers d_ff heads d_head d_key context window buckets"
SIZES += " experts image_size"
COPIES = {"adam": 7, "muon": 5, "sgd": 3}  # weights, gradients, optimizer, and their saved bytes


def fewest_weights(size: Mapping[str, Any]) -> int:
    """Those of the matrices and the tables. `size` is the flat settings."""
    d, heads, layers = size["d_model"], size["heads"], size["layers"]
    values = size["d_head"] * heads or d
    keys, decoders = _keys(size), _decoders(size)
    shared = (size["kv_heads"] or heads) / heads
    attention = int(d * (keys + values) * (1 + shared))
    inner = size["d_ff"] * (size["experts"] or 1)
    weights = (layers + decoders) * (attention + 2 * d * inner) + decoders * attention
    rows = size["vocab_size"] + size["context"] * (size["positions"] == "learned")
    return weights + rows * d + size["buckets"] * heads * (size["positions"] == "relative")


def bytes_needed(size: Mapping[str, Any]) -> int:
    """A lower bound, so that no run that would fit is refused."""
    weights, d, heads = fewest_weights(size), size["d_model"], size["heads"]
    # What backward needs of one shard, which is never less than a whole window of text.
    window = (size["window"] or size["context"]) if "window" in size else 1
    window = (size["image_size"] // size["patch"]) ** 2 if "patch" in size else window
    tokens = max(window, min(size["batch_tokens"] // size["accumulate"], 256))
    kept = tokens * (size["layers"] + _decoders(size))
    is_chunked = window >= LONG and size["positions"] != "relative"
    kept *= 4 * d + 2 * _keys(size) + size["d_ff"] + (0 if is_chunked else heads * window)
    if size["lora_rank"]:  # the weights have no gradients and no optimizer state
        return 4 * (weights + max(weights, kept))
    return 4 * max(COPIES.get(size["optimizer"], 3) * weights, 2 * weights + kept)


def require_room(settings: Settings, usual: Settings, **changes: int) -> None:
    """The setting at fault is the one that saves most by going back to its `usual` value."""
    size, before = settings.built_in() | changes, usual.built_in()
    if (needed := bytes_needed(size)) > (room := usable_memory()):
        keys = [key for key in SIZES.split() if key in size and key in before]
        needs = {key: bytes_needed(size | {key: before[key]}) for key in keys}
        key = min(needs, key=needs.__getitem__)
        hint = f"{key}={size[key]} is the main cause: lower it"
        raise InputError(
            f"this run needs at least {needed / 1e9:,.1f} GB of memory, and can have "
            f"{room / 1e9:,.1f} GB. {hint if needs[key] < needed else 'Choose a smaller model'}."
        )


def _keys(size: Mapping[str, Any]) -> int:
    """Their width, over all heads."""
    return (size["d_key"] or size["d_head"]) * size["heads"] or size["d_model"]


def _decoders(size: Mapping[str, Any]) -> int:
    return (size["decoder_layers"] or size["layers"]) if "decoder_layers" in size else 0

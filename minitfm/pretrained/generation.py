"""What a checkpoint's generation_config.json asks of every way of writing.

How a token is then chosen, by sampling or by a beam, and how many are written, is for our flags.
"""

from collections.abc import Mapping
from typing import Any

from minitfm.errors import InputError
from minitfm.pretrained.files import Files

# The keys by which transformers changes the logits or ends a text, with their neutral values.
NEUTRAL: dict[str, Any] = dict.fromkeys(
    ["repetition_penalty", "encoder_repetition_penalty", "guidance_scale"], 1
)
NEUTRAL |= dict.fromkeys(
    """no_repeat_ngram_size encoder_no_repeat_ngram_size suppress_tokens begin_suppress_tokens
    bad_words_ids sequence_bias min_length min_new_tokens exponential_decay_length_penalty
    stop_strings token_healing watermarking_config penalty_alpha dola_layers constraints
    force_words_ids""".split(),  # noqa: SIM905
    0,
)


def generation_options(files: Files) -> dict[str, Any]:
    """Those that ask for something. An older checkpoint has them in its config.json."""
    given: Mapping[str, Any] = files.read_json("generation_config.json") or files.config
    asked = {key: given[key] for key in NEUTRAL if given.get(key) and given[key] != NEUTRAL[key]}
    if given.get("forced_bos_token_id") is not None:
        asked["forced_bos_token_id"] = given["forced_bos_token_id"]
    try:
        words = [*asked.get("bad_words_ids", []), asked.get("suppress_tokens", [])]
        fits = all(type(token) is int and token >= 0 for word in words for token in word)
        fits &= asked.get("repetition_penalty", 1) > 0
        fits &= asked.get("no_repeat_ngram_size", 0) in range(10_000)
    except TypeError:
        fits = False
    if not fits:
        raise InputError(f"a generation option of {files.name} has the wrong type. Fix it.")
    return asked

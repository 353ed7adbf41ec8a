"""A checkpoint's config.json. Every key in it is read, known to do no harm, or reported."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from minitfm.errors import InputError

# Their names for the activations, and ours. "gelu_new" is GPT-2's tanh form.
TANH_FORMS = "gelu_new", "gelu_fast", "gelu_pytorch_tanh"
ACTIVATIONS = {"relu": "relu", "gelu": "gelu", "silu": "silu", "swish": "silu"}
ACTIVATIONS |= dict.fromkeys(TANH_FORMS, "gelu_tanh")
GATED_ACTIVATIONS = {"silu": "swiglu", "swish": "swiglu"} | dict.fromkeys(TANH_FORMS, "geglu")

# Patterns for the keys that leave the logits as they are.
HARMLESS = r"""
    _.* | .*_version | .*_token_id | model_type | architectures | tokenizer_class | name_or_path
    | (torch_)?dtype | use_cache | return_dict | output_.* | torchscript | use_bfloat16
    | gradient_checkpointing | chunk_size_feed_forward | pretraining_tp | transformers.js_config
    | init_std | initializer_.* | .*(dropout|drop|dropout_prob) | router_jitter_noise
    | id2label | label2id | num_labels | problem_type | summary_.* | pooler_.* | finetuning_task
    | task_specific_params | prefix | is_encoder_decoder | is_llama_config | n_ctx
    | max_position_embeddings | n_special | predict_special_tokens
    | reorder_and_upcast_attn | encoder_stride | directionality | tf_legacy_loss
"""
# What a checkpoint may say about writing text, with the value at which it asks for nothing.
DECODING: dict[str, Any] = {"repetition_penalty": 1, "encoder_repetition_penalty": 1}
DECODING |= {"no_repeat_ngram_size": 0, "bad_words_ids": [], "min_length": 0, "num_beams": 1}
DECODING |= {"num_beam_groups": 1, "typical_p": 1, "suppress_tokens": []}
DECODING |= {"begin_suppress_tokens": [], "forced_bos_token_id": None}
# And what our own flags and limits stand in for.
CHOSEN_BY_FLAGS = r"""
    do_sample | temperature | top_k | top_p | max_length | max_new_tokens | length_penalty
    | early_stopping | renormalize_logits | num_return_sequences | cache_implementation
"""


@dataclass(frozen=True)
class Options:
    """transformers leaves out what equals its default, so whoever asks for a key gives that."""

    values: Mapping[str, Any]
    asked: set[str] = field(default_factory=set)
    file: str = "config.json"

    def get(self, key: str, default: Any = None) -> Any:
        self.asked.add(key)
        return default if self.values.get(key) is None else self.values[key]

    def overlaid(self, more: Mapping[str, Any]) -> "Options":
        return Options({**self.values, **more}, self.asked)

    def choice(self, key: str, default: Any, meanings: Mapping[Any, Any]) -> Any:
        """Our word for the option's value. A value that we do not implement is refused."""
        value = self.get(key, default)
        if not any(value == known for known in meanings):
            raise InputError(
                f"its {self.file} has {key}={json.dumps(value)}, which minitfm does not implement. "
                f"Use a checkpoint with {' or '.join(map(json.dumps, meanings))}."
            )
        return meanings[value]

    def require(self, **usual: Any) -> None:
        """Each of these options must have its usual value, or be left out."""
        for key, value in usual.items():
            self.choice(key, value, {value: value})

    def labels(self) -> list[str]:
        """A classifier's, in the order of its logits."""
        names = self.get("id2label", {})
        count = len(names) or self.get("num_labels", 2)
        return [str(names.get(str(i), f"LABEL_{i}")) for i in range(count)]

    def unread(self) -> list[str]:
        """The keys that nobody has asked for, and that are not known to be harmless."""
        known = re.compile(f"{HARMLESS} | {CHOSEN_BY_FLAGS}", re.VERBOSE).fullmatch
        given = (key for key, value in self.values.items() if value is not None)
        return [k for k in given if not (k in self.asked or k in DECODING or known(k))]


def their_word(ours: str, meanings: Mapping[str, str]) -> str:
    """The first of their words that means ours. With none, one that will be seen to differ."""
    return next(
        (word for word, meaning in meanings.items() if meaning == ours), next(iter(meanings))
    )

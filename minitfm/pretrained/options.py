"""A checkpoint's config.json. An option that would change the model is implemented, or refused."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from minitfm.errors import InputError

# Their names for the activations, and ours. "gelu_new" is GPT-2's tanh form.
TANH_FORMS = "gelu_new", "gelu_fast", "gelu_pytorch_tanh"
ACTIVATIONS = {"relu": "relu", "gelu": "gelu", "silu": "silu", "swish": "silu"}
ACTIVATIONS |= dict.fromkeys(TANH_FORMS, "gelu_tanh")
GATED_ACTIVATIONS = {"silu": "swiglu", "swish": "swiglu"} | dict.fromkeys(TANH_FORMS, "geglu")


@dataclass(frozen=True)
class Options:
    """transformers leaves out what equals its default, so whoever asks for a key gives that."""

    values: Mapping[str, Any]
    file: str = "config.json"

    def get(self, key: str, default: Any = None) -> Any:
        return default if self.values.get(key) is None else self.values[key]

    def overlaid(self, more: Mapping[str, Any]) -> "Options":
        return Options({**self.values, **more})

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


def their_word(ours: str, meanings: Mapping[str, str]) -> str:
    """The first of their words that means ours. With none, one that will be seen to differ."""
    return next(
        (word for word, meaning in meanings.items() if meaning == ours), next(iter(meanings))
    )

"""An assistant is a language model that continues a transcript. Its template writes that.

The template is a small Jinja program that came with the checkpoint, so it runs in Jinja's sandbox,
where it can reach neither files nor Python. The settings and the helpers are those that
transformers gives it, since a single space too many is another prompt.
"""

import json
import re
import time
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from minitfm.data.text_tokenizer import TokenizerConfig
from minitfm.errors import InputError
from minitfm.machine import first_line

Message = Mapping[str, str]  # a "role", which is "system", "user" or "assistant", and a "content"
ANSWER_TAG = r"({%[-+]?\s*(?:end)?)generation\b"  # marks answers for trainers, and prints nothing


def transcript(config: TokenizerConfig, messages: Sequence[Message], to_answer: bool) -> str:
    """With `to_answer`, it ends with the marker that opens the assistant's turn."""
    if not config.template:
        raise InputError(
            "this model has no chat template, so it only continues text. Leave out --chat, or use "
            "an instruction-tuned model, such as HuggingFaceTB/SmolLM2-135M-Instruct."
        )
    if not all(isinstance(each, Mapping) and {"role", "content"} <= {*each} for each in messages):
        raise InputError('give a list of messages, each as {"role": "user", "content": "Hello"}.')
    try:
        from jinja2.sandbox import ImmutableSandboxedEnvironment
    except ImportError:
        raise InputError(
            "chat needs Jinja. In the minitfm folder run `pip install '.[hub]'`."
        ) from None

    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    sandbox.filters["tojson"] = lambda x, **how: json.dumps(x, **{"ensure_ascii": False, **how})
    given = {**config.specials, "messages": messages, "add_generation_prompt": to_answer}
    given |= {"tools": None, "documents": None}
    given |= {"raise_exception": _refuse, "strftime_now": lambda form: time.strftime(form)}
    try:
        return sandbox.from_string(re.sub(ANSWER_TAG, r"\1with", config.template)).render(given)
    except Exception as error:  # it is a program, and can fail in any way
        raise InputError(
            f"this model's chat template failed ({first_line(error)}). Change the conversation "
            "to suit it, or write the model's markers into a plain prompt."
        ) from error


def _refuse(why: Any) -> NoReturn:
    raise ValueError(why)

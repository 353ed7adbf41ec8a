"""An assistant is a language model that continues a transcript. Its template writes that.

The template is a small Jinja program that came with the checkpoint, so it runs in Jinja's sandbox,
where it can reach neither files nor Python. The settings and the helpers are those that
transformers gives it, since a single space too many is another prompt.
"""

import functools
import json
import re
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from minitfm.data.text_tokenizer import TokenizerConfig
from minitfm.errors import InputError
from minitfm.machine import first_line

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"  # a small one, for messages to suggest
Message = Mapping[str, str]  # a "role", which is "system", "user" or "assistant", and a "content"
# Some templates put their answers in a {% generation %} block, which prints only what it holds.
ANSWER_TAGS = {
    r"({%[-+]?\s*)generation\b": r"\1filter answer",
    r"({%[-+]?\s*)endgeneration\b": r"\1endfilter",
}
SECONDS = 5  # that a template may take
OPENS, CLOSES = "\ufdd1", "\ufdd2"  # Unicode keeps these for a program's inner use


def transcript(config: TokenizerConfig, messages: Sequence[Message], to_answer: bool) -> str:
    """With `to_answer`, it ends with the marker that opens the assistant's turn."""
    return _rendered(config, messages, to_answer).replace(OPENS, "").replace(CLOSES, "")


def conversation_ids(
    tokenizer: Any, messages: Sequence[Message], to_answer: bool = False
) -> tuple[list[int], list[bool]]:
    """The ids of the transcript, and which belong to an answer or are the token that ends one."""
    transcript(config := tokenizer.config, messages, to_answer)  # refuses what is no conversation
    messages = [{**each, "content": tokenizer.as_plain_text(each["content"])} for each in messages]
    ids, places = tokenizer.encode_with_places(text := transcript(config, messages, to_answer))
    answers = [] if to_answer else _tagged_answers(_rendered(config, messages, False))
    is_learned = [any(a < stop and start < b for a, b in answers) for start, stop in places]
    if answers or to_answer:
        return ids, is_learned

    # An answer begins where the prompt for it ends, and goes on to the token that stops writing.
    for turn in (i for i, each in enumerate(messages) if each["role"] == "assistant"):
        prompt = transcript(config, messages[:turn], True)
        end = len(transcript(config, messages[: turn + 1], False))
        tokens = [i for i, (start, stop) in enumerate(places) if len(prompt) < stop and start < end]
        last = next((i for i in tokens if ids[i] in tokenizer.stops), None)
        if last is None or not text.startswith(prompt):
            fault = (
                "rewrites earlier turns" if last else "ends no answer with the model's end token"
            )
            raise InputError(
                f"this model's chat template {fault}, so its answers cannot be told apart. Put "
                "{% generation %} and {% endgeneration %} around them there, or use another model."
            )
        is_learned[tokens[0] : last + 1] = [True] * (last + 1 - tokens[0])
    return ids, is_learned


def _tagged_answers(text: str) -> list[tuple[int, int]]:
    """Where each begins and ends, in the text as it is without its tags."""
    found = enumerate(re.finditer(f"{OPENS}.*?{CLOSES}", text, re.DOTALL))
    return [(answer.start() - 2 * n, answer.end() - 2 * n - 2) for n, answer in found]


def _rendered(config: TokenizerConfig, messages: Sequence[Message], to_answer: bool) -> str:
    if not config.template:
        raise InputError(
            "this model has no chat template, so it only continues text. For a conversation, use "
            f"an instruction-tuned model, such as {CHAT_MODEL}."
        )
    if not all(isinstance(each, Mapping) and {"role", "content"} <= {*each} for each in messages):
        raise InputError('give a list of messages, each as {"role": "user", "content": "Hello"}.')
    given = {**config.specials, "messages": messages, "add_generation_prompt": to_answer}
    given |= {"tools": None, "documents": None}
    given |= {"raise_exception": _refuse, "strftime_now": lambda form: time.strftime(form)}
    try:
        with _time_limit():
            text = _compiled(config.template).render(given)
        return text or _refuse("it wrote nothing")
    except ImportError:
        raise InputError(
            "chat needs Jinja. In the minitfm folder run `pip install '.[hub]'`."
        ) from None
    except Exception as error:  # it is a program, and can fail in any way
        raise InputError(
            f"this model's chat template failed ({first_line(error)}). Change the conversation "
            "to suit it, or write the model's markers into a plain prompt."
        ) from error


@contextmanager
def _time_limit() -> Iterator[None]:
    """Python calls `trace` before each line of the template, so a loop cannot outlast it."""
    deadline, before = time.monotonic() + SECONDS, sys.gettrace()

    def trace(frame: Any, *_: Any) -> Any:
        if frame.f_code.co_filename != "<template>":
            return None
        return trace if time.monotonic() < deadline else _refuse(f"it ran for over {SECONDS} s")

    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(before)


@functools.cache
def _compiled(template: str) -> Any:
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    sandbox.filters["tojson"] = lambda x, **how: json.dumps(x, **{"ensure_ascii": False, **how})
    sandbox.filters["answer"] = lambda text: OPENS + text + CLOSES
    for tag, ours in ANSWER_TAGS.items():
        template = re.sub(tag, ours, template)
    return sandbox.from_string(template)


def _refuse(why: Any) -> NoReturn:
    raise ValueError(why)

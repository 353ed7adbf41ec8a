"""minitfm generate: continues a prompt, or holds a conversation, a token at a time."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from typing import Any

from minitfm.cli.options import (
    add_architecture,
    add_device,
    add_encoding,
    add_logits_processor,
    place,
    processor_in,
)
from minitfm.data.readers.text import TextReader
from minitfm.errors import InputError
from minitfm.pipelines.chat import ANSWER_TOKENS
from minitfm.pipelines.generator import Generating, TextGenerator
from minitfm.pipelines.writing import TOKENS
from minitfm.runs.load import load_for
from minitfm.terminal import END_OF_INPUT, emit, printable

LONE_TOKEN = 10  # it fetches every weight for itself, and so costs as much as ten read together


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a run folder, a Hugging Face folder or a hub name")
    add("--prompt", default="", metavar="TEXT", help="the text to continue (default: none)")
    about = "use the chat template: answer --prompt, or else each line of standard input"
    add("--chat", action="store_true", help=about)
    add("--system", metavar="TEXT", help="the system message for --chat")
    add(
        "--tokens",
        type=int,
        metavar="N",
        help=f"the most tokens to write (default: {TOKENS}; {ANSWER_TOKENS} with --chat)",
    )
    add(
        "--temperature",
        type=float,
        metavar="T",
        help=f"divides the logits; 0 is greedy (default: {Generating.usual_temperature}; 0 for T5)",
    )
    add("--top-k", type=int, default=0, metavar="K", help="sample from the K likeliest tokens only")
    add(
        "--top-p",
        type=float,
        default=1.0,
        metavar="P",
        help="nucleus sampling: keep the likeliest tokens up to a total probability P",
    )
    add("--seed", type=int, metavar="S", help="the same seed gives the same text (default: any)")
    add_encoding(parser)
    add_device(parser)
    add_architecture(parser)
    add_logits_processor(parser)


def run(arguments: Namespace) -> int:
    if arguments.system is not None and not arguments.chat:
        raise InputError("--system is part of a conversation. Add --chat.")
    writer = load_for("generate", arguments.model, arguments.architecture)
    usual = ANSWER_TOKENS if arguments.chat else TOKENS
    options = {key: vars(arguments)[key] for key in ("temperature", "top_k", "top_p", "seed")}
    options["tokens"] = usual if arguments.tokens is None else arguments.tokens
    writer.request(**options)  # a bad option is told before anything is typed
    options["logits_processor"] = processor_in(arguments)
    place(writer, arguments.device, len(arguments.prompt) / 4 + LONE_TOKEN * options["tokens"])
    if arguments.chat:
        _converse(writer, arguments, options)
    else:
        _continue(writer, arguments.prompt, options)
    return 0


def _continue(writer: Any, prompt: str, options: dict[str, Any]) -> None:
    texts, context = writer.stream(prompt, **options), writer.model.config.context
    if isinstance(writer, TextGenerator):
        if len(writer.prompt_ids(prompt)) + options["tokens"] > context + 1:
            _note(f"The model sees {context:,} tokens at most, so it drops the oldest.")
        if writer.tokenizer.config.template:
            _note("This model has a chat template. To have it answer the prompt, add --chat.")
        if sys.stdout.isatty():  # a person reads the two as one text
            _note(printable(prompt), end="")
    _print(texts)


def _converse(writer: Any, arguments: Namespace, options: dict[str, Any]) -> None:
    if not isinstance(writer, TextGenerator):
        raise InputError("T5 answers one prompt at a time, with no template. Leave out --chat.")
    chat, prompt = writer.chat(arguments.system), arguments.prompt
    is_typed = not prompt and sys.stdin.isatty()
    for message in [prompt] if prompt else _messages(is_typed, arguments.encoding):
        try:
            _print(chat.stream(message, **options))
        except (InputError, KeyboardInterrupt) as error:
            if not is_typed:
                raise
            _note(printable(error))  # the conversation so far is not lost
            continue
        if chat.was_cut_short:
            is_full = len(chat.read) > writer.model.config.context
            _note(f"The answer was cut short by {'the context' if is_full else '--tokens'}.")
    if not (is_typed or any(message["role"] == "user" for message in chat.messages)):
        raise InputError("there is nothing to answer. Give --prompt, or lines on standard input.")


def _messages(is_typed: bool, encoding: str | None) -> Iterator[str]:
    if is_typed:
        _note(f"Type a message and press Enter. {END_OF_INPUT} ends.\n> ", end="")
    for lines in TextReader("standard input", encoding).lines(sys.stdin.buffer):
        yield from filter(str.strip, lines)
        _note("> " * is_typed, end="")


def _print(texts: Iterable[str]) -> None:
    for text in texts:
        emit(text, end="")
        sys.stdout.flush()
    print(flush=True)


def _note(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)

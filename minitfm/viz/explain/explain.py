"""`minitfm.explain`: what can be explained, and the way from a text to its page."""

from pathlib import Path
from typing import Any

from minitfm.errors import InputError
from minitfm.files import writable, write_file
from minitfm.models import LanguageModel, Transformer
from minitfm.pipelines.base import Pipeline, encoded
from minitfm.pipelines.generator import TextGenerator
from minitfm.pipelines.translator import Translator
from minitfm.runs.load import find, load, task_in
from minitfm.runs.own_code import Architecture
from minitfm.terminal import printable, visible
from minitfm.viz.explain.page import page
from minitfm.viz.explain.sums import Unexplained
from minitfm.viz.explain.walk import walk_through
from minitfm.viz.explain.writing import CONTINUATION, MOST_FOLLOWED, continuation, translation

MOST_TOKENS = 32
MOST_SCORES = 2_000_000  # of attention, in all the heads. These make a page of about 40 MB
CURE = "Use `minitfm attention` to see its attention, or minitfm.watch for any other part."


def explain(
    text: str, out: str | Path, model: Any = None, architecture: Architecture = None
) -> Path:
    """Writes a web page that follows `text` through a translator or a language model.

    `model` is what `load` takes, or what it returns.
    """
    if (path := writable(out)).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"explain writes a web page, not {out}. Name a file that ends in .html.")
    if not isinstance(text, str) or not text.strip():
        raise InputError(
            f'there is no text to explain. Give 1 to {MOST_TOKENS} tokens, such as "A dog runs."'
        )
    if any("\ud800" <= c <= "\udfff" for c in text):  # how Python passes on undecodable bytes
        raise InputError("the text is not valid UTF-8. Set the terminal to UTF-8 and retype it.")
    if not isinstance(model, Pipeline):
        family = task_in(find(model))  # which reads no weights
        _require_a_writer(family.model, f"{model} is {family.in_words}")
        model = load(model, architecture=architecture)
    write_file(path, page(story(model, text)).encode(errors="replace"))
    return path


def story(loaded: Any, text: str) -> dict[str, Any]:
    """All that the page knows."""
    model, name = loaded.model, type(loaded.model).__name__
    if not isinstance(loaded, Translator | TextGenerator):
        _require_a_writer(type(model), f"this model is of the class {name}")
    if not isinstance(model, Transformer | LanguageModel):
        raise InputError(
            f"{name} is an architecture of your own, and explain knows the steps only of "
            f"Transformer, LanguageModel and their subclasses. {CURE}"
        )

    def pieces(ids: list[int]) -> list[str]:
        known = len(loaded.tokenizer)  # a published model may have rows to spare
        return [visible(loaded.tokenizer.pieces([i])[0]) if i < known else f"<{i}>" for i in ids]

    ids = _ids_of(loaded, text)
    is_translator = isinstance(loaded, Translator)
    writing = translation(loaded, ids, pieces) if is_translator else continuation(loaded, ids)
    try:
        numbers = walk_through(model, writing, pieces)
    except Unexplained as part:
        raise InputError(
            f"{name} computes {part} in a way of its own, so the page's sums would not add up. "
            + CURE
        ) from None
    words = {"text": printable(text), "written": printable(writing.text), "search": writing.search}
    return numbers | words | {"parameters": model.parameter_count()}


def _ids_of(loaded: Any, text: str) -> list[int]:
    config = loaded.model.config
    if isinstance(loaded, Translator):
        ids = loaded.source_ids(text)
        most, more = min(MOST_TOKENS, loaded.search.max_length), MOST_FOLLOWED
        most = min(most, config.context - 1) if config.positions == "learned" else most
    else:
        ids = [*loaded.tokenizer.opening, *encoded(text, loaded.tokenizer)]
        most, more = min(MOST_TOKENS, config.context), CONTINUATION
    longest = int((MOST_SCORES / config.layers / config.heads) ** 0.5) - more
    most = max(min(most, longest), 1)
    if not 1 <= len(ids) <= most:
        raise InputError(
            f"the text has {len(ids):,} tokens, and explain takes 1 to {most} with this model. "
            "Give one short sentence."
        )
    return ids


def _require_a_writer(kind: type, what: str) -> None:
    if not issubclass(kind, Transformer | LanguageModel):
        raise InputError(
            f"{what}, which writes no text. Give explain a translator or a language model, "
            "or look inside this one with minitfm.watch."
        )

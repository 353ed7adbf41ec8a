"""Conversations to tune an assistant on, and their batches. Only the answers are learned."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from minitfm.data.batching import Bucketed, dealt, pad, round_up
from minitfm.data.chat_template import CHAT_MODEL, Message, conversation_ids, transcript
from minitfm.data.dataset import Dataset, Example, read_tables, split_dataset
from minitfm.data.readers.languages import fold
from minitfm.data.readers.reading import Report
from minitfm.data.readers.records import as_text
from minitfm.data.readers.tables import Record, bad_record, records_in
from minitfm.data.readers.text import DAMAGED
from minitfm.data.source import Source
from minitfm.errors import InputError

LISTS = "messages", "conversations"  # the fields that hold a whole one: OpenAI's, and ShareGPT's
INSTRUCTIONS = "instruction,output", "instruction,response"  # Alpaca's, and Dolly's
USUAL_COLUMNS = *LISTS, *INSTRUCTIONS, "prompt,completion", "prompt,response", "question,answer"
ROLES = {"system": "system", "user": "user", "assistant": "assistant"}
ROLES |= {"developer": "system", "human": "user", "gpt": "assistant"}


def load_conversations(source: Source, pair: str | None = None) -> Dataset:
    if pair and pair.count(",") > 1:
        raise InputError(f"--pair {pair} is not two columns. Write it as --pair QUESTION,ANSWER.")
    splits, pair, findings = read_tables(source, pair, USUAL_COLUMNS, "conversation", _conversation)
    return split_dataset(source, "conversation", splits, ["val"], pair, findings)


def holds_conversations(source: Source, field: str | None = None) -> bool:
    """Whether its first record has a list of messages, or else a question and its answer."""
    with suppress(ValueError, StopIteration):  # of which InputError is one
        wanted = [field or "instruction", "output"]
        _, fields = next(records_in(source.files[0], wanted, Report("")))
        has_list = any(_listed(fields.get(fold(name))) for name in ([field] if field else LISTS))
        return has_list or (
            not field and any({*c.split(",")} <= {*fields} for c in USUAL_COLUMNS[2:])
        )
    return False


def refuse_conversations(paths: list[Path], encoding: str | None) -> None:
    """Any other reader would pass over a record's instruction, or a conversation's turns."""
    if len(paths) == 1 and paths[0].is_file() and holds_conversations(Source(paths, encoding)):
        raise InputError(
            f"{paths[0].name} holds conversations. To tune an assistant on them, give --init "
            f"{CHAT_MODEL} --set lora_rank=8. For another task, name its two columns with --pair."
        )


def _conversation(record: Record, columns: list[str], report: Report) -> Example | None:
    number, fields = record
    try:
        messages = [each for name in columns for each in _listed(fields.get(name))]
        if len(columns) == 2 and not messages:
            messages = _exchange(fields, *columns)
    except ValueError as fault:
        raise bad_record(report, number, str(fault)) from None
    if not messages:
        raise bad_record(report, number, f"has no list of messages under {columns[0]!r}")
    roles, turns = [m["role"] for m in messages], [m for m in messages if m["role"] != "system"]
    if not ({"user", "assistant"} <= {*roles} and all(m["content"].strip() for m in turns)):
        report.drop("with no question or no answer", number)
    elif any(DAMAGED in each["content"] for each in messages):
        report.drop("with damaged characters", number)
    else:
        return Example(messages, "", "\n".join(m["content"] for m in turns if m["role"] == "user"))
    return None


def _exchange(fields: dict[str, Any], question: str, answer: str) -> list[Message]:
    """An instruction may come with an input to work on, which follows it after a blank line."""
    parts = [question, "input", "context"] if question == "instruction" else [question]
    asked = "\n\n".join(filter(str.strip, (_text(fields.get(part)) for part in parts)))
    turns = {"system": _text(fields.get("system")), "user": asked}
    turns["assistant"] = _text(fields.get(answer))
    return [{"role": r, "content": text} for r, text in turns.items() if text or r != "system"]


def _listed(value: Any) -> list[Message]:
    """The messages in a field, if that is what it holds."""
    if isinstance(value, str) and re.match(r'\s*\[\s*\{\s*"(role|from|content)"', value):
        with suppress(ValueError, RecursionError):  # a spreadsheet's cell holds them as JSON
            value = json.loads(value)
    if not (isinstance(value, list) and any(isinstance(each, dict) for each in value)):
        return []
    messages: list[Message] = []
    for turn in value:
        role = turn.get("role") or turn.get("from") if isinstance(turn, dict) else None
        if str(role).strip().lower() not in ROLES:
            raise ValueError(f"has the role {role!r:.30}, which is not system, user or assistant")
        if turn.get("tool_calls") or turn.get("function_call") or str(turn.get("weight")) == "0":
            raise ValueError("has a tool call or a weight, which minitfm does not learn from")
        if "content" not in turn and "value" not in turn:
            raise ValueError('has a message with no "content"')
        content = _text(turn.get("content", turn.get("value")))
        messages.append({"role": ROLES[str(role).strip().lower()], "content": content})
    return messages


def _text(content: Any) -> str:
    if isinstance(content, list) and all(isinstance(p, dict) and "text" in p for p in content):
        return "".join(_text(part["text"]) for part in content)  # as chat services write it
    if isinstance(content, dict) or (isinstance(content, list) and len(content) > 1):
        raise ValueError("has a message that is not plain text")
    return re.sub("\r\n?", "\n", as_text(content))


class Transcripts(NamedTuple):
    """The arguments of `LanguageModel.loss`."""

    ids: np.ndarray  # [conversations, time], padded on the right
    mask: np.ndarray  # True at the tokens to learn

    @property
    def tokens(self) -> int:
        """How many predictions are scored."""
        return int(self.mask[:, 1:].sum())

    def split(self, parts: int) -> list["Transcripts"]:
        return dealt(self, parts)

    def filled_out(self) -> "Transcripts":
        """With more padding, up to one of a few round shapes. A GPU has a graph for each."""
        rows, length = self.ids.shape
        more = (0, round_up(rows, 3) - rows), (0, round_up(length - 1, 4) + 1 - length)
        return Transcripts(np.pad(self.ids, more), np.pad(self.mask, more))


class Conversations(Bucketed):
    """Conversations as ids, served in batches. One that exceeds the window is left out."""

    def __init__(self, examples: Sequence[Example], tokenizer: Any, window: int) -> None:
        transcript(tokenizer.config, [{"role": "user", "content": "?"}], True)  # has it a template?
        self.kept: list[Transcripts] = []
        self.too_long: list[str] = []  # their places
        for example in examples:
            try:
                fits = len(example.input) < window
                ids, mask = conversation_ids(tokenizer, example.input) if fits else ([], [])
            except InputError as error:
                raise InputError(f"{example.place}: {error}") from error
            if 0 < len(ids) <= window:
                self.kept.append(Transcripts(np.array(ids, np.int32), np.array(mask)))
            else:
                self.too_long.append(example.place)
        self.sizes = np.array([len(each.ids) for each in self.kept])

    @property
    def rows(self) -> np.ndarray:
        return np.arange(len(self.kept))

    def lengths(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.sizes[rows], self.sizes[rows]

    def batch(self, rows: np.ndarray) -> Transcripts:
        ids, masks = zip(*(self.kept[row] for row in rows), strict=True)
        return Transcripts(pad(ids), pad(masks, False))

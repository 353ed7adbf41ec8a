"""Texts with a label each, such as reviews and their stars, and their batches."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from minitfm.data.batching import Bucketed, Encoded, dealt, pad
from minitfm.data.dataset import Dataset, Example, read_tables, split_dataset
from minitfm.data.readers.columns import SPREADSHEET_ERRORS
from minitfm.data.readers.reading import Report
from minitfm.data.readers.records import as_text
from minitfm.data.readers.tables import Record, bad_record
from minitfm.data.readers.text import DAMAGED
from minitfm.data.source import Source
from minitfm.data.text_tokenizer import TextTokenizer
from minitfm.errors import InputError

USUAL_COLUMNS = "text,label", "sentence,label"


def load_labelled_text(source: Source, pair: str | None = None) -> Dataset:
    if pair and pair.count(",") != 1:
        raise InputError(f"--pair {pair} is not two columns. Write it as --pair TEXT,LABEL.")
    splits, pair, findings = read_tables(source, pair, USUAL_COLUMNS, "text", _labelled)
    # "Spam" and "spam" are one label, which is spelled in the commoner way.
    counts = Counter(example.label for examples in splits.values() for example in examples)
    spelling = {label.casefold(): label for label in sorted(counts, key=lambda x: (counts[x], x))}
    for examples in splits.values():
        examples[:] = [each._replace(label=spelling[each.label.casefold()]) for each in examples]
    return split_dataset(source, "text", splits, ("val", "test"), pair, findings)


def _labelled(record: Record, columns: list[str], report: Report) -> Example | None:
    number, fields = record
    if isinstance(label := fields.get(columns[1]), list) and len(label) > 1:
        raise bad_record(report, number, f"has {len(label)} labels", "Give each text one")
    text, label = (unicodedata.normalize("NFC", as_text(fields.get(c))).strip() for c in columns)
    if not text or not label or {text, label} & SPREADSHEET_ERRORS:
        report.drop("with no text or no label", number)
    elif DAMAGED in label:
        report.drop("with damaged characters", number)
    else:
        text, label = re.sub("\r\n?", "\n", text), unicodedata.normalize("NFKC", label)
        return Example(text, re.sub(r"(?<=\d)\.0+$", "", label), text)  # a spreadsheet's 1.0 is 1
    return None


class LabelledIds(NamedTuple):
    """The arguments of `SequenceClassifier.loss`."""

    ids: np.ndarray  # [texts, time]
    real: np.ndarray  # [texts, time]: False at padding
    labels: np.ndarray  # [texts]

    @property
    def tokens(self) -> int:
        """How many predictions are scored."""
        return len(self.labels)

    def split(self, parts: int) -> list["LabelledIds"]:
        return dealt(self, parts)


class LabelledTexts(Bucketed):
    """Texts as ids, served in batches. The end of one that exceeds the window is not read."""

    def __init__(
        self, texts: Sequence[str], labels: Sequence[int], tokenizer: TextTokenizer, window: int
    ) -> None:
        self.texts, self.labels = Encoded.encode(texts, tokenizer), np.array(labels)
        self.opening, self.closing = tokenizer.opening, tokenizer.closing
        self.room = max(window - len(self.opening) - len(self.closing), 1)
        self.cut_short = int((self.texts.lengths > self.room).sum())

    @property
    def rows(self) -> np.ndarray:
        return np.arange(len(self.labels))

    def lengths(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lengths = self.texts.lengths[rows].clip(1, self.room) + len([*self.opening, *self.closing])
        return lengths, lengths

    def batch(self, rows: np.ndarray) -> LabelledIds:
        ids = pad(
            [[*self.opening, *self.texts[i][: self.room], *self.closing] or [0] for i in rows]
        )
        real = np.arange(ids.shape[1]) < self.lengths(rows)[0][:, None]
        return LabelledIds(ids, real, self.labels[rows])

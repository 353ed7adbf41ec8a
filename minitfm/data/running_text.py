"""Running text, which a language model or an encoder learns from. Its last tenth is held out."""

import hashlib
import re
from dataclasses import dataclass

from minitfm.data.dataset import Example, read_tables
from minitfm.data.load_corpus import Data
from minitfm.data.readers.reading import Report
from minitfm.data.readers.records import as_text
from minitfm.data.readers.tables import Record
from minitfm.data.source import Source

HELD_OUT = 0.1
WHOLE = "none"  # as --pair: no columns are picked, and a file is read as it is


@dataclass(frozen=True, eq=False)
class Text:
    name: str  # short, and fit to name a folder
    description: str
    train: str
    val: str
    fingerprint: str
    location: tuple[str, ...] = ()  # with the next two, what `load_text` needs to read it again
    encoding: str | None = None
    pair: str = WHOLE
    languages = ()

    def summary(self) -> list[str]:
        return [
            f"Data: {self.description}: {len(self.train):,} characters to train on, and the last "
            f"{len(self.val):,} to validate."
        ]


def load_text(data: Data | Source, column: str = WHOLE) -> Text:
    """Reads text files one after another, or else one column of tables, with a paragraph a row."""
    source = data if isinstance(data, Source) else Source(data)
    if column == WHOLE:
        text = "\n".join(re.sub("\r\n?", "\n", file.text()) for file in source.files)
    else:
        splits, *_ = read_tables(source, column, [], "text", _cell)
        text = "\n\n".join(row.input for split in ("train", "val") for row in splits[split])
    seam, fingerprint = int(len(text) * (1 - HELD_OUT)), hashlib.sha256(text.encode()).hexdigest()
    origin = source.location, source.encoding, column
    return Text(source.name, source.description, text[:seam], text[seam:], fingerprint, *origin)


def _cell(record: Record, columns: list[str], _: Report) -> Example | None:
    text = as_text(record[1].get(columns[0])).strip()
    return Example(re.sub("\r\n?", "\n", text), "", text) if text else None

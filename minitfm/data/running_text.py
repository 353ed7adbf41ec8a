"""Running text, which a language model or an encoder learns from. A tenth of it is held out."""

import hashlib
import itertools
import re
from dataclasses import dataclass

from minitfm.data.corpus import RULES
from minitfm.data.dataset import Example, read_tables
from minitfm.data.load_corpus import Data
from minitfm.data.readers.reading import Report
from minitfm.data.readers.records import as_text
from minitfm.data.readers.tables import Record
from minitfm.data.source import Source

STRETCHES, SHORTEST_STRETCH = 10, 500  # in which that tenth lies, and their characters
WHOLE = "none"  # as --pair: no columns are picked, and a file is read as it is


@dataclass(frozen=True, eq=False)
class Text:
    name: str  # short, and fit to name a folder
    description: str
    whole: str
    train: str
    val: str
    fingerprint: str
    location: tuple[str, ...] = ()  # with the next two, what `load_text` needs to read it again
    encoding: str | None = None
    pair: str = WHOLE
    rules: int = RULES
    languages = ()

    def summary(self) -> list[str]:
        return [
            f"Data: {self.description}: {len(self.train):,} characters to train on, and "
            f"{len(self.val):,} to validate."
        ]


def load_text(data: Data | Source, column: str = WHOLE, rules: int = RULES) -> Text:
    """Reads text files one after another, or else one column of tables, with a paragraph a row."""
    source = data if isinstance(data, Source) else Source(data)
    if column == WHOLE:
        text = "\n".join(re.sub("\r\n?", "\n", file.text()) for file in source.files)
    else:
        splits, *_ = read_tables(source, column, [], "text", _cell)
        text = "\n\n".join(row.input for split in ("train", "val") for row in splits[split])
    seam, fingerprint = int(len(text) * 0.9), hashlib.sha256(text.encode()).hexdigest()
    train, val = _spread(text) if rules > 1 else (text[:seam], text[seam:])
    origin = source.location, source.encoding, column, rules
    return Text(source.name, source.description, text, train, val, fingerprint, *origin)


def _spread(text: str) -> tuple[str, str]:
    """The middle tenth of each of several parts. A text's end may be an index, or a licence."""
    parts = min(max(len(text) // (10 * SHORTEST_STRETCH), 1), STRETCHES)
    size = len(text) / parts
    places = [int(size * (part + share)) for part in range(parts) for share in (0.45, 0.55)]
    cuts = [text.find("\n", place, place + int(size / 50)) + 1 or place for place in places]
    pieces = [text[a:b] for a, b in itertools.pairwise([0, *cuts, len(text)])]
    return "".join(pieces[::2]), "".join(pieces[1::2])


def _cell(record: Record, columns: list[str], _: Report) -> Example | None:
    text = as_text(record[1].get(columns[0])).strip()
    return Example(re.sub("\r\n?", "\n", text), "", text) if text else None

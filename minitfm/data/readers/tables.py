"""A table in any format as records with named fields, for data that is not pairs of sentences."""

import importlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from minitfm.data.readers.columns import ROWS_SAMPLED, Row
from minitfm.data.readers.files import File
from minitfm.data.readers.formats import format_of
from minitfm.data.readers.headers import ROWS_SEARCHED
from minitfm.data.readers.languages import Side, fold
from minitfm.data.readers.reading import Report, counted
from minitfm.data.readers.records import as_text
from minitfm.errors import InputError

SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".parquet", ".tmx"}
HEADING = re.compile(r"[\w ():-]{0,30}")
Record = tuple[int, dict[str, Any]]  # its line, and its values by their folded names


def is_table(file: File) -> bool:
    """By its name, or else by its first lines: they are JSON, or nearly all have as many cells."""
    if file.suffix in SUFFIXES:
        return True
    with file.open() as stream:
        if stream.read(4) in (b"PAR1", b"PK\x03\x04"):
            return True
    opening = file.text(enough=1).strip()
    if re.match(r'(\[\s*)?\{\s*"[^"\n]*"\s*:', opening):
        return True
    lines = [line.strip() for line in opening.splitlines()[:ROWS_SAMPLED] if line.strip()]
    # In prose, a space follows a comma.
    for separator in (r"\t", r"[,;](?!\s|$|\d\d\d\b|[\"”’']\s)"):
        widths = Counter(len(re.findall(separator, line)) for line in lines)
        if any(width and count > max(0.9 * len(lines), 5) for width, count in widths.items()):
            return True
    return False


def records_in(file: File, wanted: Sequence[str], report: Report) -> Iterator[Record]:
    """The `wanted` names help to find a header below titles. Columns also go by their numbers."""
    reader: Any = importlib.import_module(f"minitfm.data.readers.{format_of(file)}")
    if hasattr(reader, "rows"):
        yield from _named(reader.rows(file, tuple(map(Side, wanted)), report), wanted, report)
        return
    records = reader.records(file, report)
    first = list(islice(records, 1))
    if any(isinstance(row, list) and not any(isinstance(x, dict) for x in row) for _, row in first):
        rows = ((n, list(map(as_text, row or []))) for n, row in chain(first, records))
        yield from _named(rows, wanted, report)
        return
    for number, record in chain(first, records):
        record = {"messages": record} if isinstance(record, list) else record
        if not isinstance(record, dict):
            raise bad_record(
                report, number, f"is {json.dumps(record, default=str)[:30]}, with no fields"
            )
        numbered = {str(i): value for i, value in enumerate(record.values(), 1)}
        yield number, numbered | {fold(name): value for name, value in record.items()}


def _named(rows: Iterator[Row], wanted: Sequence[str], report: Report) -> Iterator[Record]:
    rows = ((number, cells) for number, cells in rows if any(map(str.strip, cells)))
    if not (top := list(islice(rows, ROWS_SAMPLED))):
        return
    full = [i for i, (_, cells) in enumerate(top[:ROWS_SEARCHED]) if sum(map(bool, cells)) > 1]
    titles = full[0] if full else 0  # the rows above the table
    first = next((i for i in full if {*map(fold, top[i][1])} & {*map(fold, wanted)}), titles)
    header = top[first][1]
    if all(name.isdecimal() for name in wanted):  # then there may be no header
        first, header = titles, top[titles][1]
        below = {cell for _, cells in top[first + 1 :] for cell in cells}
        if any(cell in below or not HEADING.fullmatch(cell) for cell in header):
            first, header = first - 1, [""] * len(header)
    for number, cells in chain(top[first + 1 :], rows):
        if any(map(str.strip, cells[len(header) :])):
            fault = f"has more than the table's {counted(len(header), 'cell')}"
            raise bad_record(report, number, fault, "Put a cell that holds a comma in quotes")
        if cells != header:  # as where files were joined
            cells += [""] * (len(header) - len(cells))
            numbered = {str(i): cell for i, cell in enumerate(cells, 1)}
            named = zip(map(fold, header), cells, strict=False)
            yield number, numbered | {name: cell for name, cell in named if not name.isdecimal()}


def bad_record(report: Report, number: int, fault: str, hint: str = "Fix it") -> InputError:
    return InputError(f"{report.name}, {report.unit} {number:,}, {fault}. {hint}, or delete it.")


def columns_by_length(records: Sequence[Record]) -> list[str]:
    """Their names as one would give them to --pair, those with the most text first."""
    lengths: Counter[str] = Counter()
    for _, fields in records:
        named = {name: x for name, x in fields.items() if name and not name.isdecimal()}
        is_header = all(map(HEADING.fullmatch, named))  # and not a first row of sentences
        numbered = {name: x for name, x in fields.items() if name.isdecimal()}
        for name, value in (named if named and is_header else numbered).items():
            lengths[name] += len(as_text(value))
    return [name for name, _ in lengths.most_common()]

"""Records with named fields, as JSON, TMX and Parquet have, laid out as a table."""

import math
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from minitfm.data import limits
from minitfm.data.readers.columns import Row, pick_columns
from minitfm.data.readers.languages import Request
from minitfm.data.readers.reading import Reading, Report
from minitfm.data.readers.text import DAMAGED
from minitfm.errors import InputError

RECORDS_SAMPLED = 1_000  # for the names of their fields
HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")  # JSON can spell one, but UTF-8 cannot


def read_records(
    records: Iterator[tuple[int, Any]], request: Request | None, report: Report
) -> Reading:
    sample = list(islice(records, RECORDS_SAMPLED))
    records = chain(sample, records)
    if sample and all(isinstance(record, list) for _, record in sample):  # rows already
        rows = ((n, list(map(as_text, r if isinstance(r, list) else [r]))) for n, r in records)
        return pick_columns(rows, request, report)

    names: dict[str, str] = {}  # as compared, and as first written
    nest = None  # a field that holds records of its own
    for _, record in sample:
        for name, value in _fields(record, report.name):
            names.setdefault(name.strip().casefold(), name)
            if isinstance(value, list) and value and isinstance(value[0], dict):
                nest = name
    if sample and not names:
        raise InputError(
            f'{report.name} has no records with fields. Write each as {{"en": "...", "de": "..."}}.'
        )

    def table() -> Iterator[Row]:
        yield 0, list(names.values())
        for number, record in records:
            fields = {name.strip().casefold(): v for name, v in _fields(record, report.name)}
            if record and fields.keys().isdisjoint(names):
                report.drop("with none of the usual fields", number)
            yield number, [as_text(fields.get(name)) for name in names]

    try:
        return pick_columns(table(), request, report, has_header=True)
    except InputError:
        if nest is None:
            raise
    raise InputError(
        f"{report.name} has nested records, in lists under {nest[:40]!r}. Save those as a table, "
        f"as with pandas.json_normalize(records, {nest[:40]!r}).to_csv('flat.csv')."
    )


def require_shallow(depth: int, name: str) -> None:
    if depth > limits.DEPTH:
        raise InputError(f"{name} is nested over the limit of {limits.DEPTH} deep. Flatten it.")


def as_text(value: Any) -> str:
    """A missing value is blank, and never the word "None" or "nan"."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, bytes):
        value = value.decode("utf-8", "replace")
    if isinstance(value, str):
        return value if value.isascii() else HALF_A_CHARACTER.sub(DAMAGED, value)
    if value is None or isinstance(value, list | dict):
        return ""
    return "" if isinstance(value, float) and not math.isfinite(value) else str(value)


def _fields(record: Any, file: str, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """{"translation": {"en": ...}} has a field en, and {"source": {"text": ...}} source.text."""
    require_shallow(depth, file)
    if isinstance(record, dict):
        for name, value in record.items():
            if not isinstance(value, dict):
                yield prefix + name, value
            elif name.strip().casefold() == "translation" and len(value) > 1:
                yield from _fields(value, file, "", depth + 1)
            else:
                yield from _fields(value, file, f"{prefix}{name}.", depth + 1)

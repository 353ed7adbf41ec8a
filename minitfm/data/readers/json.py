"""JSON and JSON Lines: flat records, Hugging Face's `translation` shape, and pandas' layouts."""

import json
from collections.abc import Iterator
from typing import Any

from minitfm.data.readers.files import File
from minitfm.data.readers.languages import Request
from minitfm.data.readers.reading import Reading, Report
from minitfm.data.readers.records import read_records
from minitfm.errors import InputError

# Numbers stay as they are written: 3.50 is not 3.5. Raw tabs in a string are forgiven.
_decode = json.JSONDecoder(parse_float=str, parse_int=str, strict=False).decode


def read(file: File, request: Request | None) -> Reading:
    report = Report(file.name)
    return read_records(records(file, report), request, report)


def records(file: File, report: Report) -> Iterator[tuple[int, Any]]:
    if _has_a_record_a_line(file.text(enough=1 << 18)):
        lines = enumerate(map(str.strip, file.lines()), 1)
        yield from ((number, _parse(line, file, number)) for number, line in lines if line)
    elif (document := file.text()) and not document.isspace():
        report.unit = "record"
        yield from enumerate(_unwrap(_parse(document, file, 1), file), 1)


def _has_a_record_a_line(opening: str) -> bool:
    first_line, _, rest = opening.strip().replace("\r", "\n").partition("\n")
    try:
        _decode(first_line)
    except (ValueError, RecursionError):
        return False
    return bool(rest)


def _parse(text: str, file: File, first_line: int) -> Any:
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{file}, line {first_line + error.lineno - 1}, column {error.colno}, is not valid "
            f"JSON ({error.msg}). Fix it, or export the file again."
        ) from None
    except RecursionError:
        raise InputError(f"{file} is nested too deeply. Give a flat list of records.") from None


def _unwrap(document: Any, file: File) -> list[Any]:
    """The list of records in a document."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    if {"columns", "data"} <= lists.keys():
        return [lists["columns"], *lists["data"]]
    tables = [key for key, value in lists.items() if isinstance(value[0], dict | list)]
    if len(tables) > 1:
        raise InputError(
            f"{file} has several lists of records: {', '.join(tables)}. Save each as a file of its "
            "own; a folder of train.json, val.json and test.json keeps them as splits."
        )
    if tables:  # {"data": [record, ...]}
        return lists[tables[0]]
    if len(lists) > 1:  # {"en": [...], "de": [...]}
        if len(set(map(len, lists.values()))) > 1:
            counts = ", ".join(f"{key} has {len(value):,}" for key, value in lists.items())
            raise InputError(f"{file} has uneven lists: {counts}. Make them equally long.")
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if len(document) > 1 and all(isinstance(value, dict) for value in document.values()):
        rows = dict.fromkeys(row for value in document.values() for row in value)
        if all(row.isdecimal() for row in rows):  # {"en": {"0": ...}, "de": {"0": ...}}
            return [{key: value.get(row) for key, value in document.items()} for row in rows]
        return list(document.values())  # {"id": record, ...}
    return [document]

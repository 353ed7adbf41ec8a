"""Tables in which two columns say, row by row, which languages two others are in."""

import re
from collections.abc import Iterator

from minitfm.data.readers.languages import Request, language_of, matches
from minitfm.data.readers.reading import Report
from minitfm.errors import InputError


def label_columns(table: list[list[str]], request: Request | None) -> list[int]:
    """The source's labels and the target's, or none. Columns that `--pair` names need none."""
    body, wanted = table[len(table) > 1 :], {side.name for side in request or ()}
    if any(side.column or not side.is_language for side in request or ()):
        return []
    columns = []
    for column, cells in enumerate(zip(*(row for row in body if len(row) > 3), strict=False)):
        labels = [cell for cell in cells if cell in wanted or language_of(cell)]
        if len(labels) > len(body) / 2 and len(set(labels)) <= max(len(labels) // 2, 2):
            columns.append(column)
    is_target_first = columns and re.match("t(arget|gt|rg)", "".join(table[0][columns[0] :]), re.I)
    return columns[:: -1 if is_target_first else 1] if len(columns) == 2 else []


def as_labelled(
    rows: Iterator[tuple[int, list[str]]], columns: list[int], request: Request, report: Report
) -> Iterator[tuple[int, list[str]]]:
    """The requested pairs, each the right way round. `columns` are two labels' and two texts'."""
    ways: dict[tuple[str, ...], list[int]] = {}
    for number, cells in rows:
        *labels, first, second = (cells[i].strip() if i < len(cells) else "" for i in columns)
        if (way := ways.get(key := tuple(labels))) is None:
            found = [i for side in request for i in matches(side, labels)]
            way = ways[key] = found if found in ([0, 1], [1, 0]) else []
        if way:
            yield number, [(first, second)[i] for i in way]
        else:
            report.drop("labelled as other languages", number)
    if not any(ways.values()):
        raise InputError(
            f"{report.name} labels its rows as {', '.join(map('-'.join, list(ways)[:5]))}, and "
            f"none as {request[0].name} and {request[1].name}. Give --pair two that it has."
        )

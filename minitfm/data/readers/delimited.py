"""TSV, CSV and their kin: a row a line, with a separator between the cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from minitfm.data import limits
from minitfm.data.readers.columns import ROWS_SAMPLED, Row, pick_columns
from minitfm.data.readers.files import File
from minitfm.data.readers.headers import ROWS_SEARCHED, looks_like_header
from minitfm.data.readers.languages import Request
from minitfm.data.readers.reading import Reading, Report, counted
from minitfm.errors import InputError

SEPARATORS = ("\t", "|||", ";", ",", "|")  # of two that fit equally, the earlier wins
# These occur in sentences, so a file that uses one has to put such sentences in quotes.
PUNCTUATION = (";", ",")
HIDDEN_CR = "\ud800"  # half a surrogate pair, which decoded text cannot contain


def read(file: File, request: Request | None) -> Reading:
    report = Report(file.name)
    return pick_columns(rows(file, request, report), request, report)


def rows(file: File, request: Request | None, report: Report) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    if not (sample := list(islice(filter(str.strip, file.lines()), ROWS_SAMPLED))):
        return
    separator = _separator(sample, file, request)
    if separator in PUNCTUATION or (len(separator) == 1 and _uses_quoting(file, separator)):
        yield from _quoted_rows(file, separator, report)
    else:
        yield from enumerate((line.split(separator) for line in file.lines()), 1)


def _separator(sample: list[str], file: File, request: Request | None) -> str:
    """The one that reveals a header, or else a tab, or else the one that makes the rows even."""

    def fit(separator: str) -> tuple[int, bool, float]:
        rows = [line.split(separator) for line in sample]
        if separator in PUNCTUATION:
            lines = map(_hide_carriage_returns, sample)
            rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        rows = [[cell.strip('"') for cell in row] for row in rows]
        titles = next((i for i, row in enumerate(rows) if len(row) > 1), len(rows))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        is_table = 2 * widths.total() >= len(rows) - titles > 0
        headers = (
            i for i, row in enumerate(rows[:ROWS_SEARCHED]) if looks_like_header(row, request)
        )
        header = ROWS_SEARCHED - next(headers, ROWS_SEARCHED) if is_table else 0
        # In prose a comma is followed by a space, and between cells it seldom is.
        is_prose = all(f"{separator} " in line for line in sample if separator in line)
        if not widths or (is_prose and separator in PUNCTUATION and file.suffix != ".csv"):
            return header, False, 0
        evenness = max(widths.values()) / (len(rows) - min(titles, len(rows) // 4))
        return header, separator in SEPARATORS[:2] and 2 * widths.total() >= len(rows), evenness

    if fit(best := max(SEPARATORS, key=fit)) < (0, False, 0.8):
        raise InputError(
            f"{file} seems to have one column: no tab, comma or semicolon divides its lines "
            "evenly. If the other side is in a second file, give both files."
        )
    return best


def _uses_quoting(file: File, separator: str) -> bool:
    """Whether the quotes in a TSV are a spreadsheet's wrapping, or belong to the sentences.

    Taken for wrapping, a quote that opens a sentence would swallow rows up to the next quote. So
    the whole file has to parse as wrapped, and to show some reason for the wrapping.
    """
    bar = re.escape(separator)
    wrapped_cell = re.compile(rf'(?:^|(?<={bar}))"((?:[^"]|"")*+)"(?={bar}|\s*$)')
    seen: Counter[str] = Counter()

    def watched(lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            cells = wrapped_cell.findall(line) if '"' in line else []
            seen["wrapped row" if cells else "bare row"] += separator in line
            if cells:
                seen["doubled quote"] += any('""' in cell for cell in cells)
                seen["needless wrapping"] += any("," not in cell for cell in cells)
            seen["bare comma"] += "," in (wrapped_cell.sub("", line) if cells else line)
            yield _hide_carriage_returns(line)

    try:
        for row in csv.reader(watched(file.lines()), delimiter=separator, strict=True):
            for cell in row:
                if "\n" in cell and separator in cell:
                    seen["doubled quote" if '"' in cell else "swallowed row"] += 1
                elif "\n" in cell or separator in cell:
                    seen["wrapped break"] += 1
    except csv.Error:
        return False
    if seen["doubled quote"] or seen["wrapped row"] > 4 * seen["bare row"] + 1:
        return True
    # Excel also wraps every cell that has a comma, and no other.
    wraps_commas = seen["wrapped row"] and not seen["needless wrapping"] and not seen["bare comma"]
    return bool(seen["wrapped break"] or wraps_commas) and not seen["swallowed row"]


def _quoted_rows(file: File, separator: str, report: Report) -> Iterator[Row]:
    lines = map(_hide_carriage_returns, file.lines())
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
    first_line, long_rows = 1, []
    try:
        for cells in reader:
            if reader.line_num > first_line:
                long_rows.append(first_line)
            yield first_line, [cell.replace(HIDDEN_CR, "\r") for cell in cells]
            first_line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{file}, line {first_line}: a quote opens a cell and does not close it. Write "
            'a quote inside a cell as "", with the cell in quotes; or separate cells by tabs.'
        ) from None
    if long_rows:
        report.notes.append(
            f"{counted(len(long_rows), 'row')} with a line break inside quotes "
            f"(first on line {long_rows[0]})."
        )


def _hide_carriage_returns(line: str) -> str:
    """The csv module would end a row at a CR inside a line, and fail on a space after a quote."""
    return line.rstrip("\r\n ").replace("\r", HIDDEN_CR) + "\n"

"""Excel workbooks."""

import io
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any
from zipfile import ZipFile

import openpyxl
from openpyxl.utils.escape import unescape

from minitfm.data import limits
from minitfm.data.readers.columns import ROWS_SAMPLED, Row, pick_columns
from minitfm.data.readers.files import SWELLS, File
from minitfm.data.readers.headers import ROWS_SEARCHED, looks_like_header
from minitfm.data.readers.languages import Request
from minitfm.data.readers.reading import Reading, Report
from minitfm.data.readers.records import as_text
from minitfm.errors import InputError

MOST_ROWS = 2**20  # Excel's own limit


def read(file: File, request: Request | None) -> Reading:
    report = Report(file.name)
    return pick_columns(rows(file, request, report), request, report)


def rows(file: File, request: Request | None, report: Report) -> Iterator[Row]:
    report.unit = "row"
    with file.open() as stream:
        content = io.BytesIO(stream.read(limits.WHOLE_FILE_BYTES + 1))
    file.require_size(packed := len(content.getbuffer()), limits.WHOLE_FILE_BYTES)
    try:
        unpacked = sum(part.file_size for part in ZipFile(content).infolist())
        file.require_size(unpacked, limits.WHOLE_FILE_BYTES)
        if unpacked * limits.PACKED_BYTES > packed * limits.SWOLLEN_BYTES:
            file.require_size(unpacked, limits.SWOLLEN_BYTES, SWELLS)
        with warnings.catch_warnings(action="ignore"):  # about styles, which are of no use here
            workbook = openpyxl.load_workbook(content, read_only=True, data_only=True)
        sheets = {s: _promise(s, request) for s in workbook if s.sheet_state == "visible"}
        sheet = max(sheets, key=sheets.__getitem__)
        others = [s for s in sheets if s is not sheet and any(sheets[s][:2])]
        if alike := [
            s.title for s in others if sheets[s][0] == sheets[sheet][0] and sheets[s][1] > 1
        ]:
            report.faults.append(
                f"the sheets {sheet.title!r} and {alike[0]!r} both hold a table. Put their rows "
                "in one sheet, or save the one that you want as a file of its own."
            )
        elif others:
            titles = ", ".join(repr(s.title) for s in others)
            report.notes.append(f"read sheet {sheet.title!r}, and not {titles}.")
        yield from _sheet_rows(sheet)
    except (InputError, MemoryError):
        raise
    except Exception:  # openpyxl has no error of its own for a broken workbook
        raise InputError(f"{file} is damaged, or not Excel's. Save it as .xlsx or CSV.") from None


def _promise(sheet: Any, request: Request | None) -> tuple[bool, int, bool]:
    """How likely a sheet is to hold the corpus: by its header, its pairs, and having rows."""
    top = [cells for _, cells in islice(_sheet_rows(sheet), ROWS_SAMPLED)]
    has_header = any(looks_like_header(cells, request) for cells in top[:ROWS_SEARCHED])
    return has_header, sum(sum(map(bool, cells)) > 1 for cells in top), bool(top)


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs write a wrong size, which would cut rows off
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > MOST_ROWS:
            raise ValueError("no workbook has so many rows")
        yield number, [as_text(unescape(v) if isinstance(v, str) else v) for v in values]

"""Parquet, in which Hugging Face publishes its data sets. It needs the `parquet` extra."""

from collections.abc import Iterator
from typing import Any

from minitfm.data.readers.files import File
from minitfm.data.readers.languages import Request
from minitfm.data.readers.reading import Reading, Report
from minitfm.data.readers.records import read_records
from minitfm.errors import InputError


def read(file: File, request: Request | None) -> Reading:
    report = Report(file.name)
    return read_records(records(file, report), request, report)


def records(file: File, report: Report) -> Iterator[tuple[int, Any]]:
    report.unit = "row"
    return enumerate(_records(file), 1)


def _records(file: File) -> Iterator[dict[str, Any]]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError(
            f"{file} is Parquet, which needs the `parquet` extra. Run `pip install pyarrow`."
        ) from None
    with file.open() as stream:
        try:
            for batch in pyarrow.parquet.ParquetFile(stream).iter_batches(batch_size=4096):
                yield from batch.to_pylist()
        except pyarrow.ArrowException:
            raise InputError(f"{file} is damaged or cut short. Download it again.") from None

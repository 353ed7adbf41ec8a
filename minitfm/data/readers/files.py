"""A corpus file, whether it lies in a folder or in an archive, and compressed or not."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from minitfm.data import limits
from minitfm.data.readers.text import TextReader
from minitfm.errors import InputError

PACKED = r"(\.tar|\.tgz|\.zip)?(\.gz|\.bz2|\.xz)?$"
# Known by their first bytes, because browsers unpack a download and keep its name.
DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip, rb"BZh\d1AY&SY": bz2, b"\xfd7zXZ": lzma}
BROKEN = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, RuntimeError)
SWELLS = "unpacks far more than text would, to"


class File:
    def __init__(self, path: Path, encoding: str | None = None, member: Any = None) -> None:
        self.path, self.member = path, member  # a member is a ZipInfo or a TarInfo
        self.inner = getattr(member, "filename", "") or getattr(member, "name", "")
        self.name = Path(self.inner or path).name
        self.plain_name = re.sub(PACKED, "", self.name, count=1, flags=re.IGNORECASE)
        self.suffix = Path(self.plain_name).suffix.lower()
        self.reader = TextReader(str(self), encoding)

    def __str__(self) -> str:
        return f"{self.inner} in {self.path}" if self.member else str(self.path)

    def lines(self) -> Iterator[str]:
        with self.open() as stream:
            for lines in self.reader.lines(stream):
                yield from lines

    def text(self, enough: float = float("inf")) -> str:
        """All of it, or its first `enough` characters and some more."""
        pieces, length = [], 0
        with self.open() as stream:
            for piece in self.reader.pieces(stream):
                pieces.append(piece)
                self.require_size(stream.tell(), limits.WHOLE_FILE_BYTES)
                if (length := length + len(piece)) >= enough:
                    break
        return "".join(pieces).removeprefix("\ufeff")

    def contents(self) -> list["File"]:
        """The files in a folder or an archive. Anything else has none."""
        encoding, members = self.reader.encoding, []
        if self.path.is_dir():
            return [File(path, encoding) for path in sorted(self.path.iterdir()) if path.is_file()]
        with self.open() as stream:
            for member, size in _members(stream):
                self.require_size(size, limits.FILE_BYTES)
                members.append(File(self.path, encoding, member))
        is_workbook = any(each.name in ("[Content_Types].xml", "mimetype") for each in members)
        return [] if is_workbook else sorted(members, key=str)

    @contextmanager
    def open(self) -> Iterator[Any]:
        """A seekable stream of the unpacked bytes."""
        if not self.path.is_file():  # a corpus is read twice: for its layout, and for its pairs
            raise InputError(f"{self} is a pipe or a device. Save the corpus as a file.")
        try:
            self.require_size(self.path.stat().st_size, limits.FILE_BYTES)
            with self.path.open("rb") as packed:
                stream = _decompressed(packed)
                if isinstance(self.member, zipfile.ZipInfo):
                    stream = _decompressed(zipfile.ZipFile(stream).open(self.member))  # noqa: SIM115
                elif self.member:
                    archive = tarfile.TarFile(fileobj=stream)
                    stream = _decompressed(archive.extractfile(self.member))
                start = packed.tell()  # small reads: for each, zipfile takes that many packed bytes
                while packed.tell() - start < limits.PACKED_BYTES and stream.read(1 << 14):
                    self.require_size(stream.tell(), limits.SWOLLEN_BYTES, SWELLS)
                stream.seek(0)
                yield stream
        except InputError:
            raise
        except (*BROKEN, OSError, ValueError) as error:
            if cause := getattr(error, "strerror", None):
                raise InputError(f"{self} cannot be read: {cause}.") from None
            raise InputError(f"{self} is damaged or cut short ({error}). Copy it again.") from None

    def require_size(self, size: int, limit: int, verb: str = "holds") -> None:
        if size > limit:
            raise InputError(
                f"{self} {verb} over the limit of {limit // 10**6:,} MB. Give a part of it, or "
                "save it as a plain file with one pair on each line."
            )


def _members(stream: Any) -> Iterator[tuple[Any, int]]:
    """An archive's files, each with the bytes that must be unpacked to read it."""
    opening = stream.read(512)
    stream.seek(0)
    if opening[257:262] == b"ustar":
        yield from ((m, m.offset + m.size) for m in tarfile.TarFile(fileobj=stream) if m.isfile())
    elif opening.startswith(b"PK\x03\x04"):
        yield from ((m, m.file_size) for m in zipfile.ZipFile(stream).infolist() if m.file_size)


def _decompressed(stream: Any) -> Any:
    opening = stream.read(10)
    stream.seek(0)
    return next((m.open(stream) for s, m in DECOMPRESSORS.items() if re.match(s, opening)), stream)

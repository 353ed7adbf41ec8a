"""The files that the user has named, for any data but pairs of sentences."""

import re
from dataclasses import dataclass
from functools import cached_property

from minitfm.data.load_corpus import Data, paths_in
from minitfm.data.readers.files import File
from minitfm.data.readers.folder import EXTRAS
from minitfm.data.readers.tables import is_table
from minitfm.errors import InputError


@dataclass(frozen=True)
class Source:
    data: Data
    encoding: str | None = None

    @property
    def name(self) -> str:
        """Short, and fit to name a folder."""
        stems = [File(path.resolve()).plain_name.rsplit(".", 1)[0] for path in paths_in(self.data)]
        return "-".join(re.findall(r"[^\W_]+", "".join(stems[:1])))[:40] or "text"

    @property
    def location(self) -> tuple[str, ...]:
        """Names that find it from any folder."""
        return tuple(str(path.resolve()) for path in paths_in(self.data))

    @property
    def description(self) -> str:
        return self.files[0].name if len(self.files) == 1 else f"{len(self.files):,} files"

    @cached_property
    def files(self) -> list[File]:
        """A folder stands for its .txt files. With none, it or an archive stands for its tables."""
        files: list[File] = []
        for path in paths_in(self.data):
            if not path.exists():
                raise InputError(f"{path} does not exist. Give files, or a folder of them.")
            texts = [File(each, self.encoding) for each in sorted(path.rglob("*.txt"))]
            inside = (file := File(path, self.encoding)).contents()
            tables = [each for each in inside if not EXTRAS.fullmatch(each.name)]
            if all(EXTRAS.fullmatch(each.name) for each in texts):  # a README is not the data
                texts = list(filter(is_table, tables)) or texts
            if path.is_dir() and not texts:
                raise InputError(f"{path} holds no .txt files and no tables. Name the files.")
            files += texts or tables or [file]
        if not files:
            raise InputError("this model learns from text. Name a file, as in `train book.txt`.")
        return files

    @cached_property
    def has_tables(self) -> bool:
        return any(map(is_table, self.files))

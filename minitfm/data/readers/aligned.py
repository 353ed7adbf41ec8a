"""Two text files, in which line n of one translates line n of the other."""

import re
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path

from minitfm.data.readers.columns import ROWS_SAMPLED
from minitfm.data.readers.files import File
from minitfm.data.readers.formats import format_of
from minitfm.data.readers.languages import (
    UNNAMED,
    Request,
    language_of,
    looks_more_english,
    matches,
    pair_languages,
    role_of,
)
from minitfm.data.readers.reading import Candidate, Reading, Report
from minitfm.errors import InputError


def read_aligned(first: File, second: File, request: Request | None) -> Reading:
    """The first file is the source, unless the files' names and `--pair` say otherwise."""
    if first.path.samefile(second.path) and first.inner == second.inner:
        raise InputError(f"{first} is given twice. Give the source file, then the target file.")
    labels = labels_of([first, second])
    for file in (first, second):
        _refuse_a_table(file, is_named=all(language_of(each) or role_of(each) for each in labels))
    languages = UNNAMED
    if request is not None and {side.column for side in request} == {"1", "2"}:
        if request[0].column == "2":
            first, second = second, first
        languages = pair_languages(request[0].name, request[1].name)
    elif request is None:
        if all(map(language_of, labels)):
            languages = pair_languages(*labels)
    else:
        source, target = (matches(side, labels) for side in request)
        if source == [1] or target == [0]:
            first, second = second, first
            labels.reverse()
        for side, label in zip(request, labels, strict=True):
            if all(map(language_of, labels)) and not matches(side, [label]):
                raise InputError(
                    f"By their names, {first.name} and {second.name} hold {' and '.join(labels)}, "
                    f"and not {side.name}. Use --pair {'-'.join(labels)}, or rename them."
                )
        languages = pair_languages(request[0].name, request[1].name)
    report = Report(f"{first.name}, {second.name}")
    if "en" in languages and not any(side.column for side in request or ()):
        english, other = (first, second) if languages[0] == "en" else (second, first)
        if looks_more_english(*(islice(file.lines(), ROWS_SAMPLED) for file in (other, english))):
            report.faults.append(
                f"they would be read as {'-'.join(languages)}, but by its words {other.name} is "
                "the English one. Swap these two files, or turn every split round with --pair "
                f"{'{}=2,{}=1'.format(*languages)}. If they are right, give --pair "
                f"{'{}=1,{}=2'.format(*languages)}."
            )
    return Reading(languages, _side_by_side(first, second), report)


def labels_of(files: list[File]) -> list[str]:
    """What tells the files apart: en and de, for news.de-en.en.gz and news.de-en.de.gz."""
    for separator in (r"\.", r"[._\-\s]"):
        words = [re.split(separator, file.plain_name) for file in files]
        differing = [place for place in zip_longest(*words, fillvalue="") if len(set(place)) > 1]
        folders = [Path(file.inner or file.path).parent.name for file in files]
        labels = list(differing[-1]) if differing else folders
        if all(language_of(label) or role_of(label) for label in labels):
            return labels
    return labels


def _refuse_a_table(file: File, is_named: bool) -> None:
    """Whole rows of train.tsv and test.tsv would otherwise pass for sentences."""
    kind = format_of(file)
    top = list(islice(file.lines(), 5)) if kind == "delimited" else []
    has_columns = len(top) > 1 and all("\t" in line.strip() for line in top)
    is_spreadsheet = file.suffix in (".csv", ".tsv")
    has_header = is_spreadsheet and re.fullmatch(r"\w*([,;\t]\w+)+", "".join(top[:1]))
    is_surely_one = has_header or file.suffix in (".json", ".jsonl", ".tmx", ".xlsx", ".parquet")
    if is_surely_one or (not is_named and (has_columns or is_spreadsheet or kind != "delimited")):
        raise InputError(
            f"{file} is a table, but two files are read as one sentence a line. Give one "
            "table, or a folder of train.*, val.* and test.*; or name plain text x.src and x.tgt."
        )


def _side_by_side(source_file: File, target_file: File) -> Iterator[Candidate]:
    both = zip_longest(source_file.lines(), target_file.lines())
    for number, (source, target) in enumerate(both, 1):
        if source is not None and target is not None:
            yield number, source, target
        elif (source or target or "").strip():  # blank lines at the end of one file do no harm
            sources, targets = (sum(1 for _ in each.lines()) for each in (source_file, target_file))
            raise InputError(
                f"{source_file} has {sources:,} lines, but {target_file} has {targets:,}. "
                "Each line must translate the same line of the other file."
            )

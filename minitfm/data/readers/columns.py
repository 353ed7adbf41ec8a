"""From a table's rows to pairs: which two columns, and which rows."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

from minitfm.data.readers.headers import ROWS_SEARCHED, is_heading, looks_like_header, named_columns
from minitfm.data.readers.labels import as_labelled, label_columns
from minitfm.data.readers.languages import (
    UNNAMED,
    Request,
    Side,
    count_english,
    fold,
    language_of,
    looks_more_english,
    matches,
    pair_languages,
    role_of,
)
from minitfm.data.readers.reading import Candidate, Reading, Report, counted
from minitfm.errors import InputError

Row = tuple[int, list[str]]  # line number, cells

ROWS_SAMPLED = 200
CREDIT = re.compile(r"\s*CC[- ]BY.*Attribution", re.IGNORECASE)  # the Anki layout's third column
NOT_A_SENTENCE = re.compile(r"[\W\d_]*|[\w.:+/-]*\d[a-zA-Z\d_.:+/-]*|https?://\S+", re.ASCII)
SPREADSHEET_ERRORS = {"#N/A", "#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#ERROR!"}


@dataclass(frozen=True)
class Layout:
    source: int
    target: int
    header: int | None  # its index among the rows


def pick_columns(
    rows: Iterator[Row], request: Request | None, report: Report, *, has_header: bool = False
) -> Reading:
    """Settles the layout from the top of a table. With `has_header`, the first row is one."""
    rows = (row for row in rows if any(map(str.strip, row[1])))
    top = list(islice(rows, ROWS_SAMPLED))
    if not top:
        raise InputError(f"{report.name} is empty. Check that this is the corpus.")
    table = [[cell.strip() for cell in cells] for _, cells in top]

    if labels := label_columns(table, request):
        return _by_labels(top, rows, labels, request, has_header, report)
    layout = (
        _by_number(table, request, has_header, report.name)
        or _by_header(table, request, has_header, report.name)
        or _by_content(table, request, has_header, report.name)
    )
    first = _first_row_of_pairs(table, layout)
    header = [] if layout.header is None else table[layout.header]
    if not _was_chosen(layout, header, request):
        layout = _english_where_it_belongs(layout, table[first:], request, report)
    headings = [_cell(header, layout.source), _cell(header, layout.target)]
    languages = _languages(headings, request)

    if first > 1:
        report.notes.append(f"skipped {counted(first, 'row')} of titles and headings.")
    if not request and all(map(language_of, headings)):
        source, target = languages
        report.notes.append(f"{source} comes first; --pair {target}-{source} reverses that.")
    if layout.header is None:
        example = next((r for r in table[first:] if _cell(r, layout.target)), [])
        report.notes.append(
            f"no header; read column {layout.source + 1} as {languages[0]} and column "
            f"{layout.target + 1} as {languages[1]}, as in {_cell(example, layout.source)[:30]!r} "
            f"→ {_cell(example, layout.target)[:30]!r}."
        )
    if not any(side.column for side in request or ()):
        _look_for_other_languages(table[first:], header, layout, languages, report)
    widths = Counter(len(cells) for cells in table[first:] if len(cells) > 1)
    width = len(header) or max(widths, key=lambda width: (widths[width], -width), default=0)
    body = chain(top[first:], rows)
    return Reading(languages, _candidates(body, layout, headings, width, report), report)


def _look_for_other_languages(
    body: list[list[str]],
    header: list[str],
    layout: Layout,
    languages: tuple[str, str],
    report: Report,
) -> None:
    named = None if header else language_of(report.name.partition(".")[0])
    if named and named not in languages and all(map(language_of, languages)):
        report.notes.append(f"its name says {named}, which is not one of these. Check --pair.")
    columns = dict(zip(languages, (layout.source, layout.target), strict=True))
    if (english := columns.pop("en", None)) is not None and columns:
        ((language, other),) = columns.items()
        if looks_more_english(*([_cell(row, i) for row in body] for i in (other, english))):
            turned = {"en": other + 1, language: english + 1}
            report.faults.append(
                f"by its words, column {other + 1} is the English one, whatever its heading. Say "
                f"which is which, as in --pair {','.join(f'{x}={turned[x]}' for x in languages)}."
            )
    for column in (i for i, name in enumerate(header) if "lang" in name.casefold()):
        if len(found := {language_of(_cell(row, column)) for row in body} - {None}) > 1:
            report.faults.append(
                f"{header[column]!r} names {len(found)} languages. Keep the rows of one, or to "
                f"read all, number the columns: --pair {layout.source + 1},{layout.target + 1}."
            )


def _candidates(
    rows: Iterator[Row], layout: Layout, headings: list[str], width: int, report: Report
) -> Iterator[Candidate]:
    last = max(layout.source, layout.target)
    for number, cells in rows:
        source, target = _cell(cells, layout.source), _cell(cells, layout.target)
        if len(cells) > width and any(map(str.strip, cells[last + 1 :])):
            # A separator inside a sentence has pushed the cells along, or may have.
            report.drop(f"with more than the table's {width} cells", number)
        elif CREDIT.match(source) or CREDIT.match(target):
            report.drop("with a credit in place of a sentence", number)
        elif source in SPREADSHEET_ERRORS or target in SPREADSHEET_ERRORS:
            report.drop("with a spreadsheet's error in place of a sentence", number)
        elif not source and not target:
            report.drop("with both sides blank", number)
        elif [source, target] == headings:
            report.drop("repeating the header", number)
        else:
            yield number, source, target


def _by_labels(
    top: list[Row],
    rest: Iterator[Row],
    labels: list[int],
    request: Request | None,
    has_header: bool,
    report: Report,
) -> Reading:
    """The text is found as if the labels were not there, and they then say which way it runs."""
    table = [["" if i in labels else c.strip() for i, c in enumerate(row)] for _, row in top]
    headings = 0 if any(language_of(_cell(top[0][1], i)) for i in labels) else 1
    layout = _by_header(table, None, has_header, report.name)
    layout = layout or _by_content(table[headings:], None, False, report.name)
    body = top[max(_first_row_of_pairs(table, layout), headings) :]
    source, target = (Side(_cell(body[0][1] if body else [], i)) for i in labels)
    request, columns = request or (source, target), [*labels, layout.source, layout.target]
    note = "columns {} and {} give the languages of columns {} and {}."
    report.notes.append(note.format(*(i + 1 for i in columns)))
    pairs = as_labelled(chain(body, rest), columns, request, report)
    languages = pair_languages(request[0].name, request[1].name)
    return Reading(languages, _candidates(pairs, Layout(0, 1, None), [], 2, report), report)


def _by_number(
    table: list[list[str]], request: Request | None, has_header: bool, file: str
) -> Layout | None:
    """As `--pair 2,1` or `--pair de=2,en=1` says."""
    numbers = [int(s.column) for s in request or () if s.column and s.column.isdecimal()]
    if not numbers:
        return None
    width = max(map(len, table))
    if len(set(numbers)) != 2 or not all(1 <= number <= width for number in numbers):
        raise InputError(
            f"{file} has {counted(width, 'column')}. Give --pair two different numbers from 1 to "
            f"{width}, or two names."
        )
    source, target = numbers[0] - 1, numbers[1] - 1
    first_full = _first_full_row(table)
    is_header = has_header or all(is_heading(_cell(table[first_full], i)) for i in (source, target))
    return Layout(source, target, first_full if is_header else None)


def _by_header(
    table: list[list[str]], request: Request | None, has_header: bool, file: str
) -> Layout | None:
    """As the first row says that names both columns outright, or else the first that hints."""
    hinted = None
    first_full = _first_full_row(table)
    for index in range(1 if has_header else min(ROWS_SEARCHED, len(table))):
        names = _names(table, index)
        # Below the first full row, "it" and "es" may be words. There a header has to be plain.
        is_plain = (
            all(matches(side, names) for side in request)
            if request
            else "en" in map(language_of, names) and looks_like_header(names, None)
        ) or set(UNNAMED) <= set(map(role_of, names))
        if (is_plain or index <= first_full) and (columns := named_columns(names, request, file)):
            if is_plain:
                return Layout(*columns, index)
            hinted = hinted or Layout(*columns, index)
    return hinted


def _by_content(
    table: list[list[str]], request: Request | None, has_header: bool, file: str
) -> Layout:
    """The two columns that hold sentences, where no header names them."""
    first_full = 0 if has_header else _first_full_row(table)
    names = _names(table, first_full)
    is_half_named = request and any(matches(s, names) for s in request if not s.is_role)
    asks_for_a_name = request and any(s.column or not (s.is_language or s.is_role) for s in request)
    is_one_word_twice = len({language_of(name) for name in names}) == 1  # English, Englisch
    if (
        has_header
        or asks_for_a_name
        or looks_like_header(names, request)
        or (is_half_named and not is_one_word_twice)
    ):
        wanted = " and ".join(s.column or s.name for s in request or ()) or "two languages"
        found = ", ".join(repr(name[:30]) for name in table[first_full][:12])
        raise InputError(
            f"{file} has no columns for {wanted}: it has {found}. Name the two to read, as in "
            "--pair NAME,NAME, or number them, as in --pair 1,2."
        )

    body = table[first_full:]
    columns = [i for i in range(max(map(len, body))) if _holds_sentences(body, i)]
    if len(columns) > 2 and len(body) > 5:  # a column that says "eng" throughout is a label
        columns = [i for i in columns if len({_cell(row, i) for row in body[1:]}) > 1]
    if len(columns) != 2:
        found = ", ".join(f"{i + 1} {cell[:30]!r}" for i, cell in enumerate(body[0][:12]))
        raise InputError(
            f"{file} has no header that names two languages, and {counted(len(columns), 'column')} "
            f"of text ({found}). Number the two to read, as in --pair 1,2."
        )
    is_numbered = [_cell(body[0], column) for column in columns] == ["0", "1"]  # by pandas
    return Layout(columns[0], columns[1], first_full if is_numbered else None)


def _names(table: list[list[str]], index: int) -> list[str]:
    """A row as headings. Above numbers, "id" and "no" are not Indonesian and Norwegian."""
    below = table[index + 1 :]
    return [
        "" if fold(name) in ("id", "no", "nr") and not _holds_sentences(below, column) else name
        for column, name in enumerate(table[index])
    ]


def _holds_sentences(table: list[list[str]], column: int) -> bool:
    cells = [_cell(row, column) for row in table]
    return 2 * sum(map(_is_sentence, cells)) > len(cells)


def _is_sentence(cell: str) -> bool:
    if cell.isascii() and NOT_A_SENTENCE.fullmatch(cell[:200]):
        return False
    return not CREDIT.match(cell)


def _first_full_row(table: list[list[str]]) -> int:
    return next((i for i, row in enumerate(table) if sum(map(bool, row)) > 1), 0)


def _first_row_of_pairs(table: list[list[str]], layout: Layout) -> int:
    if layout.header is None:
        return 0
    first = layout.header + 1
    if first < len(table):  # a second row of headings, or the rule under a Markdown header
        cells = [_cell(table[first], column) for column in (layout.source, layout.target)]
        is_rule = all(re.fullmatch(r":?[-=]{3,}:?", cell) for cell in cells)
        is_a_language_translated = len({language_of(cell) or "" for cell in cells} - {""}) == 1
        if is_rule or (all(map(is_heading, cells)) and not is_a_language_translated):
            first += 1
    return first


def _was_chosen(layout: Layout, header: list[str], request: Request | None) -> bool:
    """Whether the user or the header has said which language is in which column."""
    if request is None or any(side.column for side in request):
        return True
    return any(language_of(_cell(header, column)) for column in (layout.source, layout.target))


def _english_where_it_belongs(
    layout: Layout, body: list[list[str]], request: Request | None, report: Report
) -> Layout:
    """With `--pair sv-en`, an unlabelled English-Swedish file is read from right to left."""
    languages = [side.language for side in request or ()]
    if languages.count("en") != 1:
        return layout
    expected, other = (layout.source, layout.target)[:: 1 if languages[0] == "en" else -1]
    expected_cells, other_cells = ([_cell(row, i) for row in body] for i in (expected, other))
    is_anki = other == 0 and all(CREDIT.match(_cell(row, 2)) for row in body)
    if looks_more_english(other_cells, expected_cells) or (
        is_anki and count_english(other_cells) >= count_english(expected_cells)
    ):
        report.notes.append(f"column {other + 1} is the English one, by its words.")
        return replace(layout, source=layout.target, target=layout.source)
    return layout


def _languages(headings: list[str], request: Request | None) -> tuple[str, str]:
    """What `--pair` calls the sides, unless it only numbers them; else what the header does."""
    names = [heading or role for heading, role in zip(headings, UNNAMED, strict=True)]
    for index, side in enumerate(request or ()):
        if not side.name.isdecimal():
            names[index] = side.name
    return pair_languages(*names)


def _cell(cells: list[str], column: int) -> str:
    return cells[column].strip() if column < len(cells) else ""

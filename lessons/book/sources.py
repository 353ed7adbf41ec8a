"""The source files that the text refers to, each as a page to open beside it, or as an archive."""

import os
import zipfile
from collections.abc import Sequence
from html import escape
from pathlib import Path

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, find_lexer_class_for_filename

from lessons.tools.generated import lines_of
from lessons.tools.pages import ROOT, LessonError

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{name}</title>
<link rel="icon" href="{static}/icon.svg">
<link rel="stylesheet" href="{static}/pygments.css">
<link rel="stylesheet" href="{static}/listing.css">
<body>
{content}
<script src="{static}/listing.js"></script>
</html>
"""


def page_of(path: Path) -> Path:
    """Where the book shows a file or a folder. Some hosts leave out names with a dot first."""
    *folders, name = (part.removeprefix(".") for part in path.relative_to(ROOT).parts)
    return Path("source", *folders, f"{name}.html")


def way(start: Path, end: Path) -> str:
    """The address of one page of the book, as another gives it."""
    return Path(os.path.relpath(end, start.parent)).as_posix()


def anchor(path: Path, names: str) -> str:
    """#L10-L24,L40-L45 for the lines that define these names, or nothing if the file does not."""
    if path.suffix != ".py":
        return ""
    try:
        source = path.read_text(encoding="utf-8")
        spans = [lines_of(source, name, path.name) for name in names.split(",")]
    except LessonError:
        return ""
    return "#" + ",".join(f"L{first}-L{last}" for first, last in sorted(spans))


def pack(archive: Path, patterns: Sequence[str], left_out: Sequence[str]) -> None:
    """Zips the repository's files that match, but for files and folders that are `left_out`."""
    places = sorted(path.relative_to(ROOT) for pattern in patterns for path in ROOT.glob(pattern))
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
        for place in places:
            if (ROOT / place).is_file() and set(left_out).isdisjoint(place.parts):
                packed.write(ROOT / place, place)


def write_page(path: Path, out: Path) -> None:
    page = page_of(path)
    if path.is_dir():
        files = sorted(path.glob("[!_.]*.py")) + sorted(path.glob("[!_.]*/[!_.]*.py"))
        for file in files:
            write_page(file, out)
        links = (
            f'<a href="{way(page, page_of(f))}">{f.relative_to(path).as_posix()}</a>' for f in files
        )
        content = "<ul>" + "".join(f"<li>{link}" for link in links) + "</ul>"
    else:
        lexer = find_lexer_class_for_filename(path.name) or TextLexer
        formatter = HtmlFormatter(linespans="L", linenos="inline")
        content = highlight(path.read_text(encoding="utf-8"), lexer(stripnl=False), formatter)
    name, static = escape(path.relative_to(ROOT).as_posix()), way(page, Path("_static"))
    (out / page).parent.mkdir(parents=True, exist_ok=True)
    (out / page).write_text(PAGE.format(name=name, static=static, content=content), "utf-8")

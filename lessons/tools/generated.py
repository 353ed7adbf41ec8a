"""The text that nobody types: quoted source, the links between lessons, and the index's table."""

import ast
import textwrap
from pathlib import Path

from lessons.tools.pages import ROOT, Lesson, LessonError, lesson_paths

NAVIGATION = "<!-- navigation -->"
TABLE_BEGINS, TABLE_ENDS = "<!-- contents -->", "<!-- end of contents -->"
OPTIONAL = {6, 14, 15, 17, 18, 19, 20, 22}  # the lessons that are on neither of the two roads


def excerpt(reference: str) -> str:
    """The source that "path.py:name,Class.method" names. A bare path is the whole file."""
    file, _, names = reference.partition(":")
    if not (ROOT / file).is_file():
        raise LessonError(f"there is no file {file} to quote.")
    source = (ROOT / file).read_text(encoding="utf-8")
    pieces = [definition(source, name, file) for name in names.split(",")] if names else [source]
    comment = "#" if file.endswith(".py") else "//"
    return f"{comment} Quoted from {file}\n" + "\n\n".join(pieces)


def definition(source: str, name: str, file: str) -> str:
    first, last = lines_of(source, name, file)
    return textwrap.dedent("".join(source.splitlines(keepends=True)[first - 1 : last]))


def lines_of(source: str, name: str, file: str) -> tuple[int, int]:
    """The numbers of the definition's first and last lines."""
    node: ast.AST = ast.parse(source)
    for part in name.split("."):
        found = [child for child in ast.iter_child_nodes(node) if part in _names(child)]
        if not found:
            raise LessonError(f"{file} does not define {name}. Has it been renamed?")
        node = found[-1]
    assert isinstance(node, ast.stmt)
    first = min(n.lineno for n in [node, *getattr(node, "decorator_list", [])])
    return first, node.end_lineno or first


def _names(node: ast.AST) -> list[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    targets = [node.target] if isinstance(node, ast.AnnAssign) else getattr(node, "targets", [])
    return [target.id for target in targets if isinstance(target, ast.Name)]


def refresh(lesson: Lesson) -> None:
    """Quotes the source afresh, and links the lesson to its neighbours."""
    for block in lesson.blocks:
        if reference := block.options.get("quote"):
            try:
                block.body = excerpt(reference)
            except LessonError as error:
                raise LessonError(f"{lesson.path.name}:{block.line}: {error}") from None
    ending = str(lesson.parts[-1]).partition(NAVIGATION)[0].rstrip("\n")
    lesson.parts[-1] = f"{ending}\n\n{NAVIGATION}\n\n{_navigation(lesson.path)}\n"


def _navigation(path: Path) -> str:
    paths = lesson_paths(folder=path.parent)
    place = paths.index(path)

    def link(label: str, other: Path) -> str:
        return f"[{label}: {Lesson.read(other).title}]({other.name})"

    before = [link("Back", other) for other in paths[:place][-1:]]
    after = [link("Next", other) for other in paths[place + 1 :][:1]]
    return " · ".join([*before, "[All lessons](README.md)", *after])


def index_text(folder: Path) -> str:
    """README.md, with a table made from the first lines of each lesson."""
    rows = ["| | Lesson | Minutes | Reads |", "| --: | --- | --: | --- |"]
    for lesson in map(Lesson.read, lesson_paths(folder=folder)):
        mark = " (optional)" if lesson.number in OPTIONAL else ""
        title = f"[**{lesson.title}**]({lesson.path.name}){mark}<br>{lesson.question}"
        reads = lesson.reads.removesuffix(".").replace(") and [", "), [")
        rows.append(f"| {lesson.number} | {title} | {lesson.minutes} | {reads} |")
    before, _, rest = (folder / "README.md").read_text(encoding="utf-8").partition(TABLE_BEGINS)
    return "\n".join([before + TABLE_BEGINS, "", *rows, "", rest[rest.index(TABLE_ENDS) :]])

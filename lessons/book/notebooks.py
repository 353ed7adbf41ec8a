"""A lesson as a notebook that stands alone: it installs minitfm, and holds its own exercise."""

import base64
import re
from pathlib import Path
from typing import Any

from nbformat import v4

from lessons.book import sources
from lessons.book.pages import PAGES, relinked
from lessons.tools.exercises import BLANKS, exercises
from lessons.tools.pages import ROOT, Block, Lesson

ARCHIVE = "minitfm.zip"
PACKED = "pyproject.toml", "README.md", "LICENSE", "minitfm/**/*", "lessons/__init__.py"
PACKED += "lessons/check.py", "lessons/tools/*.py", "lessons/checks/**/*.py"
PACKED += ("lessons/solutions/**/*.py",)
SETUP = """\
# Run this first. It fetches minitfm and the exercises' checks from the book, and installs them.
import importlib.util, os, shutil, subprocess, sys, urllib.request
from IPython.core.magic import register_cell_magic

ALSO = []  # add "long" for the cells that take minutes, and "download" for those that fetch models

if not os.path.isdir("minitfm-source"):
    try:
        archive, _ = urllib.request.urlretrieve({archive!r})
        shutil.unpack_archive(archive, "minitfm-source", "zip")
    except OSError as error:
        print(f"The book cannot be reached ({{error}}). The lesson runs if minitfm is installed.")
        print("To install it, or to check the exercise, open the book and run this cell again.")
is_lacking = not importlib.util.find_spec("minitfm") or "download" in ALSO
if is_lacking and os.path.isdir("minitfm-source"):
    wanted = "./minitfm-source[hub]" if "download" in ALSO else "./minitfm-source"
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", wanted], check=True)
sys.path.insert(0, os.path.abspath("minitfm-source"))
os.makedirs("answers", exist_ok=True)


@register_cell_magic
def optional(kinds, code):
    if set(kinds.split()) <= set(ALSO):
        get_ipython().run_cell(code)
    else:
        print(f"Skipped. To run it, set ALSO = {{kinds.split()}} in the first cell, and run that.")
"""
CHECK = 'from lessons.check import main\n\nstatus = main(["{number}", "--answers", "answers"])'
FOLD_OPENS = re.compile(r"<details><summary>.*</summary>\s*\Z")
FOLD_CLOSES = re.compile(r"\A\s*</details>")
PICTURE = re.compile(r"!\[([^\]]*)\]\((figures/[^)]+)\)")


def write_archive(out: Path) -> None:
    sources.pack(out / ARCHIVE, PACKED, left_out=["__pycache__"])


def notebook(lesson: Lesson, address: str) -> Any:
    """`address` is the book's own, which the notebook will be far from."""
    cells, is_folded = [v4.new_code_cell(SETUP.format(archive=f"{address}/{ARCHIVE}"))], False
    for part in lesson.parts:
        if isinstance(part, str):
            is_folded = bool(FOLD_OPENS.search(part)) or (is_folded and not FOLD_CLOSES.match(part))
            prose = FOLD_OPENS.sub("", FOLD_CLOSES.sub("", part)).partition("<!-- navigation")[0]
            cells += [v4.new_markdown_cell(_standing_alone(prose, lesson, address).strip())]
        elif part.runs:
            cells += [_code_cell(part, lesson, is_folded)]
        elif part.body == f"python -m lessons.check {lesson.number}\n":
            (exercise,) = exercises(lesson.number)
            blank = (BLANKS / exercise.name).read_text(encoding="utf-8")
            cells += [v4.new_code_cell(f"%%writefile answers/{exercise.name}\n{blank}")]
            cells += [v4.new_code_cell(CHECK.format(number=lesson.number))]
        else:
            cells += [v4.new_markdown_cell(f"```{part.language}\n{part.body}```")]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return v4.new_notebook(cells=[c for c in cells if c.source], metadata={"kernelspec": kernel})


def _code_cell(block: Block, lesson: Lesson, is_folded: bool) -> Any:
    """It holds our output until it is run."""
    kinds = " ".join(sorted(block.options.keys() & {"long", "download"}))
    cell = v4.new_code_cell(f"%%optional {kinds}\n" * bool(kinds) + block.body.rstrip())
    cell.metadata = {"lesson_line": block.line, "jupyter": {"source_hidden": is_folded}}
    cell.outputs = [v4.new_output("stream", text=block.output)] * bool(block.output)
    if name := block.options.get("figure"):
        picture = _encoded(lesson.path.parent / "figures" / f"{name}.png")
        cell.outputs.append(v4.new_output("display_data", {"image/png": picture}))
    return cell


def _standing_alone(prose: str, lesson: Lesson, address: str) -> str:
    def picture(found: re.Match[str]) -> str:
        if found[2].endswith(".png"):  # a cell draws it
            return ""
        return f"![{found[1]}](data:image/svg+xml;base64,{_encoded(lesson.path.parent / found[2])})"

    def link(words: str, target: Path, anchor: str) -> str:
        place = target.relative_to(ROOT)
        if target in PAGES:
            place = place.with_suffix(".html")
        elif target.suffix != ".ipynb":
            place, anchor = sources.page_of(target), sources.anchor(target, words.strip("`"))
        return f"[{words}]({address}/{place.as_posix()}{anchor})"

    return PICTURE.sub(picture, relinked(prose, lesson.path, link))


def _encoded(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()

"""The blocks and the exercises that a reader can run in the page. static/run.js does the rest."""

import functools
import json
import re
import zlib
from html import escape
from pathlib import Path

from lessons.book.obstacles import Obstacles, Verdict, of_checks
from lessons.tools.exercises import BLANKS, CHECKS, SOLUTIONS, Exercise, exercises, stages
from lessons.tools.own_work import BORROWED
from lessons.tools.pages import FOLDER, Block, Lesson

COMMAND = re.compile(r"python -m lessons\.check (workshop )?(\d+)\n")
TRANSLATES = "workshop/stage09_greedy.py"  # the learner can type a sentence for it


@functools.cache
def verdicts(path: Path) -> dict[int, Verdict]:
    """On each block of a lesson that runs, by its line."""
    obstacles = Obstacles()
    return {b.line: obstacles.of_block(b) for b in Lesson.read(path).blocks if b.runs}


def cell(lesson: Lesson, block: Block) -> str:
    """A lesson's block that runs, with its stored output."""
    verdict = verdicts(lesson.path)[block.line]
    output = f"\n{{.output}}\n```text\n{block.output}```\n" if block.output else ""
    if verdict.obstacle:
        through = f" <code>{escape(verdict.through)}</code>, and so" * bool(verdict.through)
        notebook = f'<a download href="../notebooks/{lesson.path.stem}.ipynb">the notebook</a>'
        reason = f"it needs{through} {verdict.obstacle}"
        note = _note(f"This block cannot run in the page: {reason}. It runs in {notebook}.")
        opening = _opening("cell stored", code=verdict.code)
    else:
        key = f"{lesson.path.stem}/{zlib.crc32(block.body.encode())}"  # under which edits are kept
        note, opening = "", _opening("cell", code=verdict.code, isSlow=verdict.is_slow, key=key)
    return f"{opening}\n\n```python\n{block.body}```\n{output}\n{note}</div>\n"


def with_exercise(page: Path, block: Block) -> str:
    """Any other block. One that gives the command for an exercise is followed by its editor."""
    if block.body == "python -m lessons.playground\n" and page == FOLDER / "playground.md":
        code = (FOLDER / "playground.py").read_text(encoding="utf-8")
        return f"{block}\n{_opening('playground', code=code)}</div>\n"
    command = COMMAND.match(block.body)
    if not command:
        return str(block)
    archive = _opening("answers", names=[each.name for each in exercises() + stages()]) + "</div>"
    if not page.name[0].isdecimal():  # an index has no exercise of its own
        return f"{block}\n{archive}\n"
    (exercise,) = (stages if command[1] else exercises)(int(command[2]))
    return f"{block}\n{_editor(exercise)}{archive}\n"


def _editor(exercise: Exercise) -> str:
    obstacles = of_checks(CHECKS / exercise.name)
    files = [each.name for each in [*exercise.earlier, exercise]]
    blanks = {file: (BLANKS / file).read_text(encoding="utf-8") for file in files}
    given = {"blanks": blanks, "obstacles": obstacles, "translates": exercise.name == TRANSLATES}
    if exercise.is_stage and SOLUTIONS.is_dir():  # a handout has none
        given["ours"] = {f: f"{BORROWED}\n{(SOLUTIONS / f).read_text('utf-8')}" for f in files}
    return _opening("exercise", name=exercise.name, **given) + "</div>"


def _note(words: str) -> str:
    return f'<p class="note">{words}</p>'


def _opening(kind: str, **given: object) -> str:
    """JSON has no line breaks, at which Markdown would take over again."""
    return f'<div class="{kind}" data-given="{escape(json.dumps(given))}">'

"""What a page can ask of its Python. This runs in the browser, called by static/run/worker.js."""

import ast
import base64
import contextlib
import io
import json
import linecache
import re
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lessons.book import own_sentence
from lessons.book.archive import packed, unpacked
from lessons.book.names import needed
from lessons.check import report
from lessons.tools.exercises import Exercise
from lessons.tools.marking import Wrong
from lessons.tools.trying import LONGEST_FAULT, fault_in, marks_of
from minitfm import GradientError

Tell = Callable[..., None]  # sends its keywords to the page at once
MOST_CHARACTERS, MOST_LINES = 20_000, 400  # of what one request prints
SLOW = 3  # seconds. Earlier blocks that took less are run afresh, so that results repeat
PRINT_OPTIONS = np.get_printoptions()
ABSENT = re.compile(r"No module named '(matplotlib)\b")  # an answer may use it, and a page cannot
ABSENT_IMPORT = re.compile(r"^(from|import) matplotlib\b[^(\n]*$", re.MULTILINE)

variables: dict[str, Any] = {}
kept: list[tuple[dict[str, str], dict[str, Any]]] = []  # slow blocks that ran, and what they left


def answer(request: str, send: Callable[[str], None]) -> None:
    def tell(**news: Any) -> None:
        send(json.dumps(news, default=lambda array: array.tolist()))

    arguments, printed = json.loads(request), Printed(tell)
    jobs = run, check, train, gradcheck, explain, translate, pack, unpack
    job = {each.__name__: each for each in jobs}[arguments.pop("job")]
    with (
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(printed),
        warnings.catch_warnings(),  # or a warning would be shown on the first run alone
    ):
        try:
            job(tell, **arguments)
        except Wrong as refusal:  # of what the reader gave, in plain words
            tell(refusal=str(refusal))
        except BaseException as error:  # sys.exit() too
            tell(error=_explained(error))


class Printed(io.TextIOBase):
    def __init__(self, tell: Tell) -> None:
        self.tell, self.characters, self.lines = tell, MOST_CHARACTERS, MOST_LINES

    def write(self, text: str) -> int:
        if text and self.characters >= 0:
            shown = "\n".join(text[: self.characters].split("\n")[: self.lines + 1])
            self.characters -= len(shown)
            self.lines -= shown.count("\n")
            if shown != text:
                shown, self.characters = shown + "\n[The rest of the output is left out.]\n", -1
            self.tell(printed=shown)
        return len(text)


def _explained(error: BaseException) -> str:
    """The traceback, from where the reader's own code begins."""
    if isinstance(error, SystemExit) and isinstance(error.code, str):  # as Python shows it
        return error.code
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename in (__file__, ast.__file__):
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames))
    if isinstance(error, ModuleNotFoundError):
        text = "".join(traceback.format_tb(frames, 1)) + f"No module named {error.name!r}. "
        text += "This page has only NumPy, minitfm and Python's own library.\n"
    return text if len(text) < 4000 else f"{text[:2000]}\n[...]\n{text[-2000:]}"


def _executed(code: str, name: str, space: dict[str, Any]) -> Any:
    """As in a notebook, the result is the value of a last line that is an expression."""
    linecache.cache[name] = len(code), None, code.splitlines(True), name  # for tracebacks
    tree = ast.parse(code, name)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, name, "exec"), space)
    return eval(compile(ast.Expression(last.value), name, "eval"), space) if last else None


def run(tell: Tell, blocks: list[dict[str, str]]) -> None:
    """Runs the last of these blocks, after those of the others that it needs."""
    for block in blocks:  # what an unreadable block makes cannot be known
        ast.parse(block["code"], block["name"])
    earlier = [blocks[place] for place in needed([block["code"] for block in blocks])]
    done = 0
    while done < min(len(kept), len(earlier)) and kept[done][0] == earlier[done]:
        done += 1
    while done and not kept[done - 1][1]:  # go back to the last one that was slow
        done -= 1
    del kept[done:]
    variables.clear()  # the same dict, since the functions that were kept look into it
    variables.update(kept[-1][1] if kept else {"__name__": "__main__"})
    if not kept:
        np.set_printoptions(**PRINT_OPTIONS)
    for block in earlier[done:]:
        tell(doing=f"First running {block['name']}, which this one needs…")
        with contextlib.redirect_stdout(io.StringIO()):
            try:
                _run_and_keep(block)
            except Exception as error:
                start = block["code"].strip().partition("\n")[0]
                error.add_note(
                    f"That is in an earlier block which this one needs. It begins: {start}"
                )
                raise
    tell(doing="Running…")
    if (value := _run_and_keep(blocks[-1])) is not None:
        print(repr(value))


def _run_and_keep(block: dict[str, str]) -> Any:
    began = time.monotonic()
    value = _executed(block["code"], block["name"], variables)
    kept.append((block, dict(variables) if time.monotonic() - began > SLOW else {}))
    return value


def check(tell: Tell, name: str, answers: dict[str, str], obstacles: list[str]) -> None:
    """`obstacles` has, for each check, what it needs that a page lacks."""
    exercise = Exercise(name)

    def attempt(folder: Path, exercise: Exercise, number: int | None) -> str:
        if number is not None and obstacles[number]:
            return ""
        tell(doing="Checking…" if number is None else f"Check {number + 1} of {len(obstacles)}…")
        return fault_in(folder, exercise, number)[:LONGEST_FAULT]

    with _written_out(answers, name) as folder:
        marks = marks_of(folder, exercise, attempt)
        lacks = [
            "".join(ABSENT.findall(mark.fault)[:1]) if mark.fault else why
            for mark, why in zip(marks, obstacles, strict=True)
        ]
        tried = [mark for mark, why in zip(marks, lacks, strict=True) if not why]
        text = report(folder, {exercise: tried}, exercise) if tried else ""
    if any(lacks):  # only the command line can call it solved
        text = re.sub(r"\Asolved  ", "so far  ", text).removesuffix(" Solved.")
        text += "\n\nThese were not tried, and must be run on the command line:"
        for mark, why in zip(marks, lacks, strict=True):
            text += f"\n  {mark.what} (It needs {why}.)" * bool(why)
    tell(report=text.strip(), points=sum(not mark.fault for mark in tried), possible=len(tried))


@contextlib.contextmanager
def _written_out(answers: dict[str, str], name: str) -> Iterator[Path]:
    """A folder of these files. An earlier stage may plot, which must not stop the one named."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        folder = Path.cwd()
        (folder / "workshop").mkdir()
        for file, code in answers.items():
            code = code if file == name else ABSENT_IMPORT.sub("", code)
            (folder / file).write_text(code, encoding="utf-8")
        try:
            yield folder
        finally:
            for file in answers:
                sys.modules.pop(Path(file).stem, None)


def explain(tell: Tell, text: str) -> None:
    """The page of `minitfm explain`, or why this text cannot have one."""
    tell(doing="Loading the model…")
    own_sentence.bundled()
    tell(doing="Translating…")
    tell(page=own_sentence.explained(text))


def translate(tell: Tell, name: str, answers: dict[str, str], text: str) -> None:
    """By the reader's own stages, of which `name` is the last."""
    tell(doing="Translating…")
    with _written_out(answers, name) as folder:
        tell(translation=own_sentence.translated(text, folder, Exercise(name)))


def pack(tell: Tell, answers: dict[str, str]) -> None:
    tell(archive=base64.b64encode(packed(answers)).decode())


def unpack(tell: Tell, archive: str) -> None:
    tell(answers=unpacked(base64.b64decode(archive)))


def train(tell: Tell, code: str) -> None:
    tell(doing="Training…")
    for progress in _playground(code, "train")():
        for key in progress.keys() & {"loss", "attention"}:  # JSON has no NaN, and runs can diverge
            progress[key] = np.where(np.isfinite(progress[key]), progress[key], None)
        tell(progress=progress)


def gradcheck(tell: Tell, code: str) -> None:
    tell(doing="Checking the gradients…")
    try:
        _playground(code, "check_gradients")()
    except GradientError as verdict:  # this is the checker's answer, and no crash
        print(verdict)


def _playground(code: str, function: str) -> Callable[[], Any]:
    space: dict[str, Any] = {"__name__": "playground"}
    _executed(code, "playground.py", space)
    if function not in space:
        raise NameError(f"this button calls {function}(), which the code no longer defines")
    return space[function]

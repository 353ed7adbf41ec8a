"""Checks your answers, says what is wrong with them, and gives a point for each check passed."""

import argparse
import atexit
import io
import json
import shutil
import sys
import tempfile
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

from lessons.tools.exercises import BLANKS, SOLUTIONS, Exercise, exercises, stages
from lessons.tools.own_work import is_copied
from lessons.tools.pages import LessonError
from lessons.tools.trying import Mark
from minitfm.terminal import printable


def points_of(marks: Iterable[Mark]) -> dict[str, int]:
    passed = [not mark.fault for mark in marks]
    return {"points": sum(passed), "possible": len(passed)}


def unmarked(folder: Path) -> list[str]:
    """Files that may be answers under the wrong name, or in the wrong place."""
    known = {each.name for each in exercises() + stages()}
    known |= {"workshop/finish.py", "workshop/finish_gpt.py"}
    paths = (path for pattern in ("*.py*", "*/*.py*", "*/*/*.py*") for path in folder.glob(pattern))
    names = (path.relative_to(folder).as_posix() for path in paths if path.suffix != ".pyc")
    return sorted(name for name in names if name not in known and "/attempt" not in name)


def as_json(folder: Path, results: dict[Exercise, list[Mark]]) -> str:
    def entry(exercise: Exercise, marks: list[Mark]) -> dict[str, object]:
        checks = [{"what": mark.what, "fault": mark.fault, **points_of([mark])} for mark in marks]
        refused = (folder / exercise.name).exists() and not marks[0].was_tried
        notes = {"refused": refused, "copied": is_copied(folder, exercise)}
        return {"name": exercise.name, **points_of(marks), **notes, "checks": checks}

    total = points_of(mark for marks in results.values() for mark in marks)
    entries = [entry(*item) for item in results.items()]
    return json.dumps(total | {"unmarked": unmarked(folder), "exercises": entries}, indent=2)


def for_gradescope(folder: Path, results: dict[Exercise, list[Mark]]) -> str:
    """The content of its results.json, with a test for each check."""
    tests: list[dict] = [
        {
            "name": f"{exercise.name}: {mark.what}",
            "score": int(not mark.fault),
            "max_score": 1,
            "output": mark.fault,
            "output_format": "text",  # an answer's words must not be read as HTML
        }
        for exercise, marks in results.items()
        for mark in marks
    ]
    for exercise in (each for each in results if is_copied(folder, each)):
        note = f"{exercise.name} is our solution, but for comments and layout."
        tests.append({"name": note, "score": 0, "max_score": 0, "visibility": "hidden"})
    return json.dumps({"score": sum(test["score"] for test in tests), "tests": tests}, indent=2)


def gather(upload: Path, into: Path) -> Path:
    """Students upload their files in any folders, and often an untouched blank beside an answer."""
    (into / "workshop").mkdir()
    for exercise in exercises() + stages():
        name, blank = Path(exercise.name).name, (BLANKS / exercise.name).read_bytes().splitlines()
        found = {tuple(path.read_bytes().splitlines()): path for path in upload.rglob(name)}
        answers = [path for lines, path in found.items() if list(lines) != blank]
        if len(answers) > 1:
            raise LessonError(
                f"there are {len(answers)} different files named {name}. Hand in one."
            )
        for path in answers or found.values():
            shutil.copyfile(path, into / exercise.name)
    return into


def summary(path: Path, marks: list[Mark]) -> str:
    state = "to do" if any(mark.fault for mark in marks) else "solved"
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return "{:8}{}  ({points} of {possible})".format(state, shown, **points_of(marks))


def details(marks: list[Mark]) -> str:
    """Every check. A fault that spoils several of them is told once."""
    lines, told = [], {""}
    for what, fault, _ in marks:
        lines.append(f"  {'WRONG' if fault else 'right'}  {what}")
        if fault not in told:
            told.add(fault)
            lines += ["", textwrap.indent(fault, " " * 9), ""]
    if len(told) > 2:
        lines.append("\n  Mend the first fault first. The later advice supposes that you have.")
    return "\n".join(lines).rstrip().replace("\n\n\n", "\n\n")


def report(folder: Path, results: dict[Exercise, list[Mark]], in_detail: Exercise | None) -> str:
    lines = []
    for exercise, marks in results.items():
        lines.append(summary(folder / exercise.name, marks))
        lines += [details(marks), ""] * (exercise == in_detail)
    total = points_of(mark for marks in results.values() for mark in marks)
    lines.append("Points: {points} of {possible}.".format(**total))
    if in_detail and total["points"] == total["possible"]:
        lines[-1] += " Solved."
        if SOLUTIONS.is_dir():  # a handout has none
            lines[-1] += f" Ours is in lessons/solutions/{in_detail.name}."
    elif in_detail and in_detail.earlier and len(results) == 1:
        lines[-1] += " If an earlier stage is not solved, the fault may lie there."
    return printable("\n".join(lines))


def chosen(what: str | None, stage: int | None) -> list[Exercise]:
    if what == "workshop":
        return stages(stage)
    if stage is not None or not (what or "0").isdecimal():
        raise LessonError("give one lesson's number, or `workshop` and perhaps a stage's number.")
    return exercises(int(what)) if what else exercises() + stages()


def main(argv: Sequence[str] | None = None) -> int:
    """The exit status is 0 if all is right, 1 if anything is wrong, and 2 for a wrong command."""
    from lessons.tools.examiner import SECONDS, Examiner  # not above: a web page has no processes

    parser = argparse.ArgumentParser(prog="python -m lessons.check", description=__doc__)
    add = parser.add_argument
    add("what", nargs="?", metavar="N | workshop", help="a lesson, or the workshop (default: all)")
    add("stage", nargs="?", type=int, help="one stage of the workshop")
    add("--answers", type=Path, default=BLANKS, metavar="DIR", help="laid out like exercises/")
    add("--json", action="store_true", help="print the points and every check as JSON")
    add("--gradescope", type=Path, metavar="FILE", help="also write the marks as its results.json")
    add("--alone", action="store_true", help="let no fault in an earlier stage cost a later one")
    add("--seconds", type=float, default=SECONDS, help=f"for each check (default: {SECONDS})")
    arguments = parser.parse_args(argv)
    folder = arguments.answers.expanduser().resolve()
    try:
        asked = chosen(arguments.what, arguments.stage)
    except LessonError as error:
        parser.error(str(error))
    if not arguments.seconds > 0:
        parser.error("--seconds must be more than 0.")
    if arguments.alone and not SOLUTIONS.is_dir():
        parser.error("--alone needs our solutions, which the students' edition does not have.")
    if (file := arguments.gradescope) and (file.suffix != ".json" or not file.parent.is_dir()):
        parser.error("--gradescope takes a .json file in a folder that exists, as in results.json.")
    if file and folder.is_dir():
        atexit.register(shutil.rmtree, scratch := tempfile.mkdtemp())
        try:
            folder = gather(folder, Path(scratch))
        except LessonError as error:  # the student sees only what is in the file
            file.write_text(json.dumps({"score": 0, "output": f"Not marked: {error}"}), "utf-8")
            parser.error(str(error))
    if strays := unmarked(folder):
        named = printable(", ".join(strays[:5])) + ", ..." * (len(strays) > 5)
        print(f"Not marked, since no exercise has that name and place: {named}", file=sys.stderr)
    has_answers = any((folder / each.name).is_file() for each in exercises() + stages())
    if not (has_answers or (file and folder.is_dir())):  # the student is told what is missing
        parser.error(
            f"there is no answer in {printable(folder)}. Give the folder that holds files such "
            f"as {exercises()[0].name}, with the stages in a folder named workshop inside it."
        )

    try:
        with Examiner(arguments.seconds) as examiner:
            marks_of = examiner.marks_alone if arguments.alone else examiner.marks
            results = {exercise: marks_of(folder, exercise) for exercise in asked}
    except KeyboardInterrupt:
        return 130
    if file:
        file.write_text(for_gradescope(folder, results), encoding="utf-8")
    unsolved = [each for each, marks in results.items() if any(mark.fault for mark in marks)]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal has √ and ε
    if arguments.json:
        print(as_json(folder, results))
    elif len(asked) == 1:
        print(report(folder, results, asked[0]))
    else:  # in the workshop, the first unsolved stage is the one to work on
        print(report(folder, results, unsolved[0] if unsolved and arguments.what else None))
    return int(bool(unsolved))


if __name__ == "__main__":
    sys.exit(main())

"""The code you read is the code that runs: docs/design.md, held to a traced run."""

import ast
import re
import sys
import threading
from pathlib import Path

from small_runs import write_corpus
from test_architecture import FILES, PACKAGE, imported_names

import minitfm

DESIGN = (Path(__file__).parents[2] / "docs" / "design.md").read_text(encoding="utf-8")


def named_in(heading):
    """The first column of the table under that heading."""
    section = DESIGN.partition(f"# {heading}\n")[2].partition("\n#")[0]
    cells = re.findall(r"^\| (.*?) \|", section, re.MULTILINE)[2:]
    return [name for cell in cells for name in re.findall(r"`(.*?)`", cell)]


PATH = [PACKAGE / name for name in named_in("The reading path")]


def functions_in(path):
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.FunctionDef):
            yield node.name
        elif isinstance(node, ast.ClassDef):
            yield from (
                f"{node.name}.{m.name}" for m in node.body if isinstance(m, ast.FunctionDef)
            )


def test_the_path_is_as_short_as_it_says():
    lines = sum(len(path.read_text(encoding="utf-8").splitlines()) for path in PATH)
    assert f"about {round(lines, -2):,} lines" in DESIGN


def test_all_that_the_path_uses_is_listed():
    listed = {*PATH, *(PACKAGE / name for name in named_in("What the path relies on"))}
    for path in PATH:
        text = path.read_text(encoding="utf-8")
        used = {name.rpartition(".")[0] for name in imported_names(text)}
        for folder, name in re.findall(r"\b(nn|ops)\.(\w+)[(,} ]", text):  # through an __init__
            used.add(getattr(getattr(getattr(minitfm, folder), name), "__module__", ""))
        assert {FILES[name] for name in used & FILES.keys()} <= listed, path


def test_training_and_translating_run_the_path(tmp_path):
    ran = set()

    def note(frame, event, _):
        ran.add((frame.f_code.co_filename, frame.f_code.co_qualname))

    minitfm.nn.embeddings._stored_sinusoids.cache_clear()  # as in a new process
    sys.settrace(note), threading.settrace(note)
    try:
        options = {"steps": 2, "device": "cpu", "quiet": True}
        minitfm.train(write_corpus(tmp_path), out=tmp_path / "run", **options).translate(["A dog."])
    finally:
        sys.settrace(None), threading.settrace(None)

    idle = {name for path in PATH for name in functions_in(path) if (str(path), name) not in ran}
    idle = {name for name in idle if not re.search(r"\.__(?!init|call|add)|^op$|^Op.__init", name)}
    excused = set(named_in("Functions that a default run skips"))
    excused -= {"__sub__"}  # as are all special methods
    assert {
        name.split(".")[0] if name.split(".")[0] in excused else name for name in idle
    } == excused

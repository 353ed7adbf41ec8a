"""Refuses an answer that fetches its result from our solution, the package or another library.

This reads the answer and runs none of it. It stops a short cut, and is no defence against malice.
"""

import ast
import sys
from collections.abc import Collection, Iterator
from pathlib import Path

from lessons.tools.exercises import SOLUTIONS, Exercise
from lessons.tools.marking import require

LIBRARIES = {"numpy", "matplotlib", *sys.stdlib_module_names}
FOR_THE_WORKSHOP = {"safetensors", "sentencepiece"}  # they read the bundled model's two files
# These bring in code that no import statement names.
LOADERS = {"importlib", "runpy", "pkgutil", "__import__", "exec", "eval"}
BORROWED = "# Borrowed from the solutions."  # the first line of a stage that earns no points


def require_own_work(source: str, path: Path, exercise: Exercise) -> None:
    if exercise.is_stage:
        allowed = LIBRARIES | FOR_THE_WORKSHOP | {Path(e.name).stem for e in exercise.earlier}
        advice = "A stage may use NumPy and your own earlier stages"
    else:
        allowed, advice = LIBRARIES | {"minitfm"}, "An answer may use NumPy and minitfm"
    nodes = _nodes_that_run(source, path)
    asked = exercise.marking_scheme().get("ASKED", ())

    for line, name in _imported(nodes):
        library = name.partition(".")[0]
        fault = f"Line {line} of {path.name} imports `{name}`, so it earns nothing. {advice}."
        require(library in allowed and library not in LOADERS, fault)
    for line, name in _from_the_package(nodes):
        fault = f"Line {line} uses minitfm's `{name}`, which does the exercise for you."
        require(name not in asked, f"{fault} Write that part yourself.")
        require(name != "*", f"Line {line} imports all of a module. Name what you need.")
    for node in (node for node in nodes if isinstance(node, ast.Name)):
        fault = f"Line {node.lineno} of {path.name} uses `{node.id}`. Write the code out."
        require(node.id not in LOADERS, fault)


def is_copied(folder: Path, exercise: Exercise) -> bool:
    """Whether it is our solution, but for comments and layout. A short answer can be, by chance."""
    try:
        theirs, ours = (ast.parse((f / exercise.name).read_bytes()) for f in (folder, SOLUTIONS))
    except (OSError, SyntaxError, ValueError, RecursionError):
        return False
    return ast.dump(theirs) == ast.dump(ours)


def _nodes_that_run(source: str, path: Path) -> list[ast.AST]:
    """A learner's own trials, under `if __name__ == "__main__":`, may compare with anything."""
    statements = []
    for node in ast.parse(source, path).body:
        is_trial = isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"
        statements += node.orelse if is_trial else [node]
    return [node for statement in statements for node in ast.walk(statement)]


def _imported(nodes: Collection[ast.AST]) -> Iterator[tuple[int, str]]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from ((node.lineno, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.lineno, "." * node.level + (node.module or "")


def _from_the_package(nodes: Collection[ast.AST]) -> Iterator[tuple[int, str]]:
    """Every name that may be minitfm's: those imported from it, and then any after a dot."""
    if any(name.startswith("minitfm") for _, name in _imported(nodes)):
        for node in nodes:
            if isinstance(node, ast.ImportFrom) and str(node.module).startswith("minitfm"):
                yield from ((node.lineno, alias.name) for alias in node.names)
            elif isinstance(node, ast.Attribute):
                yield node.lineno, node.attr

"""Works out from the code what a page cannot run. It has NumPy, minitfm and a few stand-ins."""

import ast
import functools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import minitfm
from lessons.book.names import DEFINITIONS, IMPORTS, Names, needed, read_and_bound
from lessons.book.runtime import STAND_INS
from lessons.tools.pages import ROOT, Block

PRESENT = {"numpy", "minitfm", "lessons", *sys.stdlib_module_names}
PRESENT |= {path.stem for path in STAND_INS.iterdir()}
# What to call a library that the reader may never have heard of.
CALLED = {"threadpoolctl": "threads", "PIL": "Pillow", "cupy": "a GPU"}
BY_OPTION = {"download": "a download", "long": "minutes of computing", "figure": "matplotlib"}


class Verdict(NamedTuple):
    obstacle: str  # what it needs that the page lacks; empty if it can run
    through: str  # the name, made by an earlier block, through which it needs that
    code: str  # all of it, or the statements that can run even so, which later blocks may need
    is_slow: bool = False  # it trains a model, or needs a block that does


class Obstacles:
    """Give it a lesson's blocks, in order."""

    def __init__(self) -> None:
        self.names = Names()
        self.lacking: dict[str, str] = {}  # for each name that the page cannot make, why not
        self.trainers: set[str] = set()  # the functions that hold a training loop
        self.writes: dict[str, set[str]] = {}  # the names that each function writes into
        self.codes: list[str] = []  # of the blocks so far
        self.training: set[int] = set()  # the places of those that train

    def of_block(self, block: Block) -> Verdict:
        declared = [why for option, why in BY_OPTION.items() if option in block.options]
        if block.options.keys() & {"download", "long"}:  # no ordinary block depends on these
            return Verdict(declared[0], "", "")
        before, found, possible = set(self.lacking), [(why, "") for why in declared], []
        for statement in ast.parse(block.body).body:
            obstacle, name = self.of_statement(statement)
            if not obstacle:
                possible += [ast.unparse(statement)] * (not isinstance(statement, ast.Assert))
            else:
                found.append((obstacle, name if name in before else ""))
        self.codes.append("\n".join(possible) if found else block.body)
        if found:
            return Verdict(*found[0], self.codes[-1])
        places = {*needed(self.codes), len(self.codes) - 1}
        return Verdict("", "", block.body, bool(places & self.training))

    def of_statement(self, statement: ast.stmt) -> tuple[str, str]:
        read, bound = self.names.follow(statement)
        found = [(why, "") for why in _asked_for(statement)]
        found += [(self.lacking[name], name) for name in sorted(read & self.lacking.keys())]
        for name in bound:
            self.lacking.pop(name, None)
        if isinstance(statement, ast.ImportFrom):  # the rest of its line may be harmless
            for alias in statement.names:
                if why := _on_use(str(statement.module), alias.name):
                    self.lacking[alias.asname or alias.name] = why
        writes = set(_written_into(statement)).union(*(self.writes.get(n, ()) for n in read))
        if isinstance(statement, DEFINITIONS):  # it writes nothing until it is called
            self.writes[statement.name], writes = writes & read, set()
        if not found:
            if _has_training_loop(statement) or read & self.trainers:
                if isinstance(statement, DEFINITIONS):
                    self.trainers |= bound
                else:
                    self.training.add(len(self.codes))
            return "", ""
        for name in bound | (writes & read - self.names.fixed):
            self.lacking[name] = found[0][0]
        return found[0]


def of_checks(path: Path) -> list[str]:
    """For each check of an exercise, what it needs that the page lacks."""
    obstacles, statements = Obstacles(), ast.parse(path.read_bytes()).body
    found = {getattr(each, "name", ""): obstacles.of_statement(each)[0] for each in statements}
    return [obstacle for name, obstacle in found.items() if name.startswith("check_")]


def _has_training_loop(code: ast.AST) -> bool:
    loops = (node for node in ast.walk(code) if isinstance(node, ast.For | ast.While))
    return any(".step()" in ast.unparse(loop) for loop in loops)


def _written_into(statement: ast.stmt) -> Iterator[str]:
    """The x of x[i] = ..., x.name = ... and x.append(...)."""
    for node in ast.walk(statement):
        match node:
            case (
                ast.Subscript(target, ctx=ast.Store())
                | ast.Attribute(target, ctx=ast.Store())
                | ast.Expr(ast.Call(ast.Attribute(target)))
                | ast.Lambda(body=ast.Call(ast.Attribute(target)))
            ):
                while isinstance(target, ast.Subscript | ast.Attribute | ast.Call):
                    target = target.func if isinstance(target, ast.Call) else target.value
                yield getattr(target, "id", "")


def _asked_for(code: ast.AST) -> Iterator[str]:
    for node in ast.walk(code):
        match node:
            case ast.Attribute(ast.Name("minitfm"), name):
                yield from filter(None, [_on_use("minitfm", name)])
            case ast.Attribute(attr="SentencePieceTrainer"):  # which its stand-in lacks
                yield "sentencepiece to learn subwords"
            case ast.Import() | ast.ImportFrom():
                yield from _brought_by(node)


def _brought_by(line: ast.Import | ast.ImportFrom) -> Iterator[str]:
    """The absent libraries that it imports, itself or through any number of our own files."""
    modules = list(_modules(line))
    for module in modules:  # the list grows as it is read
        if (library := module.partition(".")[0]) not in PRESENT:
            yield CALLED.get(library, library)
        lines = (each for each in _source_of(module) if isinstance(each, IMPORTS))
        modules += [more for each in lines for more in _modules(each) if more not in modules]


def _modules(line: ast.Import | ast.ImportFrom) -> list[str]:
    if isinstance(line, ast.Import):
        return [alias.name for alias in line.names]
    return [str(line.module), *(f"{line.module}.{alias.name}" for alias in line.names)]


@functools.cache
def _on_use(module: str, name: str) -> str:
    """What one of our functions, or any in one of our files, imports only when it is called."""
    for home, names in minitfm._ON_DEMAND.items():
        if module == "minitfm" and name in names.split():
            return next(_brought_by(ast.Import([ast.alias(home)])), "")
    if whole := _source_of(f"{module}.{name}"):
        return next((why for statement in whole for why in _asked_for(statement)), "")
    defined = {each.name: each for each in _source_of(module) if isinstance(each, DEFINITIONS)}
    reached = [name] * (name in defined)
    for each in reached:
        reached += sorted(read_and_bound(defined[each])[0] & defined.keys() - set(reached))
    return next((why for each in reached for why in _asked_for(defined[each])), "")


@functools.cache
def _source_of(module: str) -> list[ast.stmt]:
    """Nothing, unless the module is one of ours."""
    *folders, name = module.split(".")
    for path in (
        ROOT.joinpath(*folders, f"{name}.py"),
        ROOT.joinpath(*folders, name, "__init__.py"),
    ):
        # Where a file system ignores case, the class Muon would be taken for the file muon.py.
        if path.is_file() and module.islower():
            return ast.parse(path.read_bytes()).body
    return []

"""The promises that docs/design.md makes about the imports of the source."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

import minitfm

PACKAGE = Path(minitfm.__file__).parent
# Each part may import only those before it.
ORDER = """version errors terminal special_tokens context backend tensor_like fields machine
autograd ops spelling nn models optim data parallel watching checking gradcheck cuda viz
decoding pipelines pretrained runs training experiments explaining gradcheck_cases gradcheck_file
bench diagnosis cli __main__ __init__""".split()  # noqa: SIM905
IMPORTERS = ("import_module", "__import__")
FILES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
    for path in PACKAGE.rglob("*.py")
}


def imported_names(code):
    """At any depth. A string that spells a module counts, and `...` stands for a computed rest."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Constant) and re.fullmatch(r"minitfm(\.\w+)+", str(node.value)):
            yield node.value
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(IMPORTERS):
            name = node.args[0]
            if isinstance(name, ast.JoinedStr):
                yield f"{name.values[0].value}..."
            else:
                assert isinstance(name, ast.Constant | ast.Subscript), (
                    "import from a table, in sight"
                )


def files_named(name):
    if not name.startswith("minitfm"):
        return set()
    if name.endswith("..."):
        return {file for file in FILES if file.startswith(name[:-3])} - {"minitfm.__init__"}
    found = {name, f"{name}.__init__"} & FILES.keys()
    return found or files_named(name.rpartition(".")[0])


def imported_files(file):
    names = imported_names(FILES[file].read_text(encoding="utf-8"))
    return {used for name in names for used in files_named(name)} - {file}


@pytest.mark.parametrize(
    "code",
    [
        "def late():\n    from minitfm.cuda import step",
        "importlib.import_module('minitfm.cuda.step')",
        "importlib.import_module(f'minitfm.cuda.{name}')",
        "TABLE = {'a': 'minitfm.cuda.step'}\nimport_module(TABLE[key])",
    ],
)
def test_a_hidden_import_is_seen(code):
    assert any("minitfm.cuda.step" in files_named(name) for name in imported_names(code))


def test_imports_run_one_way():
    for file in FILES:
        for used in imported_files(file):
            place, used_place = (ORDER.index(name.split(".")[1]) for name in (file, used))
            assert used_place <= place, f"{file} imports {used}"


def test_no_files_import_one_another_in_a_circle():
    order = graphlib.TopologicalSorter({file: imported_files(file) for file in FILES})
    assert len(list(order.static_order())) == len(FILES)


def test_no_rival_and_no_pickle_is_ever_imported():
    texts = (path.read_text(encoding="utf-8") for path in FILES.values())
    used = {name.partition(".")[0] for text in texts for name in imported_names(text)}
    assert "numpy" in used and not used & {"torch", "transformers", "ctranslate2", "pickle"}


def test_importing_minitfm_loads_only_numpy():
    code = "import sys; old = set(sys.modules); import minitfm; print(*set(sys.modules) - old)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    packages = {name.partition(".")[0] for name in loaded.split()} - sys.stdlib_module_names
    assert {p for p in packages if not p.startswith(("_", "cython"))} == {"minitfm", "numpy"}

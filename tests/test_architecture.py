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
# Each part may import only those before it, and so each layer only the layers before it.
CORE = """version errors special_tokens aliases on_demand backend context seeding fields autograd
ops tensors nn models optim decoding debug"""
ACCELERATION = "machine parallel cuda"
TOOLKIT = "terminal files data viz pipelines pretrained runs training experiments explain cli"
ORDER = f"{CORE} {ACCELERATION} {TOOLKIT} __main__ __init__".split()
IMPORTERS = ("import_module", "__import__")
FILES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
    for path in PACKAGE.rglob("*.py")
}


def imported_names(code):
    """At any depth. A string that spells a module counts, and `...` stands for a computed rest."""
    code = re.sub(r"if TYPE_CHECKING:\n(    .*\n|\n)+", "", code)  # those are only annotations
    code = re.sub(r"^import minitfm\b(?!\.).*", "", code, flags=re.M)  # see the test below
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
                assert (
                    isinstance(name, ast.Constant | ast.Subscript) or ast.unparse(name) == "home"
                ), "import from a table, in sight"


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
    def place(file):
        part = file.split(".")[1:]
        return ORDER.index(part[1] if part[1:2] == ["explain"] and part[0] == "viz" else part[0])

    for file in FILES:
        for used in imported_files(file):
            assert place(used) <= place(file), f"{file} imports {used}"


def test_no_files_import_one_another_in_a_circle():
    order = graphlib.TopologicalSorter({file: imported_files(file) for file in FILES})
    assert len(list(order.static_order())) == len(FILES)


def test_the_one_circle_is_that_an_op_returns_a_tensor():
    for file, path in FILES.items():
        if re.search(r"^import minitfm\b(?!\.)", text := path.read_text(encoding="utf-8"), re.M):
            nodes = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Attribute))
            used = {node.attr for node in nodes if ast.unparse(node.value) == "minitfm"}
            assert used == {"Tensor"}, file


def test_no_rival_and_no_pickle_is_ever_imported():
    texts = (path.read_text(encoding="utf-8") for path in FILES.values())
    used = {name.partition(".")[0] for text in texts for name in imported_names(text)}
    assert "numpy" in used and not used & {"torch", "transformers", "ctranslate2", "pickle"}


PROGRAM = """
import sys
before = set(sys.modules)
import minitfm, numpy
model = minitfm.Transformer(minitfm.TransformerConfig(vocab_size=8, d_model=8, heads=2, layers=1))
model.train().loss(numpy.array([[4, 3]]), numpy.array([[2, 5, 3]])).backward()
minitfm.Adam(model.parameters()).step()
print(*set(sys.modules) - before)
"""


def test_building_and_training_a_model_loads_only_numpy_and_a_small_core():
    loaded = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True).split()
    packages = {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names
    assert {p for p in packages if not p.startswith(("_", "cython"))} == {"minitfm", "numpy"}
    files = {file for name in loaded for file in files_named(name)}
    assert {file.split(".")[1] for file in files} <= {*CORE.split(), "__init__"}
    assert sum(FILES[file].read_bytes().count(b"\n") for file in files) < 5000

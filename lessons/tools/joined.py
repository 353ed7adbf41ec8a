"""The workshop's solutions as two files, each of which runs alone: a translator, and a GPT."""

import ast
import re

from lessons.book.names import read_and_bound
from lessons.tools.exercises import SOLUTIONS, stages

TRANSFORMER = '''"""A whole Transformer in NumPy, which lessons.rebuild joins from the workshop.

To translate:  python transformer.py translate "A dog runs on the beach." --model minitfm/bundled
To train:      minitfm data toy --split-to data/toy, and then python transformer.py train data/toy
"""
'''
GPT = '''"""A GPT, its tuning and its rewards, which lessons.rebuild joins from the workshop.

To write as GPT-2:       python gpt.py write "The Transformer is"
To pretrain and tune:    python gpt.py assistant
To learn from rewards:   python gpt.py rewards
"""
'''
LAST_OF_THE_TRANSLATOR = 11


def joined_files() -> dict[str, str]:
    """The text of each, by its name. The GPT takes only what it needs from the earlier stages."""
    names = [stage.name for stage in stages()]
    first, second = names[:LAST_OF_THE_TRANSLATOR], names[LAST_OF_THE_TRANSLATOR:]
    return {
        "transformer.py": _joined(TRANSFORMER, [*first, "workshop/finish.py"], []),
        "gpt.py": _joined(GPT, [*second, "workshop/finish_gpt.py"], first),
    }


def _joined(opening: str, whole: list[str], drawn_on: list[str]) -> str:
    imports, sections, needed = set(), [], set[str]()
    for name in reversed(drawn_on + whole):  # so that what is needed is known before it is met
        source = (SOLUTIONS / name).read_text(encoding="utf-8")
        module, lines = ast.parse(source), source.splitlines()
        found = [node for node in module.body if isinstance(node, ast.Import | ast.ImportFrom)]
        kept = own = module.body[len(found) + 1 :]
        if name in drawn_on:
            kept = _needed_of(own, needed)
        needed |= read_and_bound(*kept)[0]
        used = (node for node in found if read_and_bound(node)[1] & needed)
        imports |= {line for line in map(ast.unparse, used) if not line.startswith("from stage")}
        for node in (node for node in own if node not in kept):
            lines[node.lineno - 1 : node.end_lineno] = [""] * (node.end_lineno - node.lineno + 1)
        code = re.sub(r"\n{3,}", "\n\n", "\n".join(lines[found[-1].end_lineno :]).strip())
        title = str(ast.get_docstring(module))
        if kept:
            title = title if kept == own else f"From {title.partition(':')[0].lower()}."
            sections.insert(0, f"# {title}\n\n{code}")
    ordered = sorted(imports, key=lambda line: (line.startswith("from"), line))
    head = f"{opening}\n# fmt: off\n" + "\n".join(ordered)
    return "\n\n\n".join([head, *sections]) + "\n"


def _needed_of(statements: list[ast.stmt], needed: set[str]) -> list[ast.stmt]:
    """Those that define a needed name, and those that these need in turn."""
    kept = [each for each in statements if read_and_bound(each)[1] & needed]
    more = {name for each in kept for name in read_and_bound(each)[0]}
    return kept if more <= needed else _needed_of(statements, needed | more)

"""A Sphinx extension that indexes the book by section, for static/searchtools.js."""

import json
from pathlib import Path
from typing import Any

from docutils import nodes

FORMULAS = nodes.math, nodes.math_block
APART = nodes.section, nodes.title, nodes.literal_block, nodes.raw, nodes.image


def setup(app: Any) -> None:
    app.connect("build-finished", write_index)


def write_index(app: Any, _error: Exception | None) -> None:
    entries = []
    for name in sorted(app.env.found_docs):
        sections = list(app.env.get_doctree(name).findall(nodes.section))
        for section in sections:
            blocks = (b for b in section.findall(nodes.literal_block) if _section_of(b) is section)
            entry = {"address": f"{name}.html#{section['ids'][0]}", "title": section[0].astext()}
            entry |= {"page": sections[0][0].astext(), "text": " ".join(_prose(section).split())}
            entries.append(entry | {"code": " ".join(block.astext() for block in blocks)})
    Path(app.outdir, "searchindex.js").write_text(f"search({json.dumps(entries)})", "utf-8")


def _section_of(node: nodes.Element) -> nodes.Element:
    return node if isinstance(node, nodes.section) else _section_of(node.parent)


def _prose(node: nodes.Node) -> str:
    """LaTeX cannot be read in an excerpt, so a formula that needs it is left out."""
    if isinstance(node, FORMULAS):
        return node.astext() if set("\\^_{").isdisjoint(node.astext()) else "…"
    if isinstance(node, nodes.Text):
        return node.astext()
    words = "".join(_prose(child) for child in node.children if not isinstance(child, APART))
    return words if isinstance(node, nodes.Inline) else f"{words} "

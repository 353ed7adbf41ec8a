"""Turns Markdown that was written for GitHub into Markdown for Sphinx. The book keeps no copy."""

import re
from collections.abc import Callable
from pathlib import Path

from lessons.book import cells, sources
from lessons.tools.pages import FOLDER, ROOT, Block, Lesson, lesson_paths, split

LINK = re.compile(r"(?<!!)\[((?:[^\[\]]|\[[^\]]*\])+)\]\(([^()\s#]*)(#[^()\s]*)?\)")
README = (ROOT / "README.md").read_text(encoding="utf-8")
MANUAL_ORDER = re.findall(r"(?m)^\| \[.*?\]\((docs/.*?)\)", README)
HEADER = re.compile(r"(?m)^About \d+ minutes\..*\n(.+\n)*")
DISPLAYED = re.compile(r"(?ms)^\$\$\n.*?^\$\$$")
OPENS, CLOSES = r"\{|\\begin\b|\\left\b", r"\}|\\end\b|\\right\b"
CONTENTS = {
    "Start here": [FOLDER / "playground.md", ROOT / "README.md", FOLDER / "README.md"],
    "Lessons": lesson_paths(),
    "Workshop": [FOLDER / "workshop/README.md", *sorted(FOLDER.glob("workshop/[0-9]*.md"))],
    "Reference": [
        FOLDER / f"{name}.md" for name in ("glossary", "symbols", "instructors", "CONTRIBUTING")
    ],
    "Manual": [*(ROOT / name for name in MANUAL_ORDER), ROOT / "minitfm/bundled/README.md"],
}
RENAMED = {"README.md": "Installing minitfm", "lessons/README.md": "About the course"}
PAGES = [path for paths in CONTENTS.values() for path in paths]


def relinked(prose: str, page: Path, rewrite: Callable[[str, Path, str], str]) -> str:
    """Hands the text, the file and the anchor of each link into the repository to `rewrite`."""

    def replaced(link: re.Match[str]) -> str:
        target = (page.parent / link[2]).resolve() if link[2] else page
        return rewrite(link[1], target, link[3] or "") if target.exists() else link[0]

    return LINK.sub(replaced, prose)


def equation_by_equation(displayed: re.Match[str]) -> str:
    """Equations that share a line become formulas of their own, so that a phone breaks it there."""
    first, *others = displayed[0].split(r"\qquad")
    for other in others:
        is_inside = len(re.findall(OPENS, first)) > len(re.findall(CLOSES, first))
        first += (r"\qquad" if is_inside else r"\] \[") + other
    return first


class Page:
    def __init__(self, path: Path) -> None:
        self.path, self.place = path, path.relative_to(ROOT)
        self.referred_to: set[Path] = set()  # the source files that it needs
        self.lesson = Lesson.read(path) if path in CONTENTS["Lessons"] else None

    def text(self) -> str:
        parts = split(self.path.read_text(encoding="utf-8"), self.path.name)
        text = "".join(
            self.block(part) if isinstance(part, Block) else self.prose(part) for part in parts
        )
        if self.lesson:
            download = f'<a download href="../notebooks/{self.path.stem}.ipynb">'
            offer = f'<p class="notebook">{download}Download this lesson as a notebook</a></p>'
            text = HEADER.sub(rf"\g<0>\n{offer}\n", text, count=1)
        return text.partition("<!-- navigation -->")[0]  # the theme has its own

    def prose(self, text: str) -> str:
        return DISPLAYED.sub(equation_by_equation, relinked(text, self.path, self.link))

    def link(self, words: str, target: Path, anchor: str) -> str:
        if target in PAGES:
            return f"[{words}](/{target.relative_to(ROOT).as_posix()}{anchor})"
        self.referred_to.add(target)
        if target.suffix == ".ipynb":
            return f"[{words}]({sources.way(self.place, target.relative_to(ROOT))}){{.external}}"
        return self.source_link(words, target, words.strip("`"))

    def source_link(self, words: str, target: Path, names: str) -> str:
        self.referred_to.add(target)
        address = sources.way(self.place, sources.page_of(target)) + sources.anchor(target, names)
        return f"[{words}]({address}){{.external .source}}"

    def block(self, block: Block) -> str:
        if reference := block.options.get("quote"):
            file, _, names = reference.partition(":")
            caption = self.source_link(f"Open `{file}` beside the text", ROOT / file, names)
            code = Block(block.language, block.body.partition("\n")[2], block.line)
            return f"{{.quoted}}\n{caption}\n\n{code}"
        if self.lesson and block.runs:
            return cells.cell(self.lesson, block)
        return cells.with_exercise(self.path, block)


def front_page() -> str:
    def entry(path: Path) -> str:
        place = path.relative_to(ROOT).as_posix()
        return f"{RENAMED[place]} <{place}>\n" if place in RENAMED else f"{place}\n"

    text = (Path(__file__).parent / "front.md").read_text(encoding="utf-8")
    for caption, paths in CONTENTS.items():
        entries = "".join(map(entry, paths))
        text += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}```\n"
    return text

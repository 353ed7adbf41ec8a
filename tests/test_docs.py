"""The manual says what the code does."""

import functools
import inspect
import re
from pathlib import Path

import pytest

import minitfm
from benchmarks import report
from minitfm.tensors.functions import FUNCTIONS

ROOT = Path(__file__).parent.parent
API = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("example", re.findall(r"```python\n(.*?)```", API, re.DOTALL), ids=len)
def test_the_api_examples_hold(example):
    assert "assert " in example
    exec(example, {})


def test_the_page_for_pytorch_users_runs_and_lists_every_word():
    page = (ROOT / "docs" / "pytorch.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    words = set()
    for place, names in re.findall(r"^\| (.*) \| (`.*`) \|$", page.partition("# The voc")[2], re.M):
        names = re.findall(r"`(\w+)`", names)
        if place.startswith("`"):
            holder = functools.reduce(getattr, place.strip("`").split("."), minitfm)
            assert all(hasattr(holder, name) for name in names)
        else:
            words.update(names)
    assert words == FUNCTIONS.keys()


def test_every_public_name_exists_with_its_listed_arguments_in_order():
    listed = re.findall(r"`minitfm\.([\w.]+)(?:\(([^`]*)\))?`", API)
    for name, arguments in listed:
        public = functools.reduce(getattr, name.split("."), minitfm)
        if promised := re.findall(r"\w+", arguments):
            actual = [word for word in inspect.signature(public).parameters if word in promised]
            assert actual == promised, name
    assert {name.split(".")[0] for name, _ in listed} == set(minitfm.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for link in re.findall(r"\]\((?!http)([^) ]+)\)", prose):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_generated_text_is_current():
    for path, text in report.generated().items():
        assert path.read_text(encoding="utf-8") == text, "run python -m benchmarks.report"

"""The manual says what the code does."""

import argparse
import functools
import importlib
import inspect
import re
from pathlib import Path

import pytest

import minitfm
from benchmarks import report
from minitfm.cli import COMMANDS
from minitfm.tensors.functions import FUNCTIONS

ROOT = Path(__file__).parent.parent
API, _, PYTORCH = (ROOT / "docs/api.md").read_text("utf-8").partition("## Coming from PyTorch")
EXAMPLES = API + PYTORCH + (ROOT / "docs/looking-inside.md").read_text("utf-8")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "example", re.findall(r"```python\n(.*?)```", EXAMPLES, re.DOTALL), ids=len
)
def test_the_api_examples_hold(example):
    assert "assert " in example
    exec(example, {})


def test_every_pytorch_function_is_listed():
    words = set()
    tables = PYTORCH.partition("# PyTorch functions")[2]
    for place, names in re.findall(r"^\| (.*) \| (`.*`) \|$", tables, re.M):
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


def test_the_manual_is_short_and_the_readme_lists_it():
    readme, *manual = (page.read_text(encoding="utf-8") for page in PAGES)
    assert len(manual) <= 14 and sum(len(text.split()) for text in manual) <= 24_000
    assert all(f"](docs/{page.name}) |" in readme for page in PAGES[1:])


def test_the_readme_shows_a_real_translation():
    readme = PAGES[0].read_text(encoding="utf-8")
    english, german = re.search(r'translate --text "(.*)"\n(.*)\n```', readme).groups()
    assert minitfm.load().translate([english]) == [german]


def test_the_manual_names_only_flags_that_exist():
    parser = argparse.ArgumentParser(conflict_handler="resolve")
    for command in COMMANDS:
        importlib.import_module(f"minitfm.cli.{command}").add_arguments(parser)
    scripts = ["benchmarks/__main__.py", "lessons/check.py", "lessons/book/__main__.py"]
    known = " ".join((ROOT / script).read_text(encoding="utf-8") for script in scripts)
    known += " ".join(parser._option_string_actions)
    known += " --requeue --signal --model --output_dir"  # those of sbatch and of CTranslate2

    def flags_in(text):
        return set(re.findall(r"(?<![\w#-])--[a-z][\w-]+", text))

    for page in PAGES:
        assert flags_in(page.read_text(encoding="utf-8")) - flags_in(known) == set(), page.name

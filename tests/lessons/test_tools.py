"""The tools must notice when a lesson has rotted. These give them lessons that have."""

import textwrap

import pytest

from lessons import rebuild
from lessons.tools import generated, markdown
from lessons.tools.pages import Block, Lesson, LessonError
from lessons.tools.running import agrees

HEADER = "# {0}. Title {0}\n\n**Why?**\n\nAbout 5 minutes. Reads [`a`](a) and [`b`](b).\n\n"


@pytest.fixture
def course(tmp_path):
    """Writes lesson `number` into an empty course, and returns its path."""
    (tmp_path / "figures").mkdir()
    (tmp_path / "README.md").write_text(f"{generated.TABLE_BEGINS}\n{generated.TABLE_ENDS}\n")

    def write(*blocks, number=1):
        path = tmp_path / f"{number:02}-lesson.md"
        fenced = [f"```{info}\n{textwrap.dedent(body)}\n```\n" for info, body in blocks]
        path.write_text(HEADER.format(number) + "\n".join(fenced), encoding="utf-8")
        return path

    return write


def test_rebuild_fills_in_output_quotes_figures_links_and_the_index(course):
    drawing = "from minitfm.viz import plots\nplots.bars(['a'], {'': [x]}, 'size')"
    path = course(
        ("python", "x = 6\nprint('x is', x)"),
        ("python", "x * 7"),
        ('python .noeval quote="minitfm/special_tokens.py:END"', ""),
        ('python figure="01-bar"', drawing),
    )
    course(("python", "raise SystemError"), number=2)
    assert rebuild.main(["1"], path.parent) == 0  # lesson 2 is linked to, and is not run

    text = path.read_text(encoding="utf-8")
    assert [block.output for block in Lesson.read(path).blocks] == ["x is 6\n", "42\n", "", ""]
    assert "\nEND = 3" in text and text.endswith("[Next: Title 2](02-lesson.md)\n")
    assert (path.parent / "figures/01-bar.png").read_bytes().startswith(b"\x89PNG")
    index = (path.parent / "README.md").read_text(encoding="utf-8")
    assert "| 2 | [**Title 2**](02-lesson.md)<br>Why? | 5 | [`a`](a), [`b`](b) |" in index

    rebuild.rebuild(path)
    assert path.read_text(encoding="utf-8") == text


@pytest.mark.parametrize("stored", [[("text output", "5")], []], ids=["wrong", "missing"])
def test_verify_notices_changed_output(course, stored, capsys):
    path = course(("python", "print(2 + 2)"), *stored)
    assert rebuild.main(["--verify"], path.parent) == 1
    assert "01-lesson.md:7: the output has changed" in capsys.readouterr().err


def test_a_false_claim_names_its_line_and_nothing_is_written(course):
    path = course(("python", "print(1)"), ("python varies=true", "x = 1\nassert x == 2"))
    before = path.read_bytes()
    with pytest.raises(LessonError, match=r"(?s)line 13.*assert x == 2"):
        rebuild.rebuild(path)
    assert path.read_bytes() == before


def test_a_download_runs_only_on_request(course):
    path = course(("python download=true", "print('new')"), ("text output", "old"))
    rebuild.rebuild(path)
    rebuild.verify(path)
    assert Lesson.read(path).blocks[0].output == "old\n"
    rebuild.rebuild(path, also=["download"])
    assert Lesson.read(path).blocks[0].output == "new\n"


@pytest.mark.parametrize(
    ("block", "message"),
    [
        (("python rtoll=1", "1"), "rtoll is not one of"),
        (("text output", "1"), "follows no block"),
        (('python figure="01-a"', "1"), "ends with a figure"),
        (('python .noeval quote="minitfm/tensors/tensor.py:Tensor.gone"', ""), "does not define"),
        (('python .noeval quote="minitfm/gone.py"', ""), "no file"),
    ],
)
def test_a_malformed_lesson_is_refused(course, block, message):
    with pytest.raises(LessonError, match=f"01-lesson.md:7: .*{message}"):
        rebuild.rebuild(course(block))


@pytest.mark.parametrize(
    ("options", "printed", "expected"),
    [
        ("", "loss 1.00, size 2e-09\n", True),
        ("", "loss 1.01, size 2e-09\n", False),
        ("rtol=0.1", "loss  1.09, size 2.1e-09\n", True),
        ("rtol=0.1", "loss 1.00, size 2e-08\n", False),
        ("rtol=0.1", "loss -1.00, size 2e-09\n", False),
        ("atol=0.5", "loss 1.40, size 0\n", True),
        ("atol=0.5", "loss 1.60, size 0\n", False),
        ("atol=0.5", "loss nan, size 0\n", False),
        ("atol=0.5", "gain 1.00, size 2e-09\n", False),
        ("varies=true", "anything\n", True),
        ("varies=true", "", False),
        ("timed=true", "anything\n", True),
        ("timed=true", "", False),
    ],
)
def test_how_far_output_may_drift(options, printed, expected):
    block = Block(f"python {options}", "", 1, output="loss 1.00, size 2e-09\n")
    assert agrees(block, printed) == expected


def test_a_quote_has_its_decorator_and_loses_its_indent():
    quoted = generated.excerpt("minitfm/tensors/tensor.py:Tensor.shape").splitlines()
    assert quoted[:2] == ["# Quoted from minitfm/tensors/tensor.py", "@property"]


@pytest.mark.parametrize(
    "text",
    [
        r"$a\,b$",
        r"$\{a\}$",
        "$a*b$ and $c*d$",
        r"$\hat{x}_i + y_{j}$",
        "$a < b$",
        r"$\operatorname{f}$",
        "$[a](b)$",
        "the $n$th",
        "a $x",
        "$a +\nb$",
        "$$\na\n+ b\n$$",
        "$$\na \\\\ b\n$$",
        "so\n$$\na\n$$",
    ],
)
def test_mathematics_that_github_spoils_is_found(text):
    assert list(markdown.math_faults(f"Title\n\n{text}\n\nEnd\n"))


def test_dead_links_are_found(tmp_path):
    (tmp_path / "code.py").write_text("def here(): ...\n")
    page = tmp_path / "page.md"
    good = "[a](code.py) [`here`](code.py) [`code.py`](code.py) [b](#a-title)"
    page.write_text(
        f"# A title\n\n{good}\n\n[a](gone.md) ![b](gone.png) [c](#no) [`gone`](code.py)"
    )
    assert len(list(markdown.link_faults(page))) == 4

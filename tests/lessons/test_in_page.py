"""Which blocks the book offers to run, and what it runs first."""

import pytest

from lessons.book.names import needed
from lessons.book.obstacles import Obstacles
from lessons.tools.pages import Block


@pytest.mark.parametrize(
    ("blocks", "places"),
    [
        (["a = 1", "b = 2", "print(a)"], [0]),
        (["a = 1", "a = 2", "print(a)"], [1]),
        (["a = 1", "a += 1", "print(a)"], [0, 1]),
        (["a = []", "a.append(1)", "print(a)"], [0, 1]),
        (["def f(): return a", "a = 1", "f()"], [0, 1]),
        (["a = 1", "print([a for a in range(3)], lambda a: a)"], []),
        (["import numpy as np", "np.set_printoptions(2)", "a = np.e", "np.pi"], [0, 1]),
        (["a = 1", "print(a"], []),
    ],
)
def test_a_block_needs_those_that_make_or_change_what_it_reads(blocks, places):
    assert needed(blocks) == places


def verdicts(*codes):
    obstacles = Obstacles()
    return [obstacles.of_block(Block("python", code, 1)) for code in codes]


def test_an_obstacle_follows_the_names_that_it_spoils_and_no_others():
    first, spoiled, free, remade = verdicts(
        "import sacrebleu\nimport minitfm\nseen = []\nseen.append(sacrebleu.BLEU())",
        "print(seen)",
        "minitfm.Tensor(1)",
        "seen = 1\nprint(seen)",
    )
    assert first.obstacle == "sacrebleu" and "BLEU" not in first.code
    assert (spoiled.obstacle, spoiled.through) == ("sacrebleu", "seen")
    assert not free.obstacle and not remade.obstacle


@pytest.mark.parametrize(
    ("code", "obstacle"),
    [
        ("from minitfm.viz import plots", "matplotlib"),
        ("import minitfm\nminitfm.load()", ""),
        (
            "from minitfm.data.tokenizer import Tokenizer\nTokenizer.train",
            "sentencepiece to learn subwords",
        ),
        ("import minitfm\nminitfm.gradcheck", ""),
        ("from minitfm.parallel.threads import cpu_workers\ncpu_workers(1, 1)", "threads"),
        ("from minitfm.parallel.threads import MOST_THREADS\nprint(MOST_THREADS)", ""),
    ],
)
def test_libraries_are_found_inside_the_package(code, obstacle):
    assert verdicts(code)[0].obstacle == obstacle


def test_what_waits_for_training_is_called_slow():
    loop = "def train():\n    for _ in range(9):\n        optimizer.step()"
    found = verdicts(loop, "model = train()", "print(model)", "print(1)")
    assert [verdict.is_slow for verdict in found] == [False, True, True, False]

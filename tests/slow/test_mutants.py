"""The checker against faults planted in every backward, and the count that the manual gives."""

from pathlib import Path

from mutants import census

PAGE = Path(__file__).parents[2] / "docs" / "design.md"


def test_every_mutant_that_changes_a_gradient_is_caught():
    fates, missed, ops = census()
    assert missed == []
    caught = {kind: count for (fate, kind), count in fates.items() if fate == "caught"}
    page = " ".join(PAGE.read_text(encoding="utf-8").split())
    assert f"all {sum(caught.values()):,} mutants" in page and f"{ops} ops" in page
    ties = sum(count for (fate, _), count in fates.items() if fate == "another share of a tie")
    assert f"{ties} mutants of `maximum`" in page

import pytest

from minitfm import InputError
from minitfm.runs.defaults import default_settings
from minitfm.runs.presets import PRESETS

PAPER = {"layers": 6, "norm": "post", "tie_embeddings": True, "vocab_size": 37_000}
PAPER |= {"optimizer": "adam", "adam_beta1": 0.9, "adam_beta2": 0.98, "adam_epsilon": 1e-9}
PAPER |= {"schedule": "inverse_sqrt", "warmup": 4000, "learning_rate": 0, "batch_tokens": 25_000}
PAPER |= {"smoothing": 0.1, "beam": 4, "alpha": 0.6, "clip": 0}
PAPER |= {"weight_decay": 0, "word_dropout": 0, "lookahead": 0}


@pytest.mark.parametrize(
    ("preset", "sizes"),
    [("base", (512, 2048, 8, 0.1, 100_000, 5)), ("big", (1024, 4096, 16, 0.3, 300_000, 20))],
)
def test_base_and_big_are_the_papers(preset, sizes):
    keys = ("d_model", "d_ff", "heads", "dropout", "steps", "average_last")
    expected = PAPER | dict(zip(keys, sizes, strict=True))
    assert {key: PRESETS[preset].flat()[key] for key in expected} == expected


def test_text_is_read_as_each_settings_type():
    changes = {"heads": "2", "learning_rate": "3e-4", "tie_embeddings": "False", "norm": "pre"}
    flat = PRESETS["tiny"].changed(changes).flat()
    assert [flat[key] for key in changes] == [2, 3e-4, False, "pre"]


def test_a_new_budget_replaces_the_old():
    by_clock = PRESETS["tiny"].changed({"minutes": 2})
    assert (by_clock.training.steps, by_clock.training.minutes) == (0, 2)
    assert by_clock.changed({"steps": 5}).training.minutes == 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"head": 2}, "Did you mean heads"),
        ({"lr": 1}, "Did you mean learning_rate"),
        ({"heads": 3}, "heads=3 does not divide d_model=128. Set heads to one of 1, 2, 4"),
        ({"heads": 0}, "at least 1"),
        ({"layers": 2.5}, "whole number"),
        ({"layers": True}, "whole number"),
        ({"dropout": 1}, "below 1"),
        ({"learning_rate": "nan"}, "a number"),
        ({"minutes": "inf"}, "a number"),
        ({"clip": None}, "a number"),
        ({"norm": "both"}, "post or pre"),
        ({"tie_embeddings": "maybe"}, "true or false"),
        ({"steps": 0}, "no length"),
        ({"steps": 5, "minutes": 1}, "Choose one"),
    ],
)
def test_bad_settings_name_the_cause(changes, message):
    with pytest.raises(InputError, match=message):
        PRESETS["tiny"].changed(changes)


def test_defaults_grow_with_the_corpus():
    sizes = 200, 30_000, 4_500_000
    small, middling, large = (default_settings(pairs, 12 * pairs).flat() for pairs in sizes)
    for key in ("vocab_size", "layers", "batch_tokens", "steps"):
        assert small[key] < middling[key] < large[key]
    assert small["dropout"] > middling["dropout"] and middling["d_model"] < large["d_model"]

import numpy as np

from lessons.tools.marking import expect, require
from minitfm.ops.heads import split_heads

ASKED = {"join_heads", "joined_product", "blend"}


def band(time, window):
    return np.tri(time, dtype=bool) & ~np.tri(time, k=-window, dtype=bool)


def check_join_heads(answer):
    """join_heads undoes split_heads."""
    for shape, heads in [((1, 3, 4), 2), ((2, 5, 12), 3), ((1, 1, 4), 1)]:
        x = np.arange(np.prod(shape)).reshape(shape)
        split = split_heads(x, heads)
        mistakes = {
            "The shape is right, but tokens are mixed. Swap axes first.": split.reshape(shape),
        }
        expect("join_heads(split_heads(x))", answer.join_heads(split), x, mistakes=mistakes)


def check_window(answer):
    """Four tokens with a window of two."""
    got = answer.window_mask(4, 2)
    mistakes = {
        "It is upside down: True means that a token may attend.": ~band(4, 2),
        "This looks ahead. Rows are queries, and columns are keys.": band(4, 2).T,
        "The window is one too wide. It includes the token itself.": band(4, 3),
        "The window must be causal too: nobody may look ahead.": band(4, 2) | band(4, 2).T,
    }
    expect("window_mask(4, 2)", got, band(4, 2), mistakes=mistakes)
    require(np.asarray(got).dtype == bool, "A mask holds True and False, not numbers.")


def check_extremes(answer):
    """A window of one is the diagonal, and a very wide one is the causal mask."""
    for time, window in [(5, 1), (5, 9), (1, 1)]:
        got = answer.window_mask(time, window)
        expect(f"window_mask({time}, {window})", got, band(time, window))


def check_other_windows(answer):
    """Longer texts, with windows in between."""
    for time, window in [(7, 3), (6, 5), (12, 4)]:
        got, hint = answer.window_mask(time, window), "A full row allows exactly `window` keys."
        expect(f"window_mask({time}, {window})", got, band(time, window), hint)

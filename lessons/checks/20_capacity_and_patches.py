import numpy as np

from lessons.tools.marking import expect
from minitfm import Tensor
from minitfm.models.vision import patches


def choices(*tokens, experts=4):
    """Each token is written as the digits of the experts that it chose."""
    return np.array([[str(expert) in token for expert in range(experts)] for token in tokens])


ONE_EACH = choices(*"010020010013")
TWO_EACH = choices("01", "02", "01", "13", "01", "03", "01", "02", "01", "01")


def first(is_chosen, capacity):
    return is_chosen & (is_chosen.cumsum(0) <= capacity)


def try_capacity(answer, is_chosen, factor, mistakes):
    count, experts = is_chosen.sum(), is_chosen.shape[1]
    capacity = int(np.ceil(factor * count / experts))
    got = answer.within_capacity(is_chosen.copy(), factor)
    wanted = first(is_chosen, capacity)
    mistakes = {
        **{advice: first(is_chosen, wrong) for advice, wrong in mistakes.items()},
        "A full expert accepted one token too many.": first(is_chosen, capacity + 1),
        "An expert has room for one more token than that.": first(is_chosen, capacity - 1),
        "Nothing was turned away. Count down each column, along axis 0.": is_chosen,
        "An expert can accept only a token that chose it.": is_chosen.cumsum(0) <= capacity,
        "Those are the choices that were turned away. Return the others.": is_chosen & ~wanted,
        "Accept the first tokens, not the last.": first(is_chosen[::-1], capacity)[::-1],
        "A token that one expert turns away may still go to its other expert.": (
            wanted & (wanted == is_chosen).all(1, keepdims=True)
        ),
    }
    hint = f"There are {count} choices and {experts} experts, so the capacity is {capacity}."
    expect(f"The accepted choices, with factor={factor},", got, wanted, hint, mistakes)


def check_one_choice_each(answer):
    """Twelve tokens that choose one expert each."""
    try_capacity(answer, ONE_EACH, 1.0, {})


def check_two_choices_each(answer):
    """Ten tokens that choose two experts each."""
    try_capacity(
        answer, TWO_EACH, 1.0, {"Divide the number of choices, not the number of tokens.": 3}
    )


def check_the_factor(answer):
    """Other factors, and capacities that have to be rounded."""
    try_capacity(answer, ONE_EACH, 2.0, {"Multiply the capacity by `factor`.": 3})
    try_capacity(answer, TWO_EACH, 1.25, {"Round the capacity up, not down or to the nearest.": 6})
    last = "Round once, after multiplying by `factor`."
    try_capacity(answer, TWO_EACH[:9], 1.25, {last: 7, f"{last} Round up.": 5})


def check_other_sizes(answer):
    """Six experts, of which two are never chosen, and a factor below 1."""
    is_chosen = choices(*["015"] * 9, *["025"] * 3, experts=6)
    count = "Take the number of experts from the shape of `is_chosen`, and count the idle ones too."
    try_capacity(answer, is_chosen, 1.0, {count: 9, "A token may choose more than two.": 4})
    try_capacity(answer, is_chosen, 0.5, {"The factor may be below 1.": 6})


def try_unpatch(answer, shape, side):
    batch, channels, height, width = shape
    images = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    cut, down, across = patches(Tensor(images), side).numpy(), height // side, width // side

    def joined(sizes, order):
        return cut.reshape(batch, *sizes).transpose(0, *order).reshape(shape)

    usual = down, across, channels, side, side
    mistakes = {
        "A reshape alone cannot do it. Split the axes, reorder them, and then join them.": cut,
        "The rows and the columns of patches are exchanged. Check the order of your axes.": (
            joined((across, down, channels, side, side), (3, 2, 4, 1, 5))
        ),
        "Each patch is mirrored: its rows and columns are exchanged.": (
            joined(usual, (3, 1, 5, 2, 4))
        ),
        "Within a patch the channel comes first: [channels, side, side].": (
            joined((down, across, side, side, channels), (5, 1, 3, 2, 4))
        ),
        "The height and the width are exchanged where you count the patches.": (
            joined((across, down, channels, side, side), (3, 1, 4, 2, 5))
        ),
    }
    mistakes = {advice: wrong.reshape(shape) for advice, wrong in mistakes.items()}
    hint = (
        "Before the last reshape, the axes should be [batch, channels, row of patches, "
        "row within a patch, column of patches, column within a patch]."
    )
    got = answer.unpatch(cut.copy(), side, height, width)
    expect("The array of images", got, images, hint, mistakes)


def check_a_grey_image(answer):
    """One grey image of 6 × 6 pixels, in patches of 2 × 2."""
    try_unpatch(answer, (1, 1, 6, 6), 2)


def check_colour(answer):
    """A batch of two images with three channels."""
    try_unpatch(answer, (2, 3, 8, 8), 2)


def check_a_wide_image(answer):
    """Images that are wider than they are high, in larger patches."""
    try_unpatch(answer, (2, 2, 6, 12), 3)

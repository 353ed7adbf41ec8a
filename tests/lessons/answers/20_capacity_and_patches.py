CAPACITY = "np.ceil(factor * is_chosen.sum() / is_chosen.shape[1])"
ACCEPTED = "return is_chosen & (place_in_queue <= capacity)"
ORDER = "transpose(0, 3, 1, 4, 2, 5)"
JOINED = f"return squares.{ORDER}.reshape(batch, -1, height, width)"

WRONG = [
    ("<= capacity", "< capacity", "room for one more"),
    ("cumsum(axis=0)", "cumsum(axis=0) - 1", "one token too many"),
    ("cumsum(axis=0)", "cumsum(axis=1)", "along axis 0"),
    ("is_chosen.cumsum(axis=0)", "is_chosen[::-1].cumsum(axis=0)[::-1]", "the first tokens"),
    (ACCEPTED, "return place_in_queue <= capacity", "only a token that chose it"),
    ("<= capacity", "> capacity", "Return the others"),
    ("is_chosen.sum()", "len(is_chosen)", "not the number of tokens"),
    ("factor * is_chosen", "is_chosen", "by `factor`"),
    ("np.ceil", "np.round", "Round the capacity up"),
    (CAPACITY, "np.ceil(factor * np.ceil(is_chosen.sum() / is_chosen.shape[1]))", "Round once"),
    ("is_chosen.shape[1]", "4", "from the shape"),
    ("is_chosen.shape[1]", "is_chosen.any(0).sum()", "the idle ones"),
    ("factor * is_chosen", "max(factor, 1) * is_chosen", "below 1"),
    (ACCEPTED, "is_chosen &= place_in_queue <= capacity\n    return is_chosen", "changes what"),
    (f".{ORDER}", "", "A reshape alone"),
    (ORDER, "transpose(0, 3, 2, 4, 1, 5)", "rows and the columns of patches"),
    (ORDER, "transpose(0, 3, 1, 5, 2, 4)", "mirrored"),
    ("-1, side, side", "side, side, -1", ORDER, "transpose(0, 5, 1, 3, 2, 4)", "channel comes"),
    ("height // side, width // side", "width // side, height // side", "height and the width"),
]
RIGHT = [
    (
        ACCEPTED,
        """accepted = np.zeros_like(is_chosen)
    for expert, column in enumerate(is_chosen.T):
        accepted[np.flatnonzero(column)[: int(capacity)], expert] = True
    return accepted""",
    ),
    (
        JOINED,
        """rows = [np.concatenate(list(row), -1) for row in np.moveaxis(squares, 0, 2)]
    return np.concatenate(rows, -2)""",
    ),
    (  # cutting an image of pixel numbers shows where each pixel went
        JOINED,
        """from minitfm import Tensor
    from minitfm.models import vision
    numbers = np.arange(patches.size, dtype=float).reshape(batch, -1, height, width)
    went = vision.patches(Tensor(numbers), side).data.ravel()
    return patches.ravel()[went.argsort()].reshape(numbers.shape)""",
    ),
]
HARMLESS = {
    "unpatch: ight // side, width // side, -1 → 2": "reshape works out any negative size",
    "unpatch: , 1, 4, 2, 5).reshape(batch, -1 → 2": "reshape works out any negative size",
}

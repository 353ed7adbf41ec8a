"""The errors that a user can put right, and advice that several of them share."""

import math
from pathlib import Path


class InputError(ValueError):
    """A file, setting or argument is at fault. The message names the cause and what to do.

    The command line prints it with no traceback and exits with status 2.
    """


class RunStopped(InputError):
    """The machine stopped a run, whose folder holds its last save."""

    def __init__(self, cause: str, folder: Path) -> None:
        super().__init__(f"{cause} To go on, train again with --out {folder} --resume.")
        self.cause, self.folder = cause, folder


class GradientError(AssertionError):
    """Backward and finite differences disagree."""


def misshapen(position: int, wanted: tuple[int, ...], given: tuple[int, ...]) -> str:
    """What to say of a gradient that has not its argument's shape."""
    if sorted(given) == sorted(wanted):
        hint = "It is transposed"
    elif math.prod(given) > math.prod(wanted):
        hint = "It is not summed over the places where that argument was used"
    else:
        hint = "Every element needs its own"
    return f"argument {position} is {wanted}, but backward gave it a gradient of {given}. {hint}."


def misfit(name: str, needed: tuple[int, ...] | str, given: tuple[int, ...] | str) -> str:
    """What to say of a stored weight that has not the shape which the model needs."""
    hint = "Use the settings and the code that they were saved with"
    if needed == given[::-1]:
        hint = "If they are PyTorch's, transpose every Linear's weight, the square ones too"
    return (
        f"the weights do not fit the model: for {name} it needs {needed} but was given {given}. "
        f"{hint}."
    )

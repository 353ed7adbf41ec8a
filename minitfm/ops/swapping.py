"""An entry for the table of forms that replaces an op only in the calls that suit it."""

from collections.abc import Callable
from typing import Any

from minitfm.autograd import Op, Tensor, op


def swapped_if(suits: Callable[..., bool], usual: Op, other: Op) -> Callable[..., Tensor]:
    """`suits` is given the arguments of each call."""
    usual = op(usual.on_arrays)  # the same op again, which the table will not replace

    def either(*arguments: Any, **settings: Any) -> Tensor:
        return (other if suits(*arguments, **settings) else usual)(*arguments, **settings)

    return either

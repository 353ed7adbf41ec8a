"""The same optimizers under other names, each of which is only a set of defaults."""

from collections.abc import Iterable
from typing import Any

from minitfm.aliases import with_aliases
from minitfm.optim.optimizers import SGD, Adam


class AdamW(Adam):
    """Weight decay shrinks every parameter directly (Loshchilov and Hutter 2019)."""

    decays = "all"

    @with_aliases
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay)


class PaperAdam(Adam):
    """`minitfm.Adam`, which has the paper's constants (§5.3)."""

    decays = "matrices"

    @with_aliases
    def __init__(
        self,
        parameters: Iterable[Any],
        learning_rate: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.98),
        epsilon: float = 1e-9,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(parameters, learning_rate, betas, epsilon, weight_decay)


class PlainSGD(SGD):
    """`minitfm.SGD`, which has no momentum."""

    decays = "matrices"

    @with_aliases
    def __init__(
        self, parameters: Iterable[Any], learning_rate: float, weight_decay: float = 0.0
    ) -> None:
        super().__init__(parameters, learning_rate, weight_decay=weight_decay)

"""Building a model whose weights are about to be read from a file."""

from typing import Any

import numpy as np


class SkipInit(np.random.Generator):
    """Given in place of a seed, it draws only zeros, which take neither time nor memory.

    The system provides the pages of a large array of zeros only when they are first written.
    """

    def __init__(self) -> None:
        super().__init__(np.random.PCG64(0))

    def normal(self, loc: Any = 0, scale: Any = 1, size: Any = ()) -> Any:
        return np.zeros(size, np.float32)

    def uniform(self, low: Any = 0, high: Any = 1, size: Any = ()) -> Any:
        return np.zeros(size, np.float32)

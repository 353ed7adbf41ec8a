"""A batch for timing a step, where the words do not matter."""

import numpy as np

from minitfm.data.batching import Batch
from minitfm.special_tokens import END, START


def synthetic_batch(sentences: int, length: int, vocab_size: int, seed: int = 0) -> Batch:
    """Random words, with `length` tokens to read and as many to predict in every sentence."""
    rng = np.random.default_rng(seed)
    source, target = (rng.integers(END + 1, vocab_size, (sentences, length + n)) for n in (0, 1))
    source[:, -1], target[:, 0], target[:, -1] = END, START, END
    return Batch(source, target)

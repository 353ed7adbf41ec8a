"""Initialises the embeddings from co-occurrence counts, so that related subwords begin close.

"dog" and "Hund" turn up in the same pairs of sentences, beside "grass" and "rennt". Counting that
takes a second or two, and a model that starts from random rows spends many steps to learn it.
"""

import numpy as np
from numpy.random import Generator

from minitfm.backend import to_device
from minitfm.data.batching import Examples
from minitfm.nn import Module

MOST_MEETINGS = 5e7  # of two subwords. Counting stops there, however large the corpus is
MOST_COUNTS = 2**24  # a large vocabulary has more pairs of subwords, so they share columns
TOKENS_AT_ONCE, LONGEST = 4096, 128  # of a longer sentence, only the start is counted
COUNTED_SHARE = 0.8  # of a row's variance. The rest stays random, to tell near neighbours apart


def company(examples: Examples, vocab_size: int, rng: Generator) -> np.ndarray:
    """[subwords, subwords]: how often two are in one pair of sentences, on either side of it."""
    columns = min(vocab_size, MOST_COUNTS // vocab_size)
    counts, meetings = np.zeros(vocab_size * columns, np.float32), 0
    for rows in examples.epoch(TOKENS_AT_ONCE, rng):
        ids = np.hstack([side[:, :LONGEST] for side in examples.batch(rows)])
        real = ~np.isin(ids, (examples.pad, examples.start, examples.end))
        places = ids[:, :, None] * columns + ids[:, None, :] % columns
        np.add.at(counts, places[real[:, :, None] & real[:, None, :]], np.float32(1))
        if (meetings := meetings + places.size) > MOST_MEETINGS:
            break
    return counts.reshape(vocab_size, columns)


def affinity(counts: np.ndarray) -> np.ndarray:
    """ln(how often two meet / how often they would by chance), or 0 if that is less.

    This is positive pointwise mutual information, which word2vec factors without ever forming it
    (Levy and Goldberg 2014).
    """
    by_chance = np.outer(counts.sum(1), counts.sum(0) / counts.sum())
    return np.log(np.maximum(counts / np.maximum(by_chance, 1e-9), 1))


def shortened(matrix: np.ndarray, width: int, rng: Generator) -> np.ndarray:
    """Each row in `width` numbers, along the directions in which the rows differ most.

    Multiplying by MᵀM again and again turns random directions toward those (power iteration).
    """
    matrix = matrix - matrix.mean(0)
    directions = rng.standard_normal((matrix.shape[1], width), np.float32)
    for _ in range(3):
        directions = np.linalg.qr(matrix.T @ (matrix @ directions)).Q
    u, s, _ = np.linalg.svd(matrix @ directions, full_matrices=False)
    return np.pad(u * np.sqrt(s), [(0, 0), (0, width - len(s))])  # √ evens the directions out


def start_from_counts(model: Module, examples: Examples, vocab_size: int, seed: int) -> int:
    """Mixes the counted rows into the model's random ones, and leaves their length as it was.

    Returns how many tables it changed.
    """
    rng, changed = np.random.default_rng(seed), 0
    affinities = affinity(company(examples, vocab_size, rng))
    for name, table in model.named_parameters():
        if not name.endswith("embedding.table") or len(table) != vocab_size:
            continue
        rows = shortened(affinities, table.shape[1], rng)
        rows *= affinities.any(1, keepdims=True)  # a subword that was never met stays random
        rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
        random = table.numpy()
        rows *= np.linalg.norm(random, axis=1, keepdims=True)
        share = COUNTED_SHARE * rows.any(1, keepdims=True).astype(rows.dtype)
        mixed = np.sqrt(share) * rows + np.sqrt(1 - share) * random
        table.data[...] = to_device(mixed, table.device)
        changed += 1
    return changed

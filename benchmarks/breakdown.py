"""Where the time of a beam search goes, by a timer around each part of it."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from unittest import mock

from threadpoolctl import threadpool_limits

import minitfm
from benchmarks.decoding import BEAM
from benchmarks.turns import timed
from minitfm import nn, ops
from minitfm.decoding import next_token, search
from minitfm.machine import reuse_freed_memory
from minitfm.ops.basic import add

PARTS = {  # the functions that make up each, as an owner and a name. None calls another
    "the layers' matrix products": [(ops.linear, "on_arrays")],
    "the output layer's matrix product": [],  # the same function, told apart below
    "log-softmax and top-k": [(next_token, "to_log_probabilities"), (search, "best_extensions")],
    "attention": [(ops.attention, "on_arrays")],
    "the KV cache": [(nn.KVCache, name) for name in ("extend", "select", "select_sentences")],
    "LayerNorm, ReLU and sums": [(each, "on_arrays") for each in (ops.layer_norm, ops.relu, add)],
}


def beam_search_breakdown() -> dict[str, float]:
    """The seconds in each part, on one core, for Multi30k's validation sentences."""
    translator, spent = minitfm.load(), Counter(dict.fromkeys(PARTS, 0.0))
    lines = list(minitfm.load_corpus("multi30k").val.sources)
    vocab_size = len(translator.tokenizer)

    def with_timer(part: str, function: Callable) -> Callable:
        def timed_function(*arguments: object) -> object:
            seconds, result = timed(function, *arguments)
            is_output = part.endswith("products") and result[0].shape[-1] == vocab_size
            spent["the output layer's matrix product" if is_output else part] += seconds
            return result

        return timed_function

    reuse_freed_memory()
    with ExitStack() as patches, threadpool_limits(1):
        patches.enter_context(mock.patch("minitfm.parallel.threads.MOST_THREADS", 1))
        for part, places in PARTS.items():
            for owner, name in places:
                replacement = with_timer(part, getattr(owner, name))
                patches.enter_context(mock.patch.object(owner, name, replacement))
        total, _ = timed(lambda: translator.translate(lines, BEAM, split=False))
    spent["Python between those, and the rest"] = total - spent.total()
    return {part: round(seconds, 3) for part, seconds in spent.items()}

"""A model as the step function that search and sampling need, with and without the KV cache.

Ids below `reserved`, such as PAD and START, are never written.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minitfm.backend import Array, to_device, to_numpy
from minitfm.context import no_grad
from minitfm.decoding.processors import LogitsProcessor
from minitfm.decoding.search import Step
from minitfm.errors import InputError
from minitfm.models import LanguageModel, Transformer
from minitfm.models.contract import can_cache, logits_of
from minitfm.models.layers import Memory
from minitfm.nn import KVCache
from minitfm.ops.activations import to_log_probabilities
from minitfm.special_tokens import END
from minitfm.tensors.tensor import Tensor


def next_log_p(logits: Tensor, reserved: int = END) -> Array:
    """It overwrites the logits, [rows, vocabulary]."""
    to_log_probabilities(logits.data)
    logits.data[:, :reserved] = -np.inf
    return logits.data


def processed(logits: Tensor, ids: Array, processor: LogitsProcessor) -> Tensor:
    """The logits as a rule would have them. It is given NumPy's arrays."""
    if processor is None:
        return logits
    new = np.asarray(processor(np.array(to_numpy(ids)), logits.numpy()))
    if new.shape != logits.shape or not np.isfinite(new.max(1)).all():
        raise InputError(
            f"a logits processor must return logits of the shape that it is given, {logits.shape}, "
            "with no NaN and no +inf. It may rule a token out with -inf, but not all in a row."
        )
    return Tensor(to_device(new.astype(logits.dtype), logits.device))


def forward_step(
    model: Any, source: Array, reserved: int = END, processor: LogitsProcessor = None
) -> Step:
    """Needs only `forward`, and so runs the whole model over the whole prefix each time."""
    source = to_numpy(source)

    @no_grad()
    def step(prefixes: Array, parents: Array) -> Array:
        nonlocal source
        source = source[parents]
        logits = Tensor(logits_of(model, source, prefixes).data[:, -1].copy())
        return next_log_p(processed(logits, prefixes, processor), reserved)

    return step


@no_grad()
def uncached_step(model: Transformer, source: Array) -> Step:
    """Encodes once, and decodes the whole prefix each time: n tokens cost n²/2 positions."""
    memory = model.encode(source)

    @no_grad()
    def step(prefixes: Array, parents: Array) -> Array:
        nonlocal memory
        memory = Memory(memory.states[parents], memory.mask[parents])
        return next_log_p(model.logits(model.decode(prefixes, memory)[:, -1]))

    return step


@no_grad()
def cached_step(
    model: Transformer,
    source: Array,
    capacity: int,
    reserved: int = END,
    processor: LogitsProcessor = None,
) -> Step:
    """Runs the decoder over the newest token alone. `capacity` is the most steps to be taken."""
    if not can_cache(model):
        return forward_step(model, source, reserved, processor)
    memory, cache = model.encode(source), KVCache(capacity)
    rows_each = 1  # how many rows each sentence had in the last step; they share one row of memory

    @no_grad()
    def step(prefixes: Array, parents: Array) -> Array:
        nonlocal memory, rows_each
        sentences = parents // rows_each  # the row of memory that each prefix reads
        rows_each = int((sentences == sentences[0]).sum())  # all have as many as the first
        kept = sentences[::rows_each]
        if len(kept) < len(memory.mask):  # some sentences are done
            memory = Memory(memory.states[kept], memory.mask[kept])
            cache.select_sentences(kept)
        cache.select(parents)
        logits = model.logits(model.decode(prefixes[:, -1:], memory, cache)[:, -1])
        return next_log_p(processed(logits, prefixes, processor), reserved)

    return step


def prompted_step(
    model: LanguageModel,
    prompt: Sequence[int],
    steps: int,
    reserved: int = 0,
    begun: KVCache | None = None,
    processor: LogitsProcessor = None,
    opening: int = 0,
) -> Step:
    """Start the search from the prompt's last token. `begun` may hold the start of the prompt.

    The prompt is read in one pass, and after it only the newest token. When the context is full,
    the older half of the text is forgotten and the newer half is read again, from position 0.
    The first `opening` tokens, with which the model expects any text to begin, are never forgotten.
    """
    context, is_cached, cache = model.config.context, can_cache(model), begun or KVCache(0)
    cache.capacity = min(len(prompt) + steps, context)
    is_first = True

    @no_grad()
    def step(prefixes: Array, parents: Array) -> Array:
        nonlocal is_first
        before = np.tile(np.array(prompt[:-1], int), (len(prefixes), 1))
        text = np.hstack([before, to_numpy(prefixes)])
        if not is_first and 0 < cache.length < context:
            unread = text[:, -1:]
            cache.select(parents)
        elif cache.length == context or text.shape[1] > context:
            kept = max((context // 2 if is_cached else context) - opening, 1)
            unread, cache.length = np.hstack([text[:, :opening], text[:, -kept:]]), 0
        else:
            unread = text[:, cache.length :]
        is_first = False
        if is_cached:
            logits = model.logits(model.decode(unread, cache)[:, -1])
        else:  # it reads all that fits, every time
            logits = Tensor(logits_of(model, unread).data[:, -1].copy())
        return next_log_p(processed(logits, text, processor), reserved)

    return step

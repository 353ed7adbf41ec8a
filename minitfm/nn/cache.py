"""The KV cache. Earlier tokens cannot see later ones, so their keys and values never change.

Decoding therefore computes each of them once and keeps it here. The search owns the cache and
lends it to the layers, which keep no state of their own.
"""

from typing import Any

import numpy as np

from minitfm.backend import Array, array_module, to_numpy
from minitfm.nn.module import Module
from minitfm.tensors.tensor import Tensor


class KVCache:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity  # the most tokens that a row can hold
        self.length = 0  # the tokens held so far; the model adds to this after its last layer
        self.growing: dict[tuple[Module, str], Array] = {}  # self-attention's: for each hypothesis
        self.fixed: dict[Module, tuple[Tensor, Tensor]] = {}  # cross-attention's: for each sentence

    def extend(self, layer: Module, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Stores a layer's keys and values for the new tokens, and returns those of all tokens."""
        return self._extended((layer, "keys"), keys), self._extended((layer, "values"), values)

    def _extended(self, name: tuple[Module, str], new: Tensor) -> Tensor:
        (rows, time, width), xp = new.shape, array_module(new.data)
        stop = self.length + time
        if stop > self.capacity:
            raise ValueError(f"this cache holds {self.capacity} tokens, not {stop}: make it larger")
        stored = self.growing[name] if self.length else new.data[:, :0]
        if stop > stored.shape[1]:  # with a little room to spare, so that few steps must do this
            larger = xp.empty((rows, min(stop + stop // 4 + 3, self.capacity), width), new.dtype)
            larger[:, : self.length] = stored[:, : self.length]
            self.growing[name] = stored = larger
        stored[:, self.length : stop] = new.data
        return Tensor(stored[:, :stop])

    def attend_to_memory(self, layer: Any, x: Tensor, memory: Tensor, mask: Array) -> Tensor:
        """A beam is several translations of one sentence: so, more queries for the same keys."""
        if layer not in self.fixed:
            self.fixed[layer] = layer.key(memory), layer.value(memory)
        keys, values = self.fixed[layer]
        if len(x) == len(keys):
            return layer.attend(layer.query(x), keys, values, mask)
        queries = layer.query(x.reshape(len(keys), -1, x.shape[-1]))
        return layer.attend(queries, keys, values, mask).reshape(*x.shape)

    def select(self, rows: Array) -> None:
        """Keeps these rows, in this order: the hypotheses that the search goes on with."""
        rows = to_numpy(rows)
        for name, stored in self.growing.items():
            if not np.array_equal(rows, np.arange(len(stored))):  # else they are in place
                self.growing[name] = stored[rows]

    def select_sentences(self, kept: Array) -> None:
        """Keeps what was read from these source sentences."""
        self.fixed = {layer: (k[kept], v[kept]) for layer, (k, v) in self.fixed.items()}

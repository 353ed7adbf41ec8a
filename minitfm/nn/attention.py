"""Multi-head attention (§3.2.2), and the two ways in which the model uses it (§3.2.3)."""

from numpy.random import Generator

from minitfm import ops
from minitfm.backend import Array
from minitfm.nn.cache import KVCache
from minitfm.nn.layers import Linear
from minitfm.nn.module import Module
from minitfm.tensors.tensor import Tensor


class MultiHeadAttention(Module):
    """Concat(head₁, ..., headₕ) Wᴼ, where headᵢ = Attention(xWᵢQ, cWᵢK, cWᵢV) for a context c.

    The heads' small matrices stand side by side in one large one, so one product serves them all.
    """

    def __init__(
        self,
        d_model: int,
        heads: int,
        rng: Generator | None = None,
        scaled: bool = True,
        *,
        d_head: int = 0,  # the paper's d_v; 0 is d_model / heads
        d_key: int = 0,  # its d_k; 0 is d_head
        kv_heads: int = 0,  # with fewer than `heads`, a group of heads shares its keys and values
        bias: bool = True,
    ) -> None:
        if d_model % heads and not d_head:
            raise ValueError(f"{heads} heads cannot share a width of {d_model}: pick a divisor")
        d_head = d_head or d_model // heads
        d_key = d_key or d_head
        self.heads, self.kv_heads = heads, kv_heads or heads
        self.scale = d_key**-0.5 if scaled else 1.0
        self.query = Linear(d_model, heads * d_key, rng, bias)
        self.key = Linear(d_model, self.kv_heads * d_key, rng, bias)
        self.value = Linear(d_model, self.kv_heads * d_head, rng, bias)
        self.output = Linear(heads * d_head, d_model, rng, bias)

    def attend(self, q: Tensor, k: Tensor, v: Tensor, mask: Array | None, *bias: Tensor) -> Tensor:
        if (group := self.heads // self.kv_heads) > 1:
            k, v = (ops.repeat_heads(x, self.kv_heads, group) for x in (k, v))
        return self.output(ops.attention(q, k, v, mask, self.heads, self.scale, *bias))


class SelfAttention(MultiHeadAttention):
    """A sentence looks at itself. Later models mark word order here: see positions.py."""

    rotary: Module | None = None  # Llama's way: it turns the queries and keys
    relative: Module | None = None  # T5's way: it gives a bias for the scores

    def forward(self, x: Tensor, mask: Array = None, cache: KVCache | None = None) -> Tensor:
        q, k, v = self.query(x), self.key(x), self.value(x)
        if self.rotary:
            q, k = (self.rotary(each, cache.length if cache else 0) for each in (q, k))
        if cache:
            k, v = cache.extend(self, k, v)
        if self.relative:
            return self.attend(q, k, v, mask, self.relative(q.shape[1], k.shape[1]))
        return self.attend(q, k, v, mask)


class CrossAttention(MultiHeadAttention):
    """The translation looks at `memory`, the encoder's reading of the source."""

    def forward(
        self, x: Tensor, memory: Tensor, mask: Array = None, cache: KVCache | None = None
    ) -> Tensor:
        if cache:  # the same, but it projects the memory only once
            return cache.attend_to_memory(self, x, memory, mask)
        if len(memory) not in (1, len(x)):
            raise ValueError(f"{len(x)} targets and {len(memory)} sources: give each its own")
        return self.attend(self.query(x), self.key(memory), self.value(memory), mask)

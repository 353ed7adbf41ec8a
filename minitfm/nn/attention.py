"""Multi-head attention (§3.2.2), and the two ways in which the model uses it (§3.2.3)."""

from numpy.random import Generator

from minitfm import ops
from minitfm.autograd import Tensor
from minitfm.backend import Array
from minitfm.nn.cache import KVCache
from minitfm.nn.layers import Linear
from minitfm.nn.module import Module


class MultiHeadAttention(Module):
    """Concat(head₁, ..., headₕ) Wᴼ, where headᵢ = Attention(xWᵢQ, cWᵢK, cWᵢV) for a context c.

    The heads' small matrices stand side by side in one large one, so one product serves them all.
    """

    def __init__(self, d_model: int, heads: int, rng: Generator, scaled: bool = True) -> None:
        if d_model % heads:
            raise ValueError(f"{heads} heads cannot share a width of {d_model}: pick a divisor")
        self.query = Linear(d_model, d_model, rng)
        self.key = Linear(d_model, d_model, rng)
        self.value = Linear(d_model, d_model, rng)
        self.output = Linear(d_model, d_model, rng)
        self.heads = heads
        self.scale = (d_model // heads) ** -0.5 if scaled else 1.0

    def attend(self, x: Tensor, keys: Tensor, values: Tensor, mask: Array | None) -> Tensor:
        return self.output(ops.attention(self.query(x), keys, values, mask, self.heads, self.scale))


class SelfAttention(MultiHeadAttention):
    """A sentence looks at itself."""

    def forward(self, x: Tensor, mask: Array = None, cache: KVCache | None = None) -> Tensor:
        keys, values = self.key(x), self.value(x)
        if cache is not None:
            keys, values = cache.extend(self, keys, values)
        return self.attend(x, keys, values, mask)


class CrossAttention(MultiHeadAttention):
    """The translation looks at `memory`, the encoder's reading of the source."""

    def forward(
        self, x: Tensor, memory: Tensor, mask: Array = None, cache: KVCache | None = None
    ) -> Tensor:
        known = {} if cache is None else cache.fixed
        if self not in known:
            known[self] = self.key(memory), self.value(memory)
        keys, values = known[self]
        if len(x) == len(keys):
            return self.attend(x, keys, values, mask)
        if cache is None and len(keys) > 1:
            raise ValueError(f"{len(x)} targets and {len(keys)} sources: give each target its own")
        # A beam is several translations of one sentence: so many more queries for the same keys.
        queries = x.reshape(len(keys), -1, x.shape[-1])
        return self.attend(queries, keys, values, mask).reshape(*x.shape)

"""T5 (Raffel et al. 2020): both halves of Figure 1 still, made of later parts."""

from numpy.random import Generator

from minitfm import nn
from minitfm.backend import Array
from minitfm.models.config import T5Config
from minitfm.models.layers import Memory
from minitfm.models.transformer import Transformer
from minitfm.tensors.tensor import Tensor


class T5(Transformer):
    """The paper's model with other settings, and two small differences that are not settings."""

    config: T5Config

    def tables(self, rng: Generator) -> list[nn.Embedding]:
        """Both sides always read from one table, which is scaled up only to meet sinusoids."""
        config = self.config
        shape = config.vocab_size, config.d_model, rng, config.positions == "sinusoidal"
        shared = nn.Embedding(*shape)
        return [shared, shared, shared if config.tie_embeddings else nn.Embedding(*shape)]

    def decode(self, target: Array, memory: Memory, cache: nn.KVCache | None = None) -> Tensor:
        states = super().decode(target, memory, cache)
        return states * self.config.d_model**-0.5 if self.config.scale_output else states

"""The shape of a model."""

from dataclasses import dataclass
from typing import Literal

from minitfm.errors import InputError
from minitfm.validation import check_fields, setting


@dataclass(frozen=True, kw_only=True)
class TransformerConfig:
    """The defaults are the paper's base model (Table 3)."""

    vocab_size: int = setting(37_000, "subwords, shared by both languages", least=4)
    d_model: int = setting(512, "the width of every token's vector", least=1)
    heads: int = setting(8, "attention heads; must divide d_model", least=1)
    layers: int = setting(6, "layers in the encoder, and as many in the decoder", least=1)
    d_ff: int = setting(2048, "the width inside the feed-forward layer", least=1)
    dropout: float = setting(0.1, "dropout on the embeddings and each sublayer's output", below=1)
    word_dropout: float = setting(0.0, "the share of tokens hidden in training", below=1)
    norm: Literal["post", "pre"] = setting("post", "normalise after each sum, or before a sublayer")
    tie_embeddings: bool = setting(True, "one table for source, target and output, not three")
    scale_attention: bool = setting(True, "divide attention scores by √d_k")
    positions: Literal["sinusoidal", "none"] = setting("sinusoidal", "what marks word order")

    def __post_init__(self) -> None:
        check_fields(self)
        if self.d_model % self.heads:
            divisors = [str(n) for n in range(1, 33) if self.d_model % n == 0]
            raise InputError(
                f"heads={self.heads} does not divide d_model={self.d_model}. "
                f"Set heads to one of {', '.join(divisors)}."
            )

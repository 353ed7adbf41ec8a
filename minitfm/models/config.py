"""The shape of a model. Each setting picks a size or a part, and every part suits every family."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from minitfm.errors import InputError
from minitfm.fields import check_fields, setting
from minitfm.special_tokens import PAD

Positions = Literal["sinusoidal", "learned", "rotary", "relative", "none"]
Activation = Literal["relu", "gelu", "gelu_tanh", "silu", "swiglu", "geglu"]


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    """What all families have. These defaults are GPT-2's."""

    vocab_size: int = setting(50_257, "the size of the vocabulary", least=1)
    d_model: int = setting(768, "the width of every token's vector", least=1)
    heads: int = setting(12, "attention heads", least=1)
    layers: int = setting(12, "layers in the encoder, and in the decoder", least=1)
    d_ff: int = setting(3072, "the hidden width of the feed-forward layer", least=1)
    dropout: float = setting(0.1, "dropout on the embeddings and each sublayer's output", below=1)
    norm: Literal["post", "pre"] = setting("pre", "post (the paper's Add & Norm) or pre (pre-norm)")
    tie_embeddings: bool = setting(True, "share one embedding matrix between inputs and output")
    scale_attention: bool = setting(True, "divide attention scores by √d_k")
    positions: Positions = setting("learned", "sinusoidal, learned, rotary, relative or none")
    norm_type: Literal["layer", "rms"] = setting("layer", "layer for LayerNorm, rms for RMSNorm")
    activation: Activation = setting(
        "gelu_tanh", "relu, gelu, gelu_tanh, silu; gated: swiglu, geglu"
    )
    bias: bool = setting(True, "biases in the linear layers")
    d_head: int = setting(0, "the width of one head; 0 is d_model / heads")
    d_key: int = setting(0, "the width of a head's queries and keys; 0 is d_head")
    kv_heads: int = setting(0, "key-value heads, for grouped-query attention; 0 is heads")
    context: int = setting(
        1024, "the context length; a translator needs it only for learned positions", least=1
    )
    norm_epsilon: float = setting(1e-5, "the ε of LayerNorm and RMSNorm", least=1e-30)
    rotary_base: float = setting(10_000.0, "the base θ of rotary positions (RoPE)", least=1)
    rotary_stretch: float = setting(1.0, "Llama 3's RoPE scaling: its factor", least=1)
    rotary_context: int = setting(8192, "RoPE scaling: the original context length", least=1)
    rotary_slow: float = setting(1.0, "RoPE scaling: low_freq_factor")
    rotary_fast: float = setting(4.0, "RoPE scaling: high_freq_factor")
    buckets: int = setting(32, "T5's relative positions: the number of buckets", least=4)
    farthest: int = setting(128, "T5's relative positions: the maximum distance", least=3)
    experts: int = setting(0, "experts in each feed-forward layer; 0 is a dense layer")
    chosen_experts: int = setting(2, "the experts that each token is routed to (top-k)", least=1)
    switch: bool = setting(True, "with one chosen expert, use the Switch Transformer's gate")
    balance: float = setting(0.01, "the weight of the experts' load-balancing loss")

    @property
    def pad(self) -> int:
        """The id that fills a short sentence out."""
        return PAD

    @property
    def classes(self) -> int:
        """How many labels it chooses among, if it is a classifier."""
        return 0

    @property
    def key_width(self) -> int:
        return self.d_key or self.d_head or self.d_model // self.heads

    @property
    def attention(self) -> dict[str, Any]:
        """The keywords of an attention layer."""
        shape = {"d_head": self.d_head, "d_key": self.d_key, "kv_heads": self.kv_heads}
        return shape | {"scaled": self.scale_attention, "bias": self.bias}

    def __post_init__(self) -> None:
        check_fields(self)
        if not self.d_head:
            _require_divisor("heads", self.heads, "d_model", self.d_model)
        _require_divisor("kv_heads", self.kv_heads or 1, "heads", self.heads)
        if self.positions == "rotary" and self.key_width % 2:
            raise InputError(
                f"rotary positions turn pairs of numbers, and a head's keys have {self.key_width}. "
                "Make d_key, d_head or d_model / heads even."
            )
        if self.rotary_fast <= self.rotary_slow:
            raise InputError(f"rotary_fast must be more than rotary_slow={self.rotary_slow:g}.")
        if self.experts < self.chosen_experts and (self.experts, self.chosen_experts) != (0, 2):
            raise InputError(
                f"chosen_experts={self.chosen_experts} is more than experts={self.experts}. "
                "Raise experts, or leave both out for an ordinary feed-forward layer."
            )
        if self.farthest <= self.buckets // 2:
            raise InputError(f"farthest must be more than half of buckets={self.buckets}.")


def _require_divisor(name: str, value: int, whole_name: str, whole: int) -> None:
    if whole % value:
        divisors = ", ".join(str(n) for n in range(1, 33) if whole % n == 0)
        raise InputError(
            f"{name}={value} does not divide {whole_name}={whole}. Set {name} to one of {divisors}."
        )


@dataclass(frozen=True, kw_only=True)
class TransformerConfig(ModelConfig):
    """The defaults are the paper's base model (Table 3)."""

    vocab_size: int = setting(37_000, "subwords, shared by both languages", least=4)
    d_model: int = 512
    heads: int = 8
    layers: int = 6
    d_ff: int = 2048
    norm: Literal["post", "pre"] = "post"
    positions: Positions = "sinusoidal"
    activation: Activation = "relu"
    decoder_layers: int = setting(0, "layers in the decoder; 0 is as many as in the encoder")
    word_dropout: float = setting(0.0, "the fraction of input tokens replaced by <unk>", below=1)


@dataclass(frozen=True, kw_only=True)
class MarianConfig(TransformerConfig):
    pad: int = setting(PAD, "the id that fills a short sentence out")
    scale_embedding: bool = setting(True, "multiply the embeddings by √d_model")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.word_dropout:
            raise InputError("word_dropout needs a vocabulary of minitfm's own. Set it to 0.")
        if self.pad >= self.vocab_size:
            raise InputError(f"padding has id {self.pad}, which is not in the vocabulary.")


@dataclass(frozen=True, kw_only=True)
class T5Config(ModelConfig):
    decoder_layers: int = setting(0, "layers in the decoder; 0 is as many as in the encoder")
    scale_output: bool = setting(True, "divide the decoder's output by √d_model")
    word_dropout: ClassVar[float] = 0.0  # it needs the special tokens of our own vocabularies


@dataclass(frozen=True, kw_only=True)
class LanguageModelConfig(ModelConfig):
    """A decoder on its own needs nothing more."""


@dataclass(frozen=True, kw_only=True)
class EncoderConfig(ModelConfig):
    segments: int = setting(0, "the number of token type embeddings; BERT has 2")
    guesses: bool = setting(True, "whether it has a masked language modelling head")


@dataclass(frozen=True, kw_only=True)
class ClassifierConfig(EncoderConfig):
    guesses: bool = False
    labels: tuple[str, ...] = setting(("no", "yes"), "their names, which come from the data")
    pooler: bool = setting(False, "label the first token, as BERT does, and not the mean of all")

    @property
    def classes(self) -> int:
        return len(self.labels)


@dataclass(frozen=True, kw_only=True)
class VisionConfig(ModelConfig):
    """The defaults are those of ViT-Base. Its labels are all the vocabulary that it has."""

    vocab_size: int = setting(1000, "the number of labels", least=1)
    activation: Activation = "gelu"
    image_size: int = setting(224, "pixels along each side of an image", least=1)
    patch: int = setting(16, "pixels along each side of a patch", least=1)
    channels: int = setting(3, "3 for colour images, 1 for grey", least=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_divisor("patch", self.patch, "image_size", self.image_size)
        object.__setattr__(self, "context", 1 + (self.image_size // self.patch) ** 2)

    @property
    def classes(self) -> int:
        return self.vocab_size

"""What `minitfm gradcheck` checks: every op, every layer, and every parameter of whole models."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minitfm import nn, ops
from minitfm.autograd import Tensor
from minitfm.backend import to_device
from minitfm.gradcheck import Report, gradcheck
from minitfm.models import T5, Encoder, EncoderConfig, LanguageModel, LanguageModelConfig, T5Config
from minitfm.models.config import TransformerConfig
from minitfm.models.encoder import GuessingHead
from minitfm.models.parts import Layer, Parts
from minitfm.models.t5 import T5DecoderLayer
from minitfm.models.transformer import DecoderLayer, EncoderLayer, Memory, Transformer
from minitfm.ops import basic
from minitfm.ops.noise import Noise
from minitfm.ops.normal import normal_cdf

GPU_SAMPLE = 3  # each nudge waits for the device, so a GPU checks a sample and a random direction


@dataclass(frozen=True)
class Case:
    kind: str  # "op", "layer" or "model"
    name: str
    function: Callable[..., Tensor]
    inputs: tuple[Any, ...]

    def check(self, device: str = "cpu") -> Report:
        module = getattr(self.function, "__self__", self.function)
        if isinstance(module, nn.Module):
            module.to(device)
        inputs = [to_device(x, device) if isinstance(x, np.ndarray) else x for x in self.inputs]
        return gradcheck(self.function, *inputs, sample=None if device == "cpu" else GPU_SAMPLE)


def all_cases(seed: int = 0) -> list[Case]:
    rng = np.random.default_rng(seed)
    return [
        *op_cases(rng),
        *layer_cases(rng),
        *model_cases(rng),
        *later_layer_cases(rng),
        *later_model_cases(rng),
    ]


def op_cases(rng: np.random.Generator) -> list[Case]:
    def case(op: Any, *inputs: Any, note: str = "") -> Case:
        return Case("op", op.name + (f", {note}" if note else ""), op, inputs)

    def random(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape)

    x, positive = random(2, 3, 4), rng.uniform(0.5, 2, (3, 4))
    ids = np.array([[2, 2, 4], [1, 2, 0]])  # one id comes three times, and one is padding
    keys, values = random(2, 5, 4), random(2, 5, 4)
    mask = rng.random((2, 1, 3, 5)) < 0.7
    mask[0, 0, 0] = False  # a query that can see no key
    noise = Noise(rate=0.3, seed=1, site=0)
    return [
        case(basic.add, x, random(3, 1)),
        case(basic.subtract, random(1, 4), x),
        case(basic.multiply, random(2, 1, 4), random(3, 1)),
        case(basic.divide, x, positive),
        case(basic.negate, x),
        case(basic.power, positive, -1.5),
        case(basic.exp, x),
        case(basic.log, positive),
        case(basic.matmul, x, random(4, 5)),
        case(basic.matmul, random(3), x, note="vector on the left"),
        case(basic.matmul, x, random(4), note="vector on the right"),
        case(basic.sum_over, x, (0, 2)),
        case(basic.reshape, x, (4, 6)),
        case(basic.transpose, x, 0, 2),
        case(basic.index, x, (slice(None), [0, 0, 2])),
        case(basic.concatenate, positive, random(2, 4)),
        case(basic.move, x, "cpu"),
        case(ops.relu, x),
        case(ops.tanh, x),
        case(ops.sigmoid, x),
        case(ops.softmax, x),
        case(ops.softmax, random(2, 2, 3, 5), mask, note="masked"),
        case(ops.log_softmax, x),
        case(ops.linear, x, random(4, 5), random(5)),
        case(ops.embedding, random(5, 4), ids, 2.0),
        case(ops.dropout, x, noise),
        case(ops.layer_norm, x, random(4), random(4)),
        case(ops.add_norm, x, random(2, 3, 4), random(4), random(4), noise),
        case(ops.attention, x, keys, values, mask, 2),
        case(ops.cross_entropy, random(2, 3, 5), ids, ids != 0, 0.1),
        case(ops.projected_cross_entropy, x, random(5, 4), ids, ids != 0, 0.1),
        case(normal_cdf, 2 * x),
        case(ops.gelu, 2 * x),
        case(ops.gelu_tanh, 2 * x),
        case(ops.silu, 2 * x),
        case(ops.rms_norm, x, random(4)),
        case(ops.rotate, random(2, 3, 8), 4, 1, 10.0),
        case(ops.repeat_heads, x, 2, 3),
        case(ops.biased_attention, x, keys, values, random(2, 3, 5), mask, 2, 0.7),
    ]


def layer_cases(rng: np.random.Generator) -> list[Case]:
    def case(layer: nn.Module, *inputs: Any) -> Case:
        return Case("layer", type(layer).__name__, perturbed(layer, rng), inputs)

    x, memory = rng.standard_normal((2, 3, 4)), rng.standard_normal((2, 4, 4))
    ids, source = np.array([[2, 2, 4], [1, 2, 0]]), np.array([[4, 5, 4, 3], [5, 3, 0, 0]])
    causal, padding = nn.causal_mask(ids), nn.padding_mask(source)
    config = TransformerConfig(d_model=4, heads=2, d_ff=6, dropout=0.2)

    class Decoder(DecoderLayer):
        """The checker nudges arrays, so this takes the memory's two parts separately."""

        def forward(self, x: Tensor, mask: Any, states: Any, source_mask: Any = None) -> Tensor:
            return super().forward(x, mask, Memory(states, source_mask))

    return [
        case(nn.Linear(4, 5, rng), x),
        case(nn.Embedding(5, 4, rng), ids),
        case(nn.SinusoidalPositions(), x),
        case(nn.Dropout(0.3), x),
        case(nn.LayerNorm(4), x),
        case(nn.FeedForward(4, 6, rng), x),
        case(nn.SelfAttention(4, 2, rng), x, causal),
        case(nn.CrossAttention(4, 2, rng), x, memory, padding),
        case(nn.PostNorm(nn.LayerNorm(4), 0.3), x, ops.tanh),
        case(nn.PreNorm(nn.LayerNorm(4), 0.3), x, ops.tanh),
        case(EncoderLayer(config, rng), memory, padding),
        replace(case(Decoder(config, rng), x, causal, memory, padding), name="DecoderLayer"),
    ]


def model_cases(rng: np.random.Generator) -> list[Case]:
    source = np.array([[4, 5, 6, 3], [5, 3, 0, 0]])
    target = np.array([[2, 6, 6, 4, 3], [2, 5, 3, 0, 0]])
    config = TransformerConfig(vocab_size=7, d_model=4, heads=2, layers=2, d_ff=6, dropout=0.2)
    configs = {
        "Transformer, post-norm, tied": config,
        "Transformer, pre-norm, untied": replace(
            config, norm="pre", tie_embeddings=False, layers=1, word_dropout=0.3
        ),
    }
    return [
        Case("model", name, perturbed(Transformer(config), rng).loss, (source, target, 0.1))
        for name, config in configs.items()
    ]


def later_layer_cases(rng: np.random.Generator) -> list[Case]:
    def case(layer: nn.Module, *inputs: Any) -> Case:
        return Case("layer", type(layer).__name__, perturbed(layer, rng), inputs)

    x, memory = rng.standard_normal((2, 3, 4)), rng.standard_normal((2, 4, 4))
    ids, source = np.array([[2, 2, 4], [1, 2, 0]]), np.array([[4, 5, 4, 3], [5, 3, 0, 0]])
    causal, padding = nn.causal_mask(ids), nn.padding_mask(source)
    shape = nn.Heads(d_model=4, heads=4, kv_heads=2, d_head=2)
    parts = Parts(EncoderConfig(vocab_size=5, d_model=4, heads=2, d_ff=6), rng, causal=True)

    class Decoder(T5DecoderLayer):
        def forward(self, x: Tensor, mask: Any, states: Any, source_mask: Any = None) -> Tensor:
            return super().forward(x, mask, Memory(states, source_mask))

    def relative() -> nn.RelativeBias:
        return nn.RelativeBias(4, rng, causal=False, buckets=8, farthest=5)

    return [
        case(nn.UnscaledEmbedding(5, 4, rng), ids),
        case(nn.LearnedPositions(5, 4, rng), x, 1),
        case(relative(), 3, 7),
        case(nn.RMSNorm(4), x),
        case(nn.MLP(4, 6, rng), x),
        case(nn.GatedMLP(4, 6, rng), x),
        case(nn.GroupedSelfAttention(shape, rng), x, causal),
        case(nn.GroupedCrossAttention(shape, rng), x, memory, padding),
        case(nn.RotaryAttention(shape, rng), x, causal),
        case(nn.RelativeAttention(shape, rng, relative()), memory, padding),
        case(Layer(parts), x, causal),
        replace(case(Decoder(parts), x, causal, memory, padding), name="T5DecoderLayer"),
        case(GuessingHead(parts, parts.embedding()), x),
    ]


def later_model_cases(rng: np.random.Generator) -> list[Case]:
    def case(name: str, model: nn.Module, *batch: Any) -> Case:
        return Case("model", name, perturbed(model, rng).loss, (*batch, 0.1))

    ids, source = np.array([[2, 6, 6, 4, 3], [2, 5, 3, 0, 0]]), np.array([[4, 5, 6], [5, 3, 0]])
    places, wanted = np.array([[1, 4], [0, 2]]), np.array([[5, 5], [1, 3]])
    gpt: dict[str, Any] = {"vocab_size": 7, "context": 5, "d_model": 4, "heads": 2, "d_ff": 6}
    gpt |= {"layers": 1, "dropout": 0.2}
    lean = gpt | {"norm_type": "rms", "bias": False}
    llama: dict[str, Any] = lean | {"positions": "rotary", "activation": "swiglu", "kv_heads": 1}
    bert: dict[str, Any] = gpt | {"norm": "post", "activation": "gelu", "segments": 2}
    t5: dict[str, Any] = lean | {"positions": "relative", "activation": "geglu"}
    return [
        case("LanguageModel, as GPT-2", LanguageModel(LanguageModelConfig(**gpt)), ids),
        case("LanguageModel, as Llama", LanguageModel(LanguageModelConfig(**llama)), ids),
        case("Encoder, as BERT", Encoder(EncoderConfig(**bert)), ids, places, wanted),
        case("T5", T5(T5Config(**t5, buckets=4)), source, ids),
    ]


def perturbed(module: Any, rng: np.random.Generator) -> Any:
    """Gains start at 1 and biases at 0, where a backward that forgot them would still be right."""
    for parameter in module.parameters():
        parameter.data += rng.normal(0, 0.3, parameter.shape)
    return module

"""What `minitfm gradcheck` checks: every op, every layer, and every parameter of whole models."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from minitfm import nn, ops
from minitfm.backend import to_device
from minitfm.debug.gradcheck import Report, gradcheck
from minitfm.models import (
    T5,
    ClassifierConfig,
    Encoder,
    EncoderConfig,
    LanguageModel,
    LanguageModelConfig,
    Marian,
    MarianConfig,
    SequenceClassifier,
    T5Config,
    Transformer,
    TransformerConfig,
    VisionConfig,
    VisionTransformer,
)
from minitfm.models.contract import sample_inputs
from minitfm.models.encoder import GuessingHead
from minitfm.models.layers import DecoderLayer, EncoderLayer, Memory
from minitfm.models.marian import SinesThenCosines
from minitfm.models.parts import feed_forward
from minitfm.nn.experts import highest, imbalance
from minitfm.nn.lora import Adapter
from minitfm.ops import basic, extras, frozen
from minitfm.ops.chunked_attention import chunked_attention
from minitfm.ops.gelu import normal_cdf
from minitfm.ops.noise import DropoutSpec
from minitfm.ops.rotary import RopeScaling
from minitfm.tensors.functions import FUNCTIONS
from minitfm.tensors.tensor import Tensor

SOURCE = np.array([[4, 5, 6, 3], [5, 3, 0, 0]])
TARGET = np.array([[2, 6, 6, 4, 3], [2, 5, 3, 0, 0]])
HIDDEN = TARGET, np.array([[1, 4], [0, 2]]), np.array([[5, 5], [1, 3]])  # where, and what was there
LABELLED = SOURCE, SOURCE != 0, np.array([1, 0])
GPU_SAMPLE = 3  # each nudge waits for the device, so a GPU checks a sample and a random direction


@dataclass(frozen=True)
class Case:
    kind: str  # "op", "method", "layer" or "model"
    name: str
    function: Callable[..., Tensor]
    inputs: tuple[Any, ...]
    sample: int | None = None  # elements of each array to check; None is all

    def check(self, device: str = "cpu") -> Report:
        module = getattr(self.function, "__self__", self.function)
        if isinstance(module, nn.Module):
            module.to(device)

        def moved(x: Any) -> Any:
            return to_device(x, device) if isinstance(x, np.ndarray) else x

        function = self.function
        if isinstance(function, partial):
            function = partial(function, **{k: moved(x) for k, x in function.keywords.items()})
        sample = self.sample if device == "cpu" else GPU_SAMPLE
        return gradcheck(function, *map(moved, self.inputs), sample=sample)


def all_cases(seed: int = 0) -> list[Case]:
    rng = np.random.default_rng(seed)
    return [*op_cases(rng), *method_cases(rng), *layer_cases(rng), *model_cases(rng)]


def op_cases(rng: np.random.Generator) -> list[Case]:
    def case(op: Any, *inputs: Any, note: str = "", **settings: Any) -> Case:
        function = partial(op, **settings) if settings else op
        return Case("op", op.name + (f", {note}" if note else ""), function, inputs)

    def random(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape)

    x, positive = random(2, 3, 4), rng.uniform(0.5, 2, (3, 4))
    wide, tall = random(2, 1, 4), random(3, 1)  # each is stretched to meet the other
    ids = np.array([[2, 2, 4], [1, 2, 0]])  # one id comes three times, and one is padding
    keys, values = random(2, 5, 4), random(2, 5, 4)
    mask = rng.random((2, 1, 3, 5)) < 0.7
    mask[0, 0, 0] = False  # a query that can see no key
    spec = DropoutSpec(rate=0.3, seed=1, site=0)
    return [
        case(basic.add, wide, tall),
        case(basic.subtract, tall, wide),
        case(basic.multiply, wide, tall),
        case(basic.divide, wide, positive),
        case(basic.negate, x),
        case(basic.power, positive, -1.5),
        case(basic.power, tall, np.arange(4, dtype=np.int8), note="an array of exponents"),
        case(basic.exp, x),
        case(basic.log, positive),
        case(basic.matmul, x, random(4, 5)),
        case(basic.matmul, random(3), x, note="vector on the left"),
        case(basic.matmul, x, random(4), note="vector on the right"),
        case(basic.sum_over, x, (0, 2)),
        case(basic.reshape, x, (4, 6)),
        case(basic.transpose, x, 1, 2),
        case(basic.index, x, (slice(None), [0, 0, 2, -1])),
        case(basic.index, x, (1, None, slice(1, None)), note="slices"),
        case(basic.concatenate, positive, random(2, 4)),
        case(basic.move, x, "cpu"),
        case(extras.sin, x),
        case(extras.cos, x),
        case(extras.raise_to, positive, wide),
        case(extras.where, tall, wide, x > 0),
        case(extras.maximum, tall, wide),
        case(extras.max_over, x, (0, 2)),
        case(extras.cumsum, x, 1),
        case(extras.permute, x, (1, -1, 0)),
        case(extras.expand, tall, (2, 3, 4)),
        case(extras.cast, x, np.float64),
        case(extras.index_put, x, tall, (slice(None), slice(None), [0, 2])),
        case(extras.einsum, random(1, 3, 3), x, inputs=("bii", "bij"), output="bi"),
        case(ops.relu, x),
        case(ops.tanh, x),
        case(ops.sigmoid, x),
        case(ops.softmax, x),
        case(ops.softmax, random(2, 2, 3, 5), mask, note="masked"),
        case(ops.log_softmax, x),
        case(ops.linear, x, random(4, 5), random(5)),
        case(ops.linear, x, random(4, 5), note="no bias"),
        case(ops.embedding, random(5, 4), ids, 2.0),
        case(ops.dropout, x, spec),
        case(ops.layer_norm, x, random(4), random(4)),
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
        case(ops.attention, x, keys, random(2, 5, 6), mask, 2, 0.7, random(2, 3, 5), note="biased"),
        case(ops.rotate, random(2, 3, 8), 4, 1, 10.0, RopeScaling(4, 30), note="stretched"),
        case(frozen.frozen_linear, x, weight=random(4, 5), bias=random(5)),
        case(
            frozen.frozen_projected_cross_entropy, x, table=random(5, 4), targets=ids, mask=ids != 0
        ),
        case(chunked_attention, x, keys, random(2, 5, 6), mask, 2, 0.7, 2),
        case(chunked_attention, keys, values, -keys, np.tri(5, dtype=bool), size=2, note="causal"),
    ]


def method_cases(rng: np.random.Generator) -> list[Case]:
    """A tensor's methods have no backward of their own, but one could still let a gradient drop."""
    x, other = rng.uniform(0.5, 2, (2, 2, 1, 3))
    calls: dict[str, tuple[Any, ...]] = {
        **dict.fromkeys(("contiguous", "squeeze", "flatten", "clone", "tril", "triu"), ()),
        **dict.fromkeys(("sqrt", "rsqrt", "abs", "sin", "cos", "tanh", "sigmoid", "relu"), ()),
        **dict.fromkeys(("gelu", "square", "norm", "max", "min"), ()),
        **dict.fromkeys(("var", "std", "cumsum", "logsumexp", "softmax", "log_softmax"), (0,)),
        **dict.fromkeys(("maximum", "minimum", "pow"), (other,)),
        **{"view": (3, 2), "permute": (2, 0, 1), "swapaxes": (0, 2), "unsqueeze": (1,)},
        **{"expand": (-1, 4, 3), "repeat": (2, 2, 1), "clamp": (0.8, 1.6), "topk": (2,)},
        **{"split": (2, -1), "chunk": (2,), "masked_fill": (other > x, 0)},
        "gather": (0, np.array([[[1, 0, 1]], [[1, 1, 0]]])),
    }
    others: dict[str, Callable[..., Tensor]] = {
        "stack": lambda a, b: FUNCTIONS["stack"]([a, b], 1),
        "cat": lambda a, b: FUNCTIONS["cat"]([a, b], -1),
        "where": lambda a, b: FUNCTIONS["where"](a > b, a, b),
        "einsum": lambda a, b: FUNCTIONS["einsum"]("...i,...j->...ij", a, b),
    }

    def first_result(name: str, *arguments: Any) -> Tensor:
        result = FUNCTIONS[name](*arguments)
        return result[0] if isinstance(result, tuple) else result

    cases = [Case("method", n, partial(first_result, n), (x, *more)) for n, more in calls.items()]
    return cases + [Case("method", name, function, (x, other)) for name, function in others.items()]


def layer_cases(rng: np.random.Generator) -> list[Case]:
    def case(layer: nn.Module, *inputs: Any, note: str = "") -> Case:
        return Case("layer", type(layer).__name__ + note, perturbed(layer, rng), inputs)

    x, memory = rng.standard_normal((2, 3, 4)), rng.standard_normal((2, 4, 4))
    ids, source = np.array([[2, 2, 4], [1, 2, 0]]), np.array([[4, 5, 4, 3], [5, 3, 0, 0]])
    causal, padding = nn.causal_mask(ids), nn.padding_mask(source)
    config = TransformerConfig(d_model=4, heads=2, d_ff=6, dropout=0.2)
    encoder = EncoderConfig(vocab_size=5, d_model=4, heads=2)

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
        case(nn.LearnedPositions(5, 4, rng, scale=2), x, 1),
        case(nn.RotaryPositions(2), x, 1),
        case(nn.RelativeBias(4, rng, causal=False, buckets=8, farthest=5), 3, 7),
        case(nn.RMSNorm(4), x),
        case(nn.FeedForward(4, 6, rng, "swiglu"), x, note=", gated"),
        case(nn.SelfAttention(4, 4, rng, d_head=3, d_key=2, kv_heads=2), x, note=", shared heads"),
        case(nn.Sequential(nn.Linear(4, 5, rng), nn.GELU(), nn.Linear(5, 2, rng)), x),
        case(nn.Softmax(dim=1), x),
        case(GuessingHead(encoder, rng, nn.Embedding(5, 4, rng)), x),
        case(SinesThenCosines(), x, 1),
        case(Adapter(4, 5, 2, rng), x),
        case(feed_forward(replace(config, experts=3, d_ff=2), rng), x),
        Case("layer", "the experts' imbalance", imbalance, (x[0], highest(x[0], 2))),
    ]


def model_cases(rng: np.random.Generator) -> list[Case]:
    def case(name: str, model: nn.Module, *batch: Any) -> Case:
        return Case("model", name, perturbed(model, rng).loss, (*batch, 0.1))

    small: dict[str, Any] = {"vocab_size": 7, "context": 5, "d_model": 4, "heads": 2, "d_ff": 6}
    small |= {"layers": 1, "dropout": 0.2}
    lean: dict[str, Any] = small | {"norm_type": "rms", "bias": False}
    paper = replace(TransformerConfig(**small), layers=2)
    untied = TransformerConfig(**small, norm="pre", tie_embeddings=False, word_dropout=0.3)
    llama = LanguageModelConfig(**lean, positions="rotary", activation="swiglu", kv_heads=1)
    bert = EncoderConfig(**small, norm="post", activation="gelu", segments=2)
    t5 = T5Config(**lean, positions="relative", activation="geglu", buckets=4)
    vit = VisionConfig(**small, image_size=4, patch=2, channels=1)
    by_mean, by_pooler = (
        SequenceClassifier(ClassifierConfig(**small, pooler=p)) for p in (False, True)
    )
    nn.add_adapters(adapted := LanguageModel(llama), rank=1)
    return [
        case("Transformer, post-norm, tied", Transformer(paper), SOURCE, TARGET),
        case("Transformer, pre-norm, untied", Transformer(untied), SOURCE, TARGET),
        case("LanguageModel, as GPT-2", LanguageModel(LanguageModelConfig(**small)), TARGET),
        case("LanguageModel, as Llama", LanguageModel(llama), TARGET),
        case("Encoder, as BERT", Encoder(bert), *HIDDEN),
        case("SequenceClassifier, by the mean", by_mean, *LABELLED),
        case("SequenceClassifier, as BERT's", by_pooler, *LABELLED),
        case("T5", T5(t5), SOURCE, TARGET),
        case("Marian", Marian(MarianConfig(**small, pad=3)), SOURCE, TARGET),
        case("LanguageModel, with LoRA", adapted, TARGET),
        case(
            "VisionTransformer",
            VisionTransformer(vit),
            rng.normal(size=(2, 1, 4, 4)),
            SOURCE[0, :2],
        ),
    ]


def architecture_case(kind: Any, build: Callable[..., Any]) -> Case:
    """A class of the user's own, at a small size. What its `forward` takes tells its family."""
    small: dict[str, Any] = {"vocab_size": 7, "context": 8, "d_model": 8, "heads": 2, "d_ff": 12}
    small |= {"layers": 1, "dropout": 0.2}
    arguments = inspect.signature(getattr(kind, "forward", print)).parameters.values()
    batch: tuple[Any, ...]
    config: Any
    if issubclass(kind, SequenceClassifier):
        config, batch = ClassifierConfig(**small), LABELLED
    elif issubclass(kind, Encoder):
        config, batch = EncoderConfig(**small), HIDDEN
    elif issubclass(kind, VisionTransformer):
        config = VisionConfig(**small, image_size=4, patch=2)
        batch = *sample_inputs(config, 2, 0), SOURCE[0, :2]
    elif sum(argument.default is argument.empty for argument in arguments) == 2:  # self and ids
        config, batch = LanguageModelConfig(**small), (TARGET,)
    else:
        kinds = {T5: T5Config, Marian: MarianConfig, object: TransformerConfig}
        config = next(kinds[each] for each in kinds if issubclass(kind, each))(**small)
        batch = SOURCE, TARGET
    model = perturbed(build(kind, config, 0), np.random.default_rng(0))
    return Case("model", kind.__name__, model.loss, batch, sample=100)


def perturbed(module: Any, rng: np.random.Generator) -> Any:
    """Gains start at 1 and biases at 0, where a backward that forgot them would still be right."""
    for parameter in module.parameters():
        parameter.data += rng.normal(0, 0.3, parameter.shape)
    return module

"""BERT (Devlin et al. 2019): the paper's encoder, with learned positions and GELU."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from minitfm.models import ClassifierConfig, Encoder, EncoderConfig, SequenceClassifier
from minitfm.pretrained.layout import Layout
from minitfm.pretrained.options import ACTIVATIONS, Options


def parts(options: Options, tensors: Collection[str]) -> dict[str, Any]:
    options.require(position_embedding_type="absolute", is_decoder=False, add_cross_attention=False)
    # Models that are made for sentence vectors are saved as a bare BertModel, with no head.
    is_bare = options.get("architectures") == ["BertModel"]
    return {
        "norm": "post",
        "activation": options.choice("hidden_act", "gelu", ACTIVATIONS),
        "guesses": not is_bare or "cls.predictions.bias" in tensors,
    }


BERT = Layout(
    model=Encoder,
    settings=EncoderConfig,
    sizes={
        "vocab_size": ("vocab_size", 30_522),
        "context": ("max_position_embeddings", 512),
        "d_model": ("hidden_size", 768),
        "heads": ("num_attention_heads", 12),
        "layers": ("num_hidden_layers", 12),
        "d_ff": ("intermediate_size", 3072),
        "dropout": ("hidden_dropout_prob", 0.1),
        "norm_epsilon": ("layer_norm_eps", 1e-12),
        "tie_embeddings": ("tie_word_embeddings", True),
        "segments": ("type_vocab_size", 2),
    },
    parts=parts,
    names={
        "embedding": "embeddings.word_embeddings",
        "positions": "embeddings.position_embeddings",
        "segments": "embeddings.token_type_embeddings",
        "embedding_norm": "embeddings.LayerNorm",
        "layers.#.self_attention.query": "encoder.layer.#.attention.self.query",
        "layers.#.self_attention.key": "encoder.layer.#.attention.self.key",
        "layers.#.self_attention.value": "encoder.layer.#.attention.self.value",
        "layers.#.self_attention.output": "encoder.layer.#.attention.output.dense",
        "layers.#.residuals.0.norm": "encoder.layer.#.attention.output.LayerNorm",
        "layers.#.feed_forward.expand": "encoder.layer.#.intermediate.dense",
        "layers.#.feed_forward.contract": "encoder.layer.#.output.dense",
        "layers.#.residuals.1.norm": "encoder.layer.#.output.LayerNorm",
        "head.dense": "cls.predictions.transform.dense",
        "head.norm": "cls.predictions.transform.LayerNorm",
        "head.embedding": "cls.predictions.decoder",
        "head": "cls.predictions",
    },
    prefix="bert.",
    respellings={r"\.gamma$": ".weight", r"\.beta$": ".bias"},
    copies={
        "cls.predictions.decoder.weight": "embeddings.word_embeddings.weight",
        "cls.predictions.decoder.bias": "cls.predictions.bias",
    },
    # The pooler and its head served only BERT's second task: does one sentence follow another?
    unused=r"pooler\.dense\..*|cls\.seq_relationship\..*|embeddings\.position_ids",
)


def classifier_parts(options: Options, tensors: Collection[str]) -> dict[str, Any]:
    options.require(problem_type="single_label_classification")
    return parts(options, tensors) | {"guesses": False, "pooler": True, "labels": options.labels()}


BERT_CLASSIFIER = replace(
    BERT,
    model=SequenceClassifier,
    settings=ClassifierConfig,
    parts=classifier_parts,
    names={**BERT.names, "pooler": "pooler.dense", "classifier": "classifier"},
)

"""ViT (Dosovitskiy et al. 2021): a pre-norm encoder of patches, and a head that scores labels."""

from collections.abc import Collection
from typing import Any

from minitfm.models import VisionConfig, VisionTransformer
from minitfm.pretrained.layout import Layout
from minitfm.pretrained.options import ACTIVATIONS, Options


def parts(options: Options, _: Collection[str]) -> dict[str, Any]:
    options.require(qkv_bias=True, problem_type="single_label_classification")
    labels = len(options.labels())
    return {"vocab_size": labels, "activation": options.choice("hidden_act", "gelu", ACTIVATIONS)}


VIT = Layout(
    model=VisionTransformer,
    settings=VisionConfig,
    sizes={
        "image_size": ("image_size", 224),
        "patch": ("patch_size", 16),
        "channels": ("num_channels", 3),
        "d_model": ("hidden_size", 768),
        "heads": ("num_attention_heads", 12),
        "layers": ("num_hidden_layers", 12),
        "d_ff": ("intermediate_size", 3072),
        "dropout": ("hidden_dropout_prob", 0),
        "norm_epsilon": ("layer_norm_eps", 1e-12),
    },
    parts=parts,
    names={
        # Theirs is a convolution whose stride is its size, which is a linear layer on each patch.
        "embedding": "embeddings.patch_embeddings.projection",
        "class_token.table": "embeddings.cls_token",
        "positions.table": "embeddings.position_embeddings",
        "layers.#.residuals.0.norm": "encoder.layer.#.layernorm_before",
        "layers.#.self_attention.query": "encoder.layer.#.attention.attention.query",
        "layers.#.self_attention.key": "encoder.layer.#.attention.attention.key",
        "layers.#.self_attention.value": "encoder.layer.#.attention.attention.value",
        "layers.#.self_attention.output": "encoder.layer.#.attention.output.dense",
        "layers.#.residuals.1.norm": "encoder.layer.#.layernorm_after",
        "layers.#.feed_forward.expand": "encoder.layer.#.intermediate.dense",
        "layers.#.feed_forward.contract": "encoder.layer.#.output.dense",
        "norm": "layernorm",
        "head": "classifier",
    },
    prefix="vit.",
)

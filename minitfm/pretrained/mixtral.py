"""Mixtral (Jiang et al. 2024): Llama, with a mixture of experts for each feed-forward layer."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from minitfm.models import LanguageModelConfig
from minitfm.pretrained import llama
from minitfm.pretrained.llama import LLAMA
from minitfm.pretrained.options import Options

CONTEXT = 131_072
OURS, THEIRS = "layers.#.feed_forward", "layers.#.block_sparse_moe"


def parts(options: Options, tensors: Collection[str]) -> dict[str, Any]:
    options.require(attention_bias=False)
    chosen = llama.parts(options, tensors, base=1e6)
    # We have no sliding window. But in a text that is no longer than one, it hides nothing.
    context = options.get("max_position_embeddings", CONTEXT)
    chosen["context"] = min(context, options.get("sliding_window", context))
    chosen["experts"] = options.get("num_experts", options.get("num_local_experts", 8))
    return chosen | {"switch": False}


def described(config: LanguageModelConfig) -> dict[str, Any]:
    kept = {key: value for key, value in llama.described(config).items() if "bias" not in key}
    return kept | {"architectures": ["MixtralForCausalLM"], "num_local_experts": config.experts}


MIXTRAL = replace(
    LLAMA,
    sizes={
        **LLAMA.sizes,
        "context": ("max_position_embeddings", CONTEXT),
        "kv_heads": ("num_key_value_heads", 8),
        "d_ff": ("intermediate_size", 14_336),
        "norm_epsilon": ("rms_norm_eps", 1e-5),
        "chosen_experts": ("num_experts_per_tok", 2),
        "balance": ("router_aux_loss_coef", 0.001),
    },
    parts=parts,
    described=described,
    names={
        **LLAMA.names,
        f"{OURS}.router": f"{THEIRS}.gate",
        f"{OURS}.experts.#.gate": f"{THEIRS}.experts.#.w1",
        f"{OURS}.experts.#.contract": f"{THEIRS}.experts.#.w2",
        f"{OURS}.experts.#.expand": f"{THEIRS}.experts.#.w3",
    },
)

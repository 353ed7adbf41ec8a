"""Llama (Touvron et al. 2023): rotary positions, RMSNorm, SwiGLU, grouped queries, no biases."""

from collections.abc import Collection
from typing import Any

from minitfm.models import LanguageModel, LanguageModelConfig
from minitfm.pretrained.layout import Layout
from minitfm.pretrained.options import GATED_ACTIVATIONS, Options, their_word

ROPE_SCALING = {  # Llama 3's
    "rotary_stretch": "factor",
    "rotary_slow": "low_freq_factor",
    "rotary_fast": "high_freq_factor",
    "rotary_context": "original_max_position_embeddings",
}


def parts(options: Options, _: Collection[str], base: float = 10_000) -> dict[str, Any]:
    bias = options.get("attention_bias", False)
    options.overlaid({"mlp_bias": options.get("mlp_bias", False)}).require(mlp_bias=bias)
    activation = options.choice("hidden_act", "silu", GATED_ACTIVATIONS)
    chosen = {"norm_type": "rms", "activation": activation, "bias": bias, "dropout": 0}
    return chosen | rotary_parts(options, base)


def rotary_parts(options: Options, base: float) -> dict[str, Any]:
    """transformers 5 keeps these in rope_parameters. Version 4's key replaces all of that."""
    newer, older = options.get("rope_parameters", {}), options.get("rope_scaling")
    nested = older or newer
    rotary = options.overlaid({"rope_type": nested.get("type"), **nested})
    rotary.require(partial_rotary_factor=1, rope_interleaved=False)
    chosen = {"positions": "rotary", "rotary_base": rotary.get("rope_theta", base)}
    if rotary.choice("rope_type", "default", {"default": False, "llama3": True}):
        chosen |= {ours: rotary.get(theirs) for ours, theirs in ROPE_SCALING.items()}
        own = chosen["rotary_context"] or options.get("max_position_embeddings", 2048)
        chosen["rotary_context"] = options.get("original_max_position_embeddings", own)
    return chosen


def described(config: LanguageModelConfig) -> dict[str, Any]:
    scaling = {theirs: getattr(config, ours) for ours, theirs in ROPE_SCALING.items()}
    return {
        "architectures": ["LlamaForCausalLM"],
        "hidden_act": their_word(config.activation, GATED_ACTIVATIONS),
        "attention_bias": config.bias,
        "mlp_bias": config.bias,
        "rope_theta": config.rotary_base,  # version 4's keys, which version 5 reads too
        "rope_scaling": {"rope_type": "llama3", **scaling} if config.rotary_stretch > 1 else None,
    }


LLAMA = Layout(
    model=LanguageModel,
    settings=LanguageModelConfig,
    sizes={
        "vocab_size": ("vocab_size", 32_000),
        "context": ("max_position_embeddings", 2048),
        "d_model": ("hidden_size", 4096),
        "heads": ("num_attention_heads", 32),
        "kv_heads": ("num_key_value_heads", 0),
        "d_head": ("head_dim", 0),
        "layers": ("num_hidden_layers", 32),
        "d_ff": ("intermediate_size", 11_008),
        "norm_epsilon": ("rms_norm_eps", 1e-6),
        "tie_embeddings": ("tie_word_embeddings", False),
    },
    parts=parts,
    described=described,
    names={
        "embedding": "embed_tokens",
        "layers.#.residuals.0.norm": "layers.#.input_layernorm",
        "layers.#.self_attention.query": "layers.#.self_attn.q_proj",
        "layers.#.self_attention.key": "layers.#.self_attn.k_proj",
        "layers.#.self_attention.value": "layers.#.self_attn.v_proj",
        "layers.#.self_attention.output": "layers.#.self_attn.o_proj",
        "layers.#.residuals.1.norm": "layers.#.post_attention_layernorm",
        "layers.#.feed_forward.gate": "layers.#.mlp.gate_proj",
        "layers.#.feed_forward.expand": "layers.#.mlp.up_proj",
        "layers.#.feed_forward.contract": "layers.#.mlp.down_proj",
        "norm": "norm",
        "output_embedding": "lm_head",
    },
    prefix="model.",
    copies={"lm_head.weight": "embed_tokens.weight"},
    unused=r".*\.rotary_emb\.inv_freq",  # follows from rope_theta
)

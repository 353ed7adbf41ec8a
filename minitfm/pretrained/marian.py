"""Marian (Junczys-Dowmunt et al. 2018), in the form that OPUS-MT's translators are published in."""

from collections.abc import Collection
from typing import Any

from minitfm.models import Marian, MarianConfig
from minitfm.pretrained.layout import Layout
from minitfm.pretrained.options import ACTIVATIONS, Options, their_word

# Early checkpoints carry BART's options, which transformers no longer reads. None may be set.
BARTS = "normalize_before", "normalize_embedding", "add_final_layer_norm", "add_bias_logits"
BARTS_TOO = "do_blenderbot_90_layernorm", "force_bos_token_to_be_generated"


def parts(options: Options, _: Collection[str]) -> dict[str, Any]:
    options.require(**dict.fromkeys(BARTS + BARTS_TOO, False), static_position_embeddings=True)
    options.require(share_encoder_decoder_embeddings=True, tie_word_embeddings=True)
    for size, usual in (("attention_heads", 16), ("ffn_dim", 4096)):
        sides = {side: options.get(f"{side}_{size}", usual) for side in ("encoder", "decoder")}
        key = f"decoder_{size}"
        options.overlaid({key: sides["decoder"]}).require(**{key: sides["encoder"]})
    return {
        "activation": options.choice("activation_function", "gelu", ACTIVATIONS),
        "layers": options.get("num_hidden_layers", options.get("encoder_layers", 12)),
    }


def described(config: MarianConfig) -> dict[str, Any]:
    return {
        "architectures": ["MarianMTModel"],
        "activation_function": their_word(config.activation, ACTIVATIONS),
        "decoder_attention_heads": config.heads,
        "decoder_ffn_dim": config.d_ff,
        "decoder_vocab_size": config.vocab_size,
    }


def stack_names(stack: str, attentions: dict[str, str]) -> dict[str, str]:
    ours, theirs = f"{stack}.#", f"{stack}.layers.#"
    projections = {"query": "q_proj", "key": "k_proj", "value": "v_proj", "output": "out_proj"}
    norms = [*attentions.values(), "final"]
    return {
        **{
            f"{ours}.{attention}.{part}": f"{theirs}.{their_attention}.{projection}"
            for attention, their_attention in attentions.items()
            for part, projection in projections.items()
        },
        **{f"{ours}.residuals.{i}.norm": f"{theirs}.{n}_layer_norm" for i, n in enumerate(norms)},
        f"{ours}.feed_forward.expand": f"{theirs}.fc1",
        f"{ours}.feed_forward.contract": f"{theirs}.fc2",
    }


MARIAN = Layout(
    model=Marian,
    settings=MarianConfig,
    sizes={
        "vocab_size": ("vocab_size", 58_101),
        "context": ("max_position_embeddings", 1024),
        "d_model": ("d_model", 1024),
        "heads": ("encoder_attention_heads", 16),
        "layers": ("encoder_layers", 12),
        "decoder_layers": ("decoder_layers", 12),
        "d_ff": ("encoder_ffn_dim", 4096),
        "dropout": ("dropout", 0.1),
        "pad": ("pad_token_id", 58_100),
        "scale_embedding": ("scale_embedding", False),
    },
    parts=parts,
    described=described,
    names={
        "embedding": "shared",
        "bias": "final_logits_bias",
        **stack_names("encoder", {"self_attention": "self_attn"}),
        **stack_names(
            "decoder", {"self_attention": "self_attn", "cross_attention": "encoder_attn"}
        ),
    },
    prefix="model.",
    copies=dict.fromkeys(
        ("encoder.embed_tokens.weight", "decoder.embed_tokens.weight", "lm_head.weight"),
        "shared.weight",
    ),
    unused=r".*\.embed_positions\.weight",  # the sinusoids
)

"""Ours out: a model and its tokenizer as a folder that transformers loads.

The tables of names are those that read a checkpoint. To learn whether an architecture can express
a model, we describe the model in its terms, read that back, and see what has changed.
"""

import json
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save

from minitfm.errors import InputError
from minitfm.files import new_folder, write_folder
from minitfm.models import (
    T5,
    Encoder,
    LanguageModel,
    Marian,
    ModelConfig,
    SequenceClassifier,
    Transformer,
    VisionTransformer,
)
from minitfm.nn.lora import merged_weights
from minitfm.nn.skip_init import SkipInit
from minitfm.pretrained import as_marian
from minitfm.pretrained.adapter import adapter_files
from minitfm.pretrained.checkpoint import LAYOUTS
from minitfm.pretrained.options import Options
from minitfm.pretrained.tokenizer_files import tokenizer_files


def export(translator: Any, out: str | Path, adapter: bool = False) -> Path:
    """Writes what `minitfm.load` returned to a new folder, in Hugging Face's format.

    With `adapter`, it writes only what LoRA has learned, in peft's format.
    """
    model = getattr(translator, "model", None)
    if type(model) in (Encoder, SequenceClassifier, VisionTransformer):
        raise InputError("only a translator, a T5 or a language model can be exported.")
    if type(model) not in (Transformer, Marian, T5, LanguageModel):
        raise InputError(
            "export takes what `minitfm.load` returns for a built-in model. transformers has no "
            "way to express an architecture of your own."
        )
    assert model is not None
    is_papers = type(model) is Transformer
    config = as_marian.marian_config(model) if is_papers else model.config
    options = described(config, kind := _nearest_architecture(model))
    out = new_folder(out, "--out")

    layout, tokenizer = LAYOUTS[kind], translator.tokenizer
    if adapter:
        if is_papers or kind == "mixtral":
            raise InputError("peft has no place for this model's adapters. Leave out --adapter.")
        if options.get("is_gated_act"):
            layout = replace(
                layout, names={k: re.sub(r"\.wi$", ".wi_1", v) for k, v in layout.names.items()}
            )
        task_type = "CAUSAL_LM" if isinstance(model, LanguageModel) else "SEQ_2_SEQ_LM"
        weights, base = translator.read_adapters()
        _write(out, adapter_files(layout, weights, base, task_type))
        return out

    weights = merged_weights(model)
    if is_papers:
        tokenizer = as_marian.marian_tokenizer(tokenizer)
        weights = as_marian.marian_weights(model, weights)
    theirs = layout.model(layout.config(Options(options), _own_head(config)), SkipInit())
    # Where they have a bias and we have none, theirs stays at zero.
    weights = {name: weights.get(name, zeros.data) for name, zeros in theirs.named_parameters()}
    tensors = layout.tensors_of(
        {name: x.astype(np.float32, copy=False) for name, x in weights.items()}
    )
    if options.get("is_gated_act"):
        tensors = {name.replace(".wi.", ".wi_1."): x for name, x in tensors.items()}

    files, ids, decoding = tokenizer_files(tokenizer, translator)
    files |= {"config.json": options | ids, "generation_config.json": ids | decoding}
    _write(out, files | {"model.safetensors": save(tensors, {"format": "pt"})})
    return out


def _nearest_architecture(model: Any) -> str:
    if isinstance(model, LanguageModel):
        is_llama = model.config.positions == "rotary"
        return "mixtral" if model.config.experts else "llama" if is_llama else "gpt2"
    return "t5" if isinstance(model, T5) else "marian"


def described(config: ModelConfig, kind: str) -> dict[str, Any]:
    """Their config.json, less the ids. A setting that would not survive it is refused by name."""
    layout, ours = LAYOUTS[kind], _spelled_out(config)
    assert layout.described is not None
    options = {theirs: ours[key] for key, (theirs, _) in layout.sizes.items()}
    options = {"model_type": kind, **options, **layout.described(config)}
    read_back = _spelled_out(layout.config(Options(options), _own_head(config)))
    idle = ["dropout", "balance", *["bias"] * (kind == "gpt2")]
    idle += [key for key in ours if key.startswith("rotary") and config.positions != "rotary"]
    idle += ["rotary_context", "rotary_slow", "rotary_fast"] * (config.rotary_stretch == 1)
    idle += ["buckets", "farthest"] * (config.positions != "relative")
    idle += ["chosen_experts"] * (not config.experts) + ["switch"] * (config.chosen_experts != 1)
    if lost := [key for key in ours if ours[key] != read_back[key] and key not in idle]:
        have, need = (", ".join(f"{k}={s[k]}".lower() for k in lost) for s in (ours, read_back))
        raise InputError(
            f"{options['architectures'][0]} has no way to express {have}. "
            f"To export a model, train it with {need}."
        )
    return options


def _spelled_out(config: ModelConfig) -> dict[str, Any]:
    """With the true size in place of each 0 that stands for another."""
    settings, d_head = asdict(config), config.d_head or config.d_model // config.heads
    settings |= {"d_head": d_head, "kv_heads": config.kv_heads or config.heads}
    settings["d_key"] = 0 if config.key_width == d_head else config.d_key
    if settings.get("decoder_layers") == 0:
        settings["decoder_layers"] = config.layers
    return settings


def _own_head(config: ModelConfig) -> list[str]:
    """The one tensor whose presence decides a setting."""
    return [] if config.tie_embeddings else ["lm_head.weight"]


def _write(out: Path, files: dict[str, Any]) -> None:
    as_bytes = {
        n: x if isinstance(x, bytes) else json.dumps(x, indent=2).encode() for n, x in files.items()
    }
    write_folder(out, {name: [content] for name, content in as_bytes.items()})

"""Named settings."""

from dataclasses import asdict, replace
from typing import Any

from minitfm.errors import InputError
from minitfm.fields import nearest
from minitfm.models import EncoderConfig, LanguageModelConfig, VisionConfig
from minitfm.runs.settings import DEFAULTS, Recipe, Settings, TextConfig

# The paper trained for days. A run of minutes does better with small batches, a high rate, and
# a schedule that ends at zero, which also leaves nothing for checkpoint averaging to gain.
SHORT_RUN: dict[str, Any] = {
    "batch_tokens": 2048,
    "schedule": "linear",
    "learning_rate": 2e-3,
    "warmup": 200,
    "clip": 1.0,
    "average_last": 1,
    "validate_every": 500,
    "log_every": 20,
    "save_every": 250,
}

# The shape of Transformer-Tiny (Wu et al. 2021), with the recipe that validated best for its time.
TINY = DEFAULTS.changed(
    SHORT_RUN
    | {"d_model": 128, "heads": 4, "layers": 4, "d_ff": 256, "vocab_size": 4000, "steps": 5000}
    | {"optimizer": "muon", "learning_rate": 5e-3, "weight_decay": 0.15, "warmup": 100}
    | {"dropout": 0.0, "word_dropout": 0.08, "alpha": 1.5, "lookahead": 3}
)

# The size and budget of nanoGPT's character model for a CPU.
CHARACTERS = Settings(LanguageModelConfig(), Recipe(), text=TextConfig()).changed(
    SHORT_RUN
    | {"d_model": 128, "heads": 4, "layers": 4, "d_ff": 512, "context": 64, "dropout": 0}
    | {"tokenizer": "characters", "batch_tokens": 768, "steps": 2000, "learning_rate": 3e-3}
    | {"bias": False, "smoothing": 0, "adam_beta2": 0.99, "warmup": 100}
)
GPT = CHARACTERS.changed(
    {"tokenizer": "subwords", "vocab_size": 2000, "context": 128, "dropout": 0.1}
    | {"batch_tokens": 2048, "validate_every": 250}
)

# A preset also picks the family.
PRESETS: dict[str, Settings] = {
    "toy": DEFAULTS.changed(
        SHORT_RUN
        | {"d_model": 64, "heads": 4, "layers": 2, "d_ff": 128, "dropout": 0, "vocab_size": 1000}
        | {"steps": 1000, "batch_tokens": 1024, "learning_rate": 4e-3, "validate_every": 200}
    ),
    "tiny": TINY,
    # Dozens of passes over Multi30k, so it needs more to keep it from learning the text by heart.
    "tiny-long": TINY.changed(
        {"vocab_size": 6000, "steps": 5000, "batch_tokens": 3072}
        | {"dropout": 0.1, "word_dropout": 0.1, "weight_decay": 0.2}
        | {"validate_every": 1000, "beam": 5}
    ),
    # The bundled translator: a dozen passes over Tatoeba and Multi30k, as people type them.
    "everyday": TINY.changed(
        {"vocab_size": 6000, "d_ff": 512, "steps": 7500, "batch_tokens": 4096}
        | {"learning_rate": 4e-3, "weight_decay": 0.12, "word_dropout": 0.05, "smoothing": 0.2}
        | {"subword_dropout": 0.02, "renaming": 0.05, "renumbering": 0.02, "casual_typing": 0.2}
        | {"first_embeddings": "counted", "first_attention": "copying"}
        | {"validate_every": 1500, "beam": 5, "alpha": 1.1}
    ),
    "small": DEFAULTS.changed(
        SHORT_RUN
        | {"d_model": 256, "heads": 4, "layers": 4, "d_ff": 1024, "vocab_size": 16_000}
        | {"steps": 50_000, "batch_tokens": 4096, "learning_rate": 1e-3, "warmup": 1000}
    ),
    # The paper saved every ten minutes, which was 1,500 steps for base and 600 for big (§5.2).
    "base": DEFAULTS,
    "big": DEFAULTS.changed(
        {"d_model": 1024, "heads": 16, "d_ff": 4096, "dropout": 0.3, "steps": 300_000}
        | {"validate_every": 600, "average_last": 20}
    ),
    "gpt": GPT,
    "gpt-char": CHARACTERS,
    # Three matrices of two thirds the width hold as many numbers as two.
    "llama": GPT.changed(
        {"positions": "rotary", "norm_type": "rms", "activation": "swiglu", "d_ff": 344}
        | {"kv_heads": 2}
    ),
    # Not BERT's own learned positions: a short run finds a token's neighbours sooner by rotation.
    "bert": replace(GPT, model=EncoderConfig(**asdict(GPT.model))).changed(
        {"positions": "rotary", "context": 64, "dropout": 0, "learning_rate": 2e-3}
    ),
    "vit": Settings(VisionConfig(), Recipe()).changed(
        SHORT_RUN
        | {"image_size": 32, "patch": 8, "d_model": 64, "heads": 4, "layers": 3, "d_ff": 128}
        | {"activation": "relu", "batch_tokens": 1088, "steps": 1000, "validate_every": 200}
        | {"optimizer": "muon", "learning_rate": 5e-3, "weight_decay": 0.1, "warmup": 50}
    ),
}

# LoRA takes these times the usual rate, for a published model and for one of ours.
LORA_RATES = 10, 4
# A published model is some fifty times the size of ours, so it gets few steps, and small ones.
PUBLISHED_RECIPE = DEFAULTS.changed(
    SHORT_RUN
    | {"steps": 200, "batch_tokens": 512, "learning_rate": 1e-4, "smoothing": 0}
    | {"adam_epsilon": 1e-8, "log_every": 5, "validate_every": 50, "save_every": 50}
).training


def named(preset: str) -> Settings:
    if preset not in PRESETS:
        raise InputError(
            f"there is no preset {preset!r}. Did you mean {nearest(preset, PRESETS)}? "
            f"The presets are {', '.join(PRESETS)}."
        )
    return PRESETS[preset]

"""Everything that decides a run. To the user the keys are flat: `--set heads=2 --set clip=0`."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self

import numpy as np

from minitfm.errors import InputError
from minitfm.fields import check_fields, checked, description, nearest, setting
from minitfm.models import TransformerConfig
from minitfm.pipelines.batched_search import SearchConfig

BOOKKEEPING = ("log_every", "save_every")  # settings that cannot change a model
FIRST_WEIGHTS = ("first_embeddings", "first_attention")
VARIATIONS = ("subword_dropout", "renaming", "renumbering", "casual_typing")
USUAL_SETTINGS = ["d_model", "layers", "heads", "d_ff", "vocab_size", "dropout", "batch_tokens"]
USUAL_SETTINGS += ["optimizer", "learning_rate", "warmup"]
FOR_PAIRS = (*VARIATIONS, *FIRST_WEIGHTS)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to train. The defaults are the paper's, for its base model (§5, §6.1)."""

    steps: int = setting(100_000, "the length of the run in steps, if minutes is 0")
    minutes: float = setting(0.0, "the length of the run in minutes, from its first step")
    token_budget: int = setting(
        0, "the length of the run in target tokens; the defaults are chosen from it"
    )
    architecture: str = setting("default", "your own model, as FILE.py:Class", built_in=["default"])
    seed: int = setting(0, "seeds the initial weights, the data order and dropout", below=2**63)
    batch_tokens: int = setting(25_000, "the batch size, in target tokens", least=1)
    accumulate: int = setting(
        1, "micro-batches in a step, for gradient accumulation; raised if needed", least=1
    )
    optimizer: str = setting(
        "adam", "adam, muon, sgd, or your own FILE.py:Class", built_in=["adam", "muon", "sgd"]
    )
    learning_rate: float = setting(
        0.0, "the peak learning rate; 0 is the paper's 1/√(d_model · warmup)"
    )
    schedule: str = setting(
        "inverse_sqrt",
        "inverse_sqrt, linear, cosine, constant, or your own FILE.py:function",
        built_in=["inverse_sqrt", "linear", "cosine", "constant"],
    )
    warmup: int = setting(4000, "warm-up steps; at most a tenth of the run is used")
    adam_beta1: float = setting(0.9, "Adam's β₁", below=1)
    adam_beta2: float = setting(0.98, "Adam's β₂", below=1)
    adam_epsilon: float = setting(1e-9, "Adam's ε", least=1e-30)
    weight_decay: float = setting(0.0, "decoupled weight decay (AdamW's), on matrices only")
    lora_rank: int = setting(0, "with --init, train only LoRA adapters of this rank; 0 trains all")
    smoothing: float = setting(0.1, "label smoothing", below=1)
    subword_dropout: float = setting(0.0, "the fraction of subwords split in two", below=1)
    renaming: float = setting(
        0.0, "augmentation: the fraction of pairs copied with new names and numbers", below=1
    )
    renumbering: float = setting(
        0.0, "augmentation: the fraction of pairs copied with new numbers", below=1
    )
    casual_typing: float = setting(
        0.0, "augmentation: the fraction of sources that lose capitals or punctuation", below=1
    )
    first_embeddings: Literal["random", "counted"] = setting(
        "random", "initialise embeddings: random, or counted (from co-occurrence counts)"
    )
    first_attention: Literal["random", "copying"] = setting(
        "random", "initialise cross-attention: random, or copying (near the identity)"
    )
    clip: float = setting(0.0, "clip the gradient's norm to this; 0 is off")
    average_last: int = setting(5, "average this many of the last checkpoints", least=1)
    keep: Literal["best", "last"] = setting("best", "the checkpoint to keep: best or last")
    validate_every: int = setting(1500, "steps between validations", least=1)
    log_every: int = setting(100, "steps between records in metrics.jsonl", least=1)
    save_every: int = setting(500, "steps between checkpoints for resuming", least=1)
    threads: int = setting(0, "CPU threads in each process; 0 is automatic", below=1024)
    precision: Literal["auto", "fp32", "tf32", "fp16", "bf16"] = setting(
        "auto", "on a GPU: auto, bf16, fp16, tf32 or fp32"
    )
    gpu_path: Literal["auto", "graphs", "kernels", "arrays"] = setting(
        "auto", "on a GPU: auto, graphs, kernels or arrays"
    )

    def __post_init__(self) -> None:
        check_fields(self)
        if self.steps == 0 and self.minutes == 0:
            raise InputError("the run has no length. Give steps or minutes a value above 0.")


@dataclass(frozen=True, kw_only=True)
class TextConfig:
    """How running text is cut up, for a language model or an encoder."""

    tokenizer: Literal["subwords", "characters"] = setting("subwords", "subwords or characters")
    window: int = setting(0, "the training sequence length; 0 is the whole context")
    val_tokens: int = setting(120_000, "the most held-out tokens that a validation reads", least=1)

    def __post_init__(self) -> None:
        check_fields(self)


@dataclass(frozen=True)
class Settings:
    """Groups of settings that have no key in common."""

    model: Any  # a ModelConfig, whose type tells the family
    training: Recipe
    search: Any = None  # a SearchConfig, if the model learns from pairs of sentences
    text: Any = None  # a TextConfig, if it learns from running text
    keywords: Mapping[str, Any] = field(default_factory=dict)  # those of your architecture

    def __post_init__(self) -> None:
        context, recipe = self.model.context, self.training
        for key in () if self.search else FOR_PAIRS:
            if getattr(recipe, key) != getattr(Recipe, key):
                raise InputError(
                    f"{key} is for a model that learns from pairs of sentences. Leave it out."
                )
        if self.text and self.text.window > context:
            raise InputError(
                f"window={self.text.window} is longer than context={context}. Set a shorter one."
            )
        if self.search and self.model.positions == "learned" and self.search.max_length >= context:
            raise InputError(
                f"context={context} learned positions are too few for sentences of "
                f"max_length={self.search.max_length} and their end. Raise one or lower the other."
            )

    @property
    def window(self) -> int:
        return (self.text and self.text.window) or self.model.context

    def sections(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if part and name != "keywords"}

    def built_in(self) -> dict[str, Any]:
        return {key: x for part in self.sections().values() for key, x in vars(part).items()}

    def meanings(self) -> dict[str, str]:
        parts = self.sections().values()
        return {key: description(part, key)["meaning"] for part in parts for key in vars(part)}

    def flat(self) -> dict[str, Any]:
        return self.built_in() | dict(self.keywords)

    def code(self) -> dict[str, str]:
        """The settings that name code of the user's own."""
        return {k: x for k, x in self.built_in().items() if isinstance(x, str) and ":" in x}

    def with_keywords(self, defaults: Mapping[str, Any]) -> Self:
        """With those that it lacks. One that has the name of a built-in setting stays as it is."""
        new = {key: value for key, value in defaults.items() if key not in self.built_in()}
        return replace(self, keywords=new | dict(self.keywords))

    def changes_from(self, old: Self) -> list[str]:
        before = old.flat()
        return [f"{k} from {before[k]} to {v}" for k, v in self.flat().items() if v != before[k]]

    def check_keys(self, keys: Iterable[str]) -> None:
        known = self.flat()
        for key in keys:
            if key == "lora_alpha":
                raise InputError("LoRA has no alpha here. Set learning_rate, which acts alike.")
            if key not in known:
                raise InputError(
                    f"there is no setting {key!r}. Did you mean {nearest(key, known)}? "
                    "`minitfm train --list-settings` lists them all."
                )

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A copy with these keys changed. A new budget, in steps or minutes, replaces the old."""
        self.check_keys(changes)
        if "steps" in changes or "minutes" in changes:
            changes = {"steps": 0, "minutes": 0, **changes}

        def section(old: Any) -> Any:
            return replace(
                old, **{f.name: changes[f.name] for f in fields(old) if f.name in changes}
            )

        keywords = {k: _like(k, old, changes.get(k, old)) for k, old in self.keywords.items()}
        sections = {name: section(old) for name, old in self.sections().items()}
        settings = type(self)(**sections, keywords=keywords)
        if settings.training.steps and settings.training.minutes:
            raise InputError("both steps and minutes were given. Choose one.")
        return settings


def _like(key: str, default: Any, value: Any) -> Any:
    """A keyword's value. Text is read as the kind of thing that its default is."""
    if isinstance(default, bool):
        return checked(key, bool, value, {})
    if isinstance(value, str) and not isinstance(default, str):
        with suppress(ValueError):
            value = json.loads(value.lower().replace("none", "null"))
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(
        value, int | float | None if isinstance(default, int | float) else str | int | float | None
    ):
        raise InputError(
            f"{key} must be a plain value such as its default, {default!r}, not {value!r}."
        )
    return float(value) if type(value) is int and type(default) is float else value


DEFAULTS = Settings(TransformerConfig(), Recipe(), SearchConfig())

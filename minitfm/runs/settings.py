"""Everything that decides a run. To the user the keys are flat: `--set heads=2 --set clip=0`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

from minitfm.errors import InputError
from minitfm.fields import check_fields, nearest, setting
from minitfm.models import TransformerConfig
from minitfm.pipelines.batched_search import SearchConfig

FIRST_WEIGHTS = ("first_embeddings", "first_attention")
FOR_PAIRS = ("subword_dropout", "renaming", *FIRST_WEIGHTS)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to train. The defaults are the paper's, for its base model (§5, §6.1)."""

    steps: int = setting(100_000, "the length of the run in steps, if minutes is 0")
    minutes: float = setting(0.0, "the length of the run by the clock, from its first step")
    seed: int = setting(0, "decides the first weights, the data order and dropout", below=2**63)
    batch_tokens: int = setting(25_000, "target tokens in a step, over all workers", least=1)
    accumulate: int = setting(1, "the fewest micro-batches in a step; more may be taken", least=1)
    optimizer: Literal["adam", "muon", "sgd"] = setting("adam", "the update rule")
    learning_rate: float = setting(0.0, "the peak rate; 0 is the paper's 1/√(d_model · warmup)")
    schedule: Literal["inverse_sqrt", "linear", "constant"] = setting(
        "inverse_sqrt", "how the rate changes during the run"
    )
    warmup: int = setting(4000, "steps over which the rate rises; at most a tenth of the run")
    adam_beta1: float = setting(0.9, "how slowly Adam forgets gradients", below=1)
    adam_beta2: float = setting(0.98, "how slowly Adam forgets squared gradients", below=1)
    adam_epsilon: float = setting(1e-9, "keeps Adam from dividing by zero", least=1e-30)
    weight_decay: float = setting(0.0, "matrices shrink by this times the rate, each step")
    lora_rank: int = setting(0, "with --init, train only LoRA adapters of this rank; 0 trains all")
    smoothing: float = setting(0.1, "label smoothing", below=1)
    subword_dropout: float = setting(0.0, "the share of subwords split in two in training", below=1)
    renaming: float = setting(0.0, "the share of pairs added with new names and numbers", below=1)
    first_embeddings: Literal["random", "counted"] = setting(
        "random", "counted starts subwords that keep the same company near each other"
    )
    first_attention: Literal["random", "copying"] = setting(
        "random", "copying starts cross-attention by passing on what it reads"
    )
    clip: float = setting(0.0, "the longest gradient allowed; 0 is no limit")
    average_last: int = setting(5, "validated checkpoints to average at the end", least=1)
    keep: Literal["best", "last"] = setting("best", "which validated weights become the model")
    validate_every: int = setting(1500, "steps between validations", least=1)
    log_every: int = setting(100, "steps between records in metrics.jsonl", least=1)
    save_every: int = setting(500, "steps between saves of what resuming needs", least=1)
    threads: int = setting(0, "CPU threads in each process; 0 suits the machine", below=1024)
    precision: Literal["auto", "fp32", "tf32", "fp16", "bf16"] = setting(
        "auto", "the arithmetic of products on a GPU; auto suits the card"
    )
    gpu_path: Literal["auto", "graphs", "kernels", "arrays"] = setting(
        "auto", "how a step runs on a GPU; auto takes the fastest that checks out"
    )

    def __post_init__(self) -> None:
        check_fields(self)
        if self.steps == 0 and self.minutes == 0:
            raise InputError("the run has no length. Give steps or minutes a value above 0.")


@dataclass(frozen=True, kw_only=True)
class TextConfig:
    """How running text is cut up, for a language model or an encoder."""

    tokenizer: Literal["subwords", "characters"] = setting("subwords", "subwords or characters")
    window: int = setting(0, "tokens in each stretch of training text; 0 is the whole context")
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
        return self.text.window or self.model.context

    def sections(self) -> dict[str, Any]:
        return {name: section for name, section in vars(self).items() if section}

    def flat(self) -> dict[str, Any]:
        return {
            key: value for part in self.sections().values() for key, value in vars(part).items()
        }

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
                    "`minitfm train --help` lists them all."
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

        settings = type(self)(**{name: section(old) for name, old in self.sections().items()})
        if settings.training.steps and settings.training.minutes:
            raise InputError("both steps and minutes were given. Choose one.")
        return settings


DEFAULTS = Settings(TransformerConfig(), Recipe(), SearchConfig())

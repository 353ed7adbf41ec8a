"""What differs from one family to another. The rest of training and scoring is the same for all."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

from minitfm.data.corpus import RULES
from minitfm.data.held_out import refuse_named_test
from minitfm.data.readers.reading import counted
from minitfm.data.seen import Seen
from minitfm.data.source import Source
from minitfm.data.text_tokenizer import TextTokenizer
from minitfm.errors import InputError
from minitfm.pretrained.tokenizer import PublishedTokenizer
from minitfm.runs.defaults import clamp
from minitfm.runs.presets import PRESETS, PUBLISHED_RECIPE
from minitfm.runs.settings import Recipe, Settings, TextConfig
from minitfm.runs.tasks.validation import BATCH_TOKENS, MOST_EXAMPLES, Validator, spread

Warn = Callable[[str], None]
Known = Mapping[str, Any]  # the record of each model's data, by its fingerprint
# The rate grows with the corpus, since a high one on little text erases what the model knew.
FINE_TUNING_RATES, TOKENS_FOR_THE_HIGHEST = (2e-4, 1.5e-3), 20_000


class Stored(NamedTuple):
    model: Any
    tokenizer: Any  # or, for images, their processor
    settings: Settings
    data: Any  # the record of what it was trained on. A published model has none

    @property
    def is_large(self) -> bool:
        """Whether it is a published model, or began as one."""
        return not self.data or isinstance(self.tokenizer, PublishedTokenizer)


class Test(NamedTuple):
    """What is to be scored, and a few words on which part of the data it is."""

    task: "Task"
    content: Any
    description: str
    is_own: bool = False  # it is from the data that the model was trained on
    is_published: bool = False  # the model has no data of its own
    languages: Sequence[str] = ()  # if the user has said which side is the source


@dataclass(frozen=True)
class Evaluation:
    figures: dict[str, Any]  # what `minitfm evaluate --json` prints
    translations: list[str] = field(default_factory=list)


@dataclass
class Task:
    """The class describes a family of models. An instance is that family with data to learn from.

    The data has a `train` and a `val`, either of which is called a part. The methods here suit
    a `Dataset`, whose parts are lists of examples.
    """

    data: Any

    family: ClassVar[str]  # its name in a run's config.json
    in_words: ClassVar[str]
    commands: ClassVar[tuple[str, ...]]  # those that use it, besides evaluate
    model: ClassVar[type]
    config: ClassVar[type]
    pipeline: ClassVar[Any]  # joins the model to a tokenizer
    preset: ClassVar[str]  # it shows which settings there are, and gives them when no other does
    tokenizer: ClassVar[Any] = TextTokenizer  # the class that a run folder's is of
    published_tokenizer: ClassVar[Any] = PublishedTokenizer.of
    measure: ClassVar[str] = "loss_per_character"  # the figure by which its runs are compared
    usual_pair: ClassVar[str | None] = None  # how the data was read, if a run does not say
    new_layer: ClassVar[str] = ""  # one that learns in full, even under LoRA

    # The family

    @classmethod
    def open(cls, model: Any, tokenizer: Any, settings: Settings, data: Any = None) -> Any:
        return cls.pipeline(model, tokenizer)

    @classmethod
    def published_settings(cls, config: Any) -> Settings:
        """Short windows and a short validation: what a CPU can afford with a large model."""
        text = TextConfig(window=min(config.context, 128), val_tokens=4096)
        return Settings(config, PUBLISHED_RECIPE, text=text)

    # The data

    @classmethod
    def read(cls, data: Any, pair: str | None, encoding: str | None, rules: int = RULES) -> "Task":
        """It may be a related task that the data turns out to be for."""
        raise NotImplementedError

    @staticmethod
    def name_of(data: Any) -> str:
        return Source(data).name

    def tokens_in(self, part: Any, config: Any) -> float:
        """About how many, without a tokenizer."""
        return sum(len(str(example.input)) for example in part) / 4

    def sentences(self, part: Any) -> Iterable[str]:
        """What a run remembers of it, to tell later whether a test has been seen."""
        return [example.key for example in part]

    def check(self) -> None:
        """Refuses data that a new run should not learn from."""
        if not (self.data.train and self.data.val):
            few = counted(len(self.data.examples), self.data.noun)
            raise InputError(f"{self.data.description}: {few}, too few to hold some out. Add more.")

    def shortage(self) -> str | None:
        """What to say, if there is too little data to train on from nothing."""
        few = counted(len(self.data.train), self.data.noun)
        return f"{few} will be memorised." if len(self.data.train) < 1000 else None

    # The settings

    def defaults(self, budget: float = 0) -> Settings:
        """For a run from nothing with no preset, which will read `budget` tokens, if known."""
        return PRESETS[self.preset]

    def fitted(self, settings: Settings) -> Settings:
        """With what the data decides, whatever the preset."""
        return settings

    def new_tokenizer(self, settings: Settings) -> tuple[Any, str]:
        """And what its tokens are."""
        by_characters = settings.text.tokenizer == "characters"
        tokenizer = TextTokenizer.learn(self.text(), settings.model.vocab_size, by_characters)
        return tokenizer, "characters and special tokens" if by_characters else "subwords"

    def text(self) -> str:
        """That which a tokenizer must be able to spell."""
        return "\n".join(example.key for example in self.data.train)

    def adapted(self, start: Stored, name: str, warn: Warn) -> Stored:
        """A trained model, made ready for this data. Any other than `start` needs a new head."""
        return start

    def fine_tuning(self, start: Stored) -> Recipe:
        """A few epochs at a low rate, validated often, since a small corpus is soon overlearned."""
        tokens = self.tokens_in(self.data.train, start.settings.model)
        if start.is_large:  # each step and each validation is dear
            recipe, epochs, gap = self.published_settings(start.settings.model).training, 3, 25
        else:  # with less smoothing than it had, its loss would fall even if it learned nothing
            kept = {key: start.settings.flat()[key] for key in ("smoothing", "casual_typing")}
            lowest, highest = FINE_TUNING_RATES
            rate = max(lowest, highest * min(tokens / TOKENS_FOR_THE_HIGHEST, 1))
            gentler = {"learning_rate": round(rate, 5), "log_every": 10}
            recipe = self.defaults().changed(kept | gentler).training
            epochs, gap = 10, 10
        steps = clamp(round(epochs * tokens / recipe.batch_tokens, -1), 50, recipe.steps)
        every = clamp(round(steps / 10, -1), gap, recipe.validate_every)
        return replace(recipe, steps=steps, validate_every=every)

    # Training and scoring

    def examples(self, part: Any, pipeline: Any, window: int, warn: Warn) -> Any:
        """The part as numbers. It has a `stream` of batches to learn from, and can `cover` all."""
        raise NotImplementedError

    def training_examples(self, pipeline: Any, settings: Settings, warn: Warn) -> Any:
        return self.examples(self.data.train, pipeline, settings.window, warn)

    def validator(self, pipeline: Any, settings: Settings, warn: Warn) -> Validator:
        held_out = self.examples(
            spread(self.data.val, MOST_EXAMPLES // 2), pipeline, settings.window, warn
        )
        batches = held_out.cover(BATCH_TOKENS)
        return Validator(pipeline.model, batches, lambda: self.glance(pipeline, batches))

    def glance(self, pipeline: Any, batches: list[Any]) -> tuple[dict[str, float], list[str]]:
        """A validation's figures besides its loss, and samples for people to read."""
        raise NotImplementedError

    @classmethod
    def test(
        cls,
        data: Any,
        pair: str | None,
        encoding: str | None,
        split: str | None,
        pipeline: Any,
        known: Known,
    ) -> Test:
        """The held-out part of data whose fingerprint is `known`, and all of any other."""
        refuse_named_test(split)
        task = data if isinstance(data, Task) else cls.read_to_score(data, pair, encoding, known)
        if task.family != cls.family:
            raise InputError(f"this is data for {task.in_words}, and the model is {cls.in_words}.")
        is_own = task.data.fingerprint in known
        is_held_out = is_own or getattr(task.data, "has_own_test", False)
        content, which = task.part(split or ("test" if is_held_out else "all"))
        if not content:
            raise InputError(f"{task.data.description} has too little for that. Add --split all.")
        why = ", which training holds out" * (is_own and split != "all")
        return Test(task, content, f"{which} of {task.data.description}{why}", is_own, not known)

    @classmethod
    def read_to_score(
        cls, data: Any, pair: str | None, encoding: str | None, known: Known
    ) -> "Task":
        """As a model read it, if it is its own. Other tables get its columns, if they have them."""
        for record in known.values():
            with suppress(InputError):
                task = cls.read(data, pair or record.pair or cls.usual_pair, encoding, record.rules)
                if task.data.fingerprint == record.fingerprint:
                    return task
                if task.data.pair != cls.usual_pair:
                    return cls.read(data, task.data.pair, encoding)
        return cls.read(data, pair, encoding)

    def part(self, split: str) -> tuple[Any, str]:
        if split == "all":
            return self.data.examples, "all"
        split = split if self.data.test else "val"
        return getattr(self.data, split), f"the {split} split"

    def score(
        self, pipeline: Any, test: Test, seen: Seen, name: str, **decoding: Any
    ) -> Evaluation:
        if given := [key for key, value in decoding.items() if value not in (None, "")]:
            flag = "--" + given[0].replace("_", "-")
            raise InputError(f"{flag} is for scoring a translator. Leave it out.")
        figures = self.figures(pipeline, test)
        return Evaluation(figures | {"seen": int(seen.has(self.sentences(test.content)).sum())})

    def figures(self, pipeline: Any, test: Test) -> dict[str, Any]:
        raise NotImplementedError

    def showcase(self, pipeline: Any) -> tuple[list[str], list[list[Any]]]:
        """Lines to show when training has ended, and commands to try, each without its run."""
        raise NotImplementedError

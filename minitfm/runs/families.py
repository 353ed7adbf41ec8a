"""The families of model. A new one needs its model, its pipeline, and a row of this table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from minitfm import models
from minitfm.data.images import ImageProcessor
from minitfm.data.text_tokenizer import TextTokenizer
from minitfm.data.tokenizer import Tokenizer
from minitfm.pipelines.classifier import Classifier
from minitfm.pipelines.encoder import TextEncoder
from minitfm.pipelines.generator import TextGenerator
from minitfm.pipelines.text_to_text import TextToText
from minitfm.pipelines.translator import SearchConfig, Translator
from minitfm.pretrained.files import Files
from minitfm.pretrained.image_processor import image_processor
from minitfm.pretrained.marian_tokenizer import MarianTokenizer
from minitfm.pretrained.tokenizer import PublishedTokenizer
from minitfm.runs.presets import PRESETS, PUBLISHED_RECIPE
from minitfm.runs.settings import DEFAULTS, Settings, TextConfig

Loaded = (
    Translator | TextGenerator | TextEncoder | Classifier
)  # T5's pipeline is a kind of Translator


@dataclass(frozen=True)
class Family:
    name: str  # in a run's config.json
    in_words: str
    commands: tuple[str, ...]  # those that use it
    model: type
    pipeline: Callable[..., Loaded]  # joins the model to a tokenizer
    learns: Literal["pairs", "the next token", "hidden tokens", "labels"]
    usual: Settings  # they also show which settings it has
    tokenizer: Any = TextTokenizer  # the class that a run folder's is of
    published_tokenizer: Callable[[Files], Any] = PublishedTokenizer.of

    def settings_from(self, stored: Mapping[str, Any]) -> Settings:
        sections = self.usual.sections().items()
        if dict(stored["model"]).get("chosen_experts") == 1:  # a folder that lacks the key had none
            stored = {**stored, "model": {"switch": False, **stored["model"]}}
        return Settings(**{name: type(usual)(**stored[name]) for name, usual in sections})

    def published_settings(self, config: models.ModelConfig) -> Settings:
        """Short windows and a short validation: what a CPU can afford with a large model."""
        if self.learns == "pairs":
            search = SearchConfig(max_length=max(config.context - 1, 1))
            return Settings(config, PUBLISHED_RECIPE, search)
        if self.learns == "labels":
            return Settings(
                config, replace(PUBLISHED_RECIPE, batch_tokens=8 * config.context, steps=50)
            )
        text = TextConfig(window=min(config.context, 128), val_tokens=4096)
        return Settings(config, PUBLISHED_RECIPE, text=text)

    def with_text(self, model: Any, tokenizer: Any, settings: Settings, data: Any = None) -> Loaded:
        """`data` is the record of what it was trained on."""
        if self.learns != "pairs":
            return self.pipeline(model, tokenizer)
        known = (data.languages, data.fingerprint) if data else ()
        return self.pipeline(model, tokenizer, settings.search, *known)


TRANSLATING, T5_SETTINGS = ("translate", "evaluate"), replace(DEFAULTS, model=models.T5Config())
MARIAN_SETTINGS = replace(DEFAULTS, model=models.MarianConfig())
# fmt: off
FAMILIES = [
    Family("translator", "a translator", TRANSLATING,
           models.Transformer, Translator, "pairs", DEFAULTS, Tokenizer),
    Family("marian", "a Marian translator", TRANSLATING,
           models.Marian, Translator, "pairs", MARIAN_SETTINGS,
           MarianTokenizer, MarianTokenizer.of),
    Family("t5", "a T5", ("generate", *TRANSLATING),
           models.T5, TextToText, "pairs", T5_SETTINGS),
    Family("language_model", "a language model", ("generate", "evaluate"),
           models.LanguageModel, TextGenerator, "the next token", PRESETS["gpt"]),
    Family("encoder", "an encoder", ("fill",),
           models.Encoder, TextEncoder, "hidden tokens", PRESETS["bert"]),
    Family("classifier", "a classifier of images", ("classify",),
           models.VisionTransformer, Classifier, "labels", PRESETS["vit"],
           ImageProcessor, image_processor),
]
# fmt: on


def family_of(config: models.ModelConfig) -> Family:
    return next(family for family in FAMILIES if type(config) is type(family.usual.model))

"""Whole models, one short file a family."""

from typing import TYPE_CHECKING, Any

from minitfm.models.config import (
    ClassifierConfig,
    EncoderConfig,
    LanguageModelConfig,
    MarianConfig,
    ModelConfig,
    T5Config,
    TransformerConfig,
    VisionConfig,
)
from minitfm.on_demand import on_demand

if TYPE_CHECKING:
    from minitfm.models.classifier import SequenceClassifier
    from minitfm.models.encoder import Encoder
    from minitfm.models.language_model import LanguageModel
    from minitfm.models.marian import Marian
    from minitfm.models.t5 import T5
    from minitfm.models.transformer import Transformer
    from minitfm.models.vision import VisionTransformer

_ON_DEMAND = {
    "minitfm.models.classifier": "SequenceClassifier",
    "minitfm.models.encoder": "Encoder",
    "minitfm.models.language_model": "LanguageModel",
    "minitfm.models.marian": "Marian",
    "minitfm.models.t5": "T5",
    "minitfm.models.transformer": "Transformer",
    "minitfm.models.vision": "VisionTransformer",
}

__all__ = [
    "T5",
    "ClassifierConfig",
    "Encoder",
    "EncoderConfig",
    "LanguageModel",
    "LanguageModelConfig",
    "Marian",
    "MarianConfig",
    "ModelConfig",
    "SequenceClassifier",
    "T5Config",
    "Transformer",
    "TransformerConfig",
    "VisionConfig",
    "VisionTransformer",
]


def __getattr__(name: str) -> Any:
    return on_demand(__name__, name, _ON_DEMAND)

"""A from-scratch Transformer framework for people who want to understand one.

docs/api.md lists what is public. Importing this loads NumPy and little else.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

from minitfm import nn, ops
from minitfm.autograd import Tensor, gradients, no_grad, op
from minitfm.backend import array_module
from minitfm.errors import InputError
from minitfm.gradcheck import GradientError, gradcheck
from minitfm.models import (
    Encoder,
    EncoderConfig,
    LanguageModel,
    LanguageModelConfig,
    Transformer,
    TransformerConfig,
)
from minitfm.ops.noise import dropout_on
from minitfm.training.muon import Muon
from minitfm.training.optimizers import SGD, Adam

if TYPE_CHECKING:
    from minitfm.data.loading import load_corpus
    from minitfm.pretrained.marian import export
    from minitfm.training.loading import load
    from minitfm.training.run import train

# These bring other libraries with them, so each is imported when it is first used.
_ON_DEMAND = {
    "export": "minitfm.pretrained.marian",
    "load": "minitfm.training.loading",
    "load_corpus": "minitfm.data.loading",
    "train": "minitfm.training.run",
}

__all__ = [
    "SGD",
    "Adam",
    "Encoder",
    "EncoderConfig",
    "GradientError",
    "InputError",
    "LanguageModel",
    "LanguageModelConfig",
    "Muon",
    "Tensor",
    "Transformer",
    "TransformerConfig",
    "array_module",
    "dropout_on",
    "export",
    "gradcheck",
    "gradients",
    "load",
    "load_corpus",
    "nn",
    "no_grad",
    "op",
    "ops",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module 'minitfm' has no attribute {name!r}")
    return getattr(importlib.import_module(_ON_DEMAND[name]), name)

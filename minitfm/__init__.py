"""A from-scratch Transformer framework for people who want to understand one.

docs/api.md lists what is public. Importing this loads NumPy and little else.
"""

import importlib
from typing import TYPE_CHECKING, Any

from minitfm import nn, ops, optim
from minitfm.autograd import Tensor, gradients, op
from minitfm.backend import array_module
from minitfm.checking.anomalies import detect_anomaly
from minitfm.context import no_grad, penalties
from minitfm.errors import InputError
from minitfm.gradcheck import GradientError, gradcheck
from minitfm.models import (
    Encoder,
    EncoderConfig,
    LanguageModel,
    LanguageModelConfig,
    Transformer,
    TransformerConfig,
    VisionConfig,
    VisionTransformer,
)
from minitfm.ops.noise import dropout_on
from minitfm.optim.muon import Muon
from minitfm.optim.optimizers import SGD, Adam
from minitfm.spelling.making import DTYPES
from minitfm.tensor_like import WORDS
from minitfm.version import __version__ as __version__
from minitfm.watching import watch

if TYPE_CHECKING:
    from minitfm.data.load_corpus import load_corpus
    from minitfm.experiments.compare import compare
    from minitfm.experiments.evaluate import evaluate
    from minitfm.experiments.sweep import sweep
    from minitfm.explaining.explain import explain
    from minitfm.pretrained.export import export
    from minitfm.runs.load import load
    from minitfm.runs.weights import load_weights, save
    from minitfm.training.train import train

# These bring other libraries with them, so each is imported when it is first used.
_ON_DEMAND = {
    "compare": "minitfm.experiments.compare",
    "evaluate": "minitfm.experiments.evaluate",
    "explain": "minitfm.explaining.explain",
    "export": "minitfm.pretrained.export",
    "load": "minitfm.runs.load",
    "load_corpus": "minitfm.data.load_corpus",
    "load_weights": "minitfm.runs.weights",
    "save": "minitfm.runs.weights",
    "sweep": "minitfm.experiments.sweep",
    "train": "minitfm.training.train",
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
    "VisionConfig",
    "VisionTransformer",
    "array_module",
    "compare",
    "detect_anomaly",
    "dropout_on",
    "evaluate",
    "explain",
    "export",
    "gradcheck",
    "gradients",
    "load",
    "load_corpus",
    "load_weights",
    "nn",
    "no_grad",
    "op",
    "ops",
    "optim",
    "penalties",
    "save",
    "sweep",
    "train",
    "watch",
]


def __getattr__(name: str) -> Any:
    """The vocabulary is found here, so that `from minitfm import *` leaves Python's `sum` alone."""
    if name == "cuda":  # for `cuda.is_available()`
        return importlib.import_module("minitfm.cuda")
    if name in DTYPES or name in WORDS:
        return DTYPES.get(name) or WORDS[name]
    if name not in _ON_DEMAND:
        raise AttributeError(f"module 'minitfm' has no {name!r}; docs/pytorch.md lists its words")
    return getattr(importlib.import_module(_ON_DEMAND[name]), name)

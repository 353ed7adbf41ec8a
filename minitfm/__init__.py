"""A from-scratch Transformer framework for people who want to understand one.

docs/api.md lists what is public. Importing this loads NumPy and little else.
"""

import importlib
from typing import TYPE_CHECKING, Any

from minitfm import nn, ops, optim
from minitfm.aliases import missing
from minitfm.autograd import gradients, op
from minitfm.backend import array_module
from minitfm.context import no_grad
from minitfm.errors import GradientError, InputError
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
from minitfm.nn.penalties import penalties
from minitfm.ops.noise import dropout_on
from minitfm.optim.defaults import PaperAdam as Adam
from minitfm.optim.defaults import PlainSGD as SGD
from minitfm.optim.muon import Muon
from minitfm.tensors.functions import DTYPES, FUNCTIONS
from minitfm.tensors.tensor import Tensor
from minitfm.version import __version__ as __version__

if TYPE_CHECKING:
    from minitfm.data.load_corpus import load_corpus
    from minitfm.debug.anomalies import detect_anomaly
    from minitfm.debug.gradcheck import gradcheck
    from minitfm.debug.watching import watch
    from minitfm.experiments.compare import compare
    from minitfm.experiments.evaluate import evaluate
    from minitfm.experiments.sweep import sweep
    from minitfm.pretrained.export import export
    from minitfm.runs.load import load
    from minitfm.runs.weights import load_weights, save
    from minitfm.training.train import train
    from minitfm.viz.explain.explain import explain

# No model needs these, and most bring other libraries. So each is imported when it is first used.
_ON_DEMAND = {
    "compare": "minitfm.experiments.compare",
    "detect_anomaly": "minitfm.debug.anomalies",
    "gradcheck": "minitfm.debug.gradcheck",
    "watch": "minitfm.debug.watching",
    "evaluate": "minitfm.experiments.evaluate",
    "explain": "minitfm.viz.explain.explain",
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
    """PyTorch's functions are here, so that `from minitfm import *` leaves Python's `sum` be."""
    if name == "cuda":  # for `cuda.is_available()`
        return importlib.import_module("minitfm.cuda")
    if name in DTYPES or name in FUNCTIONS:
        return DTYPES.get(name) or FUNCTIONS[name]
    if name not in _ON_DEMAND:
        missing("minitfm", name)
    return getattr(importlib.import_module(_ON_DEMAND[name]), name)

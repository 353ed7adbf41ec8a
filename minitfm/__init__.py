"""A from-scratch Transformer framework for people who want to understand one.

docs/api.md lists what is public. Importing this loads NumPy and little else.
"""

from typing import TYPE_CHECKING, Any

from minitfm import nn, ops, optim
from minitfm.autograd import gradients, op
from minitfm.backend import array_module
from minitfm.context import no_grad
from minitfm.errors import GradientError, InputError
from minitfm.nn.penalties import penalties
from minitfm.on_demand import on_demand
from minitfm.ops.noise import dropout_on
from minitfm.optim.defaults import PaperAdam as Adam
from minitfm.optim.defaults import PlainSGD as SGD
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
    from minitfm.models import Encoder, LanguageModel, Transformer, VisionTransformer
    from minitfm.models.config import (
        EncoderConfig,
        LanguageModelConfig,
        TransformerConfig,
        VisionConfig,
    )
    from minitfm.optim.muon import Muon
    from minitfm.pretrained.export import export
    from minitfm.runs.load import load
    from minitfm.runs.weights import load_weights, save
    from minitfm.training.train import train
    from minitfm.viz.explain.explain import explain

_ON_DEMAND = {
    "minitfm.cuda": "",
    "minitfm.data.load_corpus": "load_corpus",
    "minitfm.debug.anomalies": "detect_anomaly",
    "minitfm.debug.gradcheck": "gradcheck",
    "minitfm.debug.watching": "watch",
    "minitfm.experiments.compare": "compare",
    "minitfm.experiments.evaluate": "evaluate",
    "minitfm.experiments.sweep": "sweep",
    "minitfm.models": "Encoder LanguageModel Transformer VisionTransformer",
    "minitfm.models.config": "EncoderConfig LanguageModelConfig TransformerConfig VisionConfig",
    "minitfm.optim.muon": "Muon",
    "minitfm.pretrained.export": "export",
    "minitfm.runs.load": "load",
    "minitfm.runs.weights": "load_weights save",
    "minitfm.training.train": "train",
    "minitfm.viz.explain.explain": "explain",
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
    found = name != "cuda" and (DTYPES.get(name) or FUNCTIONS.get(name))  # that one is the folder
    return found or on_demand(__name__, name, _ON_DEMAND)

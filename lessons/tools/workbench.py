"""What the checks of the workshop share. `answer` holds the learner's stages so far."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import minitfm
from lessons.tools.marking import expect, require

CUT = (
    "If the forward pass is right, the graph is cut: some Tensor was made from `.data`, with no "
    "`inputs` and no `rule`. Compute with the tensors themselves."
)


def random(*shape: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng([seed, *shape]).normal(size=shape)


def tensors(answer: Any, arrays: Mapping[str, Any]) -> dict[str, Any]:
    return {name: answer.Tensor(np.array(array)) for name, array in arrays.items()}


def expect_tensor(answer: Any, what: str, got: Any, *more: Any, **settings: Any) -> None:
    """`expect`, for a result that must be one of the learner's tensors."""
    require(got is not None, f"{what} is None. Is a `return` missing?")
    require(isinstance(got, answer.Tensor), f"{what} is of type {type(got).__name__}, not Tensor.")
    expect(what, got, *more, **settings)


def gradients(answer: Any, op: Callable[..., Any], arrays: list[np.ndarray], dy: Any) -> list[Any]:
    """What the learner's own engine finds for each input, when the result's gradient is dy."""
    leaves = [answer.Tensor(array.copy()) for array in arrays]
    y = op(*leaves)
    require(isinstance(y, answer.Tensor), f"The result is of type {type(y).__name__}, not Tensor.")
    require(y.shape == np.shape(dy), f"The result has shape {y.shape}, not {np.shape(dy)}.")
    answer.backward(answer.total(y * answer.Tensor(dy)))
    require(all(leaf.grad is not None for leaf in leaves), CUT)
    return [leaf.grad for leaf in leaves]


def small_model(seed: int = 0, spread: float = 0.5) -> minitfm.Transformer:
    """The package's model in float64, with every gain and bias random, so that none goes unseen."""
    sizes = {"vocab_size": 11, "d_model": 8, "heads": 4, "layers": 2, "d_ff": 6}
    config = minitfm.TransformerConfig(**sizes, dropout=0)
    return _randomised(minitfm.Transformer(config), seed, spread)


def small_gpt(spread: float = 0.5, **changes: int) -> minitfm.LanguageModel:
    """The same for a model of GPT-2's kind."""
    sizes = {"vocab_size": 11, "d_model": 8, "heads": 4, "layers": 2, "d_ff": 6} | changes
    config = minitfm.LanguageModelConfig(**sizes, context=9, activation="gelu_tanh", dropout=0)
    return _randomised(minitfm.LanguageModel(config), 0, spread)


def _randomised(model: Any, seed: int, spread: float) -> Any:
    rng = np.random.default_rng(seed)
    for name, parameter in model.named_parameters():
        parameter.data = rng.normal(name.endswith("gain"), spread, parameter.shape)
    return model


def weights_of(answer: Any, module: minitfm.nn.Module) -> dict[str, Any]:
    return tensors(answer, {name: weight.data for name, weight in module.named_parameters()})


def expect_gradients(weights: dict[str, Any], module: minitfm.nn.Module) -> None:
    """Both have been through backward."""
    for name, theirs in module.named_parameters():
        require(weights[name].grad is not None, f"{name} gets no gradient. {CUT}")
        expect(f"The gradient of {name}", weights[name].grad, theirs.grad, CUT)

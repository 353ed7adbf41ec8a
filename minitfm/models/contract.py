"""What a model has to offer. A `forward` is enough: the rest follows from it, or is a shortcut.

forward(source, target), (ids) or (images) → logits     always
loss(*batch, smoothing) → the mean loss                   if it has a faster or another one
encode, decode with a `cache`, and logits                 if it can decode with a KV cache
"""

import inspect
from collections.abc import Callable
from types import MethodType
from typing import Any

import numpy as np

from minitfm import ops
from minitfm.backend import Array, array_module
from minitfm.errors import InputError
from minitfm.models.config import EncoderConfig, LanguageModelConfig, ModelConfig, VisionConfig
from minitfm.models.language_model import up_to_last
from minitfm.nn.module import Module, home_device
from minitfm.nn.penalties import counting_only
from minitfm.special_tokens import END
from minitfm.tensors.promotion import wrapped
from minitfm.tensors.tensor import Tensor


def translates(config: ModelConfig) -> bool:
    return not isinstance(config, LanguageModelConfig | EncoderConfig | VisionConfig)


def sample_inputs(config: ModelConfig, rows: int, length: int) -> list[np.ndarray]:
    """Fixed ids for `forward`, with no special tokens. A source is one longer than its target."""
    if isinstance(config, VisionConfig):  # or fixed pixels
        shape = rows, config.channels, config.image_size, config.image_size
        return [np.sin(np.arange(np.prod(shape)) ** 2 % 1009, dtype=np.float32).reshape(shape)]
    length, first = min(length, config.context - translates(config)), END + 1
    ids = np.arange(rows * (2 * length + 1)).reshape(rows, -1) ** 2 % 1009
    ids = np.minimum(first + ids % max(config.vocab_size - first, 1), config.vocab_size - 1)
    if config.classes:  # and which of them are real: all
        return [ids[:, :length], np.ones((rows, length), bool)]
    return [ids[:, length:], ids[:, :length]] if translates(config) else [ids[:, :length]]


def as_tensors(model: Module, arrays: Any) -> list[Tensor]:
    """`forward` and `loss` are given their ids as tensors, on the device of the parameters."""
    return [wrapped(ids).to(home_device(model)) for ids in arrays]


def logits_of(model: Module, *inputs: Array) -> Tensor:
    return model(*as_tensors(model, inputs))


def batch_loss(loss: Callable[..., Tensor], batch: Any, smoothing: float = 0.0) -> Tensor:
    """A batch holds the arguments of a model's `loss`. Its `mask`, if any, goes by name."""
    if hasattr(batch, "mask"):
        return loss(batch.ids, smoothing=smoothing, mask=batch.mask)
    return loss(*batch, smoothing=smoothing)


def own_loss(model: Any, *batch: Array, smoothing: float = 0.0, mask: Array = None) -> Tensor:
    """The `loss` that the model's class defines."""
    if isinstance(batch[-1], int | float):  # the smoothing, given by position
        batch, smoothing = batch[:-1], batch[-1]
    loss, tensors = type(model).loss, as_tensors(model, batch)
    if mask is None:
        return loss(model, *tensors, smoothing=smoothing)
    if "mask" not in inspect.signature(loss).parameters:
        raise InputError(
            f"the loss of {type(model).__name__} would learn the questions too. Give it a `mask`, "
            "as in loss(self, ids, smoothing, mask=None), and score only where that is True."
        )
    return loss(model, *tensors, smoothing=smoothing, mask=as_tensors(model, [mask])[0].bool())


def loss_from_forward(
    model: Any, *batch: Array, smoothing: float = 0.0, mask: Array = None
) -> Tensor:
    """What each built-in model's `loss` computes, by the plain route."""
    if isinstance(batch[-1], int | float):  # the smoothing, given by position
        batch, smoothing = batch[:-1], batch[-1]
    batch = tuple(ids.data for ids in as_tensors(model, batch))
    if model.config.classes:
        *inputs, labels = batch
        return ops.cross_entropy(logits_of(model, *inputs), labels, None, smoothing)
    if isinstance(model.config, EncoderConfig):
        ids, places, wanted = batch
        logits = logits_of(model, ids)[array_module(ids).arange(len(ids))[:, None], places]
        return ops.cross_entropy(logits, wanted, None, smoothing)
    *source, target = batch
    given, wanted = target[:, :-1], target[:, 1:]
    real = wanted != model.config.pad if source else None  # running text has no padding
    if mask is not None:
        real = Tensor(mask).data[:, 1:]
    with counting_only(real if source or real is None else up_to_last(real)):
        return ops.cross_entropy(logits_of(model, *source, given), wanted, real, smoothing)


def cross_entropy_of(model: Any) -> Callable[..., Tensor]:
    """What models are compared by, whatever their own `loss` may be."""
    is_own = getattr(model.loss, "__func__", None) is own_loss
    return MethodType(loss_from_forward, model) if is_own else model.loss


def is_built_in(method: Any) -> bool:
    return inspect.ismethod(method) and method.__module__.startswith("minitfm.")


def completed(model: Any, config: ModelConfig) -> Any:
    """Gives a model its `config` and a `loss` if it has none to trust, and evaluation mode.

    An inherited loss goes past `forward` and `logits`, so it will not do once either is changed.
    """
    model.config = config
    loss, passed = getattr(model, "loss", None), (model.forward, getattr(model, "logits", None))
    if loss is None or (is_built_in(loss) and not all(map(is_built_in, passed))):
        model.loss = MethodType(loss_from_forward, model)
    elif not is_built_in(loss):
        model.loss = MethodType(own_loss, model)
    return model.eval()


def can_cache(model: Any) -> bool:
    """Likewise, inherited decoding goes past a `forward` that has been changed."""
    needed = ("encode", "decode", "logits") if translates(model.config) else ("decode", "logits")
    return (
        getattr(model, "uses_cache", True)
        and all(hasattr(model, name) for name in needed)
        and "cache" in inspect.signature(model.decode).parameters
        and (is_built_in(model.forward) or not is_built_in(model.decode))
    )

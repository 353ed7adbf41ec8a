"""Tries a model class of the user's own on a small batch, before any time is spent training it.

The worst of these faults would not stop a run. They would give a fine loss and a useless model.
"""

import copy
import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np

from minitfm.autograd import backpropagate
from minitfm.context import no_grad
from minitfm.debug.watching import watch
from minitfm.decoding.next_token import cached_step, prompted_step
from minitfm.errors import InputError
from minitfm.models import EncoderConfig, VisionConfig
from minitfm.models.contract import (
    can_cache,
    logits_of,
    sample_inputs,
    translates,
)
from minitfm.nn.module import Module, walk
from minitfm.ops import log_softmax
from minitfm.ops.noise import dropout_on
from minitfm.special_tokens import END
from minitfm.tensors.tensor import Tensor

ROWS, TOKENS = 3, 6


def check_architecture(original: Any, seed: int = 0, has_keywords: bool = False) -> list[str]:
    """Raises InputError for a fault, and returns warnings of what may be one."""
    model, name, rng = copy.deepcopy(original), type(original).__name__, np.random.default_rng(0)
    for parameter in model.parameters():  # a layer that starts at zero would hide its faults
        parameter.data += rng.normal(0, 0.02, parameter.shape)
    inputs = sample_inputs(model.config, ROWS, TOKENS)
    try:
        logits = _checked_logits(model, inputs)
        if isinstance(model.config, EncoderConfig | VisionConfig):
            return []
        with no_grad():
            _check_for_peeking(model, inputs, logits)
            if can_cache(model):
                _check_cache(model, inputs, logits)
            found = [
                *_warnings_about_logits(model, inputs, logits),
                *(
                    () if has_keywords else _warnings_about_swap(original, seed)
                ),  # one may turn it off
            ]
        return [
            f"{name} {warning}" for warning in (*found, *_warnings_about_learning(model, inputs))
        ]
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _differ(a: np.ndarray, b: np.ndarray) -> bool:
    return not np.allclose(a, b, rtol=0, atol=2e-4 * abs(b).max())


def _checked_logits(model: Any, inputs: list[np.ndarray]) -> np.ndarray:
    try:
        inspect.signature(model.forward).bind(*inputs)
    except TypeError:
        raise InputError(
            "a translator has forward(self, source, target). For running text, add --preset gpt."
            if translates(model.config)
            else "a classifier has forward(self, images), or forward(self, ids, real) for texts."
            if model.config.classes
            else "a model of running text has forward(self, ids). For a translator, give it pairs."
        ) from None
    output, classes = logits_of(model, *inputs), model.config.classes
    wanted = (ROWS, classes) if classes else (*inputs[-1].shape, model.config.vocab_size)
    if not isinstance(output, Tensor) or not output.requires_grad:
        raise InputError(
            "forward must return a Tensor that is computed from the parameters. Use minitfm's ops "
            "in place of NumPy's, and no `.data`."
        )
    if output.shape != wanted:
        raise InputError(
            f"for ids of shape {' and '.join(str(ids.shape) for ids in inputs)}, forward gave "
            f"{output.shape}. Return logits of shape {wanted}: a row for each sentence, a place "
            "for each token that is written, and a number for each of config.vocab_size tokens."
        )
    logits = output.numpy()
    if not np.isfinite(logits).all():
        raise InputError("forward gave NaN or infinity. Look for a division by zero, or log(0).")
    if logits.min() >= 0 and np.allclose(logits.sum(-1), 1):
        raise InputError("forward gave probabilities. Leave out the softmax: the loss applies it.")
    if _differ(logits_of(model, *inputs).numpy(), logits):
        raise InputError(
            "forward gave two answers for one input. Build every layer in __init__, and for noise "
            "use nn.Dropout, or give F.dropout training=self.training."
        )
    return logits


def _check_for_peeking(model: Any, inputs: list[np.ndarray], logits: np.ndarray) -> None:
    *source, ids = inputs
    for place in range(1, ids.shape[1]):
        changed = ids.copy()
        changed[:, place] = np.where(ids[:, place] == END, END - 1, END)
        if _differ(logits_of(model, *source, changed).numpy()[:, :place], logits[:, :place]):
            raise InputError(
                f"it peeks at the future: changing token {place} changed the logits before it. It "
                "would learn to copy the answer, and could then write nothing. Give its "
                "self-attention nn.causal_mask(ids), and mix positions in no other way."
            )


def _check_cache(model: Any, inputs: list[np.ndarray], logits: np.ndarray) -> None:
    *source, ids = inputs
    length, wanted = ids.shape[1], log_softmax(logits).data
    step = cached_step(model, source[0], length, 0) if source else prompted_step(model, [0], length)
    for place in range(length):
        try:
            log_p = step(ids[:, : place + 1], np.arange(len(ids)))
            fault = "differs from forward" if _differ(log_p, wanted[:, place]) else ""
        except (TypeError, ValueError, IndexError) as error:
            fault = f"fails ({error})"
        if fault:
            raise InputError(
                f"decoding with the KV cache {fault} at token {place}. With a cache, a layer is "
                "given only the newest token: its position is cache.length, and the earlier keys "
                "come from cache.extend. Or set `uses_cache = False` in the class, to decode more "
                "slowly with forward alone."
            )


def _warnings_about_logits(
    model: Any, inputs: list[np.ndarray], logits: np.ndarray
) -> Iterator[str]:
    *source, ids = inputs
    loss = model.loss(*inputs, smoothing=0.1)
    if not isinstance(loss, Tensor) or loss.shape != ():
        raise InputError("loss must return one number, as a Tensor. Or leave `loss` out.")
    if logits.dtype != np.float32 == model.parameters()[0].dtype:
        yield f"computes in {logits.dtype}, which is slow. Call .float() on the tensors it makes."
    if _differ(logits_of(model, *(side[1:] for side in inputs)).numpy(), logits[1:]):
        yield "mixes the rows of a batch. Look for a sum, a reshape or a softmax over axis 0."
    for words in source:
        if np.array_equal(logits_of(model, words[::-1], ids).numpy(), logits):
            yield "never reads the source, so it cannot translate. Let the target attend to it."
        padded = np.pad(words[:, :-1], ((0, 0), (0, 1)), constant_values=model.config.pad)
        if _differ(
            logits_of(model, padded, ids).numpy(), logits_of(model, words[:, :-1], ids).numpy()
        ):
            yield (
                "reads the source's padding, so a translation will depend on the other sentences "
                "in its batch. Give attention over the source nn.padding_mask(source)."
            )


def _warnings_about_swap(model: Any, seed: int) -> Iterator[str]:
    """A new part under a misspelt name is never called, and the old model trains in its place."""
    parent = next(kind for kind in type(model).__mro__ if kind.__module__.startswith("minitfm."))
    if parent in (Module, type(model)):
        return
    inputs, losses = sample_inputs(model.config, ROWS, TOKENS), set()
    for each in (copy.deepcopy(model), plain := parent(model.config, seed)):
        with dropout_on(0):
            losses.add(each.loss(*inputs).item())
    if len(losses) == 1 and model.parameter_count() == plain.parameter_count():
        yield f"computes just what {parent.__name__} does. Check the names of the parts you swap."


def _warnings_about_learning(model: Any, inputs: list[np.ndarray]) -> Iterator[str]:
    with watch(model, "**") as ran:
        loss = model.loss(*inputs)
    leaves = {vertex for vertex, _ in backpropagate(loss) if isinstance(vertex, Tensor)}
    if leaves - set(model.parameters()):
        yield "has weights that will never be trained. Make each an nn.Parameter, in __init__."
    idle = [n for n, p in model.named_parameters() if p.requires_grad and p not in leaves]
    if idle := [name for name in idle if ".experts." not in name]:  # a few tokens may skip one
        yield (
            f"gives no gradient to {idle[0]} ({len(idle)} such parameters). Either forward never "
            "uses it, or its output passes through `.data` or NumPy."
        )
    first_names = {part: name for name, part in reversed(list(walk(model))[1:])}
    for part, name in first_names.items():
        is_own = not type(part).__module__.startswith("minitfm.")
        if is_own and isinstance(part, Module) and name not in ran and not part.parameters():
            yield f"never calls its {name}. Check that name, or call it in forward."
            break

"""The kernels for validation and decoding, once they have passed their checks.

These run in float32, so that a translation does not depend on the device that wrote it.
"""

import contextvars
import warnings
from typing import Any
from weakref import WeakKeyDictionary

import cupy
import numpy as np

from minitfm.backend import Array
from minitfm.context import Overrides, no_grad, overriding
from minitfm.cuda import check
from minitfm.cuda.context import Context, dense
from minitfm.cuda.launch import kernel
from minitfm.cuda.overrides import kernel_overrides
from minitfm.cuda.precision import precision_named
from minitfm.decoding import extensions
from minitfm.machine import first_line
from minitfm.models import EncoderConfig
from minitfm.models.contract import logits_of, sample_inputs
from minitfm.nn.state import on_host
from minitfm.ops.noise import dropout_on

_checked: WeakKeyDictionary[Any, Overrides] = WeakKeyDictionary()


def inference_overrides(model: Any) -> Overrides:
    """The kernels if they agree with the array ops on this model, and otherwise none."""
    if next(model.named_parameters())[1].dtype != np.float32:
        return {}
    if model not in _checked:
        kernels = {
            **kernel_overrides(Context(precision_named("fp32"))),
            extensions.shortlist: shortlist,
        }
        try:
            contextvars.Context().run(_compare, model, kernels)  # apart from the caller's blocks
            _checked[model] = kernels
        except MemoryError:
            raise
        except Exception as error:  # the compiler, the driver and cuBLAS each have their own kinds
            _checked[model] = {}
            warnings.warn(
                f"the GPU's kernels failed their self-check ({first_line(error)}), so the slower "
                "array ops are used. Please report this, with the output of `minitfm doctor`.",
                stacklevel=2,
            )
    return _checked[model]


def _compare(model: Any, kernels: Overrides) -> None:
    with on_host(model), dropout_on(0):  # so that a model in training mode draws alike both times
        wanted = _sample_outputs(model)
    with overriding(kernels), dropout_on(0):
        found = _sample_outputs(model)
    for ours, theirs in zip(found, wanted, strict=True):
        check.require("an output", abs(ours - theirs).max(), 1e-3 * abs(theirs).max())
    log_p = np.random.default_rng(0).standard_normal((3, 700), np.float32)
    _, ids = shortlist(cupy.asarray(log_p), 5)
    check.require("an id on a shortlist", abs(ids - np.argsort(-log_p)[:, :5]).max(), 0)


@no_grad()
def _sample_outputs(model: Any) -> list[np.ndarray]:
    *source, ids = inputs = sample_inputs(model.config, 2, 7)
    if model.config.classes:
        outputs = [logits_of(model, *inputs), model.loss(*inputs, np.zeros(len(ids), int))]
    elif not isinstance(model.config, EncoderConfig):
        longer = np.hstack([ids, ids[:, :1]])
        outputs = [logits_of(model, *source, ids), model.loss(*source, longer)]
    elif model.config.guesses:
        outputs = [logits_of(model, ids), model.loss(ids, 0 * ids, ids)]
    else:
        outputs = [model.encode(ids)]
    return [output.numpy() for output in outputs]


def shortlist(log_p: Array, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count` largest of each row, and their ids, brought to the host in one copy."""
    rows, vocab_size = log_p.shape
    log_p, count = log_p.astype(np.float32, copy=False), min(count, vocab_size)
    found = cupy.empty((2, rows, count), np.float32)
    kernel("shortlist.shortlist", found.dtype)(rows, *found, dense(log_p), vocab_size, count)
    best, ids = found.get()
    return best, ids.astype(int)

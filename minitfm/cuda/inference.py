"""The kernels for validation and decoding, once they have passed their checks.

These run in float32, so that a translation does not depend on the device that wrote it.
"""

import contextvars
import functools
import warnings
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import cupy
import numpy as np

from minitfm.backend import Array
from minitfm.context import Forms, no_grad, using_forms
from minitfm.cuda import check
from minitfm.cuda.context import Context, dense
from minitfm.cuda.forms import kernel_forms
from minitfm.cuda.launch import kernel
from minitfm.cuda.precision import precision_named
from minitfm.machine import first_line
from minitfm.models import EncoderConfig, VisionConfig
from minitfm.models.contract import logits_of, sample_inputs
from minitfm.nn.module import on_host

_checked_forms: WeakKeyDictionary[Any, Forms] = WeakKeyDictionary()


def inference_forms(model: Any) -> Forms:
    """The kernels if they give this model's outputs and its loss, and otherwise none."""
    if next(model.named_parameters())[1].dtype != np.float32:
        return {}
    if model not in _checked_forms:
        forms = kernel_forms(Context(precision_named("fp32")))

        def compare() -> None:
            with on_host(model):
                wanted = _sample_outputs(model)
            with using_forms(forms):
                found = _sample_outputs(model)
            for ours, theirs in zip(found, wanted, strict=True):
                check.require("an output", abs(ours - theirs).max(), 1e-3 * abs(theirs).max())

        _checked_forms[model] = forms if _passes(compare) else {}
    return _checked_forms[model]


@no_grad()
def _sample_outputs(model: Any) -> list[np.ndarray]:
    *source, ids = sample_inputs(model.config, 2, 7)
    if isinstance(model.config, VisionConfig):
        outputs = [logits_of(model, ids), model.loss(ids, np.zeros(len(ids), int))]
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
    found = cupy.empty((2, rows, count), np.float32)
    kernel("shortlist.shortlist", found.dtype)(rows, *found, dense(log_p), vocab_size, count)
    best, ids = found.get()
    return best, ids.astype(int)


@functools.cache
def checked_shortlist() -> Callable[[Array, int], tuple[np.ndarray, np.ndarray]] | None:
    def compare() -> None:
        log_p = np.random.default_rng(0).standard_normal((3, 700), np.float32)
        _, ids = shortlist(cupy.asarray(log_p), 5)
        check.require("an id on a shortlist", abs(ids - np.argsort(-log_p)[:, :5]).max(), 0)

    return shortlist if _passes(compare) else None


def _passes(compare: Callable[[], None]) -> bool:
    try:
        contextvars.Context().run(compare)  # apart from the caller's dropout and swapped ops
    except MemoryError:
        raise
    except Exception as error:  # the compiler, the driver and cuBLAS each have their own kinds
        warnings.warn(
            f"the GPU's kernels failed their self-check ({first_line(error)}), so the slower "
            "array ops are used. Please report this, with the output of `minitfm doctor`.",
            stacklevel=2,
        )
        return False
    return True

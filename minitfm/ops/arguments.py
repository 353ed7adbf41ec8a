"""Masks, targets and shapes in the form that the ops expect, or else what to write."""

import math
from typing import Any

import numpy as np

from minitfm.backend import Array, array_module, device_of, to_device
from minitfm.errors import InputError

IGNORED = -100  # a target that is not scored, as in PyTorch


def as_mask(mask: Any, shape: tuple[int, ...], device: str) -> Array:
    """Booleans that broadcast to scores of that shape."""
    if type(mask) is int or isinstance(mask, np.integer):
        raise InputError(f"{mask} is not a mask. To choose the axis, write softmax(x, dim={mask}).")
    mask = to_device(mask, device)
    if mask.dtype.kind != "b":
        is_float = mask.dtype.kind == "f"
        if (mask < 0).any() or (is_float and not (mask.any() and (mask == (mask != 0)).all())):
            raise InputError(
                'a mask is True for "may attend", and this one looks as if it is meant to be '
                "added. Pass `mask == 0`, or add it to the scores: in attention, as the bias."
            )
        mask = mask != 0
    sizes = zip(mask.shape[::-1], shape[::-1], strict=False)
    if mask.ndim > len(shape) or any(size not in (1, full) for size, full in sizes):
        raise InputError(
            f"a mask of shape {mask.shape} does not fit scores of shape {shape}, which in "
            "attention is [batch, heads, queries, keys]. For padding, write mask[:, None, None, :]."
        )
    return mask


def one_for_each_place(what: str, values: Any, places: tuple[int, ...], device: str) -> Array:
    """[rows], for values in the shape `places`, or already in a row."""
    values = to_device(values, device)
    given, wanted = ([size for size in shape if size != 1] for shape in (values.shape, places))
    is_flat = min(len(given), len(wanted)) < 2 and values.size == math.prod(places)
    if given != wanted and not is_flat:
        raise InputError(
            f"cross_entropy: logits for {places} positions need as many {what}, not "
            f"{values.shape}. The vocabulary is the last axis of the logits."
        )
    return values.reshape(-1)


def as_targets(targets: Any, mask: Any, x: Array, vocab_size: int) -> tuple[Array, Array]:
    """For each row of x: its target, and whether it is scored. If it is not, its target is 0."""
    places, device = x.shape[:-1], device_of(x)
    targets = one_for_each_place("targets", targets, places, device)
    if targets.dtype.kind not in "iu":
        raise InputError(f"targets are token ids, not {targets.dtype}. Write targets.astype(int).")
    real = targets != IGNORED
    if mask is not None:
        real = real * one_for_each_place("entries in the mask", mask, places, device)
    targets = array_module(x).where(real, targets, 0)
    if (wrong := (targets < 0) | (targets >= vocab_size)).any():
        raise InputError(
            f"a target is {targets[wrong][0]}, but the ids run from 0 to {vocab_size - 1}. To "
            f"leave a position out, make its target {IGNORED}, or pass a mask."
        )
    return targets, real


def require_width(x: Array, weight: Array) -> None:
    if x.shape[-1:] != weight.shape[:1]:
        raise InputError(
            f"linear: the input is {x.shape}, but the weight is {weight.shape}, so it takes a "
            f"width of {len(weight)}. A weight is the transpose of PyTorch's."
        )


def require_sentences(q: Array, k: Array, v: Array) -> None:
    if not q.ndim == k.ndim == v.ndim == 3:
        raise InputError(
            f"attention takes [batch, time, width], not {q.shape}, and splits the heads itself. "
            "If they are split already, use nn.functional.scaled_dot_product_attention."
        )


def one_axis(shape: Any) -> int:
    """The width of a norm, which PyTorch also takes as a shape."""
    if np.size(shape) != 1:
        raise InputError(f"a norm acts on the last axis alone, not on {shape}. Flatten them first.")
    return int(np.ravel(shape)[0])

"""Where running a model asks for a GPU's kernels. On a CPU this does nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from minitfm.context import overrides, overriding
from minitfm.machine import has_kernels
from minitfm.nn.module import home_device


@contextmanager
def on_kernels(model: Any) -> Iterator[None]:
    """In this block or decorated function, ops run as kernels, except those you have replaced."""
    kernels = {}
    if home_device(model) == "cuda" and has_kernels():
        from minitfm.cuda.inference import inference_overrides

        kernels = dict(inference_overrides(model))
    with overriding({**kernels, **overrides.get()}):
        yield

"""The work that is timed. Each workload is set up for a path, and yields a call that does it once.

The paths are "cpu", and on a GPU "arrays", "kernels" and "graphs". None falls back to another.
"""

import functools
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from minitfm import ops
from minitfm.autograd import gradients
from minitfm.backend import to_device
from minitfm.context import Overrides, no_snapshots, overriding
from minitfm.data.batching import Batch
from minitfm.decoding import cached_step, greedy_search
from minitfm.models import Transformer, TransformerConfig
from minitfm.ops.noise import DropoutSpec
from minitfm.parallel.ranks import World
from minitfm.pipelines.kernels import on_kernels
from minitfm.runs.settings import Recipe
from minitfm.tensors.tensor import Tensor
from minitfm.training.hardware import TakeStep, fitted_step, make_optimizer
from minitfm.training.reporter import Reporter

Work = Callable[[], object]
OPS = ("linear", "attention", "add_norm", "projected_cross_entropy")


def device_for(path: str) -> str:
    return "cpu" if path == "cpu" else "cuda"


def add_norm(x: Tensor, update: Tensor, gain: Tensor, bias: Tensor, spec: DropoutSpec) -> Tensor:
    """Three ops, which a GPU runs as one kernel."""
    return ops.layer_norm(x + ops.dropout(update, spec), gain, bias)


@contextmanager
def one_op(name: str, config: TransformerConfig, batch: Batch, path: str) -> Iterator[Work]:
    """An op's forward and backward pass, at the sizes that it has in this model."""
    rng, device, width = np.random.default_rng(0), device_for(path), config.d_model

    def tensor(*shape: int) -> Tensor:
        return Tensor(to_device(rng.standard_normal(shape, np.float32), device), requires_grad=True)

    ids = to_device(batch.source, device)
    mask = to_device(np.tri(ids.shape[1], dtype=bool), device)
    cases: dict[str, tuple[int, list[tuple[int, ...]], tuple[Any, ...]]] = {
        # how many activations it takes; the shapes of its parameters; its other arguments
        "linear": (1, [(width, config.d_ff), (config.d_ff,)], ()),
        "attention": (3, [], (mask, config.heads)),
        "add_norm": (2, [(width,), (width,)], (DropoutSpec(0.1, seed=1, site=0),)),
        "projected_cross_entropy": (1, [(config.vocab_size, width)], (ids, None, 0.1)),
    }
    count, shapes, others = cases[name]
    activations = [tensor(*ids.shape, width) for _ in range(count)]
    parameters = [tensor(*shape) for shape in shapes]
    kernels: Overrides = {}
    if path == "kernels":
        from minitfm.cuda.context import Context
        from minitfm.cuda.overrides import kernel_overrides
        from minitfm.cuda.precision import best_precision

        gpu = Context(best_precision())
        kernels = kernel_overrides(gpu)
        for x in activations:
            x.data = x.data.astype(gpu.precision.real)

    inputs = [*activations, *parameters]
    function: Any = add_norm if name == "add_norm" else getattr(ops, name)
    with overriding(kernels), no_snapshots():
        upstream = function(*inputs, *others).data
        yield lambda: gradients(function(*inputs, *others), inputs, upstream)


@contextmanager
def training_step(config: TransformerConfig, path: str, **changes: Any) -> Iterator[TakeStep]:
    """Forward, backward, clipping and Adam, as `minitfm train` does them."""
    gpu_path: Any = "auto" if path == "cpu" else path
    if path in ("kernels", "graphs"):  # by name, since "auto" could fall back to a slower one
        from minitfm.cuda.precision import best_precision

        changes = {"precision": best_precision().name} | changes
    recipe = replace(Recipe(gpu_path=gpu_path, learning_rate=1e-4, clip=1.0), **changes)
    model = Transformer(config).to(device_for(path))
    optimizer = make_optimizer(model, recipe)
    with (
        fitted_step(model, optimizer, recipe, World(), Reporter(quiet=True)) as step,
        warnings.catch_warnings(action="error", category=UserWarning),  # which announces a fallback
    ):
        yield step


@contextmanager
def training(config: TransformerConfig, batch: Batch, path: str) -> Iterator[Work]:
    with training_step(config, path, batch_tokens=batch.tokens) as step:
        yield functools.partial(step, batch)


@contextmanager
def decoding(config: TransformerConfig, batch: Batch, path: str) -> Iterator[Work]:
    """Greedy search with the cache. Every translation is made as long as its source."""
    model, (sentences, length) = Transformer(config).to(device_for(path)), batch.source.shape
    limits = np.full(sentences, length)
    with warnings.catch_warnings(action="error", category=UserWarning), on_kernels(model):
        yield lambda: greedy_search(cached_step(model, batch.source, length), limits, end=-1)

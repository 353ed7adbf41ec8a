"""PyTorch on a GPU, as someone who wanted speed would set it up: the rival in gpu_speed.py.

It has 16-bit autocast, with a gradient scaler in fp16; fused attention and a fused optimizer; and
no wait for the device. It may also be compiled, and have its whole step replayed as a CUDA graph.
Like minitfm, it takes a step in as few micro-batches as fit in memory.
"""

import functools
from collections.abc import Callable

import numpy as np
import torch

from benchmarks.gpu_workloads import new_model
from benchmarks.torch_gpt import Twin
from benchmarks.torch_recipe import HidingTranslator, TorchMuon
from benchmarks.torch_translator import TorchTranslator
from minitfm.runs.settings import Settings

DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}
LEARNING_RATE = 1e-4


class Rival:
    """Trains the same model by the same recipe. Call it with a batch; it returns the loss."""

    def __init__(self, settings: Settings, precision: str, device: str, compiled: bool) -> None:
        self.recipe, self.device, self.dtype = settings.training, device, DTYPES.get(precision)
        torch.set_float32_matmul_precision("highest" if precision == "fp32" else "high")
        torch.manual_seed(0)
        if settings.text:
            self.model = Twin(new_model(settings))
        elif settings.model.word_dropout:
            self.model = HidingTranslator(new_model(settings))
        else:
            self.model = TorchTranslator(settings.model)
        self.model.to(device)
        if compiled:
            self.model.compile_parts()
        self.scaler = torch.amp.GradScaler(device, enabled=precision == "fp16")
        self.optimizer = self._optimizer()
        self.graphs: dict[tuple, tuple[list[torch.Tensor], Callable]] = {}
        self.pool = torch.cuda.graph_pool_handle() if device == "cuda" else None

    def _optimizer(self):
        recipe = self.recipe
        if recipe.optimizer == "muon":
            muon = TorchMuon(self.model, recipe, self.dtype or torch.float32)
            muon.learning_rate = LEARNING_RATE
            return muon
        settings = LEARNING_RATE, (recipe.adam_beta1, recipe.adam_beta2), recipe.adam_epsilon
        capturable = self.device == "cuda"
        return torch.optim.Adam(
            self.model.parameters(), *settings, fused=True, capturable=capturable
        )

    def __call__(self, batch) -> torch.Tensor:
        return self.step(*(ids.to(self.device, non_blocking=True) for ids in self.staged(batch)))

    def staged(self, batch) -> list[torch.Tensor]:
        """Each micro-batch's weight in the mean, and then the arrays of each in turn."""
        parts = batch.split(self.recipe.accumulate) if self.recipe.accumulate > 1 else [batch]
        weights = np.array([part.tokens / batch.tokens for part in parts], np.float32)
        arrays = [weights, *(np.ascontiguousarray(ids) for part in parts for ids in part)]
        tensors = map(torch.from_numpy, arrays)
        return [x.pin_memory() if self.device == "cuda" else x for x in tensors]

    def step(self, weights: torch.Tensor, *arrays: torch.Tensor) -> torch.Tensor:
        self.optimizer.zero_grad()
        each, total = len(arrays) // len(weights), None
        for i in range(len(weights)):
            with torch.autocast(self.device, self.dtype, enabled=self.dtype is not None):
                loss = self.model.loss(*arrays[i * each : (i + 1) * each], self.recipe.smoothing)
            loss = loss * weights[i] if len(weights) > 1 else loss
            self.scaler.scale(loss).backward()
            total = loss.detach() if total is None else total + loss.detach()
        if self.recipe.clip:
            self.scaler.unscale_(self.optimizer)
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), self.recipe.clip, foreach=True)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return total

    def replayed(self, batch) -> torch.Tensor:
        """A graph for each exact shape, so that PyTorch, unlike minitfm, computes no filler."""
        arrays = self.staged(batch)
        key = tuple(ids.shape for ids in arrays)
        if key not in self.graphs:
            places = [ids.to(self.device, copy=True) for ids in arrays]
            self.graphs[key] = places, self.captured(functools.partial(self.step, *places))
        places, replay = self.graphs[key]
        for place, ids in zip(places, arrays, strict=True):
            place.copy_(ids, non_blocking=True)
        return replay()

    def captured(self, work: Callable[[], torch.Tensor]) -> Callable[[], torch.Tensor]:
        """The whole step, where mode="reduce-overhead" would replay only the compiled parts."""
        if self.device != "cuda":  # a rehearsal has nothing to capture with
            return work
        aside, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        aside.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(aside):
            work(), work()  # compiling and tuning cannot be captured
        torch.cuda.current_stream().wait_stream(aside)
        self.optimizer.zero_grad()
        with torch.cuda.graph(graph, self.pool):
            loss = work()

        def replay() -> torch.Tensor:
            graph.replay()
            return loss

        return replay

"""Picks the fastest path that the card and the model allow and that passes its check, and says so.

graphs    the kernels, recorded once for each shape of batch and replayed with one launch
kernels   the same kernels, each launched from Python
arrays    the array ops on CuPy, exactly as they run on NumPy

Each path is tried in every precision, best first, before the next path is.
"""

import functools
import itertools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import cupy

from minitfm.cuda import check
from minitfm.cuda.precision import NEEDS, is_worth_using, obstacle_to, precision_named
from minitfm.cuda.step import FastStep
from minitfm.data.windows import Windows
from minitfm.errors import InputError
from minitfm.machine import first_line
from minitfm.optim.optimizers import Descent
from minitfm.parallel.ranks import World
from minitfm.runs.settings import Recipe
from minitfm.training.reporter import Reporter
from minitfm.training.step import StepResult

SAMPLE_TOKENS, SAMPLE_PIXELS = 128, 100_000


def sample_of(batch: Any) -> Any:
    """So little of a batch that a CPU is soon through it, in a shape that every path runs as is."""
    sample = batch.split(max(batch.tokens // SAMPLE_TOKENS, batch[0].size // SAMPLE_PIXELS, 1))[0]
    if isinstance(sample, Windows):
        return Windows(sample.ids[:, :SAMPLE_TOKENS])
    return sample.filled_out() if hasattr(sample, "filled_out") else sample


@dataclass
class PathChooser:
    model: Any
    optimizer: Descent
    recipe: Recipe
    world: World
    reporter: Reporter
    array_step: functools.partial[StepResult]  # `train_step`, with all but the batch

    def choose(self, batch: Any) -> Callable[..., tuple[Any, Any]]:
        wanted = check.reference(self.model, sample_of(batch), self.recipe.smoothing)
        missing = sorted(wanted.without_kernel)
        lack = f"there is no kernel for {', '.join(missing)}" if missing else None
        for path, precision in itertools.product(self._paths(lack), self._precisions(lack)):
            step, fault = self._checked_step(path, precision, wanted)
            if step:
                rest = f"; on the array ops: {', '.join(missing)}" if missing else ""
                rest += "; the optimizer runs after them" * (not step.update.has_kernel)
                replayed = ", replayed as graphs" if step.recorder else ""
                self.reporter.note(f"GPU path: fused kernels{replayed}, in {precision}{rest}")
                return step
            failure = f"the GPU's {path} path failed its self-check in {precision} ({fault})"
            self.reporter.warn(f"{failure}.")

        if self.recipe.gpu_path != "auto":
            raise InputError(f"{failure}. Use --set gpu_path=auto to fall back.")
        if self.recipe.precision not in ("auto", "fp32"):
            raise InputError(f"{failure}. Use --set precision=auto to fall back.")
        self.reporter.warn(
            "training on the array ops in fp32, which is right but much slower. Unless you have "
            "changed the optimizer, please report this, with the output of `minitfm doctor`."
        )
        return self.array_step

    def _paths(self, lack: str | None) -> list[str]:
        """An op with no kernel may copy or wait, which a graph cannot."""
        requested, possible = self.recipe.gpu_path, ["kernels"] if lack else ["graphs", "kernels"]
        if requested not in ("auto", *possible):
            raise InputError(f"cannot replay graphs: {lack}. Use --set gpu_path=auto.")
        return possible if requested == "auto" else [requested]

    def _precisions(self, lack: str | None) -> list[str]:
        """An op with no kernel is trusted only with float32."""
        requested, possible = self.recipe.precision, []
        for name in NEEDS if requested == "auto" else [requested]:
            obstacle = obstacle_to(name) or (lack if name in ("bf16", "fp16") else None)
            is_slow = False
            with suppress(Exception):  # if no product can be timed, the self-check will say why
                is_slow = not obstacle and requested == "auto" and not is_worth_using(name)
            if not self._on_any_rank(obstacle or is_slow):
                possible.append(name)
        cupy.get_default_memory_pool().free_all_blocks()  # those of the timed products
        if not possible:
            reason = obstacle or "another rank's card lacks it"
            raise InputError(f"cannot train in {requested}: {reason}. Use --set precision=auto.")
        return possible

    def _checked_step(
        self, path: str, precision: str, wanted: check.Reference
    ) -> tuple[FastStep | None, str]:
        """The step, or else what is wrong with it."""
        fault = None
        try:
            settings = precision_named(precision), path == "graphs"
            step = FastStep(self.model, self.optimizer, *settings, **self.array_step.keywords)
            check.check_step(step, wanted)
            if self.recipe.gpu_path == "graphs" and not step.recorder:
                fault = "it cannot record"
        except MemoryError:
            raise
        except Exception as error:  # the compiler, the driver and cuBLAS each have their own kinds
            cupy.cuda.Device().synchronize()  # raises if the device is lost: nothing could pass
            fault = first_line(error)
        return (None, fault or "on another rank") if self._on_any_rank(fault) else (step, "")

    def _on_any_rank(self, trouble: object) -> bool:
        """All ranks must take the same path, in the same precision."""
        return bool(self.world.all_reduce_max(bool(trouble))[0])

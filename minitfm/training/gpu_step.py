"""A training step on a GPU, in as few micro-batches as the card's free memory allows."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from minitfm.machine import free_gpu_memory
from minitfm.optim.optimizers import Descent
from minitfm.parallel.ranks import World
from minitfm.training.reporter import Reporter
from minitfm.training.step import StepResult

T = TypeVar("T")


@dataclass
class GpuStep:
    """Call it with a batch. A step that runs out of memory is taken again, cut twice as finely.

    Ranks need not agree on that: however finely one cuts, it is dealt the same rows.
    """

    choose: Callable[[Any], Any]  # from the first batch to `train_step`, or a faster one like it
    optimizer: Descent
    world: World
    reporter: Reporter
    accumulate: int
    chosen: Any = None

    def __call__(self, batch: Any) -> StepResult:
        self.chosen = self.chosen or self.choose(batch)
        asked = self.accumulate
        while (result := self._attempt(batch)) is None:
            self._free_memory()
            self.accumulate *= 2
        if self.accumulate > asked:
            self.reporter.note(f"To fit in memory, each step is {self.accumulate} micro-batches")
        return StepResult(*result)

    def _attempt(self, batch: Any) -> tuple[Any, Any] | None:
        before = self.optimizer.steps, self.world.exchanges
        try:
            return self.chosen(batch, accumulate=self.accumulate)
        except MemoryError:
            # Neither an update nor an exchange with other ranks can be taken back.
            is_too_late = before != (self.optimizer.steps, self.world.exchanges)
            if is_too_late or self.accumulate > len(batch[0]):
                raise
            return None

    def with_room(self, work: Callable[[], T]) -> T:
        """Does work between steps, and if need be gives it the memory that steps keep in hand."""
        try:
            return work()
        except MemoryError:
            pass  # only once this block is left does the error let go of the work's arrays
        self._free_memory()
        return work()

    def _free_memory(self) -> None:
        gc.collect()
        if hasattr(self.chosen, "forget_graphs"):
            self.chosen.forget_graphs()


@contextmanager
def within_free_memory() -> Iterator[None]:
    """Holds CuPy's arrays to what the card has free. Windows would lend slow memory instead."""
    import cupy

    pool = cupy.get_default_memory_pool()
    users_limit = pool.get_limit()  # 0 is none
    pool.set_limit(users_limit or pool.total_bytes() + free_gpu_memory())
    try:
        yield
    finally:
        pool.set_limit(users_limit)

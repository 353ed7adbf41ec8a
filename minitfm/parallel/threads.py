"""Spreads work, above all a training step, over the CPU's cores.

BLAS can use every core for one product, but all the rest of NumPy uses only one. NumPy does let
go of the interpreter lock, though. So each thread takes its own shard of the batch through the
whole model, with BLAS held to one core, and no core waits.
"""

import contextvars
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from minitfm.backend import Array
from minitfm.machine import reuse_freed_memory, usable_cores

MOST_THREADS = 8  # beyond this the interpreter lock is the limit, so further cores go to BLAS

Summand = Callable[[Any], list[Array]]


@dataclass(frozen=True)
class Workers:
    count: int = 1
    pool: ThreadPoolExecutor | None = None

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        """function(item) for each item, in order. Each thread takes the next when it is free."""
        results: list[Any] = [None] * len(items)
        waiting = iter(range(len(items)))

        def work() -> None:
            try:
                for i in waiting:
                    results[i] = function(items[i])
            finally:
                list(waiting)  # after a failure or Ctrl-C, no thread begins another item

        others = range(self.count - 1)
        # A copy of the context carries no_grad and the overrides into the other threads.
        jobs = [self.pool.submit(contextvars.copy_context().run, work) for _ in others if self.pool]
        work()
        for job in jobs:
            job.result()
        return results

    def sum(self, function: Summand, jobs: Sequence[Any] | int) -> list[Array]:
        """The sum of function(job) over the jobs, or over range(jobs). Each gives a list of arrays.

        The order of the additions is fixed, so the result never depends on which thread was faster.
        """
        jobs = range(jobs) if isinstance(jobs, int) else jobs
        hands = [jobs[worker :: self.count] for worker in range(min(self.count, len(jobs)))]
        first, *others = self.subtotals(function, hands)

        def add_up(i: int) -> None:
            for other in others:
                first[i], other[i] = first[i] + other[i], None

        self.map(add_up, range(len(first)))
        return first

    def subtotals(self, function: Summand, hands: list[Sequence[Any]]) -> list[list]:
        return self.map(functools.partial(subtotal, function), hands)


def subtotal(function: Summand, hand: Sequence[Any]) -> list:
    """One worker's part of a sum."""
    total = function(hand[0])
    for job in hand[1:]:
        for i, term in enumerate(function(job)):
            total[i] = total[i] + term
    return total


ONE_WORKER = Workers()
_blas_limits: list[Any] = []  # each remembers the one before it
_blas_lock = threading.Lock()


@contextmanager
def cpu_workers(threads: int, cores: int) -> Iterator[Workers]:
    """`threads` workers that share `cores` between them."""
    reuse_freed_memory()
    with _blas_held_to(max(1, cores // threads)), ThreadPoolExecutor(max(1, threads - 1)) as pool:
        yield Workers(threads, pool)


@contextmanager
def _blas_held_to(threads: int) -> Iterator[None]:
    """The limit is the whole process's. Calls may overlap, so the last to end puts it back."""
    from threadpoolctl import threadpool_limits

    with _blas_lock:
        _blas_limits.append(threadpool_limits(threads, "blas"))
    try:
        yield
    finally:
        with _blas_lock:
            _blas_limits.pop().restore_original_limits()


def workers_for(device: str, jobs: int) -> AbstractContextManager[Workers]:
    """As many workers as that many independent jobs can keep busy. A GPU needs only one."""
    threads = min(jobs, usable_cores(), MOST_THREADS)
    if device != "cpu" or threads <= 1:
        return nullcontext(ONE_WORKER)
    return cpu_workers(threads, usable_cores())

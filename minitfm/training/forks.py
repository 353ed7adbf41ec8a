"""Workers that are processes, for a model so small that threads would wait on one another.

A thread needs the interpreter lock between any two NumPy calls. When the calls are short, it often
finds the lock taken, and waking it again costs more than the call did. A forked process has a lock
of its own. It shares the weights with its parent, runs the same `train_step` as far as its part of
the sum, and leaves that in shared memory. The parent adds the parts in the order that threads
would, so the weights come out the same to the last bit.
"""

import gc
import mmap
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, NoReturn

import numpy as np

from minitfm.backend import Array
from minitfm.training.optimizers import Optimizer
from minitfm.training.step import StepResult
from minitfm.workers import Workers

MOST_WEIGHTS = 5e6  # in a larger model, NumPy's calls are long enough for threads


def forks_pay(optimizer: Optimizer) -> bool:
    weights = sum(parameter.data.size for parameter in optimizer.parameters)
    return weights <= MOST_WEIGHTS and sys.platform == "linux"  # forking is unsafe elsewhere


@dataclass(frozen=True)
class Child:
    pid: int
    connection: Connection
    subtotal: list[Array]  # its share of the loss and of each gradient, in shared memory

    def has_delivered(self) -> bool:
        """Waits for it. False if it has died."""
        try:
            return self.connection.recv()
        except (EOFError, OSError):
            return False


@dataclass(frozen=True)
class Parent(Workers):
    children: list[Child] = field(default_factory=list)

    def subtotals(self, function: Callable[[int], list[Array]], count: int) -> list[list]:
        try:
            own = self.subtotal(function, 0, count)
        finally:
            delivered = [child.has_delivered() for child in self.children]
        # A dead child's work is done here. If an error killed it, the error will now be seen.
        return [own] + [
            [*child.subtotal] if delivered[worker - 1] else self.subtotal(function, worker, count)
            for worker, child in enumerate(self.children[: count - 1], 1)
        ]


class Delivered(Exception):
    """Ends a child's step at the sum: the update is for the parent to make."""


@dataclass(frozen=True)
class InChild(Workers):
    worker: int = 1
    out: list[Array] = field(default_factory=list)

    def sum(self, function: Callable[[int], list[Array]], count: int) -> NoReturn:
        if self.worker < count:
            for out, array in zip(
                self.out, self.subtotal(function, self.worker, count), strict=True
            ):
                out[...] = array
        raise Delivered


@contextmanager
def forked(
    step: Callable[..., StepResult], optimizer: Optimizer, threads: Workers
) -> Iterator[Callable[[Any], StepResult]]:
    """Yields `step(batch, workers=...)` as a function of the batch, with a process for each thread.

    The parent's threads are left with what follows the shards: adding up, and the update.
    """
    count = threads.count
    for parameter in optimizer.parameters:
        parameter.data = _shared_copy(parameter.data)
    weights = [parameter.data for parameter in optimizer.parameters]
    children: list[Child] = []

    def take_step(batch: Any) -> StepResult:
        for child in children:
            with suppress(OSError):
                child.connection.send((optimizer.steps, batch))
        return step(batch, workers=Parent(count, threads.pool, children))

    try:
        for worker in range(1, count):
            subtotal = list(map(_shared_copy, [np.zeros((), weights[0].dtype), *weights]))
            ours, theirs = Pipe()
            with warnings.catch_warnings():  # about other threads' locks; a child takes none
                warnings.simplefilter("ignore", DeprecationWarning)
                pid = os.fork()
            if pid == 0:
                for connection in (ours, *(child.connection for child in children)):
                    connection.close()  # so that every child notices if the parent dies
                _serve(theirs, step, optimizer, InChild(count, worker=worker, out=subtotal))
            theirs.close()
            children.append(Child(pid, ours, subtotal))
        yield take_step
    finally:
        for child in children:
            child.connection.close()
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child.pid, signal.SIGKILL)
                os.waitpid(child.pid, 0)


def _serve(
    connection: Connection, step: Callable[..., StepResult], optimizer: Optimizer, workers: InChild
) -> NoReturn:
    """A child's whole life. However it ends, it must not return into the parent's code."""
    try:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)  # the parent decides when to stop
        gc.freeze()  # the parent's objects are not ours to finalise
        np.seterr(all="ignore")  # the parent reports an overflow
        while True:
            optimizer.steps, batch = connection.recv()
            with suppress(Delivered):
                step(batch, workers=workers)
            connection.send(True)
    finally:
        os._exit(0)


def _shared_copy(array: np.ndarray) -> np.ndarray:
    shared = np.ndarray(array.shape, array.dtype, mmap.mmap(-1, max(array.nbytes, 1)))
    shared[...] = array
    return shared

"""Workers that are processes, for a model so small that threads would wait on one another.

A thread needs the interpreter lock between any two NumPy calls. When the calls are short, it often
finds the lock taken, and waking it again costs more than the call did. A forked process has a lock
of its own. It shares the weights with its parent, is sent its shards, and leaves the sum of their
gradients in shared memory. The parent adds the parts in the order that threads would, so the
weights come out the same to the last bit.
"""

import gc
import mmap
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, NoReturn

import numpy as np

from minitfm.backend import Array
from minitfm.parallel.threads import Summand, Workers, subtotal
from minitfm.tensors.tensor import Tensor

MOST_WEIGHTS = 5e6  # in a larger model, NumPy's calls are long enough for threads


def forks_pay(parameters: list[Tensor]) -> bool:
    """Forking is safe only on Linux, and only if no other thread can be holding a lock."""
    weights = sum(parameter.data.size for parameter in parameters)
    is_safe = sys.platform == "linux" and threading.active_count() == 1
    return weights <= MOST_WEIGHTS and is_safe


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
class Forks(Workers):
    children: list[Child] = field(default_factory=list)

    def subtotals(self, function: Summand, hands: list[Sequence[Any]]) -> list[list]:
        given = list(zip(self.children, hands[1:], strict=False))
        for child, hand in given:
            with suppress(OSError):
                child.connection.send(hand)
        try:
            own = subtotal(function, hands[0])
        finally:
            delivered = [child.has_delivered() for child, _ in given]
        # A dead child's work is done here. If an error killed it, the error will now be seen.
        return [own] + [
            [*child.subtotal] if has_come else subtotal(function, hand)
            for (child, hand), has_come in zip(given, delivered, strict=True)
        ]


@contextmanager
def forked(function: Summand, parameters: list[Tensor], threads: Workers) -> Iterator[Workers]:
    """A process for each thread, to sum this one function, which gives a loss and its gradients.

    The parent's threads are left with what follows the shards: adding up, and the update.
    """
    for parameter in parameters:
        parameter.data = _shared_copy(parameter.data)
    weights = [parameter.data for parameter in parameters]
    children: list[Child] = []
    try:
        for _ in range(1, threads.count):
            out = list(map(_shared_copy, [np.zeros((), weights[0].dtype), *weights]))
            ours, theirs = Pipe()
            with warnings.catch_warnings():  # about BLAS's own threads, which are ready for a fork
                warnings.simplefilter("ignore", DeprecationWarning)
                pid = os.fork()
            if pid == 0:
                for connection in (ours, *(child.connection for child in children)):
                    connection.close()  # so that every child notices if the parent dies
                _serve(theirs, function, out)
            theirs.close()
            children.append(Child(pid, ours, out))
        yield Forks(threads.count, threads.pool, children)
    finally:
        for child in children:
            child.connection.close()
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child.pid, signal.SIGKILL)
                os.waitpid(child.pid, 0)


def _serve(connection: Connection, function: Summand, out: list[Array]) -> NoReturn:
    """A child's whole life. However it ends, it must not return into the parent's code."""
    try:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)  # the parent decides when to stop
        gc.freeze()  # the parent's objects are not ours to finalise
        np.seterr(all="ignore")  # the parent reports an overflow
        while True:
            for place, array in zip(out, subtotal(function, connection.recv()), strict=True):
                place[...] = array
            connection.send(True)
    finally:
        os._exit(0)


def _shared_copy(array: np.ndarray) -> np.ndarray:
    shared = np.ndarray(array.shape, array.dtype, mmap.mmap(-1, max(array.nbytes, 1)))
    shared[...] = array
    return shared

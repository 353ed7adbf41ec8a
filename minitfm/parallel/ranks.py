"""Training over several processes: `mpiexec -n 4 minitfm train ...`.

Every rank holds the whole model and cuts the same batch into the same shards. Each works through
its own, the gradients are summed over all ranks, and each makes the same update. So ranks are
only more workers, and `train_step` cannot tell the difference.
"""

import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minitfm.backend import Array, device_of, to_device, to_numpy
from minitfm.errors import InputError
from minitfm.machine import usable_cores
from minitfm.parallel.threads import ONE_WORKER, Summand, Workers

# How launchers announce the number of ranks: Open MPI, MPICH and its kin, and Slurm's srun.
SIZE_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")


class World:
    """All the ranks, or processes, that train one model. This plain one is a process on its own."""

    size = 1
    leads = True  # the leader alone validates, writes and prints
    exchanges = 0  # of gradients, so far

    def broadcast(self, value: Any) -> Any:
        return value

    def all_reduce_max(self, *values: float) -> list[float]:
        """The maximum of each value over all ranks, so that all come to the same decisions."""
        return list(values)

    def cores(self) -> int:
        """The cores that each process may take."""
        return usable_cores()

    def take_gpu(self) -> None:
        """Spreads the processes of a machine over its GPUs."""

    def workers(self, own: Workers) -> Workers:
        """The workers of all ranks, given those of this process."""
        return own


class MPIWorld(World):
    def __init__(self, mpi: Any) -> None:
        self.mpi, self.comm = mpi, mpi.COMM_WORLD
        self.machine = self.comm.Split_type(mpi.COMM_TYPE_SHARED)
        self.size, self.leads = self.comm.size, self.comm.rank == 0

    def broadcast(self, value: Any) -> Any:
        return self.comm.bcast(value)

    def all_reduce_max(self, *values: float) -> list[float]:
        array = np.array(values, float)
        self.comm.Allreduce(self.mpi.IN_PLACE, array, self.mpi.MAX)
        return array.tolist()

    def cores(self) -> int:
        """Ranks that may run on the same cores share them. All take the smallest such share."""
        mine = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else {0}
        sharing = sum(bool(mine & theirs) for theirs in self.machine.allgather(mine))
        return min(self.comm.allgather(max(1, usable_cores() // sharing)))

    def take_gpu(self) -> None:
        import cupy

        cupy.cuda.Device(self.machine.rank % cupy.cuda.runtime.getDeviceCount()).use()

    def workers(self, own: Workers) -> Workers:
        return RankWorkers(own.count * self.size, own=own, world=self)


@dataclass(frozen=True)
class RankWorkers(Workers):
    own: Workers = ONE_WORKER
    world: MPIWorld = field(kw_only=True)

    def map(self, function: Callable[[Any], Any], items: Any) -> list[Any]:
        return self.own.map(function, items)  # every rank updates all of its own weights

    def sum(self, function: Summand, jobs: Sequence[Any] | int) -> list[Array]:
        comm, jobs = self.world.comm, range(jobs) if isinstance(jobs, int) else jobs
        # With fewer shards than ranks, a spare rank repeats the first, only to learn the shapes.
        mine = jobs[comm.rank :: comm.size]
        arrays = self.own.sum(function, mine) if mine else function(jobs[0])
        flat = np.concatenate([to_numpy(array).reshape(-1) for array in arrays])
        if not mine:
            flat[:] = 0
        comm.Allreduce(self.world.mpi.IN_PLACE, flat)
        self.world.exchanges += 1
        flat, ends = to_device(flat, device_of(arrays[-1])), np.cumsum([a.size for a in arrays])
        return [flat[e - a.size : e].reshape(a.shape) for a, e in zip(arrays, ends, strict=True)]


def launched_ranks() -> int:
    return next((int(os.environ[v]) for v in SIZE_VARIABLES if os.environ.get(v, "").isdigit()), 1)


def is_leader() -> bool:
    """Whether this process is the one that speaks for all ranks. Ask only after `join_world`."""
    return launched_ranks() == 1 or sys.modules["mpi4py.MPI"].COMM_WORLD.rank == 0


@contextmanager
def join_world() -> Iterator[World]:
    """The world that this process was started in. If one rank fails, the whole job ends."""
    launched = launched_ranks()
    if launched == 1:
        yield World()
        return
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f"started as {launched} ranks, but mpi4py cannot be loaded. "
            "In the minitfm folder run `pip install '.[mpi]'`."
        ) from error
    if MPI.COMM_WORLD.size != launched:
        raise InputError(
            f"started as {launched} ranks, but MPI sees {MPI.COMM_WORLD.size}. Use the mpiexec "
            "of the MPI library that mpi4py loads, or tell srun which --mpi it is."
        )
    try:
        yield MPIWorld(MPI)
    except Exception as error:  # the others would wait for this rank for ever
        expected = isinstance(error, InputError)
        message = f"minitfm: {error}\n" if expected else traceback.format_exc()
        print(message, end="", file=sys.stderr, flush=True)
        time.sleep(1)  # mpiexec drops what it has not yet passed on when a job is aborted
        MPI.COMM_WORLD.Abort(2 if expected else 1)
        raise

"""Runs rivals by turns, each in a process of its own, so that a slow spell hits them all alike."""

import multiprocessing
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple
from unittest import mock


class Turn(NamedTuple):
    seconds: float
    megabytes: float | None = None  # the peak so far


Contender = Callable[[], Iterator[Turn]]
Race = dict[str, Contender]  # by name, and minitfm comes first


def megabytes_in(file: Path, field: str) -> float:
    return int(file.read_text().partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def peak_megabytes(process: int | str = "self") -> float:
    """The most that a living process has held, plus what its forks do not share. Linux only.

    getrusage would not do: there a child starts with the peak of its parent. A fork's memory now
    stands for its peak, since minitfm has the allocator keep what is freed.
    """
    folder = Path(f"/proc/{process}")
    pids = (folder / "task" / folder.resolve().name / "children").read_text().split()
    children, command = [Path("/proc", pid) for pid in pids], (folder / "cmdline").read_bytes()
    forks = [child for child in children if (child / "cmdline").read_bytes() == command]
    unshared = sum(megabytes_in(fork / "smaps_rollup", "Private_Dirty") for fork in forks)
    return megabytes_in(folder / "status", "VmHWM") + unshared


def timed(work: Callable, *arguments: object) -> tuple[float, object]:
    began = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - began, result


def timed_steps(step: Callable, turns: Iterable[list]) -> Iterator[Turn]:
    """The mean time of step(batch) in each list of batches. The first list is a warm-up."""
    for number, batches in enumerate(turns):
        seconds = sum(timed(step, batch)[0] for batch in batches)
        if number:
            yield Turn(seconds / len(batches), peak_megabytes())


def _serve(contender: Contender, connection: Connection) -> None:
    turns = contender()
    while connection.recv():
        connection.send(next(turns, None))


def by_turns(race: Race, checkouts: dict[str, Path]) -> dict[str, list[Turn]]:
    """What each contender yields. One that is named in `checkouts` imports minitfm from there."""
    spawn, connections = multiprocessing.get_context("spawn"), {}
    for name, contender in race.items():
        connections[name], theirs = spawn.Pipe()
        first = [str(checkouts[name])] if name in checkouts else []
        with mock.patch.object(sys, "path", first + sys.path):  # a new process inherits it
            spawn.Process(target=_serve, args=(contender, theirs), daemon=True).start()
        theirs.close()
    results = {name: [] for name in race}
    while connections:
        for name, connection in list(connections.items()):
            time.sleep(0.3)  # the last one's threads may still be spinning
            connection.send(True)
            if (turn := connection.recv()) is None:
                connections.pop(name).send(False)
            else:
                results[name].append(turn)
    return results

"""Marks answers in another process, so that one which crashes or hangs loses only that check."""

import linecache
import multiprocessing
import os
import shutil
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

import psutil
from threadpoolctl import threadpool_limits

from lessons.tools.exercises import SOLUTIONS, Exercise
from lessons.tools.trying import LONGEST_FAULT, Mark, fault_in, marks_of
from minitfm.terminal import printable

SECONDS, MOST_GIGABYTES = 15, 2  # for each check


class Examiner:
    """`with Examiner() as examiner: examiner.marks(folder, exercise)`"""

    def __init__(self, seconds: float = SECONDS) -> None:
        self.seconds = seconds
        self.process: Any = None

    def marks(self, folder: Path, exercise: Exercise) -> list[Mark]:
        return marks_of(folder, exercise, self.fault_in)

    def marks_alone(self, folder: Path, exercise: Exercise) -> list[Mark]:
        """A stage that fails is also tried on our earlier stages, and the better marks count."""
        own = self.marks(folder, exercise)
        if not (exercise.earlier and _faults(own) and (folder / exercise.name).is_file()):
            return own
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copytree(SOLUTIONS / "workshop", Path(scratch, "workshop"))
            shutil.copyfile(folder / exercise.name, Path(scratch, exercise.name))
            return min(own, self.marks(Path(scratch), exercise), key=_faults)

    def fault_in(self, folder: Path, exercise: Exercise, check: int | None) -> str:
        if self.process is None:
            self._start()
        self.pipe.send((folder, exercise, check))
        deadline, fault = time.monotonic() + self.seconds, ""
        with suppress(EOFError, OSError, psutil.Error):  # each means that the process has died
            while not fault:
                if self.pipe.poll(0.05):
                    return self.pipe.recv()
                if time.monotonic() > deadline:
                    when = f"after {self.seconds:g} s{self._where(folder)}"
                    fault = f"It was stopped {when}. Does a loop never end?"
                    print(printable(fault), "Going on to the next check.", file=sys.stderr)
                elif psutil.Process(self.process.pid).memory_info().rss > MOST_GIGABYTES * 1e9:
                    fault = f"It was stopped at {MOST_GIGABYTES} GB. Does something grow for ever?"
        self._stop()
        return fault or "Python itself crashed or was ended while it ran this."

    def _where(self, folder: Path) -> str:
        """The function of the answer that is running, if the process is still able to say."""
        self.side_pipe.send(folder)
        return self.side_pipe.recv() if self.side_pipe.poll(1) else ""

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        (self.pipe, self.side_pipe), theirs = zip(context.Pipe(), context.Pipe(), strict=True)
        self.process = context.Process(target=_serve, args=theirs, daemon=True)
        self.process.start()
        for end in theirs:
            end.close()
        self.pipe.recv()  # the time that it takes to import NumPy is not the answer's

    def _stop(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.join()
            self.process = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._stop()


def _faults(marks: list[Mark]) -> int:
    return sum(bool(mark.fault) for mark in marks)


def _serve(pipe: Connection, side_pipe: Connection) -> None:
    threading.Thread(target=_say_where, args=[side_pipe], daemon=True).start()
    os.dup2(2, 1)  # what an answer prints is shown, but kept out of the report
    threadpool_limits(1, "blas")  # at these sizes, more threads only wait for each other
    pipe.send("ready")
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            linecache.clearcache()
            fault = fault_in(*pipe.recv())
            print(end="", flush=True)
            pipe.send(fault[:LONGEST_FAULT])


def _say_where(pipe: Connection) -> None:
    """It also ends this process once the examiner is gone, however that was killed."""
    with suppress(EOFError, OSError):
        folder = pipe.recv()
        frames = traceback.extract_stack(sys._current_frames()[threading.main_thread().ident or 0])
        own = [frame for frame in frames if Path(frame.filename).is_relative_to(folder)]
        pipe.send(f", in `{own[-1].name}` of {Path(own[-1].filename).name}" if own else "")
        pipe.recv()
    os._exit(1)

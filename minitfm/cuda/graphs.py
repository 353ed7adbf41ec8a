"""Records the launches of some work once, so that the device can repeat them with no Python.

A graph holds addresses, not arrays. Its temporaries were freed as it was recorded, and CuPy would
hand their memory to the next array that asks. So all graphs draw on a pool that nothing else uses.
They can share it because they run one at a time, and leave nothing in it from one run to the next.
"""

import gc
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import cupy

from minitfm.machine import free_gpu_memory


class Recorder:
    """Must outlive its graphs, whose memory it owns."""

    def __init__(self) -> None:
        self.stream = cupy.cuda.Stream(non_blocking=True)  # the default stream cannot be recorded
        self.memory = GraphMemory()

    def run(self, work: Callable[[], None]) -> None:
        """Does the work now, launch by launch, in the memory of the graphs."""
        with self._aside():
            work()

    def record(self, work: Callable[[], None]) -> cupy.cuda.Graph:
        """The work as a graph; none of it is done. Run it first, so that all is compiled."""
        if self.memory.pool.used_bytes():
            raise RuntimeError("an array outlived its step, so a replay would overwrite it")
        with self._aside(), ExitStack() as afterwards:
            if gc.isenabled():  # freeing some old array would wait for the device, and spoil this
                gc.disable()
                afterwards.callback(gc.enable)
            self.stream.begin_capture()
            try:
                work()
            except BaseException:
                with suppress(Exception):  # the stream must leave capture; the first error is told
                    self.stream.end_capture()
                raise
            return self.stream.end_capture()

    @contextmanager
    def _aside(self) -> Iterator[None]:
        """On our stream and in our pool, but in order with all that comes before and after."""
        usual = cupy.cuda.get_current_stream()
        self.stream.wait_event(usual.record())
        try:
            with self.stream, cupy.cuda.using_allocator(self.memory.allocate):
                yield
        finally:
            usual.wait_event(self.stream.record())


class GraphMemory:
    def __init__(self) -> None:
        # A pool that runs short gives back its idle blocks, but a graph may need them. This list
        # keeps every block alive.
        blocks: list[cupy.cuda.Memory] = []

        def new_block(size: int) -> cupy.cuda.MemoryPointer:
            # Given CUDA's own error, the pool would collect garbage, even during a capture.
            with suppress(cupy.cuda.runtime.CUDARuntimeError):
                if size <= free_gpu_memory():
                    blocks.append(cupy.cuda.Memory(size))
                    return cupy.cuda.MemoryPointer(blocks[-1], 0)
            raise MemoryError(f"no room on the GPU for {size:,} more bytes")

        self.pool = cupy.cuda.MemoryPool(new_block)
        weakref.finalize(self, self.pool.free_all_blocks)  # CuPy 14.2 leaks a pool that is dropped

    def allocate(self, size: int) -> cupy.cuda.MemoryPointer:
        """Grows by large blocks, which any shape can divide. Exact ones would suit only one."""
        held = self.pool.total_bytes()
        try:
            memory = self.pool.malloc(size)
        except MemoryError:
            if cupy.cuda.get_current_stream().is_capturing():  # freeing would spoil the capture
                raise
            cupy.get_default_memory_pool().free_all_blocks()
            memory = self.pool.malloc(size)
        if self.pool.total_bytes() > held:
            with suppress(MemoryError):  # dropped at once, which leaves it in the pool
                self.pool.malloc(min(held, free_gpu_memory()) // 4)
        return memory

"""Text that is too much to keep in memory waits in a temporary file.

Training reads a corpus's text only to learn subwords and to tokenize. After that the ids are all
that it needs, and at millions of pairs the text would be most of its memory.
"""

import tempfile
import threading
import weakref

IN_MEMORY_BYTES = 32 * 10**6


class Buffer:
    """Bytes that are first appended, and then sliced."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        self._lock = threading.Lock()  # a seek and its read belong together
        self.append = self._file.write
        weakref.finalize(self, self._file.close)

    def read(self, start: int, stop: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(stop - start)

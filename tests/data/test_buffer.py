import errno
import tempfile

import pytest
from small_runs import write_corpus

from minitfm import InputError, load_corpus
from minitfm.data import buffer


@pytest.mark.parametrize("limit", [1, 100, 1000])
def test_a_corpus_on_disk_reads_as_it_does_in_memory(tmp_path, monkeypatch, limit):
    files = write_corpus(tmp_path)
    in_memory = load_corpus(files)
    monkeypatch.setattr(buffer, "IN_MEMORY_BYTES", limit)
    on_disk = load_corpus(files)
    assert list(on_disk.train) == list(in_memory.train)
    assert list(on_disk.test.targets[::-1]) == list(in_memory.test.targets)[::-1]


def test_no_temporary_space_names_the_cure(tmp_path, monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(buffer, "IN_MEMORY_BYTES", 1)
    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(InputError, match=r"No space left on device\. Set TMPDIR"):
        load_corpus(write_corpus(tmp_path))

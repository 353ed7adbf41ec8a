"""No command loses a file: not by naming it, not through a link, and not on a full disk."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from small_runs import contents, train_small, write_corpus

import minitfm
from minitfm.files import write_file

ON_POSIX = pytest.mark.skipif(os.name == "nt", reason="it needs links, modes or /dev")
TEXT = "--text", "A dog runs."


def test_standard_input_is_not_overwritten(tmp_path):
    (file := tmp_path / "a.txt").write_text("A dog runs.\n")
    with file.open() as stdin:
        command = [sys.executable, "-m", "minitfm", "translate", "--output", file]
        assert subprocess.run(command, stdin=stdin, capture_output=True).returncode == 2
    assert file.read_text() == "A dog runs.\n"


def test_a_translation_is_not_added_to_its_own_input(tmp_path):
    (file := tmp_path / "a.txt").write_text("A dog runs.\n")
    with file.open("a") as stdout:
        command = [sys.executable, "-m", "minitfm", "translate", "--input", file]
        assert subprocess.run(command, stdout=stdout, timeout=60).returncode == 2
    assert file.read_text() == "A dog runs.\n"


def test_nothing_that_a_run_stands_on_is_overwritten(cli):
    run = train_small(Path("run"), steps=1).folder
    Path("mine.py").write_text("pass")
    os.link("small.de", "twin.txt")
    before = contents(run), Path("small.de").read_bytes()
    for name in ("small.de", "twin.txt", "mine.py", "run/tokenizer.model", "run/metrics.jsonl"):
        for command in (["translate", run, *TEXT], ["evaluate", run]):
            assert "overwritten" in cli(*command, "--output", name).err, name
    assert "overwritten" in cli("compare", run, "--plot", "run/curves.png").err
    with pytest.raises(minitfm.InputError, match="overwritten"):
        minitfm.save({}, "run/model.safetensors")
    assert (contents(run), Path("small.de").read_bytes()) == before
    for _ in range(2):  # but an earlier output may be, even inside the run
        assert cli("translate", run, *TEXT, "--output", "run/out.txt").status == 0


def test_a_refusal_halfway_leaves_the_earlier_output(cli):
    Path("old.de").write_text("yesterday's")
    lines = b"A dog runs.\n" + b"a" * 2 * 10**6
    assert cli("translate", "--output", "old.de", stdin=lines).status == 2
    assert contents(".") == {"old.de": b"yesterday's"}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["translate", *TEXT, "--output"], "out.txt"),
        (["explain", *TEXT, "--out"], "out.html"),
        (["attention", *TEXT, "--out"], "out.html"),
        (["export", "bundled", "--out"], "folder"),
        (["data", "toy", "--split-to"], "folder"),
    ],
)
def test_a_full_disk_leaves_what_was_there_and_names_the_file(cli, monkeypatch, command, name):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    if is_file := "." in name:
        Path(name).write_text("earlier")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        refused = cli(*command, name)
    assert refused.status == 2 and f"cannot write {name}" in refused.err
    assert contents(".") == {name: b"earlier"} if is_file else not contents(name)
    if not is_file:  # nor does what a kill leaves stand in the way
        Path(name, ".config.json.minitfm.draft").write_text("half")
        assert cli(*command, name).status == 0


def test_a_folder_with_another_programs_lock_is_not_empty(cli):
    Path("project").mkdir(), Path("project/poetry.lock").touch()
    assert "already exists" in cli("export", "bundled", "--out", "project").err


@ON_POSIX
def test_a_run_from_someone_else_writes_through_no_link(tmp_path):
    run = train_small(tmp_path / "run", steps=1).folder
    (notes := tmp_path / "notes.txt").write_text("mine")
    for name in [file.name for file in run.iterdir() if file.name != ".lock"]:
        (run / f".{name}.minitfm.draft").symlink_to(notes)
        (run / f"{name}.draft").symlink_to(notes)
    for name, target in (("metrics.jsonl", notes), ("curves.png", notes), (".lock", "../new")):
        (run / name).unlink()
        (run / name).symlink_to(target)
    train_small(run, steps=2, resume=True)
    assert notes.read_text() == "mine" and not (tmp_path / "new").exists()


@ON_POSIX
def test_a_private_file_stays_private_and_a_device_stays_a_device(tmp_path):
    (file := tmp_path / "a").touch(0o600)
    write_file(file, b"new"), write_file(Path(os.devnull), b"new")
    assert file.stat().st_mode & 0o777 == 0o600 and Path(os.devnull).is_char_device()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_need_not_be_utf8(cli):
    names = [os.fsdecode(b"caf\xe9." + ending) for ending in (b"en", b"de")]
    for file, name in zip(write_corpus("."), names, strict=True):
        shutil.move(file, name)
    out = os.fsdecode(b"r\xe9")
    assert cli("train", *names, "--out", out, "--steps", 1, "--preset", "toy").status == 0
    assert cli("evaluate", out, "--beam", 1).status == 0


@ON_POSIX
def test_a_names_escapes_do_not_reach_the_terminal(cli):
    assert "\x1b" not in cli("attention", *TEXT, "--out", "\x1b[2Ja.html").out

"""What goes wrong on a student's laptop: other systems, other programs, little memory."""

import errno
import json
import os
import threading
from pathlib import Path

import pytest
from small_runs import SMALL, set_flags, train_small, write_corpus
from threadpoolctl import threadpool_info, threadpool_limits

import minitfm
from minitfm import terminal
from minitfm.data.text_tokenizer import TextTokenizer
from minitfm.parallel.forks import forks_pay
from minitfm.parallel.threads import cpu_workers
from minitfm.runs import memory, storage
from minitfm.runs.folder import RunFolder, folder_for
from minitfm.runs.presets import PRESETS
from minitfm.training.request import Request


def test_there_is_no_fork_while_another_thread_runs():
    done = threading.Event()
    threading.Thread(target=done.wait).start()
    try:
        assert not forks_pay([minitfm.Tensor([1.0])])
    finally:
        done.set()


def test_calls_that_overlap_leave_blas_as_they_found_it():
    with threadpool_limits(2, "blas"):
        before, first, second = threadpool_info(), cpu_workers(2, 2), cpu_workers(2, 2)
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None), second.__exit__(None, None, None)
        assert threadpool_info() == before


@pytest.mark.parametrize(
    ("spoil", "steps"),
    [
        (lambda text: text.replace(b"\n", b"\r\n"), [1, 2, 3]),
        (lambda text: text[: text.index(b"\n") + 9], [1, 3]),
        (lambda text: b"[1]\n{}\n\xff\n" + text, [1, 2, 3]),
    ],
)
def test_a_run_resumes_whatever_befell_its_metrics(tmp_path, spoil, steps):
    folder = RunFolder(train_small(tmp_path / "run", steps=2, log_every=1).folder)
    folder.metrics.write_bytes(spoil(folder.metrics.read_bytes()))
    train_small(tmp_path / "run", steps=3, log_every=1, resume=True)
    assert [record["step"] for record in folder.read_metrics() if "loss" in record] == steps


def test_a_run_is_not_taken_for_a_published_model_by_a_word_in_it(tmp_path):
    run = train_small(tmp_path / "run", pair="model_type=1,text=2", steps=1)
    assert minitfm.load(run.folder).languages == ("model_type", "text")


def test_a_bare_resume_is_for_the_toy_corpus_and_not_for_a_text(cli):
    Path("text.txt").write_text("To be ▅ or not to be.\n" * 50, "utf-8")
    small = "--steps 1 --set layers=1 --set d_model=8 --set context=8 --set batch_tokens=16"
    assert cli("train", "text.txt", "--preset", "gpt-char", *small.split()).status == 0
    Path("runs/text").rename("runs/corpus")  # where a translator of nameless files would be
    assert Request(["a.txt", "b.txt"], resume=True).run is None
    Path("runs/corpus").rename("runs/text")
    assert Request(["text.txt"], resume=True).family.family == "language_model"


@pytest.mark.parametrize("by_characters", [False, True])
def test_the_character_that_sentencepiece_reserves_is_learned(by_characters):
    tokenizer = TextTokenizer.learn("a ▅ b▅", 300, by_characters)
    assert tokenizer.decode(tokenizer.encode("b ▅a")) == "b ▅a"


@pytest.mark.parametrize("setting", ["d_model=6400", "layers=1000000", "vocab_size=10000000000"])
def test_a_run_that_cannot_fit_is_refused_by_its_setting(cli, monkeypatch, setting):
    monkeypatch.setattr(memory, "usable_memory", lambda: 4 * 10**9)
    result = cli("train", *write_corpus(Path()), "--set", setting)
    assert result.status == 2 and f"{setting} is the main cause" in result.err
    assert "Vocabulary" not in result.err and not Path("runs").exists()


@pytest.mark.parametrize("name", ["toy", "tiny", "gpt", "llama", "bert"])
def test_the_estimate_counts_most_of_the_weights_and_no_more(name):
    preset = PRESETS[name].changed({"optimizer": "adam", "batch_tokens": 1, "d_model": 256})
    model = minitfm.runs.tasks.task_of(preset.model).model(preset.model, 0)
    counted = memory.bytes_needed(preset.flat()) / (4 * memory.COPIES["adam"])
    assert 0.75 < counted / model.parameter_count() <= 1


def test_escape_sequences_in_a_corpus_are_shown_as_text(cli):
    rows = (f"Dog {n} \x1b]0;hi\x07 \x9b2J.\tHund {n} \x1b[2J.\n" for n in range(30))
    Path("a.tsv").write_text("".join(rows), "utf-8")
    small = set_flags(steps=1)
    for command in (["data", "a.tsv"], ["data", "a.tsv", "--dump"], ["train", "a.tsv", *small]):
        result = cli(*command)
        assert result.status == 0 and not terminal.CONTROL.search(result.out + result.err)
        assert "[2J" in result.out


def test_a_lock_that_was_left_behind_takes_no_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, file in (("a", "config.json"), ("a-2", ".lock")):
        Path("runs", name).mkdir(parents=True)
        Path("runs", name, file).touch()
    assert folder_for(None, "a", resume=True).path.name == "a"


def test_a_picture_that_is_open_in_a_viewer_does_not_end_the_run(tmp_path, monkeypatch, capsys):
    def replace(draft, path, replace=os.replace, tried=set()):  # noqa: B006
        if Path(path).name == "curves.png" or path not in tried:  # the others are held a moment
            tried.add(path)
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(draft, path)

    monkeypatch.setattr(os, "replace", replace)
    monkeypatch.setattr("minitfm.files.PAUSES", [0])
    assert train_small(tmp_path / "run", quiet=False).translate(["A dog."])
    assert "open in a viewer" in capsys.readouterr().err


def test_hints_are_quoted_for_windows(monkeypatch):
    monkeypatch.setattr(terminal, "IS_WINDOWS", True)
    words = r"runs\a-2", "a,b", "It's so.", 'Say "$5", it’s so.'
    assert terminal.quoted(*words) == r"""runs\a-2 "a,b" "It's so." 'Say "$5", it’’s so.' """[:-1]
    assert terminal.command(r"Q:\My Files\python.exe", "-m") == r'& "Q:\My Files\python.exe" -m'


def test_translate_needs_no_pipe(cli):
    Path("in.txt").write_text("A dog runs.\r\nA girl smiles.\r\n", "utf-16")
    assert cli("translate", "--input", "in.txt", "--output", "out.txt").out == ""
    written = Path("out.txt").read_bytes().decode()
    assert written.endswith(cli("translate", "--text", "A girl smiles.").out) and "ä" in written
    assert cli("translate", "--input", "in.txt", "--output", "in.txt").status == 2


def test_a_run_remembers_the_encoding_that_it_was_given(tmp_path):
    rows = (f"It is {n}.\tÈ {n}.\n" for n in range(30))
    (tmp_path / "a.tsv").write_text("".join(rows), "mac-roman")
    run = minitfm.train(
        tmp_path / "a.tsv", encoding="mac-roman", out=tmp_path / "run", steps=1, **SMALL
    )
    assert "È" in run.tokenizer.pieces(run.tokenizer.encode("È"))[-1]
    assert minitfm.compare([run.folder]).rows[0]["sentences"] == 2


@pytest.mark.parametrize(
    ("file", "key", "value"),
    [
        ("config", "model.layers", 10**9),
        ("config", "model.vocab_size", 10**30),
        ("config", "data.languages", []),
        ("config", "data.location", 1),
        ("model", "probe", [[]]),
        ("resume", "step", -1),
        ("resume", "seconds", None),
        ("resume", "best", True),
        ("seen", "", None),
    ],
)
def test_a_run_folder_with_an_impossible_value_is_called_damaged(tmp_path, file, key, value):
    folder = RunFolder(train_small(tmp_path / "run", steps=1, max_length=12).folder)
    path = getattr(folder, file)
    if file == "config":
        config, (section, name) = folder.read_config(), key.split(".")
        config[section][name] = value
        path.write_text(json.dumps(config), encoding="utf-8")
    else:
        tensors, notes = storage.read_tensors(path)
        storage.write_tensors(path, tensors, notes | {key: value} if key else {})
    with pytest.raises(minitfm.InputError, match="is damaged"):
        minitfm.load(folder.path)
        train_small(folder.path, steps=2, max_length=12, resume=True)
        folder.read_seen()


def test_resuming_takes_the_run_saved_last_whatever_numbers_are_missing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for second, name in enumerate(["z", "z-3", "zebra"]):
        (run := RunFolder(tmp_path / "runs" / name)).path.mkdir(parents=True)
        run.resume.touch()
        os.utime(run.resume, (second, second))
    assert folder_for(None, "z", resume=True).path.name == "z-3"

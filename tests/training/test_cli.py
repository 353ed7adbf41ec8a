import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from small_runs import set_flags, shell_words, write_corpus

from minitfm import machine, ops
from minitfm.cli import COMMANDS
from minitfm.cli import gradcheck as gradcheck_command
from minitfm.debug.cases import all_cases
from minitfm.runs.settings import DEFAULTS


@pytest.fixture(autouse=True)
def no_cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    machine.gpu_problem.cache_clear()
    yield
    machine.gpu_problem.cache_clear()


def test_train_ends_with_translations_and_commands_that_work(cli, tmp_path):
    write_corpus(tmp_path)
    result = cli("train", "small.en", "small.de", "--steps", 3, *set_flags())
    assert result.status == 0 and "not trained on" in result.out
    assert "Device: cpu (no GPU: CuPy is not installed)" in result.err

    translate, evaluate = map(shell_words, result.out.splitlines()[-2:])
    translated = cli(*translate[translate.index("translate") :], stdin=translate[1].encode())
    assert (translated.status, translated.out.count("\n")) == (0, 1)
    scores = json.loads(cli(*evaluate[evaluate.index("evaluate") :], "--json").out)
    assert {"bleu", "chrf", "signature"} <= scores.keys() and "held out" in scores["data"]


@pytest.mark.parametrize("command", ["train", "sweep"])
def test_a_second_setting_after_one_flag_is_told_to_get_its_own(cli, command):
    result = cli(command, "--out", "run", "--set", "heads=2", "layers=1")
    assert result.status == 2 and "--set layers=1" in result.err


def test_the_default_folder_is_a_new_one_and_resume_finds_the_latest(cli, tmp_path):
    write_corpus(tmp_path)
    command = ["train", "small.en", "small.de", *set_flags()]
    first, second = Path("runs", "small"), Path("runs", "small-2")
    assert f"into {first}\n" in cli(*command, "--steps", 1).err
    assert f"into {second}\n" in cli(*command, "--steps", 1).err
    assert f"Resuming {second} after step 1" in cli(*command, "--steps", 2, "--resume").err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("train absent.en absent.de", "absent.en does not exist"),
        ("train small.en short.de", "64"),
        ("train --set hedas=2", "Did you mean heads?"),
        ("train --set device=cpu", "no setting 'device'"),
        ("train --set heads", "KEY=VALUE"),
        ("train small.en small.de --set heads=5", "Set heads to one of"),
        ("train small.en small.de --preset tinny", "Did you mean tiny?"),
        ("train small.en small.de --minutes ten", "minutes must be a number"),
        ("train small.en small.de --set max_length=1", "raise max_length"),
        ("train small.en small.de --init nowhere", "no model at nowhere"),
        ("train small.en small.de --out small.en", "is a file"),
        ("train small.en small.de --out small.en/run", "Give another --out"),
        ("train --steps 5 --minutes 1", "not allowed with"),
        ("train --device cuda", "pip install '.[cuda13]'"),
        ("gradcheck --device cuda", "--device cpu"),
        ("translate runs/absent", "runs/absent"),
        ("translate --beam 0", "beam must be"),
        ("evaluate", "required"),
        ("trian", "invalid choice"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2_and_leaves_nothing(cli, tmp_path, arguments, words):
    write_corpus(tmp_path)
    (tmp_path / "short.de").write_text("Ein Satz.\n")
    before = set(tmp_path.rglob("*"))
    result = cli(*arguments.split())
    assert (result.status, result.out) == (2, "")
    message = result.err[result.err.index("minitfm: ") :]
    assert words in message and message.count("\n") <= 2
    assert set(tmp_path.rglob("*")) == before


def test_gradcheck_exits_1_on_a_miss_and_goes_on(cli, monkeypatch):
    cases = [case for case in all_cases() if case.function in (ops.relu, ops.tanh)]
    monkeypatch.setattr(gradcheck_command, "all_cases", lambda: cases)
    assert cli("gradcheck").status == 0
    monkeypatch.setattr(ops.relu, "on_arrays", lambda x: (x * (x > 0), lambda dy: (dy,)))
    result = cli("gradcheck")
    assert result.status == 1 and "FAILED: wrong gradient for x[" in result.out
    assert "1 of 2 agree" in result.out


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(cli, capsys, command):
    with pytest.raises(SystemExit) as stopped:
        cli(command, "--help")
    assert stopped.value.code == 0 and f"usage: minitfm {command}" in capsys.readouterr().out


def test_help_shows_ten_settings_and_points_to_the_rest(cli, capsys):
    def keys_in(text):
        return set(re.findall(r"^ {0,2}(\w+)[ =]", text, re.MULTILINE)) & set(DEFAULTS.flat())

    with pytest.raises(SystemExit):
        cli("train", "--help")
    page = capsys.readouterr().out
    assert len(keys_in(page)) == 10 and "minitfm train --list-settings" in page
    assert keys_in(cli("train", "--list-settings").out) == set(DEFAULTS.flat())
    assert "patch=8 " in cli("train", "--list-settings", "--preset", "vit").out


def test_python_m_works_in_an_ascii_locale():
    run = subprocess.run(
        [sys.executable, "-m", "minitfm", "translate", "--device", "cpu"],
        input=b"Two men are playing.\n",
        capture_output=True,
        env={"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"},
    )
    assert "Männer" in run.stdout.decode() and run.stderr == b""


def test_the_list_of_settings_shows_no_value_that_the_command_would_not_use(cli):
    assert "heads=8 " in cli("train", "--list-settings", "--set", "heads=8").out
    refused = cli("train", "--list-settings", "--init", "bundled")
    assert refused.status == 2 and not refused.out and "config.json" in refused.err

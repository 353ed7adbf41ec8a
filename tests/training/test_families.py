"""One `train` for every family, and the commands that use what it wrote."""

import json

import numpy as np
import pytest
from small_runs import PAIRS, records, shell_words, stored

import minitfm
from minitfm import InputError
from minitfm.training import run_writer
from minitfm.viz.attention_maps import attention_maps

TEXT = "".join(f"{source}\n{target}\n" for source, target in PAIRS * 3)
SMALL = {"d_model": 32, "heads": 2, "layers": 1, "d_ff": 32, "context": 16, "batch_tokens": 128}
SMALL |= {"vocab_size": 400, "log_every": 2}


@pytest.fixture(autouse=True, scope="module")
def no_drawing():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run_writer.RunWriter, "draw_curves", lambda self: None)
        yield


def train(out, preset, **options):
    (out.parent / "book.txt").write_text(TEXT, encoding="utf-8")
    options = (SMALL if preset else {}) | {"device": "cpu", "quiet": True} | options
    return minitfm.train(out.parent / "book.txt", out=out, preset=preset, **options)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    budgets = {"gpt": 250, "bert": 700, "gpt-char": 2}
    options = {"dropout": 0, "learning_rate": 0.01}
    return {name: train(folder / name, name, steps=n, **options) for name, n in budgets.items()}


@pytest.mark.parametrize(("subject", "german"), [("dog", "Der Hund"), ("cat", "Die Katze")])
def test_a_language_model_learns_its_text(trained, subject, german):
    assert trained["gpt"].generate(f"The {subject} sees the tree.\n", 2, temperature=0) == german


def test_streaming_is_generating_and_a_seed_fixes_it(trained):
    model = trained["gpt"]
    pieces = list(model.stream("The", 40, temperature=2, seed=1))
    assert len(pieces) > 20 and "".join(pieces) == model.generate("The", 40, temperature=2, seed=1)
    assert len({model.generate("The", 40, temperature=2) for _ in range(3)}) == 3
    assert model.generate("The", 0) == "" and len(trained["gpt-char"].generate(tokens=50)) == 50


def test_an_encoder_fills_gaps_from_both_sides(trained):
    before, after = trained["bert"].fill("The cat finds the door.\nDie [MASK] findet [MASK] Tür.\n")
    assert (before[0].text, after[0].text) == ("Katze", "die") and len(before) == 5
    assert before[0].probability > before[1].probability


def test_a_sentence_vector_does_not_depend_on_its_neighbours(trained):
    texts = ["The dog.", "Das Kind malt das Haus.", ""]
    vectors = trained["bert"].embed(texts)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 1, 1])
    assert vectors[0] == pytest.approx(trained["bert"].embed(texts[:1])[0], abs=1e-6)
    assert vectors[0] @ vectors[1] < 0.99 and trained["bert"].embed([]).shape == (0, 32)


@pytest.mark.parametrize(("name", "looks_ahead"), [("gpt", False), ("bert", True)])
def test_attention_can_be_seen(trained, name, looks_ahead):
    (seen,) = attention_maps(trained[name], "The dog sees")
    assert seen.keys == ["The", "▁dog", "▁sees"] and seen.weights.shape == (1, 2, 3, 3)
    assert np.triu(seen.weights, 1).any() == looks_ahead


@pytest.mark.parametrize("preset", ["gpt-char", "llama", "bert"])
def test_resuming_is_exact(preset, tmp_path):
    options = {"dropout": 0.1, "schedule": "constant", "threads": 2}
    train(tmp_path / "whole", preset, steps=10, **options)
    train(tmp_path / "parts", preset, steps=5, **options)
    train(tmp_path / "parts", None, steps=10, resume=True)
    assert stored(tmp_path / "parts") == stored(tmp_path / "whole")


def test_fine_tuning_starts_from_the_model_and_keeps_its_shape(trained, tmp_path):
    tuned = train(tmp_path / "tuned", None, init=trained["gpt"].folder, steps=2, batch_tokens=64)
    assert tuned.model.config == trained["gpt"].model.config
    assert records(tuned.folder)[0]["loss"] < 1
    with pytest.raises(InputError, match="tokenizer=subwords, not characters"):
        train(tmp_path / "other", None, init=tuned.folder, tokenizer="characters")


@pytest.mark.parametrize("preset", ["gpt-char", "bert"])
def test_train_ends_with_a_command_that_works_and_resumes_by_itself(cli, tmp_path, preset):
    (tmp_path / "book.txt").write_text(TEXT, encoding="utf-8")
    flags = [word for key, value in SMALL.items() for word in ("--set", f"{key}={value}")]
    first = cli("train", "book.txt", "--preset", preset, "--steps", 2, *flags)
    assert first.status == 0 and "memorised" in first.err
    suggested = cli(*shell_words(first.out.splitlines()[-1])[3:])
    assert suggested.status == 0 and suggested.out.strip()
    assert "after step 2" in cli("train", "book.txt", "--resume", "--steps", 4).err


def test_the_commands_print_only_their_results(cli, trained):
    written = cli("generate", trained["gpt"].folder, "--prompt", "Der", "--temperature", 0)
    assert written.out == trained["gpt"].generate("Der", temperature=0) + "\n"
    filled = cli("fill", trained["bert"].folder, "--text", "Die [MASK] findet", "--top", 3)
    guesses = trained["bert"].fill("Die [MASK] findet", 3)[0]
    assert filled.out.split()[0] in (guesses[0].text, repr(guesses[0].text))
    assert len(filled.out.splitlines()) == 3


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("generate bundled", "Use `minitfm translate`"),
        ("generate {bert}", "Use `minitfm fill`"),
        ("translate {gpt}", "Use `minitfm generate`"),
        ("fill {gpt} --text [MASK]", "Use `minitfm generate`"),
        ("fill {bert} --text dog", "nothing to fill"),
        ("fill {bert} --text [MASK] --top 0", "at least 1"),
        ("fill {bert} --text " + "[MASK]" * 17, "17 tokens, and this model's context holds 16"),
        ("generate {gpt} --prompt " + "!" * 17, "17 tokens, and this model's context holds 16"),
        ("generate {gpt} --prompt \udcff", "not UTF-8"),
        ("generate {gpt} --tokens -1", "tokens must be"),
        ("generate {gpt} --seed -1", "seed must be"),
        ("generate {gpt} --temperature nan", "temperature must be"),
        ("generate {gpt-char} --prompt Q", "had no 'Q'"),
        ("generate runs/typo", "no model at runs/typo"),
        ("generate gpt2", "openai-community/gpt2"),
        ("train book.txt", "--preset gpt"),
        ("train --preset gpt", "Name a file"),
        ("train missing.txt --preset gpt", "does not exist"),
        ("train short.txt --preset bert", "too few"),
        ("train book.txt --preset gpt --pair en-de", "running text"),
        ("train book.txt --preset gpt --set beam=2", "no setting 'beam'"),
        ("train book.txt --preset gpt --set window=999", "longer than context"),
        ("train book.txt --preset bert --init {gpt}", "is a language model"),
        ("train book.txt --resume --out {gpt} --set window=4", "window=0, not 4"),
    ],
)
def test_a_mistake_gets_a_message(cli, trained, tmp_path, command, message):
    (tmp_path / "book.txt").write_text(TEXT, encoding="utf-8")
    (tmp_path / "short.txt").write_text("A word.")
    folders = {name: model.folder for name, model in trained.items()}
    result = cli(*(word.format(**folders) for word in command.split()))
    assert (result.status, result.out) == (2, "") and message in result.err.splitlines()[-1]


def test_a_run_of_an_unknown_family_is_refused(trained, tmp_path):
    config = json.loads((trained["gpt"].folder / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"family": "vision"}))
    with pytest.raises(InputError, match="no family 'vision'"):
        minitfm.load(tmp_path)

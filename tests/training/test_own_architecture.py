"""A model class of the user's own: the guide's examples, and the mistakes that are caught."""

import json
import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from small_runs import (
    PAIRS,
    contents,
    records,
    set_flags,
    shell_words,
    stored,
    train_small,
    write_corpus,
)

import minitfm
from minitfm import InputError, LanguageModel, Tensor, Transformer, nn, ops
from minitfm.runs.own_code import code_of
from minitfm.training.architecture_check import check_architecture
from minitfm.viz.attention_maps import attention_maps

EXAMPLES = Path(__file__).parents[2] / "examples"
ALIBI = f"{EXAMPLES / 'alibi.py'}:AlibiTransformer"
PRIMER = f"{EXAMPLES / 'squared_relu.py'}:Primer"
ONE_STACK = f"{EXAMPLES / 'one_stack.py'}:OneStack"
LEARNING = {"steps": 120, "dropout": 0, "word_dropout": 0, "d_model": 32, "validate_every": 120}
LEARNING |= {"threads": 1, "batch_tokens": 128, "learning_rate": 0.01}
SOURCES, TARGETS = zip(*PAIRS, strict=True)


@pytest.mark.parametrize(
    ("architecture", "kinds"), [(ALIBI, 3), (ONE_STACK, 1)], ids=["alibi", "one"]
)
def test_a_translator_learns_and_scores_the_same_after_reloading(tmp_path, architecture, kinds):
    run = tmp_path / "run"
    train_small(run, architecture=architecture, **LEARNING)
    with warnings.catch_warnings(action="error"):
        translator = minitfm.load(run, architecture=code_of("architecture", architecture).value)
    val = minitfm.load_corpus(write_corpus(tmp_path)).val
    bleu = translator.evaluate(val.sources, val.targets, beam=1).bleu
    assert bleu == records(run, "val_bleu")[-1]["val_bleu"] > 50
    assert translator.evaluate(SOURCES, TARGETS, beam=3).exact > 0.8
    maps = attention_maps(translator, SOURCES[0])
    assert len(maps) == kinds
    np.testing.assert_allclose(maps[0].weights.sum(-1), 1, rtol=1e-5)


def test_every_command_refuses_the_run_and_gives_a_command_that_works(cli, tmp_path):
    files = write_corpus(tmp_path)
    train = ["train", *files, "--out", "run", *set_flags()]
    assert "--architecture" in cli(*train, "--steps", 1, "--architecture", ALIBI).out
    for command in (
        ["translate", "run", "--beam", 1],
        ["evaluate", "run", *files, "--beam", 1],
        ["attention", "run", "--text", "The dog."],
        [*train, "--resume", "--steps", 2],
        ["train", *files, "--init", "run", "--steps", 1],
    ):
        refused = cli(*command, stdin=b"The dog.\n")
        assert (refused.status, refused.out) == (2, "")
        _, *suggested = shell_words(refused.err.splitlines()[-1])
        assert suggested[-1] == ALIBI and cli(*suggested, stdin=b"The dog.\n").status == 0
    assert "cannot be exported" in cli("export", "run", "--out", "marian").err


def test_the_file_that_a_folder_names_is_never_run(tmp_path):
    train_small(run := tmp_path / "run", steps=1)
    (tmp_path / "trap.py").write_text("raise SystemExit('it ran')")
    config = json.loads((run / "config.json").read_text())
    (run / "config.json").write_text(json.dumps(config | {"architecture": f"{tmp_path}/trap.py:A"}))
    with pytest.raises(InputError, match="architecture=A"):
        minitfm.load(run)


def test_a_forward_alone_resumes_exactly_on_two_workers(tmp_path):
    options = {"architecture": ONE_STACK, "schedule": "constant", "beam": 1}
    train_small(tmp_path / "whole", steps=4, **options)
    train_small(tmp_path / "parts", steps=2, **options)
    train_small(tmp_path / "parts", steps=4, resume=True, **options)
    assert stored(tmp_path / "whole") == stored(tmp_path / "parts")


class Bigram(nn.Module):
    def __init__(self, config, seed):
        self.table = nn.Embedding(config.vocab_size, config.vocab_size, np.random.default_rng(seed))

    def forward(self, ids):
        return self.table(ids)


@pytest.mark.parametrize("architecture", [PRIMER, Bigram], ids=["primer", "bigram"])
def test_a_language_model_learns(tmp_path, architecture):
    (book := tmp_path / "book.txt").write_text("abcde " * 300)
    small = {"d_model": 16, "layers": 1, "d_ff": 16, "context": 8, "batch_tokens": 64, "steps": 60}
    options = {"preset": "gpt-char", "quiet": True, "device": "cpu", "learning_rate": 0.03}
    minitfm.train(book, out=tmp_path / "run", architecture=architecture, **options | small)
    loaded = minitfm.load(tmp_path / "run", architecture=architecture)
    assert loaded.generate("ab", 12, temperature=0) == "cde abcde ab"


@pytest.mark.parametrize("architecture", [ALIBI, PRIMER, ONE_STACK], ids=["alibi", "primer", "one"])
def test_the_examples_gradients_are_right(cli, architecture):
    done = cli("gradcheck", "--device", "cpu", "--architecture", architecture)
    assert done.status == 0 and "1 of 1 agree" in done.out


def test_a_wrong_backward_fails_the_check(cli):
    Path("wrong.py").write_text((EXAMPLES / "squared_relu.py").read_text().replace("dy * 2", "dy"))
    done = cli("gradcheck", "--device", "cpu", "--architecture", "wrong.py:Primer")
    assert done.status == 1 and "FAILED" in done.out


def test_the_guide_shows_the_examples_as_they_are():
    guide = (EXAMPLES.parent / "docs" / "your-own-idea.md").read_text(encoding="utf-8")
    quoted = re.findall(r"\]\(\.\./examples/(\S+)\).*?```python\n(.*?)```", guide, re.DOTALL)
    assert len(quoted) == len(list(EXAMPLES.glob("*.py")))
    assert all(code in (EXAMPLES / name).read_text(encoding="utf-8") for name, code in quoted)


class WrongShape(Transformer):
    def forward(self, source, target):
        return self.decode(target, self.encode(source))


class Probabilities(Transformer):
    def forward(self, source, target):
        return ops.softmax(super().forward(source, target))


class Detached(Transformer):
    def forward(self, source, target):
        return Tensor(super().forward(source, target).data)


class Peeks(Transformer):
    def forward(self, source, target):
        logits = super().forward(source, target)
        return logits + logits.mean(1, keepdims=True)


class ForgetsItsPlace(Transformer):
    def embed(self, embedding, ids, start=0):
        return super().embed(embedding, ids)


class NoSeed(Transformer):
    def __init__(self, config):
        super().__init__(config)


class NoSuper(Transformer):
    def __init__(self, config, seed):
        self.encoder[0].feed_forward.activation = ops.tanh


class NoCache(Transformer):
    def __init__(self, config, seed):
        super().__init__(config, seed)
        self.decoder[0].self_attention = lambda x, mask, cache: ops.attention(x, x, x, mask)


@pytest.mark.parametrize(
    ("architecture", "message"),
    [
        (WrongShape, r"forward gave \(3, 6, 16\)\. Return logits of shape"),
        (Probabilities, "Leave out the softmax"),
        (Detached, "computed from the parameters"),
        (Peeks, "peeks at the future"),
        (ForgetsItsPlace, "KV cache differs from forward at token 1"),
        (NoSeed, r"NoSeed\(config, seed\)"),
        (NoSuper, r"super\(\).__init__"),
        (NoCache, "uses_cache = False"),
        (Bigram, r"a translator has forward\(self, source, target\)"),
        (LanguageModel, r"a translator has forward\(self, source, target\)"),
        (dict, "not a model"),
        ("nowhere.py:Model", "no Python file"),
        (str(EXAMPLES / "alibi.py"), "alibi.py:AlibiTransformer"),
        (ALIBI.replace("Transformer", "Transfomer"), "alibi.py:AlibiTransformer"),
    ],
)
def test_a_faulty_class_is_explained_before_anything_is_written(tmp_path, architecture, message):
    with pytest.raises(InputError, match=message):
        train_small(tmp_path / "run", architecture=architecture)
    assert not (tmp_path / "run").exists()


class Still(nn.Module):
    def forward(self, x):
        return x


@pytest.mark.parametrize(
    ("name", "part", "doubt"),
    [
        ("activation", ops.tanh, None),
        ("activaton", ops.tanh, "computes just what Transformer does"),
        ("extra", Still(), "never calls its encoder.0.feed_forward.extra"),
        ("activation", lambda x: Tensor(np.tanh(x.data)), "no gradient to .*expand.weight"),
        ("activation", lambda x: x * Tensor(np.float32(2), True), "never be trained"),
        ("activation", lambda x: x - x.mean(0), "mixes the rows"),
    ],
)
def test_a_swap_that_would_train_something_else_is_warned_of(name, part, doubt):
    class Swapped(Transformer):
        def __init__(self, config, seed):
            super().__init__(config, seed)
            setattr(self.encoder[0].feed_forward, name, part)

    small = {"vocab_size": 20, "d_model": 8, "heads": 2, "layers": 1, "d_ff": 8}
    doubts = " ".join(check_architecture(Swapped(minitfm.TransformerConfig(**small), 3), 3))
    assert re.search(doubt, doubts) if doubt else not doubts


def test_a_lone_number_can_be_a_parameter(tmp_path):
    class Tempered(Transformer):
        def __init__(self, config, seed):
            super().__init__(config, seed)
            self.temperature = nn.Parameter(1.0)

        def logits(self, x):
            return super().logits(x) / self.temperature

    options = {"architecture": Tempered, "max_length": 20}
    train_small(tmp_path / "run", steps=2, **options)
    model = train_small(tmp_path / "run", steps=3, resume=True, **options).model
    assert model.temperature.shape == () and model.temperature.item() != 1


def test_a_changed_forward_is_what_trains_and_decodes(tmp_path):
    class Mute(Transformer):
        def forward(self, source, target):
            return 0 * super().forward(source, target)

    translator = train_small(tmp_path / "run", architecture=Mute, steps=2, max_length=20)
    uniform = np.log(len(translator.tokenizer))
    assert records(tmp_path / "run")[0]["loss"] == pytest.approx(uniform, rel=1e-5)


def test_edited_code_is_noticed_on_loading_and_on_resuming(tmp_path, monkeypatch):
    train_small(run := tmp_path / "run", steps=2)
    with warnings.catch_warnings(action="error"), minitfm.dropout_on(0):
        minitfm.load(run), minitfm.load()
    monkeypatch.setitem(nn.layers.ACTIVATIONS, "relu", ops.gelu)
    before = contents(run)
    for open_it in (minitfm.load, lambda: minitfm.load(run)):
        with pytest.raises(InputError, match=r"code has changed.*MINITFM_EDITED=1"):
            open_it()
    monkeypatch.setenv("MINITFM_EDITED", "1")
    assert minitfm.load(run).folder == run
    with pytest.raises(InputError, match=r"code has changed.*--init"):
        train_small(run, steps=3, resume=True)
    assert contents(run) == before
    monkeypatch.delenv("MINITFM_EDITED")
    minitfm.train(write_corpus(tmp_path), init=run, out=tmp_path / "on", steps=1, quiet=True)

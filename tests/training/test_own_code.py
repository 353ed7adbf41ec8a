"""An optimizer, a schedule, keywords, a loss and a logits processor of the user's own."""

import json
import shutil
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
from minitfm import InputError
from minitfm.optim import schedules
from minitfm.runs.own_code import code_of

EXAMPLE = Path(__file__).parents[2] / "examples" / "lion_and_focal_loss.py"
LION, FOCAL = f"{EXAMPLE}:Lion", f"{EXAMPLE}:Focal"
FIXTURES = Path(__file__).parents[1] / "fixtures"
pytestmark = pytest.mark.usefixtures("no_drawing")


class Plain(minitfm.optim.Optimizer):
    """Gradient descent that gives each weight a new array, which workers must still see."""

    def __init__(self, params, lr):
        super().__init__(params, {"lr": lr})

    def step(self):
        for group in self.param_groups:
            for p in group["params"]:
                p.data = p.data - group["lr"] * p.grad.data


class Noisy(Plain):
    """It counts in an attribute, draws noise, and has a slower group."""

    def __init__(self, params, lr):
        super().__init__([{"params": params[:1], "lr": lr / 2}, {"params": params[1:]}], lr)
        self.count = 0

    def step(self):
        self.count += 1
        for group in self.param_groups:
            for p in group["params"]:
                p -= group["lr"] * (p.grad + minitfm.randn_like(p) / self.count)


class Forgetful(Plain):
    def step(self):
        self.last = getattr(self, "last", {})
        for p in self.param_groups[0]["params"]:
            self.last[id(p)] = 0.9 * self.last.get(id(p), 0) + p.grad
            p -= self.param_groups[0]["lr"] * self.last[id(p)]


class Deaf(Plain):
    def step(self):
        for p in self.param_groups[0]["params"]:
            p -= 0.1 * p.grad


class Lookahead(Plain):
    def step(self):
        super().step()
        self.slow = getattr(self, "slow", {p: p.clone() for p in self.param_groups[0]["params"]})


class OldFashioned(Plain):
    def step(self):
        self.param_groups[0]["params"][0].data.add_(1)


def halving(step, steps):
    return 0.5**step


def test_an_optimizer_of_your_own_takes_the_steps_that_ours_would(tmp_path):
    train_small(tmp_path / "own", optimizer=Plain)
    train_small(tmp_path / "ours", optimizer="sgd", weight_decay=0)
    assert stored(tmp_path / "own") == stored(tmp_path / "ours")


@pytest.mark.parametrize("optimizer", [LION, Noisy, minitfm.optim.AdamW])
def test_it_resumes_exactly_under_a_schedule_of_your_own(tmp_path, optimizer):
    options = {"optimizer": optimizer, "schedule": halving, "learning_rate": 0.01}
    train_small(tmp_path / "whole", steps=6, **options)
    train_small(tmp_path / "parts", steps=3, **options)
    train_small(tmp_path / "parts", steps=6, resume=True, **options)
    assert stored(tmp_path / "parts") == stored(tmp_path / "whole")
    rates = [record["learning_rate"] for record in records(tmp_path / "whole")]
    assert rates == [0.01 / 4, 0.01 / 16, 0.01 / 64]


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"optimizer": Forgetful}, "would not resume exactly"),
        ({"optimizer": Lookahead}, "would not resume exactly"),
        ({"optimizer": OldFashioned}, r"leave it out, as in p\.add_"),
        ({"optimizer": Deaf}, "would not follow the schedule"),
        ({"optimizer": Plain, "weight_decay": 0.1}, r"lr=\.\.\., weight_decay=\.\.\."),
        ({"optimizer": FOCAL}, "not an optimizer"),
        ({"optimizer": "lion"}, "adam or muon or sgd or your own, as FILE.py:NAME"),
        ({"schedule": lambda step: 1}, r"function\(step, steps\)"),
        ({"schedule": lambda step, steps: None}, "gave None"),
        ({"schedule": lambda step, steps: 1 - 2 * step / steps}, r"\(10, 10\) gave -1"),
        ({"architecture": FOCAL, "gama": 1}, "Did you mean gamma"),
        ({"architecture": FOCAL, "gamma": "high"}, "such as its default, 2.0"),
    ],
)
def test_a_mistake_is_explained_before_anything_is_written(tmp_path, settings, advice):
    with pytest.raises(InputError, match=advice):
        train_small(tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


def test_the_cosine_rises_and_then_falls_through_a_half_to_nearly_nothing():
    rates = [schedules.learning_rate("cosine", step, 2, 10, 109) for step in (5, 10, 60, 109)]
    assert rates == pytest.approx([1, 2, 1, 0], abs=1e-3) and rates[-1] > 0


def test_resuming_asks_for_the_code_again_and_refuses_it_if_it_has_changed(cli):
    shutil.copy(EXAMPLE, "idea.py")
    own = "--architecture", "idea.py:Focal", "--set", "optimizer=idea.py:Lion"
    cli("train", *write_corpus("."), "--out", "r", "--steps", 2, *own, *set_flags(gamma=1))
    source, before = Path("idea.py").read_text("utf-8"), contents("r")
    Path("idea.py").write_text("raise SystemExit('it was run')")
    asked = cli("train", "--resume", "--out", "r", "--steps", 4)
    assert asked.status == 2 and "If you trust" in asked.err
    again = shell_words(asked.err.splitlines()[-1])[1:]

    Path("idea.py").write_text(source.replace(".sign()", ".tanh()"), "utf-8")
    assert "Lion has changed" in cli(*again).err and contents("r") == before
    Path("idea.py").write_text(source.replace("# at 0", "# At zero") + "\nunused = 1\n", "utf-8")
    assert "gamma=1.0, not 3.0" in cli(*again, "--set", "gamma=3").err
    assert cli(*again).status == 0 and records("r")[-1]["step"] == 4
    assert minitfm.load("r", architecture="idea.py:Focal").model.gamma == 1


def test_a_digest_follows_the_helpers_and_constants_that_the_code_names(tmp_path):
    def digest(folder, helper="x", constant=1):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "helpers.py").write_text(f"def bent(x):\n    return {helper}\n")
        text = f"from helpers import bent\nK = {constant}\ndef f(a, b):\n    return K * bent(a)\n"
        (tmp_path / folder / "s.py").write_text(text)
        return code_of("schedule", f"{tmp_path / folder}/s.py:f").digest

    assert digest("a") == digest("moved")
    assert len({digest("b"), digest("c", helper="2 * x"), digest("d", constant=2)}) == 3


def test_functions_that_differ_only_in_what_they_hold_have_different_digests():
    class Scaled:
        def __init__(self, factor):
            self.factor = factor

        def at(self, step, steps):
            return self.factor

    def holding(value):
        return lambda step, steps: value

    functions = [lambda step, steps: 1, lambda step, steps: 2, Scaled(1).at, Scaled(2).at]
    functions += [lambda step, steps, power=power: power for power in (1, 2)]
    functions += map(holding, ([1], [2], {"a": 1}, {"a": 2}, minitfm.tanh, minitfm.sigmoid))
    assert len({code_of("schedule", each).digest for each in functions}) == len(functions)


def test_a_log_that_the_code_keeps_is_no_part_of_its_digest():
    def logging(step, steps):
        return log.append(step)

    log = []
    before = code_of("schedule", logging).digest
    assert logging(1, 1) is None and code_of("schedule", logging).digest == before


class Capped(minitfm.Transformer):
    def __init__(self, config, seed, cap=5.0):
        super().__init__(config, seed)


class Seedless(minitfm.Transformer):
    def __init__(self, config, cap=5.0):
        super().__init__(config)


def test_the_seed_is_not_taken_for_a_setting(tmp_path):
    with pytest.raises(InputError, match=r"built as Seedless\(config, seed\)"):
        train_small(tmp_path / "run", steps=1, architecture=Seedless)


def test_a_sweep_gives_none_to_a_keyword_as_train_does(tmp_path):
    options = {"out": tmp_path / "s", "steps": 1, "preset": "toy", "quiet": True, "threads": 1}
    minitfm.sweep(write_corpus(tmp_path), vary={"cap": [None]}, architecture=Capped, **options)
    (config,) = tmp_path.glob("s/*/config.json")
    assert json.loads(config.read_text())["keywords"] == {"cap": None}


def test_an_idea_and_its_baseline_stand_in_one_table_by_plain_cross_entropy(cli):
    arguments = "--vary", f"architecture=default,{FOCAL}", "gamma=0,2", "--steps", 4, "--json"
    done = cli("sweep", *write_corpus("."), "--out", "s", *arguments, *set_flags(threads=1))
    baseline, none, focal = rows = json.loads(done.out)["rows"]
    assert [row["settings"].get("gamma") for row in rows] == [None, 0, 2]
    assert none["loss"] == pytest.approx(baseline["loss"], rel=1e-4) == none["objective"]
    assert "objective" not in baseline and focal["objective"] < focal["loss"]

    (validated,) = records(focal["run"], "val_loss")
    assert validated["val_loss"] == pytest.approx(focal["loss"], rel=1e-5)
    assert validated["val_objective"] == pytest.approx(focal["objective"], rel=1e-5)
    shutil.copytree(focal["run"], "plain")  # the same weights, in the built-in model
    config = json.loads(Path("plain/config.json").read_text())
    del config["architecture"], config["keywords"]
    Path("plain/config.json").write_text(json.dumps(config))
    assert minitfm.evaluate("plain", split="val").figures["loss"] == pytest.approx(focal["loss"])


MINE = """import minitfm
class Mine(minitfm.Transformer):
    def __init__(self, config, seed):
        super().__init__(config, seed)
        self.embedding.scale = %s
"""


def test_namesakes_are_each_opened_with_their_own_class_and_never_averaged(tmp_path):
    classes, runs = [], []
    for seed, scale in enumerate((1, 9)):
        (tmp_path / f"v{seed}").mkdir()
        (tmp_path / f"v{seed}" / "model.py").write_text(MINE % scale)
        classes.append(f"{tmp_path}/v{seed}/model.py:Mine")
        runs.append(train_small(tmp_path / f"r{seed}", architecture=classes[-1], seed=seed).folder)
    found = minitfm.compare(runs, architecture=classes[::-1])
    assert len(found.groups) == 2
    for run, row in zip(runs, found.rows, strict=True):
        assert row["loss"] == pytest.approx(records(run, "val_loss")[-1]["val_loss"], rel=1e-5)
    with pytest.raises(InputError, match=r"v1.model\.py:Mine"):
        minitfm.compare(runs, architecture=classes[0])


def test_the_same_data_under_two_names_is_no_difference(tmp_path):
    runs = []
    for seed, name in enumerate(["one.tsv", "copy.tsv"]):
        (table := tmp_path / name).write_text("\n".join(map("\t".join, PAIRS)), "utf-8")
        options = {"preset": "toy", "steps": 1, "seed": seed, "threads": 1, "quiet": True}
        runs.append(minitfm.train(table, out=tmp_path / str(seed), **options).folder)
    assert len(minitfm.compare(runs).groups) == 1


def test_only_runs_that_differ_in_their_seed_alone_are_averaged(tmp_path):
    whole = [train_small(tmp_path / f"r{seed}", seed=seed, steps=4).folder for seed in (0, 1)]
    twin = shutil.copytree(whole[0], tmp_path / "twin")
    train_small(tmp_path / "extended", seed=2, steps=2)
    extended = train_small(tmp_path / "extended", seed=2, steps=4, resume=True).folder
    groups = minitfm.compare([*whole, twin, extended]).groups
    assert [len(group["runs"]) for group in groups] == [2, 1, 1]
    assert groups[2]["settings"] == {"changed": "steps from 2 to 4"}

    start = shutil.copytree(whole[0], tmp_path / "start")
    tuned = []
    for seed, weights in enumerate(whole):  # two starts, one after the other under one name
        shutil.copy(weights / "model.safetensors", start)
        tuned.append(
            train_small(
                tmp_path / f"t{seed}",
                init=start,
                seed=seed,
                vocab_size=len(minitfm.load(start).tokenizer),
            ).folder
        )
    assert len(minitfm.compare(tuned).groups) == 2
    with pytest.raises(InputError, match="was not started from"):
        minitfm.train(out=tuned[0], resume=True, init=start)
    minitfm.train(out=tuned[0], resume=True, init=whole[0], quiet=True)  # the same, elsewhere


def test_a_run_by_the_clock_that_was_stopped_is_called_unfinished(tmp_path, monkeypatch):
    def stop(writer, average_last):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("minitfm.training.run_writer.RunWriter.validate", stop)
        train_small(tmp_path / "stopped", minutes=5, validate_every=2)
    with pytest.warns(UserWarning, match="unfinished"):
        minitfm.compare([tmp_path / "stopped"])


def test_a_sweep_that_noted_its_class_by_name_goes_on_and_then_knows_it_by_content(cli):
    Path("model.py").write_text(MINE % 2)
    command = "sweep", *write_corpus("."), "--out", "s", "--architecture", "model.py:Mine"
    assert cli(*command, "--steps", 2, *set_flags()).status == 0
    noted = json.loads(Path("s/sweep.json").read_text()) | {"architecture": "Mine"}
    Path("s/sweep.json").write_text(json.dumps(noted))
    assert cli(*command, "--steps", 2, "--seeds", 2, *set_flags()).status == 0
    Path("model.py").write_text(MINE % 30)
    assert "other architecture" in cli(*command, "--steps", 2, *set_flags()).err


class Counting(minitfm.Transformer):
    def __init__(self, config, seed):
        super().__init__(config, seed)
        self.register_buffer("steps", minitfm.zeros(()))

    def loss(self, source, target, smoothing=0.0):
        self.steps += self.training
        return super().loss(source, target, smoothing)


def test_a_buffer_is_stored_and_resumed(tmp_path):
    options = {"architecture": Counting, "threads": 1, "keep": "last"}
    assert train_small(tmp_path / "run", steps=2, **options).model.steps == 2
    assert train_small(tmp_path / "run", steps=5, resume=True, **options).model.steps == 5


@pytest.mark.parametrize("beam", [1, 4])
def test_a_logits_processor_rules_a_translation(beam):
    translator, line = minitfm.load(), ["A dog runs."]
    opening = translator.tokenizer.encode("Eine Katze")

    def beginning_so(ids, logits):
        assert type(ids) is type(logits) is np.ndarray and len(ids) == len(logits)
        if (place := ids.shape[1] - 1) < len(opening):
            logits[:, np.arange(logits.shape[1]) != opening[place]] = -np.inf
        return logits

    assert translator.translate(line, beam, logits_processor=beginning_so)[0].startswith(
        "Eine Katze "
    )
    unchanged = translator.n_best(line, 2, beam, logits_processor=lambda ids, logits: logits + 5)
    plain = translator.n_best(line, 2, beam)
    assert [c.score for c in unchanged[0]] == pytest.approx([c.score for c in plain[0]], abs=1e-4)


def test_a_language_models_processor_is_given_the_prompt_and_the_raw_logits():
    generator, given = minitfm.load(FIXTURES / "run-format-1-llama"), []

    def noting(ids, logits):
        given.append((ids.copy(), logits.copy()))
        return logits

    generator.generate("The dog", 2, logits_processor=noting)
    assert given[0][0].tolist() == [generator.prompt_ids("The dog")]
    np.testing.assert_allclose(given[1][1], generator.model(given[1][0]).numpy()[:, -1], atol=1e-4)
    for faulty in (lambda ids, logits: None, lambda ids, logits: logits - np.inf):
        with pytest.raises(InputError, match="must return logits"):
            generator.generate("The dog", logits_processor=faulty)


def test_a_logits_processor_is_recorded_swept_and_asked_for_again(cli):
    Path("rule.py").write_text(
        "def stop(ids, logits):\n    logits[:, 3] += 99\n    return logits\n"
    )
    vary = "--vary", "logits_processor=none,rule.py:stop"
    done = cli(
        "sweep", *write_corpus("."), "--out", "s", *vary, "--steps", 2, "--json", *set_flags()
    )
    plain, ruled = json.loads(done.out)["rows"]
    assert ruled["settings"] == {"logits_processor": "stop"} and ruled["loss"] == plain["loss"]
    assert minitfm.compare(["s"], logits_processor="rule.py:stop").rows[0]["run"] == plain["run"]
    asked = cli("translate", ruled["run"], "--text", PAIRS[0][0])
    assert asked.status == 2 and "--logits-processor" in asked.err
    short = cli(*shell_words(asked.err.splitlines()[-1])[1:]).out
    assert 0 < len(short) < len(cli("translate", plain["run"], "--text", PAIRS[0][0]).out)
    assert cli("evaluate", ruled["run"], "--logits-processor", "none").status == 0

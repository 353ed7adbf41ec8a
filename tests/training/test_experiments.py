"""Scores that can be trusted: what was seen, frozen splits, comparisons and sweeps."""

import json
import math
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from small_runs import PAIRS, SMALL, contents, set_flags, train_small, write_corpus

import minitfm
from minitfm import InputError, ops
from minitfm.training import run_writer

FIXTURES = Path(__file__).parents[1] / "fixtures"
ALIBI = f"{Path(__file__).parents[2]}/examples/alibi.py:AlibiTransformer"
LEARNS = {"steps": 60, "learning_rate": 0.02, "dropout": 0, "threads": 1}
pytestmark = pytest.mark.usefixtures("no_drawing")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    changes = {"a": {}, "b": {"seed": 1}, "c": {"heads": 1, "steps": 25}}
    return [train_small(folder / n, **LEARNS | change).folder for n, change in changes.items()]


def table(path, pairs):
    Path(path).write_text("".join(f"{a}\t{b}\n" for a, b in pairs), encoding="utf-8")
    return path


def as_json(result):
    assert result.status == 0, result.err
    return json.loads(result.out)


def test_the_training_file_is_known_even_when_sorted_grown_or_lowercased(cli, runs):
    own = as_json(cli("evaluate", runs[0], *write_corpus("."), "--json"))
    assert (own["sentences"], own["seen"]) == (3, 0)
    changed = [(a.lower(), b.replace(".", " .")) for a, b in sorted(PAIRS)] + [("Hi.", "Hallo.")]
    result = cli("evaluate", runs[0], table("t.tsv", changed), "--json")
    assert (as_json(result)["sentences"], as_json(result)["seen"]) == (65, 58)
    assert "trained on 58 of these 65" in result.err and "bleu_unseen" in as_json(result)


def test_one_side_is_enough_and_a_fine_tuned_model_remembers_its_start(runs, tmp_path):
    new = [(f"Cat {n} sleeps.", f"Katze {n} schläft.") for n in range(40)]
    files = write_corpus(tmp_path, new)
    options = {"init": runs[0], "steps": 2, "keep": "last", "quiet": True}
    tuned = minitfm.train(files, out=tmp_path / "tuned", **options)
    first, second = (
        next(iter(minitfm.load_corpus(f).train)) for f in (files, write_corpus(runs[0].parent))
    )
    mixed = table(tmp_path / "t.tsv", [(first[0], "Neu."), ("New.", second[1]), ("No.", "Nein.")])
    with pytest.warns(UserWarning, match="trained on"):
        assert [minitfm.evaluate(m, mixed).figures["seen"] for m in (runs[0], tuned)] == [1, 2]


def test_a_run_with_no_record_says_so(cli):
    result = cli("evaluate", FIXTURES / "run-format-1", table("t.tsv", PAIRS[:3]), "--beam", 1)
    assert "no record" in result.out


@pytest.mark.parametrize("names", [("small.en", "small.de"), ("t.tsv",)])
def test_a_frozen_split_is_the_one_that_training_makes_and_survives_new_pairs(cli, names):
    write_corpus("."), table("t.tsv", PAIRS)
    assert cli("data", *names, "--split-to", "frozen").status == 0
    loose, frozen = minitfm.load_corpus(names), minitfm.load_corpus("frozen")
    assert (frozen.fingerprint, frozen.languages) == (loose.fingerprint, loose.languages)
    for file in Path("frozen").glob("train.*"):
        file.write_bytes(file.read_bytes() + b"One more.\n")
    assert list(minitfm.load_corpus("frozen").test) == list(loose.test)
    before = contents("frozen")
    assert cli("data", *names, "--split-to", "frozen").status == 2 and contents("frozen") == before


def test_any_model_can_be_scored_on_any_split(cli):
    files, corpus = write_corpus("."), minitfm.load_corpus(write_corpus("."))
    for split, sources in (("val", corpus.val.sources), ("test", corpus.test.sources)):
        assert cli("evaluate", "bundled", *files, "--split", split, "--output", "o").status == 0
        assert Path("o").read_text("utf-8").splitlines() == minitfm.load().translate(sources)
    assert (
        as_json(cli("evaluate", "bundled", *files, "--split", "all", "--json"))["sentences"] == 64
    )
    refused = cli("evaluate", "bundled", *files, "--output", "small.de")
    assert refused.status == 2 and "overwritten" in refused.err


def test_pairs_the_wrong_way_round_are_refused(cli):
    turned = table("turned.tsv", [(de, en) for en, de in PAIRS[:2]])  # too few words to go by
    result = cli("evaluate", "bundled", turned)
    assert (result.status, result.out) == (2, "") and "wrong way round" in result.err
    for pair in ("2,1", "1,2"):
        assert cli("evaluate", "bundled", turned, "--pair", pair).status == 0


def test_perplexity_predicts_every_token_but_the_first(cli):
    generator = minitfm.load(FIXTURES / "run-format-1-llama")
    Path("t.txt").write_text(text := "The dog sees the ball.\n" * 9, encoding="utf-8")
    ids, context = np.array(generator.tokenizer.encode(text)), generator.model.config.context
    nats = 0
    for first in range(0, len(ids) - 1, context):
        window = ids[first : first + context + 1]
        log_p = ops.log_softmax(generator.model(window[None, :-1])).numpy()[0]
        nats -= log_p[np.arange(len(window) - 1), window[1:]].sum()
    found = as_json(cli("evaluate", generator.folder, "t.txt", "--json"))
    assert found["tokens"] == len(ids) - 1 > context
    assert found["perplexity"] == pytest.approx(math.exp(nats / (len(ids) - 1)), rel=1e-5)


def test_a_language_model_is_not_scored_on_its_training_text_unawares(cli):
    Path("book.txt").write_text(text := "".join(f"{a} {b}\n" for a, b in PAIRS), encoding="utf-8")
    options = {"preset": "gpt", "steps": 2, "context": 8, "quiet": True} | SMALL
    minitfm.train("book.txt", out="lm", **options)
    own = as_json(cli("evaluate", "lm", "book.txt", "--json"))
    assert own["seen"] == 0 and "the held-out tenth" in own["data"]
    Path("book.txt").write_text(text + "More.", encoding="utf-8")
    assert "trained on 58 of these 64 lines" in cli("evaluate", "lm", "book.txt").err
    assert "perplexity" in cli("compare", "lm", "lm", "--data", "book.txt", "--plot", "p.png").out


def test_p_values_equal_sacrebleus_command_line(cli, runs):
    files = write_corpus(".", PAIRS[::3])
    rows = as_json(cli("compare", *runs, "--data", *files, "--json"))["rows"]
    for run in runs:
        cli("evaluate", run, *files, "--output", run.name)
    command = [
        sys.executable,
        "-m",
        "sacrebleu",
        "small.de",
        "-i",
        *"abc",
        "--paired-bs",
        "-f",
        "json",
    ]
    theirs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert [row["p_value"] for row in rows] == [each["BLEU"]["p_value"] for each in theirs]
    assert [row["bleu"] for row in rows] == pytest.approx(
        [each["BLEU"]["score"] for each in theirs]
    )
    assert rows[1]["p_value"] != rows[2]["p_value"]


def test_a_comparison_finds_the_data_groups_the_seeds_and_shows_what_differs(cli, runs):
    found = as_json(cli("compare", *runs, "--json"))
    a, b, c = found["rows"]
    assert "val split" in found["data"] and a["sentences"] == 3
    assert (a["settings"], c["steps"]) == ({"heads": 2, "steps": 60, "seed": 0}, 25)
    seeds, alone = found["groups"]
    assert seeds["loss"]["mean"] == pytest.approx((a["loss"] + b["loss"]) / 2)
    assert seeds["loss"]["std"] == pytest.approx(abs(a["loss"] - b["loss"]) / 2**0.5)
    assert alone["runs"] == [str(runs[2])] and alone["bleu"]["std"] is None
    first, other = found["differences"][0]["translations"]
    assert first["text"] != other["text"]
    shown = cli("compare", *runs, "--plot", "p.png").out
    assert "heads=1, steps=25" in shown and "standard deviation" in shown
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_a_start_and_its_fine_tuning_are_scored_on_the_held_out_pairs(cli, runs):
    rows = as_json(cli("compare", "bundled", runs[0], "--data", *write_corpus("."), "--json"))[
        "rows"
    ]
    assert [row["sentences"] for row in rows] == [3, 3]
    assert "tokenizers differ" in cli("compare", runs[0], "bundled").out


def test_data_that_has_changed_or_gone_is_not_scored(tmp_path):
    run = train_small(tmp_path / "run", steps=1).folder
    files = write_corpus(tmp_path, PAIRS[1:])
    with pytest.raises(InputError, match=r"has changed.*Name the data"):
        minitfm.compare([run])
    files[0].unlink()
    with pytest.raises(InputError, match=r"gone.*Name the data"):
        minitfm.compare([run])


def sweeping(cli, *more):
    return cli(
        "sweep", *write_corpus("."), "--out", "s", "--steps", 6, *set_flags(threads=1), *more
    )


def test_a_sweep_goes_past_a_failure_and_resumes_to_the_same_table(cli, monkeypatch):
    def figures(result):
        return [row | {"seconds": 0} for row in json.loads(result.out)["rows"]]

    arguments = "--vary", "heads=1,3,2", "--seeds", 2, "--json", "--set", "save_every=2"
    whole = sweeping(cli, *arguments)
    assert whole.status == 1 and "heads=3,seed=1 failed" in whole.err and len(figures(whole)) == 4
    assert Path("s/compare.png").exists()
    shutil.rmtree("s")

    save, saves = run_writer.RunWriter.save, iter(range(7))
    with monkeypatch.context() as patch:

        def save_until_killed(writer):
            if next(saves, None) is None:
                raise KeyboardInterrupt
            save(writer)

        patch.setattr(run_writer.RunWriter, "save", save_until_killed)
        assert sweeping(cli, *arguments).status == 130
    again = sweeping(cli, *arguments)
    assert "has finished" in again.err and "Resuming" in again.err
    assert figures(again) == figures(whole)

    refused = sweeping(cli, *arguments, "--set", "dropout=0.3")
    assert refused.status == 2 and "other dropout" in refused.err


def test_a_sweep_takes_an_architecture_and_compare_mixes_it_with_others(cli, runs):
    assert sweeping(cli, "--architecture", ALIBI).status == 0
    assert "--architecture" in cli("compare", runs[0], "s/seed=0").err
    shown = cli("compare", runs[0], "s/seed=0", "--architecture", ALIBI).out
    assert "architecture=AlibiTransformer" in shown


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--vary", "haeds=1,2"], "Did you mean heads"),
        (["--vary", "heads"], "KEY=A,B,C"),
        (["--vary", "heads="], "list of values"),
        (["--seeds", "0"], "from 1 to"),
        (["--seeds", "10000000000"], "from 1 to"),
        (["--vary", "preset=tiny,gpt"], "different families"),
        (["--out", "."], "other files"),
    ],
)
def test_a_mistaken_sweep_is_refused_before_any_training(cli, arguments, advice):
    result = sweeping(cli, *arguments)
    assert result.status == 2 and advice in result.err and not Path("s").exists()


def test_no_gap_is_not_called_significant(runs):
    assert minitfm.compare([runs[0], runs[0]]).rows[1]["p_value"] == 1


def test_languages_that_a_model_does_not_translate_are_named(cli, runs):
    result = cli("evaluate", runs[0], *write_corpus("."), "--pair", "de-en", "--beam", 1)
    assert result.status == 2 and "translates en to de, and these pairs are de to en" in result.err


def test_output_never_overwrites_a_model(cli, runs):
    before = contents(runs[0])
    result = cli("evaluate", runs[0], *write_corpus("."), "--output", runs[0] / "config.json")
    assert result.status == 2 and contents(runs[0]) == before


@pytest.mark.parametrize(
    "call",
    [
        lambda model: minitfm.compare([model, model], "toy"),
        lambda model: minitfm.train(init=model),
        lambda model: minitfm.evaluate(model, [("A dog.", "Ein Hund.")]),
        lambda model: minitfm.sweep(vary={"heads": 4}, out="x"),
        lambda model: minitfm.sweep(vary="heads=1,4", out="x"),
        lambda model: minitfm.sweep(seeds=[0, 1], out="x"),
        lambda model: model.n_best(["A dog."], 2.5),
    ],
)
def test_a_beginners_call_gets_a_message(runs, call):
    with pytest.raises(minitfm.InputError):
        call(minitfm.load(runs[0]))


def test_neither_a_decomposed_accent_nor_a_blank_side_changes_the_score(cli):
    def scored(*rows):
        Path("test.csv").write_text("\n".join(["en,de", *rows]), encoding="utf-8")
        return as_json(cli("evaluate", "bundled", "test.csv", "--beam", 1, "--json"))

    clean = scored("Two men run on a street.,Zwei Männer rennen auf einer Straße.")
    flawed = scored(
        "Two men run on a street.,Zwei Ma\u0308nner rennen auf einer Straße.", "A cat.,"
    )
    assert flawed["chrf"] == clean["chrf"] > 50 and "1 with one side blank" in flawed["data"]


def test_ctrl_c_in_a_runs_last_step_stops_the_sweep(cli, monkeypatch):
    def interrupted(writer):
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(run_writer.RunWriter, "try_average", interrupted)
    assert sweeping(cli, "--seeds", 2).status == 130
    assert [run.name for run in Path("s").glob("seed*")] == ["seed=0"]


def test_a_sweep_that_noted_its_start_by_name_never_mixes_two_starts(tmp_path):
    start, out, files = tmp_path / "start", tmp_path / "sweep", write_corpus(tmp_path)

    def sweep(seeds):
        return minitfm.sweep(files, seeds=seeds, out=out, init=start, steps=2, quiet=True)

    def forget_digests():
        noted = json.loads((out / "sweep.json").read_bytes())
        (out / "sweep.json").write_text(json.dumps(noted | {"init": str(start)}))
        config = json.loads((out / "seed=0" / "config.json").read_bytes())
        (out / "seed=0" / "config.json").write_text(json.dumps(config | {"digests": {}}))

    train_small(start, steps=1)
    sweep(1)
    forget_digests()
    start.rename(tmp_path / "earlier")
    train_small(start, steps=1, vocab_size=310)
    assert [*sweep(2).failures] == ["seed=1"] and not (out / "seed=1").exists()
    start.rename(tmp_path / "later")
    (tmp_path / "earlier").rename(start)
    assert not sweep(2).failures


def test_a_sweep_in_which_nothing_trained_leaves_its_folder_free(cli):
    assert sweeping(cli, "--set", "heads=3").status == 2 and sweeping(cli).status == 0

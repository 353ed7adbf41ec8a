"""Every family finds its own data, and is scored, compared and swept. No table passes for text."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from small_runs import (
    PAIRS,
    SMALL,
    set_flags,
    shell_words,
    stored,
    train_small,
    write_corpus,
)

import minitfm
from minitfm import InputError
from minitfm.training import loop, run_writer

BOOK = "".join(f"{source} {target}\n" for source, target in PAIRS)
REVIEWS = [(f"{en} {de}", "pet" if "dog" in en else "other") for en, de in PAIRS]
TEXT_MODEL = SMALL | {"context": 32, "quiet": True, "threads": 1}
pytestmark = pytest.mark.usefixtures("no_drawing")


def write_reviews(name="reviews.csv", rows=REVIEWS, header="review,kind"):
    Path(name).write_text("\n".join([header, *map(",".join, rows)]), "utf-8")
    return name


def write_book():
    Path("book.txt").write_text(BOOK, "utf-8")
    return "book.txt"


def write_images():
    for label, number in np.ndindex(2, 12):
        Path(f"images/{label}").mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8), 200 * label + number).save(f"images/{label}/{number}.png")
    return "images"


VIT = ["--preset", "vit", "--set", "image_size=8", "--set", "patch=4"]
FAMILIES = {  # the arguments that train each, and the figure that it is compared by
    "translator": (lambda: write_corpus("."), "bleu"),
    "language model": (lambda: [write_book(), "--preset", "gpt"], "perplexity"),
    "encoder": (lambda: [write_book(), "--preset", "bert"], "perplexity"),
    "texts": (lambda: [write_reviews(), "--preset", "bert", "--pair", "review,kind"], "accuracy"),
    "images": (lambda: [write_images(), *VIT], "accuracy"),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_run_is_swept_resumed_and_scored_with_no_more_words(cli, family, monkeypatch):
    arguments, key = FAMILIES[family][0](), FAMILIES[family][1]
    flags = set_flags(threads=1, schedule="constant")
    done = cli("sweep", *arguments, *flags, "--steps", 4, "--seeds", 2, "--out", "s", "--json")
    (group,) = json.loads(done.out)["groups"]
    assert group[key]["std"] is not None and Path("s/compare.png").exists()

    assert cli("train", *arguments, *flags, "--steps", 2).status == 0
    assert cli("train", "--resume", "--steps", 3).status == 0
    (run,), whole = Path("runs").resolve().iterdir(), Path("s/seed=0").resolve()
    monkeypatch.chdir("s")
    assert cli("train", "--resume", "--out", run, "--steps", 4).status == 0
    assert stored(run) == stored(whole)
    figures = json.loads(cli("evaluate", run, "--json").out)
    assert key in figures and figures["seen"] == 0
    assert cli("evaluate", run).status == cli("compare", run, whole).status == 0


def test_resuming_with_no_name_never_guesses_or_starts_a_toy_run(cli):
    assert "no run" in cli("train", "--resume").err
    Path("runs").mkdir()
    train_small("runs/a", steps=1), train_small("runs/b", steps=1)
    refused = cli("train", "--resume", "--steps", 2)
    assert refused.status == 2 and "--out" in refused.err and not Path("runs/toy").exists()


def test_an_encoder_learns_labels_and_is_scored_beside_the_commonest(cli):
    minitfm.train(write_book(), preset="bert", out="encoder", steps=2, **TEXT_MODEL)
    command = "train", write_reviews(), "--init", "encoder", "--pair", "review,kind", "--out", "r"
    trained = cli(*command, "--steps", 60, "--set", "learning_rate=0.02", "--set", "threads=1")
    classify, evaluate = (shell_words(line) for line in trained.out.splitlines()[-2:])
    assert cli(*classify[classify.index("classify") :]).status == 0
    assert cli("classify", "r", "--text", REVIEWS[0][0]).out.split()[::2] == ["pet", "other"]
    lines = cli("classify", "r", "--json", stdin=b"The dog sees.\n\nThe cat sees.\n").out
    assert [json.loads(line)["text"] for line in lines.splitlines()] == [
        "The dog sees.",
        "The cat sees.",
    ]

    shown = cli(*evaluate[evaluate.index("evaluate") :]).out
    assert "test split" in shown and "100.0%" in shown and "always guessing 'other'" in shown
    wrong = [(REVIEWS[0][0], "other"), *REVIEWS[1:3], *REVIEWS[-4:]]
    with pytest.warns(UserWarning, match="trained on"):
        found = minitfm.evaluate("r", write_reviews("new.csv", wrong)).figures
    assert (found["labels"], found["confusion"]) == (["other", "pet"], [[4, 1], [0, 2]])
    assert (found["accuracy"], found["baseline"]) == (6 / 7, 5 / 7)
    with pytest.raises(InputError, match=r"new\.csv, line 3 has the label 'wild'"):
        minitfm.evaluate("r", write_reviews("new.csv", [("a", "pet"), ("b", "wild")]))
    with pytest.raises(InputError, match="classifier of texts, and the model is an encoder"):
        minitfm.evaluate("encoder", "reviews.csv", pair="review,kind")


def test_padding_changes_no_label_and_lora_trains_the_whole_head(cli):
    minitfm.train(write_book(), preset="bert", out="encoder", steps=1, **TEXT_MODEL)
    options = {"init": "encoder", "lora_rank": 1, "steps": 2, "quiet": True}
    model = minitfm.train(write_reviews(), pair="review,kind", out="r", **options).model
    ids, real = np.array([[9, 8, 7, 6]]), np.array([[True, True, False, False]])
    np.testing.assert_allclose(model(ids, real).numpy(), model(ids[:, :2]).numpy(), atol=1e-6)
    assert model.classifier.bias.data.any()


TALK = {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Ho"}]}
FILES = {
    "talk.jsonl": "".join(json.dumps(TALK).replace("Hi", en) + "\n" for en, _ in PAIRS),
    "alpaca.json": json.dumps(
        [{"instruction": "Translate", "input": a, "output": b} for a, b in PAIRS]
    ),
    "reviews.csv": "\n".join(["review,kind", *map(",".join, REVIEWS)]),
    "spam.txt": "\n".join(f"{label}\t{text}" for text, label in REVIEWS),
}


@pytest.mark.parametrize("preset", [[], ["--preset", "gpt"], ["--preset", "bert"]])
@pytest.mark.parametrize("name", FILES)
def test_a_structured_file_is_refused_with_what_to_type(cli, name, preset):
    Path(name).write_text(FILES[name], "utf-8")
    refused = cli("train", name, *preset)
    assert refused.status == 2 and not Path("runs").exists()
    assert "--pair" in refused.err or "--init" in refused.err


def test_a_run_that_read_a_table_as_it_is_goes_on_so(cli):
    Path("talk.jsonl").write_text(FILES["talk.jsonl"], "utf-8")
    minitfm.train("talk.jsonl", pair="none", preset="gpt", out="r", steps=1, **TEXT_MODEL)
    config = json.loads(Path("r/config.json").read_text())
    config["data"]["pair"] = None  # as every run of running text had it in format 1
    Path("r/config.json").write_text(json.dumps(config))
    assert "the held-out tenth" in cli("evaluate", "r", "talk.jsonl").out
    assert cli("train", "talk.jsonl", "--resume", "--out", "r", "--steps", 2).status == 0


def test_a_character_that_only_the_held_out_text_has_is_scored(cli):
    Path("book.txt").write_text(BOOK + "é!", "utf-8")
    minitfm.train("book.txt", preset="gpt-char", out="r", steps=1, **TEXT_MODEL)
    assert cli("evaluate", "r").status == cli("evaluate", "r", "book.txt").status == 0


def test_a_line_is_split_into_sentences_only_if_the_pairs_are(tmp_path):
    dates = [(f"{n}. March 1999", f"1999-03-{n:02}") for n in range(1, 32)]
    converter = train_small(tmp_path / "dates", dates, steps=1)
    line = [dates[2][0]]
    assert converter.translate(line) == converter.translate(line, split=False)
    assert converter.translate(line) != converter.translate(line, split=True)
    assert train_small(tmp_path / "words", steps=1).search.split


def test_the_curves_are_drawn_while_it_trains(tmp_path, monkeypatch):
    def steps_drawn(name):
        drawn = []
        monkeypatch.setattr(
            run_writer.RunWriter, "draw_curves", lambda w: drawn.append(w.progress.step)
        )
        train_small(tmp_path / name, steps=6, validate_every=3)
        return drawn

    monkeypatch.setattr(loop, "SECONDS_TO_A_RECORD", 1e9)
    assert steps_drawn("quick") == [3, 6]
    monkeypatch.setattr(loop, "SECONDS_TO_A_RECORD", 0)
    assert steps_drawn("slow")[0] == 2


def test_a_run_that_stopped_before_its_first_save_is_not_taken_over_by_the_toy_corpus(cli):
    run = train_small(Path("run"), steps=1).folder
    for file in run.glob("*.safetensors"):
        file.unlink()
    assert "whole command" in cli("train", "--resume", "--out", run).err
    assert train_small(run, steps=1, resume=True).languages == ("en", "de")


def test_a_run_finds_data_that_has_moved_with_it(tmp_path):
    (tmp_path / "old").mkdir()
    train_small(tmp_path / "old" / "run", steps=1)
    moved = (tmp_path / "old").rename(tmp_path / "new")
    assert minitfm.evaluate(moved / "run", beam=1).figures["sentences"] == 3


def test_a_test_split_with_placeholders_for_labels_is_refused(cli):
    Path("d").mkdir()
    write_reviews("d/train.csv"), write_reviews("d/test.csv", [("New.", "-1")])
    refused = cli("train", "d", "--preset", "bert", "--pair", "review,kind")
    assert "test.csv, line 2 has the label '-1'" in refused.err

"""Translating and scoring text, with the bundled model."""

import json
import subprocess
import sys

import pytest

import minitfm
from minitfm import InputError
from minitfm.pipelines import batched_search
from minitfm.pipelines.long_lines import divide
from minitfm.pipelines.scoring import score
from minitfm.runs.folder import RunFolder
from minitfm.runs.load import BUNDLED
from minitfm.runs.presets import PRESETS

DOG, MEN = "A dog runs on the beach.", "Two men are playing football in a park."


@pytest.fixture(scope="module")
def translator():
    return minitfm.load()


def test_the_bundled_model_translates_and_is_small(translator):
    dog, men = translator.translate([DOG, MEN])
    assert dog.startswith("Ein Hund") and "Strand" in dog
    assert men.startswith("Zwei Männer spielen") and "Park" in men
    assert sum(file.stat().st_size for file in BUNDLED.iterdir()) < 8e6


@pytest.mark.parametrize(
    ("english", "german"),
    [
        ("I love you.", "Ich liebe dich."),
        ("I LOVE YOU", "Ich liebe dich."),
        ("where is the station", "Wo ist der Bahnhof?"),
        ("I have 247 books.", "Ich habe 247 Bücher."),
    ],
)
def test_the_bundled_model_takes_a_sentence_as_people_type_it(translator, english, german):
    assert translator.translate([english])[0][:-1] == german[:-1]


def test_among_ordinary_words_an_abbreviation_keeps_its_capitals(translator):
    ids = translator.source_ids("The US and NASA are VERY big")
    assert translator.tokenizer.decode(ids) == "The US and NASA are very big"


def test_the_bundled_model_has_its_presets_recipe_and_knows_what_it_has_seen():
    folder = RunFolder(BUNDLED)
    assert folder.read_description()[0] == PRESETS["everyday"]
    assert folder.read_seen().has(["Hello!", "Hallo!", "Hello, Fiona!"]).tolist() == [1, 1, 0]


def test_blank_lines_stay_blank_and_in_place(translator, cli):
    result = cli("translate", "--device", "cpu", stdin=b"a\n\n \nb\n")
    assert [bool(line) for line in result.out.split("\n")] == [True, False, False, True, False]
    assert translator.translate([]) == [] and cli("translate").out == ""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_standard_input_may_come_as_people_save_it(translator, cli, encoding):
    lines = ["A man sits in a café.", DOG]
    result = cli("translate", stdin="\r\n".join(lines).encode(encoding))
    assert result.out.splitlines() == translator.translate(lines)


@pytest.mark.parametrize("beam", [1, 4])
def test_a_translation_does_not_depend_on_its_neighbours(translator, beam, monkeypatch):
    lines = [DOG, " ".join([MEN] * 4), "A cat.", MEN]
    alone = [translator.translate([line], beam)[0] for line in lines]
    assert translator.translate(lines, beam) == alone
    monkeypatch.setitem(batched_search.TOKENS_AT_ONCE, "cpu", 1)  # a batch each, over threads
    assert translator.translate(lines, beam) == alone


@pytest.mark.filterwarnings("ignore:line 1 is in a script")
def test_text_far_outside_the_training_data_still_gets_one_line_each(translator):
    lines = [
        "量子色力学 🦊",
        "\x00\x07",
        "a\u2028b\rc\td",
        "<s> </s> <pad>",
        "∂²ψ/∂t² = ∇²ψ",
        "\ud800",
    ]
    translations = translator.translate(lines, beam=2)
    assert len(translations) == len(lines)
    assert all(len(text.splitlines()) <= 1 for text in translations)


def test_an_over_long_line_is_divided_and_named_never_cut(translator, cli):
    text = "\n" * 40 + " ".join([DOG] * 60)
    result = cli("translate", "--beam", 1, "--no-split", stdin=text.encode())
    assert "line 41" in result.err and "60 parts" in result.err
    assert result.out.splitlines()[40] == " ".join(translator.translate([DOG], beam=1) * 60)


@pytest.mark.parametrize("line", ["skateboarders zigzagging " * 30, "字" * 100])
def test_dividing_a_line_with_no_sentence_breaks_loses_no_token(translator, line):
    parts = divide(translator.tokenizer.encode(line.strip()), translator.tokenizer, 16)
    assert max(map(len, parts)) <= 16
    assert [i for part in parts for i in part] == translator.tokenizer.encode(line.strip())


def test_mistaken_arguments_are_named(translator):
    with pytest.raises(InputError, match=r"translate\(\[text\]\)"):
        translator.translate(DOG)
    with pytest.raises(InputError, match="line 2 is None"):
        translator.translate([DOG, None])
    with pytest.raises(InputError, match="beam must be"):
        translator.translate([DOG], beam=0)
    with pytest.raises(InputError, match="2 translations and 1 references"):
        score(["a", "b"], ["a"])


def test_our_scores_equal_sacrebleus_command_line(cli, tmp_path):
    sources = [DOG, MEN, "A girl in a red dress is dancing, too."]
    references = ["Ein Hund läuft am Strand.", "Zwei Männer kicken im Park."]
    references += ["Ein Mädchen in einem roten Kleid tanzt auch."]
    (tmp_path / "t.en").write_text("\n".join(sources), encoding="utf-8")
    (tmp_path / "t.de").write_text("\n".join(references), encoding="utf-8")
    ours = json.loads(cli("evaluate", "bundled", "t.en", "t.de", "--json").out)
    translations = cli("translate", stdin="\n".join(sources).encode()).out
    command = [sys.executable, "-m", "sacrebleu", "t.de", "-m", "bleu", "chrf", "-w", "6"]
    run = subprocess.run(command, input=translations.encode(), capture_output=True, check=True)
    bleu, chrf = json.loads(run.stdout)
    assert 5 < ours["bleu"] < 95
    assert (ours["bleu"], ours["chrf"]) == pytest.approx((bleu["score"], chrf["score"]), abs=1e-6)
    assert (ours["signature"], ours["chrf_signature"]) == (bleu["signature"], chrf["signature"])


def test_bleu_is_cased_and_scores_every_sentence():
    references = ["Ein Hund läuft am Strand .", "Zwei Männer spielen im Park ."]
    assert score(references, references).bleu == pytest.approx(100)
    assert score([references[0], "nichts davon stimmt hier so"], references).bleu < 60
    lowered = score([line.lower() for line in references], references)
    assert lowered.bleu < 50 and "case:mixed" in lowered.signature and lowered.exact == 0


@pytest.mark.parametrize(
    ("translation", "reference", "tokenizer"),
    [
        ("一只狗在海滩上走。", "一只狗在海滩上跑。", "zh"),
        ("犬が浜辺を走っています。", "犬が浜辺を走っている。", "char"),
        ("Он живёт в городе 北京 давно", "Он живёт в городе 北京 недавно", "13a"),
    ],
)
def test_bleu_splits_words_as_the_script_needs(translation, reference, tokenizer):
    scores = score([translation], [reference])
    assert f"tok:{tokenizer}" in scores.signature and scores.bleu > 50

"""An exported model is the same in transformers, and a translator in CTranslate2 too."""

import json

import ctranslate2
import numpy as np
import pytest
import torch
from small_runs import PAIRS
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

import minitfm
from minitfm import Transformer, TransformerConfig, ops
from minitfm.data.batching import pad
from minitfm.data.tokenizer import Tokenizer
from minitfm.debug.cases import perturbed
from minitfm.special_tokens import END, START

pytestmark = pytest.mark.filterwarnings("ignore:Recommended")
LINES = [
    "A dog runs on the beach.",
    "Two men in red shirts are playing football in a park while a child watches.",
    "A woman sits in a café with 2 friends.",
    "People.",
    "An old man with a 🦊 and a Žižek book, asleep.",
]


def in_transformers(folder):
    model, report = AutoModelForSeq2SeqLM.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values()), report
    return AutoTokenizer.from_pretrained(folder), model.eval()


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    translator = minitfm.load()
    folder = minitfm.export(translator, tmp_path_factory.mktemp("marian"))
    return folder, translator.translate(LINES, beam=1, split=False)  # the model reads it all


def test_transformers_translates_the_same(exported):
    folder, expected = exported
    tokenizer, model = in_transformers(folder)
    ids = model.generate(**tokenizer(LINES, padding=True, return_tensors="pt"), num_beams=1)
    assert tokenizer.batch_decode(ids, skip_special_tokens=True) == expected


def test_ctranslate2_translates_the_same(exported, tmp_path):
    folder, expected = exported
    ctranslate2.converters.TransformersConverter(str(folder)).convert(str(tmp_path / "ct2"))
    tokenizer, translator = (
        in_transformers(folder)[0],
        ctranslate2.Translator(str(tmp_path / "ct2")),
    )
    results = translator.translate_batch(
        [[*tokenizer.tokenize(s), "</s>"] for s in LINES], beam_size=1
    )
    assert [tokenizer.convert_tokens_to_string(r.hypotheses[0]) for r in results] == expected


@pytest.mark.parametrize(
    "settings",
    [
        {"d_model": 16, "heads": 2},
        {"d_model": 15, "heads": 3, "scale_attention": False},
        {"d_model": 16, "heads": 2, "activation": "gelu", "decoder_layers": 1},
        {"d_model": 16, "heads": 2, "activation": "gelu_tanh", "d_head": 8, "kv_heads": 2},
    ],
)
def test_every_probability_is_the_same_for_random_weights(tmp_path, rng, settings):
    translator = minitfm.load()
    words = translator.tokenizer
    config = TransformerConfig(vocab_size=len(words), layers=2, d_ff=24, **settings)
    translator.model = perturbed(Transformer(config), rng)
    tokenizer, model = in_transformers(minitfm.export(translator, tmp_path / "marian"))

    source = pad([[*words.encode(line), END] for line in LINES])
    logits = translator.model(source, [[START, *words.encode("Ein Hund")]] * len(LINES))
    expected = ops.log_softmax(logits[..., END:]).numpy()

    target = tokenizer.convert_tokens_to_ids(["<pad>", *tokenizer.tokenize("Ein Hund")])
    inputs = tokenizer(LINES, padding=True, return_tensors="pt")
    theirs = model(**inputs, decoder_input_ids=torch.tensor([target] * len(LINES))).logits
    columns = tokenizer.convert_tokens_to_ids(words.pieces(range(END, len(words))))
    np.testing.assert_allclose(theirs.log_softmax(-1).detach()[..., columns], expected, atol=1e-4)


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "gpt"},
        {"preset": "gpt-char"},
        {"preset": "llama", "rotary_stretch": 4, "rotary_context": 16},
        {"preset": "llama", "experts": 3},
    ],
    ids=str,
)
def test_a_language_model_of_our_own_reads_and_writes_the_same(settings, tmp_path):
    text = "\n".join([*LINES, *(line for pair in PAIRS for line in pair), "\tA  dog.\n"])
    (tmp_path / "book.txt").write_text(text, encoding="utf-8")
    small = {"d_model": 16, "layers": 2, "d_ff": 8, "steps": 20, "batch_tokens": 256, "quiet": True}
    ours = minitfm.train(tmp_path / "book.txt", out=tmp_path / "run", **small, **settings)
    folder = minitfm.export(ours, tmp_path / "out")
    theirs, report = AutoModelForCausalLM.from_pretrained(folder, output_loading_info=True)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    assert not any(report.values()), report
    for line in [
        *LINES,
        " The  cat\nsees",
        *["\tAn 月 <s> [MASK]"] * (not ours.tokenizer.by_characters),
    ]:
        assert tokenizer(line).input_ids == (ids := ours.tokenizer.encode(line))
        assert tokenizer.decode(ids) == line
    prompt = tokenizer(LINES[0], return_tensors="pt")
    logits = theirs(**prompt).logits.detach()
    np.testing.assert_allclose(ours.model(prompt.input_ids.numpy()).numpy(), logits, atol=1e-4)
    written = tokenizer.decode(theirs.generate(**prompt, max_new_tokens=9)[0, -9:])
    for same in (ours, minitfm.load(folder)):
        assert same.generate(LINES[0], 9, temperature=0) == written


def test_a_marian_with_a_vocabulary_for_each_language_is_read_as_transformers_reads_it(tmp_path):
    folder = minitfm.export(minitfm.load(), tmp_path / "marian")
    other = Tokenizer.train([target for _, target in PAIRS], vocab_size=320)
    (folder / "target.spm").write_bytes(other.serialized)
    vocab = json.loads((folder / "vocab.json").read_text())
    vocab[">>de<<"] = vocab.pop("▁dog")
    (folder / "vocab.json").write_text(json.dumps(vocab))
    ours, theirs = minitfm.load(folder).tokenizer, AutoTokenizer.from_pretrained(folder)
    expected = theirs([">>de<< A dog runs."], text_target=[PAIRS[0][1]])
    assert [[*ours.encode(">>de<< A dog runs."), ours.end]] == expected.input_ids
    assert [[*ours.for_targets.encode(PAIRS[0][1]), ours.end]] == expected.labels

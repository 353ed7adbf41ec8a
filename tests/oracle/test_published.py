"""Real checkpoints against transformers. The first run downloads about 3 GB from the hub."""

import gc
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers as hf
from huggingface_hub import hf_hub_download
from PIL import Image
from sklearn.datasets import load_sample_images

import minitfm
from minitfm.decoding import Sampling, sample
from minitfm.pretrained.files import Files
from minitfm.pretrained.tokenizer import PublishedTokenizer

pytestmark = pytest.mark.full

TEXTS = [
    "The old lighthouse keeper climbed the stairs every night, though no ship had passed in years.",
    "In 1969, two people walked on the Moon:\n  naïve? 月!",
    "Hello",
]
LONG = " ".join(f"Sentence {n} follows the one before it." for n in range(30))
GERMAN = ["Der alte Wärter stieg jede Nacht die Treppe hinauf.", "Zwei Menschen.", "Hallo"]
TO_TRANSLATE = (
    "translate English to German: The old keeper climbed the stairs every night and lit the great "
    "lamp, although no ship had passed the island in many years, the town had forgotten him, and "
    "the children who played on the beach believed that the tower was empty and full of ghosts."
)


def opened(name, kind):
    gc.collect()
    theirs = kind.from_pretrained(name, dtype=torch.float32).requires_grad_(False)
    tokenizer = hf.AutoTokenizer.from_pretrained(name, padding_side="right")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return minitfm.load(name), theirs, tokenizer


def assert_close(ours, theirs, real):
    """Sentence by sentence, so that a short one cannot hide behind a long one."""
    pairs = [(a[r], b[r]) for a, b, r in zip(ours.numpy(), theirs.numpy(), real, strict=True)]
    worst = max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in pairs)
    print(f"relative error {worst:.1e}")
    assert worst < 1e-4


def batches(tokenizer):
    """A padded batch and one long text, each as theirs, and as our ids and mask."""
    for texts in (TEXTS, [LONG]):
        batch = tokenizer(texts, padding=True, return_tensors="pt")
        yield batch, batch.input_ids.numpy(), batch.attention_mask.numpy() == 1


def greedy_ids(loaded, prompt, count):
    step, before = loaded._prompted(prompt, count, None)
    drawn = sample(step, (before or [loaded.tokenizer.start])[-1], Sampling(temperature=0), None)
    return [next(drawn) for _ in range(count)]


@pytest.mark.parametrize("name", ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M"])
@minitfm.no_grad()
def test_language_models(name, tmp_path):
    ours, theirs, tokenizer = opened(name, hf.AutoModelForCausalLM)
    assert [ours.prompt_ids(text) for text in TEXTS] == tokenizer(TEXTS).input_ids
    for batch, ids, real in batches(tokenizer):
        assert_close(ours.model(ids), theirs(**batch).logits, real)

    prompt = tokenizer(TEXTS[0], return_tensors="pt")
    expected = theirs.generate(**prompt, max_new_tokens=50, do_sample=False)[0, -50:].tolist()
    assert greedy_ids(ours, TEXTS[0], 50) == expected
    assert ours.generate(TEXTS[0], 10, temperature=0) == tokenizer.decode(expected[:10])
    with pytest.raises(minitfm.InputError, match="context holds"):
        ours.generate(LONG * 50)

    (tmp_path / "text.txt").write_text(text := "\n".join([*TEXTS, LONG]), encoding="utf-8")
    ids = tokenizer(text, return_tensors="pt").input_ids
    perplexity = minitfm.evaluate(ours, tmp_path / "text.txt").figures["perplexity"]
    print(f"perplexity {perplexity} against {theirs(ids, labels=ids).loss.exp().item()}")
    assert perplexity == pytest.approx(theirs(ids, labels=ids).loss.exp().item(), abs=1e-3)


@minitfm.no_grad()
def test_bert():
    ours, theirs, tokenizer = opened("google-bert/bert-base-uncased", hf.AutoModelForMaskedLM)
    for batch, ids, real in batches(tokenizer):
        assert_close(ours.model(ids, real), theirs(**batch).logits, real)
    text = "Paris is the [MASK] of France."
    assert ours.text_ids(text) == tokenizer(text).input_ids
    expected = theirs(**tokenizer(text, return_tensors="pt")).logits[0, 4].softmax(-1).topk(5)
    (guesses,) = ours.fill(text)
    assert [guess.text for guess in guesses] == tokenizer.convert_ids_to_tokens(expected.indices)
    assert guesses[0] == ("capital", pytest.approx(expected.values[0].item(), rel=1e-4))


def test_sentence_vectors():
    ours, theirs, tokenizer = opened("sentence-transformers/all-MiniLM-L6-v2", hf.AutoModel)
    texts = [*TEXTS, LONG * 3]  # the checkpoint asks for 256 tokens at most
    batch = tokenizer(texts, padding=True, truncation=True, max_length=256, return_tensors="pt")
    total = (theirs(**batch).last_hidden_state * batch.attention_mask[..., None]).sum(1)
    expected = torch.nn.functional.normalize(total).numpy()
    with pytest.warns(UserWarning, match="the end of text 4 was left out"):
        np.testing.assert_allclose(ours.embed(texts), expected, atol=1e-5)


def test_photographs_get_the_same_five_labels():
    name = "google/vit-base-patch16-224"
    ours, theirs = minitfm.load(name), hf.ViTForImageClassification.from_pretrained(name)
    processor = hf.ViTImageProcessorPil.from_pretrained(name)
    for file in load_sample_images().filenames:
        with Image.open(file) as picture, torch.no_grad():
            best = theirs(**processor(picture, return_tensors="pt")).logits[0].softmax(0).topk(5)
        labels, p = zip(*ours.classify(file), strict=True)
        assert list(labels) == [theirs.config.id2label[i] for i in best.indices.tolist()]
        np.testing.assert_allclose(p, best.values, rtol=1e-3)


def test_a_conversation_is_the_same_and_reads_each_token_once(cli):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    ours, theirs, tokenizer = opened(name, hf.AutoModelForCausalLM)
    chat, messages = ours.chat(), []
    with minitfm.watch(ours.model, "embedding") as seen:
        for question in ("What is the capital of France?", "Name one river there."):
            messages.append({"role": "user", "content": question})
            prompt = tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, return_tensors="pt"
            )
            ids = theirs.generate(**prompt, max_new_tokens=40, do_sample=False)[0]
            answer = tokenizer.decode(ids[prompt["input_ids"].shape[1] :], skip_special_tokens=True)
            messages.append({"role": "assistant", "content": answer})
            assert chat.say(question, 40, temperature=0) == answer != ""
    assert sum(x.shape[1] for x in seen["embedding"]) == len(ids) - 1
    assert "add --chat" in cli("generate", name, "--prompt", "Hello", "--tokens", 1).err
    assert ours.tokenizer.pieces(ours.tokenizer.encode(" schön")) == ["▁sch", "ön"]


@pytest.mark.parametrize(
    ("name", "wishes"),
    [
        ("openai-community/gpt2", {"add_prefix_space": True}),
        ("HuggingFaceTB/SmolLM2-135M", {"add_prefix_space": True}),
        ("google-bert/bert-base-uncased", {"do_lower_case": False}),
        (
            "google-bert/bert-base-uncased",
            {"strip_accents": False, "tokenize_chinese_chars": False},
        ),
    ],
)
def test_the_tokenizers_config_overrules_its_file(name, wishes, tmp_path):
    for file in ("config.json", "tokenizer.json"):
        shutil.copyfile(hf_hub_download(name, file), tmp_path / file)
    own = json.loads(Path(hf_hub_download(name, "tokenizer_config.json")).read_text())
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(own | wishes))
    ours, theirs = (
        PublishedTokenizer.of(Files(tmp_path)),
        hf.AutoTokenizer.from_pretrained(tmp_path),
    )
    texts = [*TEXTS, *GERMAN, "It was  1987, or 12."]
    assert ours.encode_all(texts) == theirs(texts, add_special_tokens=False).input_ids


@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
@minitfm.no_grad()
def test_t5(name):
    ours, theirs, tokenizer = opened(name, hf.AutoModelForSeq2SeqLM)
    for (batch, ids, _), texts in zip(batches(tokenizer), (GERMAN, [LONG]), strict=True):
        labels = tokenizer(texts, padding=True, return_tensors="pt")
        target = theirs.prepare_decoder_input_ids_from_labels(labels.input_ids)
        logits = theirs(**batch, decoder_input_ids=target).logits
        assert_close(ours.model(ids, target.numpy()), logits, labels.attention_mask.numpy() == 1)

    prompt = tokenizer(TO_TRANSLATE, return_tensors="pt")
    expected = theirs.generate(**prompt, max_new_tokens=50, do_sample=False)[0, 1:].tolist()
    assert greedy_ids(ours, TO_TRANSLATE, 50) == expected

    lines = [f"translate English to German: {text}" for text in ("Two dogs run.", "Good night!")]
    found = theirs.generate(**tokenizer(lines, padding=True, return_tensors="pt"), max_length=50)
    texts = [tokenizer.decode(ids[ids > tokenizer.eos_token_id]) for ids in found]  # <unk> stays
    assert ours.translate(lines, beam=1) == texts and ours.generate(lines[0]) == texts[0]
    paragraph, prefix = ["Two dogs run. Good night!"], "translate English to German:"
    assert ours.translate(paragraph, beam=1, prefix=prefix) == [" ".join(texts)]
    with pytest.raises(minitfm.InputError, match="--prefix"):
        ours.translate(paragraph, beam=1)

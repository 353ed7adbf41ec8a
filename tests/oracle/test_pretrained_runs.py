"""A checkpoint that transformers saved is an ordinary model: it shows attention and fine-tunes."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers as hf
from small_runs import PAIRS, records, stored, write_corpus
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

import minitfm
from minitfm.debug.cases import perturbed
from minitfm.pretrained.files import Files
from minitfm.pretrained.tokenizer import PublishedTokenizer
from minitfm.viz.attention_maps import attention_maps

LINES = [line for pair in PAIRS for line in pair]
SIZES = {"vocab_size": 64, "hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}
SIZES |= {"bos_token_id": 3, "eos_token_id": 1, "max_position_embeddings": 32}
FAMILIES = {  # their class, its options, and what its tokenizer puts around a text
    "gpt2": (hf.GPT2LMHeadModel, {}, "$A"),
    "llama": (hf.LlamaForCausalLM, {"intermediate_size": 16}, "<s> $A"),
    "mixtral": (hf.MixtralForCausalLM, {"intermediate_size": 8, "num_key_value_heads": 1}, "$A"),
    "bert": (hf.BertForMaskedLM, {"intermediate_size": 16}, "<s> $A </s>"),
    "t5": (
        hf.T5ForConditionalGeneration,
        {"d_ff": 16, "d_kv": 8, "num_decoder_layers": 2},
        "$A </s>",
    ),
}


def checkpoint(family, folder):
    kind, options, template = FAMILIES[family]
    torch.manual_seed(0)
    kind(kind.config_class(**SIZES, **options)).save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel(unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    special = ["<pad>", "</s>", "<unk>", "<s>", "[MASK]"]
    tokenizer.train_from_iterator(LINES, trainers.WordLevelTrainer(special_tokens=special))
    tokenizer.post_processor = processors.TemplateProcessing(
        template, None, [("<s>", 3), ("</s>", 1)]
    )
    tokenizer.enable_truncation(2)  # as some published files do; we must not lose text to it
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


@pytest.mark.parametrize("family", FAMILIES)
def test_attention_is_shown_for_the_tokens_that_the_model_reads(family, tmp_path):
    maps = attention_maps(minitfm.load(checkpoint(family, tmp_path)), "The dog sees")
    assert " ".join(maps[0].keys) == FAMILIES[family][2].replace("$A", "The dog sees")
    assert [len(each.weights) for each in maps] == ([1, 2, 2] if family == "t5" else [1])
    assert all(np.allclose(each.weights.sum(-1), 1) for each in maps)


@pytest.mark.parametrize("family", FAMILIES)
def test_fine_tuning_learns_resumes_exactly_and_needs_the_checkpoint_no_more(family, tmp_path):
    start, data = checkpoint(family, tmp_path / "start"), tmp_path / "book.txt"
    data.write_text("\n".join(LINES * 3), encoding="utf-8")
    data = write_corpus(tmp_path) if family == "t5" else data
    options = {"quiet": True, "device": "cpu", "learning_rate": 0.01, "schedule": "constant"}
    options |= {"batch_tokens": 256, "threads": 2}
    whole = minitfm.train(data, out=tmp_path / "whole", init=start, steps=40, **options)
    minitfm.train(data, out=tmp_path / "parts", init=start, steps=7, **options)
    shutil.rmtree(start)
    minitfm.train(data, out=tmp_path / "parts", resume=True, steps=40, quiet=True, device="cpu")

    assert stored(tmp_path / "parts") == stored(tmp_path / "whole")
    losses = [record["loss"] for record in records(whole.folder)]
    assert np.mean(losses[-4:]) < 0.85 * losses[0]  # BERT's few masked tokens make one noisy
    loaded = minitfm.load(whole.folder)
    if family == "bert":
        assert loaded.fill("The [MASK] sees")[0][0].text in " ".join(LINES)
    else:
        assert loaded.generate("The dog", 3, temperature=0).split()[0] in " ".join(LINES)


@pytest.mark.parametrize("family", ["gpt2", "llama", "mixtral", "t5"])
def test_a_lora_run_is_exported_with_its_adapters_merged(family, tmp_path):
    start, data = checkpoint(family, tmp_path / "start"), tmp_path / "book.txt"
    data.write_text("\n".join(LINES * 3), encoding="utf-8")
    data = write_corpus(tmp_path) if family == "t5" else data
    options = {"quiet": True, "device": "cpu", "learning_rate": 0.05, "keep": "last"}
    ours = minitfm.train(data, out=tmp_path / "run", init=start, steps=5, lora_rank=2, **options)
    out = minitfm.export(ours, tmp_path / "out")
    theirs, report = FAMILIES[family][0].from_pretrained(out, output_loading_info=True)
    assert not any(report.values()), report
    inputs = hf.AutoTokenizer.from_pretrained(out)("The dog sees", return_tensors="pt")
    ids = [inputs.input_ids.numpy()] * (1 + (family == "t5"))
    assert ids[0].tolist() == [
        [*ours.tokenizer.opening, *ours.tokenizer.encode("The dog sees"), *ours.tokenizer.closing]
    ]
    more = {"decoder_input_ids": inputs.input_ids} if family == "t5" else {}
    logits = theirs(**inputs, **more).logits.detach().numpy()
    for same in (ours, minitfm.load(out)):
        np.testing.assert_allclose(same.model(*ids).numpy(), logits, atol=1e-5)
    assert not np.allclose(minitfm.load(start).model(*ids).numpy(), logits, atol=1e-3)


def chatting(folder, template):
    (checkpoint("llama", folder) / "chat_template.jinja").write_text(template)
    return minitfm.load(folder)


TEMPLATE = "{% for m in messages %}<s> {{ m.content }} </s>{% endfor %} <s>"


def test_a_kept_cache_changes_no_answer_however_the_conversation_goes(tmp_path):
    generator = chatting(tmp_path, TEMPLATE)
    generator.model = perturbed(generator.model, np.random.default_rng(0))
    chat = generator.chat(system="The bird")
    with pytest.warns(UserWarning, match="forgotten the oldest 2 messages"):
        for turn, line in enumerate(LINES[:6]):
            if turn == 1:
                chat.messages[1] = {"role": "user", "content": "The cat"}
            fresh = generator.chat()
            fresh.messages = list(chat.messages)
            assert chat.say(line, 3, temperature=0) == fresh.say(line, 3, temperature=0)
    before = list(chat.messages)
    with pytest.raises(minitfm.InputError, match="context holds 32"):
        chat.say("dog " * 40)
    assert chat.messages == before and before[0]["content"] == "The bird"


def test_a_template_survives_fine_tuning_and_export(tmp_path, cli):
    chatting(tmp_path / "start", TEMPLATE)
    (data := tmp_path / "book.txt").write_text("\n".join(LINES), encoding="utf-8")
    run = minitfm.train(data, out="run", init=tmp_path / "start", steps=1, quiet=True)
    assert hf.AutoTokenizer.from_pretrained(minitfm.export(run, "out")).chat_template == TEMPLATE
    done = cli("generate", "run", "--chat", "--tokens", 2, stdin=b"The dog\n\nThe cat\n")
    assert done.status == 0 and done.out.count("\n") == 2


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ messages.__class__.__mro__[1].__subclasses__() }}", "unsafe"),
        ("{% include 'config.json' %}", "no loader"),
        ("{{ raise_exception('no system turns') }}", "no system turns"),
        ("{% if %}", "template failed"),
        ("", "no chat template"),
    ],
)
def test_a_template_cannot_leave_its_sandbox(template, message, tmp_path):
    with pytest.raises(minitfm.InputError, match=message):
        chatting(tmp_path, template).chat()


def test_text_that_a_published_tokenizer_cannot_spell_is_refused(tmp_path):
    start, data = checkpoint("t5", tmp_path / "start"), write_corpus(tmp_path)
    data[1].write_text("".join(f"Собака видит {n}.\n" for n in range(len(PAIRS))), encoding="utf-8")
    with pytest.raises(minitfm.InputError, match="tokens are unknown"):
        minitfm.train(data, out=tmp_path / "run", init=start)


@pytest.mark.parametrize("spaced", [True, False])
def test_llamas_prefix_space_follows_the_tokenizers_config(spaced, tmp_path):
    vocab = {piece: i for i, piece in enumerate(["<unk>", "<s>", "</s>", "▁", "a", "▁a"])}
    hf.LlamaTokenizer(vocab, [("▁", "a")], add_prefix_space=not spaced).save_pretrained(tmp_path)
    hf.LlamaConfig().save_pretrained(tmp_path)
    file = tmp_path / "tokenizer_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"add_prefix_space": spaced}))
    expected = hf.AutoTokenizer.from_pretrained(tmp_path).encode("a a", add_special_tokens=False)
    assert PublishedTokenizer.of(Files(tmp_path)).encode("a a") == expected == [4 + spaced, 5]

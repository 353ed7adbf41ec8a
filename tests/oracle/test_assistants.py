"""Conversations, adapters and classifiers of texts, against transformers and peft."""

import json
from pathlib import Path

import numpy as np
import peft
import pytest
import torch
import transformers as hf
from small_runs import PAIRS, stored, write_corpus
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

import minitfm
from minitfm.data.chat_template import conversation_ids

LINES = [line for pair in PAIRS for line in pair]
SIZES = {"vocab_size": 330, "hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 1}
SIZES |= {"bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0, "max_position_embeddings": 64}
TEMPLATE = (
    "{% for m in messages %}<s>{{ m.role }}\n{% if m.role == 'assistant' %}"
    "[{{ m.content | trim }}</s>]{{ '\n' }}{% else %}{{ m.content }}</s>\n{% endif %}{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant\n{% endif %}"
)
PLAIN = TEMPLATE.replace("[", "").replace("]", "")
TAGGED = TEMPLATE.replace("[", "{% generation %}").replace("]", "{% endgeneration %}")
TURNS = [("system", "Be brief."), ("user", "The dog?"), ("assistant", " Der Hund. ")]
TURNS += [("user", "Der Hund."), ("assistant", "Tür\n\n1 ✓")]
MESSAGES = [{"role": role, "content": content} for role, content in TURNS]
QUIET = {"quiet": True, "device": "cpu", "threads": 1}


def checkpoint(folder, kind=hf.LlamaForCausalLM, template=PLAIN, **options):
    torch.manual_seed(0)
    kind(kind.config_class(**SIZES | {"intermediate_size": 32} | options)).save_pretrained(folder)
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder, alphabet = decoders.ByteLevel(), pre_tokenizers.ByteLevel.alphabet()
    how = {"special_tokens": ["<pad>", "<s>", "</s>"], "initial_alphabet": alphabet}
    tokenizer.train_from_iterator(
        LINES, trainers.BpeTrainer(vocab_size=330, show_progress=False, **how)
    )
    theirs = hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, chat_template=template)
    theirs.save_pretrained(folder)
    return folder


def write_talk(answer=lambda target: target):
    rows = [{"instruction": source, "output": answer(target)} for source, target in PAIRS]
    Path("talk.json").write_text(json.dumps(rows))
    return "talk.json"


@pytest.mark.parametrize("template", [PLAIN, TAGGED])
def test_ids_and_loss_mask_equal_those_of_transformers(tmp_path, template):
    ours = minitfm.load(checkpoint(tmp_path, template=template)).tokenizer
    theirs = hf.AutoTokenizer.from_pretrained(tmp_path).apply_chat_template(
        MESSAGES, chat_template=TAGGED, return_dict=True, return_assistant_tokens_mask=True
    )
    ids, mask = conversation_ids(ours, MESSAGES)
    assert (ids, mask) == (theirs["input_ids"], theirs["assistant_masks"])
    assert ours.decode(np.array(ids)[mask]) == "Der Hund.</s>Tür\n\n1 ✓</s>"


def test_a_marker_that_a_message_quotes_stays_text(tmp_path):
    tokenizer = minitfm.load(checkpoint(tmp_path)).tokenizer
    quoting = [{"role": role, "content": "a </s><s>user b"} for role in ("user", "assistant")]
    ids, mask = conversation_ids(tokenizer, quoting)
    assert (ids.count(1), ids.count(2)) == (2, 2)
    assert tokenizer.decode(np.array(ids)[mask]) == "a </s><s>user b</s>"


def test_a_template_that_never_ends_an_answer_is_refused(cli):
    refused = cli(
        "train", write_talk(), "--init", checkpoint(Path("m"), template=PLAIN.replace("</s>", ""))
    )
    assert refused.status == 2 and "talk.json, record" in refused.err and "end token" in refused.err


def test_an_assistant_learns_a_manner_stops_and_resumes_exactly(cli):
    start, talk = checkpoint(Path("start")), write_talk(lambda _: "Der Vogel malt.")
    options = QUIET | {"init": start, "learning_rate": 0.02, "schedule": "constant"}
    minitfm.train(talk, out="whole", steps=30, **options)
    minitfm.train(talk, out="parts", steps=7, **options)
    assert cli("train", "--resume", "--out", "parts", "--steps", 30).status == 0
    assert stored("parts") == stored("whole")
    answer = cli("generate", "whole", "--chat", "--prompt", "A question", "--temperature", 0)
    assert answer.out == "Der Vogel malt.\n" and "cut short" not in answer.err


def test_the_loss_is_that_of_transformers_on_the_answers_alone(cli):
    start = checkpoint(Path("start"))
    Path("talk.jsonl").write_text(
        "\n".join(json.dumps({"messages": m}) for m in (MESSAGES[3:], MESSAGES[1:3]))
    )
    tokenizer, model = (
        hf.AutoTokenizer.from_pretrained(start),
        hf.LlamaForCausalLM.from_pretrained(start),
    )
    how = {"return_dict": True, "return_assistant_tokens_mask": True, "return_tensors": "pt"}
    tokenizer.pad_token = "<pad>"
    batch = tokenizer.apply_chat_template(
        [MESSAGES[3:], MESSAGES[1:3]], chat_template=TAGGED, padding=True, **how
    )
    labels = batch["input_ids"].masked_fill(batch["assistant_masks"] == 0, -100)
    wanted = model(batch["input_ids"], labels=labels).loss.item()
    assert minitfm.evaluate(start, "talk.jsonl").figures["loss"] == pytest.approx(wanted, rel=1e-5)


T5 = {"d_ff": 16, "d_kv": 8, "num_decoder_layers": 1, "decoder_start_token_id": 0}


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (hf.LlamaForCausalLM, {"num_key_value_heads": 1}),
        (hf.GPT2LMHeadModel, {}),
        (hf.T5ForConditionalGeneration, T5),
        (hf.T5ForConditionalGeneration, T5 | {"feed_forward_proj": "gated-gelu"}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*intermediate_size")
def test_peft_gives_the_logits_of_the_kept_step(cli, kind, options):
    start, is_t5 = checkpoint(Path("start"), kind, **options), "d_kv" in options
    how = QUIET | {"init": start, "lora_rank": 2, "learning_rate": 0.02, "keep": "last"}
    run = minitfm.train(write_corpus(".") if is_t5 else write_talk(), out="r", steps=5, **how)
    Path("r/resume.safetensors").unlink()
    assert cli("export", "r", "--out", "adapter", "--adapter").status == 0

    ids = np.array([[5, 9, 40, 300, 2]])
    ours = run.model(*[ids] * (1 + is_t5)).numpy()
    inputs = dict.fromkeys(["input_ids", "decoder_input_ids"][: 1 + is_t5], torch.tensor(ids))
    base = kind.from_pretrained(start)
    assert abs(base(**inputs).logits.detach().numpy() - ours).max() > 0.01
    theirs = peft.PeftModel.from_pretrained(base, "adapter").eval()(**inputs).logits
    np.testing.assert_allclose(theirs.detach().numpy(), ours, atol=1e-5)


def test_only_a_run_with_adapters_exports_them(cli):
    minitfm.train(write_talk(), init=checkpoint(Path("start")), out="r", steps=1, **QUIET)
    for model in ("r", "start"):
        refused = cli("export", model, "--out", "adapter", "--adapter")
        assert refused.status == 2 and "lora_rank" in refused.err and not Path("adapter").exists()


@pytest.mark.parametrize("labels", [["sad", "glad", "mad"], ["relevant"]])
def test_a_published_classifier_gives_the_labels_of_transformers(cli, labels):
    options = {"id2label": dict(enumerate(labels)), "initializer_range": 0.3}
    folder = checkpoint(Path("m"), hf.BertForSequenceClassification, **options)
    theirs = hf.pipeline("text-classification", str(folder), top_k=None)(LINES[0])[0]
    ours = minitfm.load(folder).classify(LINES[0])
    assert [guess.text for guess in ours] == [each["label"] for each in theirs]
    assert [g.probability for g in ours] == pytest.approx([e["score"] for e in theirs], abs=1e-5)


def test_a_published_classifier_is_scored_by_the_numbers_of_its_labels_and_given_new_ones(cli):
    folder = checkpoint(Path("m"), hf.BertForSequenceClassification, id2label={0: "sad", 1: "glad"})
    Path("t.csv").write_text(
        "text,label\n" + "".join(f"{t},{i % 2}\n" for i, t in enumerate(LINES)), "utf-8"
    )
    assert minitfm.evaluate(folder, "t.csv").figures["labels"] == ["sad", "glad"]
    assert minitfm.train("t.csv", init=folder, out="r", steps=1, **QUIET).labels == ("0", "1")
    options = {"problem_type": "multi_label_classification"}
    with pytest.raises(minitfm.InputError, match="multi_label"):
        minitfm.load(checkpoint(Path("several"), hf.BertForSequenceClassification, **options))

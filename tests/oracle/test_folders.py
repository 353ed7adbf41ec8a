"""A published folder gives transformers' answer, or is refused: file by file, and key by key."""

import inspect
import json
import re
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers as hf
from oracle.test_assistants import LINES, checkpoint
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

import minitfm
from minitfm.pretrained import generation
from minitfm.pretrained.checkpoint import LAYOUTS, layout_of
from minitfm.pretrained.files import Files
from minitfm.pretrained.options import Options

# Keys that transformers' models read, and that leave the logits of a loaded model as they are.
HARMLESS = r"""
    _.* | .*_token_id | use_cache | (use_)?return_dict | output_.* | chunk_size_feed_forward
    | pretraining_tp | init_std | initializer_.* | .*(dropout|drop|dropout_prob|dropout_rate)
    | router_jitter_noise | summary_.* | pooler_.* | is_encoder_decoder | reorder_and_upcast_attn
    | encoder_stride | decoder_vocab_size | num_labels | problem_type | is_gated_act | dense_act_fn
"""


@pytest.mark.parametrize("kind", LAYOUTS)
def test_every_key_that_transformers_reads_is_read_here_or_is_harmless(kind, tmp_path, monkeypatch):
    asked, get = set(), Options.get
    monkeypatch.setattr(Options, "get", lambda o, key, *rest: asked.add(key) or get(o, key, *rest))
    (config := hf.AutoConfig.for_model(kind)).save_pretrained(tmp_path)
    layout_of(Files(tmp_path))
    source = inspect.getsource(inspect.getmodule(hf.MODEL_MAPPING[type(config)]))
    theirs = {*re.findall(r'config(?:\.|, ")(\w+)\b(?!\()', source), *config.to_diff_dict()}
    theirs = {config.attribute_map.get(key, key) for key in theirs if hasattr(config, key)}
    theirs -= {"model_type", "transformers_version"}
    assert not {key for key in theirs - asked if not re.fullmatch(HARMLESS, key, re.VERBOSE)}


def test_every_option_that_changes_the_logits_there_is_known_here():
    source = inspect.getsource(hf.GenerationMixin._get_logits_processor)
    before_sampling = source.partition("if generation_config.do_sample")[0]
    theirs = set(re.findall(r"generation_config\.([a-z]\w+)", before_sampling))
    at_the_limit = {"forced_eos_token_id", "max_length"}
    unknown = theirs - {*generation.NEUTRAL, "forced_bos_token_id", *at_the_limit}
    assert "repetition_penalty" in theirs and unknown <= {
        "remove_invalid_values",
        "use_cache",
        "num_beams",
        "num_return_sequences",
    }


def edit(file, **changes):
    content = json.loads(file.read_text("utf-8")) if file.exists() else {}
    file.write_text(json.dumps({k: x for k, x in (content | changes).items() if x is not None}))


def test_greedy_text_follows_the_options_as_there_and_so_does_an_export(tmp_path):
    folder = checkpoint(tmp_path / "m", initializer_range=0.4)
    ids, seen = torch.tensor([minitfm.load(folder).prompt_ids("The dog")]), []

    def theirs():
        model = hf.LlamaForCausalLM.from_pretrained(folder)
        return model.generate(ids, max_new_tokens=40, do_sample=False)[0, ids.shape[1] :].tolist()

    plain = theirs()
    for options in (
        {"repetition_penalty": 3.0},
        {"no_repeat_ngram_size": 1},
        {"suppress_tokens": [plain[1]]},
        {"bad_words_ids": [plain[2:4]]},
    ):
        edit(folder / "generation_config.json", **options)
        ours = minitfm.load(folder)
        wanted = ours.tokenizer.decode([i for i in theirs() if i != 2])
        assert ours.generate("The dog", 40, temperature=0) == wanted and wanted not in seen
        assert (
            minitfm.load(minitfm.export(ours, tmp_path / str(len(seen)))).tokenizer.generation
            == options
        )
        edit(folder / "generation_config.json", **dict.fromkeys(options))
        seen = [*seen, ours.tokenizer.decode(plain)]


def test_another_option_is_refused_only_when_the_model_is_to_write(tmp_path):
    edit(checkpoint(tmp_path) / "generation_config.json", min_new_tokens=5, min_p=0.1)
    generator = minitfm.load(tmp_path)
    with pytest.raises(minitfm.InputError, match="min_new_tokens=5"):
        generator.generate("The dog")


def berts(folder):
    checkpoint(folder, hf.BertForMaskedLM)
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokenizer.train_from_iterator(
        LINES, trainers.WordPieceTrainer(special_tokens=special, show_progress=False)
    )
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text("{}")
    return folder


def llamas(folder):
    checkpoint(folder)
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", byte_fallback=True, fuse_unk=True))
    spaces = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    tokenizer.normalizer = normalizers.Sequence(spaces)
    how = {"special_tokens": ["<unk>", "<s>", "</s>"], "vocab_size": 80, "show_progress": False}
    tokenizer.train_from_iterator([*LINES, "<new>"], trainers.BpeTrainer(**how))
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    return folder


def roomy(folder):
    return checkpoint(folder, vocab_size=340)


NEW = {"content": "<new>", "special": True, "lstrip": True, "normalized": False}


@pytest.mark.parametrize(
    ("make", "file", "options"),
    [
        (berts, "tokenizer_config", {}),
        (berts, "tokenizer_config", {"do_lower_case": False, "strip_accents": True}),
        (llamas, "tokenizer_config", {}),
        (llamas, "tokenizer_config", {"legacy": True}),
        (llamas, "tokenizer_config", {"add_prefix_space": False}),
        (roomy, "tokenizer_config", {"add_bos_token": True, "bos_token": "<s>"}),
        (roomy, "tokenizer_config", {"added_tokens_decoder": {"330": NEW}}),
        (roomy, "tokenizer_config", {"additional_special_tokens": ["<new>"]}),
        (roomy, "tokenizer_config", {"eos_token": "<new>"}),
        (roomy, "added_tokens", {"<new>": 330}),
        (roomy, "special_tokens_map", {"eos_token": {"content": "</s>"}, "bos_token": "<s>"}),
    ],
)
def test_the_files_beside_a_tokenizer_count_as_they_do_there(tmp_path, make, file, options):
    edit(make(tmp_path) / f"{file}.json", **options)
    (tmp_path / "chat_template.jinja").write_text(
        "{{ bos_token }}{{ messages[0].content }}{{ eos_token }}"
    )
    ours, theirs = minitfm.load(tmp_path), hf.AutoTokenizer.from_pretrained(tmp_path)
    text, tokenizer = " Die Tür</s>The dog <new> sees", ours.tokenizer
    assert [*tokenizer.opening, *tokenizer.encode(text), *tokenizer.closing] == theirs.encode(text)
    if make is not berts:
        talk = [{"role": "user", "content": "Hi"}]
        assert ours.transcript(talk) == theirs.apply_chat_template(talk, tokenize=False)


def test_every_window_begins_with_the_start_token(tmp_path):
    tokenizer = Tokenizer.from_file(
        str(checkpoint(tmp_path, initializer_range=0.4) / "tokenizer.json")
    )
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", None, [("<s>", 1)])
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    (book := tmp_path / "book.txt").write_text(text := " ".join(LINES[:24]), "utf-8")
    ids, model = tokenizer.encode(text).ids[1:], hf.LlamaForCausalLM.from_pretrained(tmp_path)
    windows = [torch.tensor([[1, *ids[i : i + 64]]]) for i in range(0, len(ids), 64)]
    nats = sum(model(w, labels=w).loss.item() * (w.numel() - 1) for w in windows)
    assert len(windows) > 1
    assert minitfm.evaluate(tmp_path, book).figures["loss"] == pytest.approx(nats / len(ids), 1e-5)

    generator = minitfm.load(tmp_path)
    with minitfm.watch(generator.model, "embedding") as seen:
        generator.generate(generator.tokenizer.decode(ids[:62]), 5, temperature=0)
    firsts = [x.numpy()[0, 0] for x in seen["embedding"] if x.shape[1] > 1]
    assert len(firsts) == 2 and np.array_equal(*firsts)


def test_an_adapter_beside_the_weights_is_not_passed_over(tmp_path):
    edit(checkpoint(tmp_path) / "adapter_config.json", peft_type="LORA")
    with pytest.raises(minitfm.InputError, match="merge_and_unload"):
        minitfm.load(tmp_path)


def test_a_mirrors_plain_404_is_a_missing_file(tmp_path, monkeypatch):
    def download(_, file):
        if not (tmp_path / file).exists():
            (cause := OSError()).response = SimpleNamespace(status_code=404)
            raise huggingface_hub.errors.LocalEntryNotFoundError(file) from cause
        return tmp_path / file

    berts(tmp_path)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert minitfm.load("nobody/nothing").embed(["The dog"]).shape == (1, 32)


def test_a_busy_hub_is_not_taken_for_a_missing_file(tmp_path, monkeypatch):
    def download(_, file):
        if file.startswith("1_Pooling"):
            raise huggingface_hub.errors.LocalEntryNotFoundError("503")
        if not (tmp_path / file).exists():
            raise huggingface_hub.errors.EntryNotFoundError(file)
        return tmp_path / file

    berts(tmp_path)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(minitfm.InputError, match=r"1_Pooling.*HF_HUB_OFFLINE=1"):
        minitfm.load("nobody/nothing")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert minitfm.load("nobody/nothing").embed(["The dog"]).shape == (1, 32)


@pytest.mark.parametrize(
    ("template", "fault"),
    [
        ("{# nothing #}", "wrote nothing"),
        (
            "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
            "ran for",
        ),
    ],
)
def test_a_template_that_gives_no_prompt_is_refused(tmp_path, monkeypatch, template, fault):
    monkeypatch.setattr("minitfm.data.chat_template.SECONDS", 0.05)
    with pytest.raises(minitfm.InputError, match=fault):
        minitfm.load(checkpoint(tmp_path, template=template)).chat()


def test_t5_is_not_left_to_guess_its_task(cli):
    options = {"d_ff": 16, "d_kv": 8, "task_specific_params": {"summarization": {}}}
    folder = checkpoint(
        Path("m"), hf.T5ForConditionalGeneration, decoder_start_token_id=0, **options
    )
    refused = cli("translate", folder, "--beam", 1, stdin=b"summarize: The dog\nThe dog\n")
    assert (refused.status, refused.out) == (2, "") and "line 2 has none" in refused.err
    assert cli("translate", folder, "--text", "The dog", "--prefix", " ", "--beam", 1).status == 0

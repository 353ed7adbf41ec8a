"""A checkpoint that is not quite what we implement is refused, never read as another model."""

import json
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file
from small_runs import values_of

import minitfm
from minitfm import InputError
from minitfm.pretrained import load_model
from minitfm.pretrained.files import is_hub_name
from minitfm.pretrained.llama import LLAMA
from minitfm.pretrained.options import Options

CONFIG = {"model_type": "llama", "vocab_size": 9, "hidden_size": 8, "num_attention_heads": 2}
CONFIG |= {"num_hidden_layers": 2, "intermediate_size": 6, "tie_word_embeddings": True}
MODEL = LLAMA.model(LLAMA.config(Options(CONFIG), ()))
TENSORS = {
    "model." + LLAMA.their_name(name)[0]: (values.T if name.endswith("weight") else values).copy()
    for name, values in values_of(MODEL).items()
}
TABLE = TENSORS["model.embed_tokens.weight"]


def write(folder, options=(), tensors=()):
    (folder / "config.json").write_text(json.dumps(CONFIG | dict(options)))
    kept = {name: array for name, array in (TENSORS | dict(tensors)).items() if array is not None}
    save_file(kept, folder / "model.safetensors")
    return folder


def test_a_sound_checkpoint_loads_with_a_tied_copy_or_without(tmp_path):
    ids = np.array([[1, 2, 3]])
    for extra in ({}, {"lm_head.weight": TABLE.copy()}):
        assert np.array_equal(load_model(write(tmp_path, {}, extra))(ids).data, MODEL(ids).data)


def test_a_table_under_the_heads_name_and_the_names_of_a_compiled_model_load(tmp_path):
    renamed = {f"_orig_mod.{name}": x for name, x in TENSORS.items()} | dict.fromkeys(TENSORS)
    for tensors in (renamed, {"lm_head.weight": TABLE, "model.embed_tokens.weight": None}):
        assert np.array_equal(
            load_model(write(tmp_path, {}, tensors))([[1, 2]]).data, MODEL([[1, 2]]).data
        )


def test_the_older_spelling_of_the_rotary_base_is_read(tmp_path):
    options = {"rope_theta": 500, "rope_scaling": None}
    assert load_model(write(tmp_path, options)).config.rotary_base == 500


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model_type": "mistral"}, "architecture 'mistral'.* gpt2, bert, t5, llama"),
        ({"architectures": ["LlamaForSequenceClassification"]}, "whose head"),
        ({"rope_scaling": {"rope_type": "llama3"}}, "rotary_stretch must be a number"),
        ({"is_causal": False}, "is_causal=false"),
        ({"sliding_window": 4}, "sliding_window=4"),
        ({"model_type": "bert", "is_causal": True}, "is_causal=true"),
        ({"model_type": "marian", "decoder_ffn_dim": 8}, "decoder_ffn_dim=8"),
        ({"model_type": "marian", "normalize_before": True}, "normalize_before"),
        ({"model_type": "vit", "qkv_bias": False}, "qkv_bias"),
        ({"model_type": "vit", "architectures": ["ViTModel"]}, "no labels"),
        ({"rope_scaling": {"type": "linear", "factor": 2}}, 'rope_type="linear"'),
        ({"rope_parameters": {"rope_type": "yarn"}}, 'rope_type="yarn"'),
        ({"partial_rotary_factor": 0.5}, "partial_rotary_factor=0.5"),
        ({"hidden_act": "relu2"}, 'hidden_act="relu2"'),
        ({"mlp_bias": True}, "mlp_bias=true"),
        ({"quantization_config": {"bits": 4}}, "quantised"),
        ({"auto_map": {"AutoModel": "mine.Model"}}, "their own code"),
        ({"model_type": "gpt2", "scale_attn_by_inverse_layer_idx": True}, "inverse_layer_idx"),
        ({"model_type": "bert", "position_embedding_type": "relative_key"}, "relative_key"),
        ({"model_type": "bert", "is_decoder": True}, "is_decoder"),
        ({"model_type": "bert", "pruned_heads": {"0": [1]}}, "pruned"),
        ({"model_type": "t5", "feed_forward_proj": "gated-relu"}, "gated-relu"),
        ({"model_type": "t5", "pad_token_id": 3}, "pad_token_id=3"),
        ({"hidden_size": "wide"}, "whole number"),
        ({"rope_scaling": "linear"}, "wrong type"),
        ({"num_hidden_layers": 3}, "lacks the tensor layers.2.* and 8 more"),
        ({"num_hidden_layers": 1}, "no place for the tensor layers.1.* and 8 more"),
        ({"tie_word_embeddings": False}, "lacks the tensor lm_head.weight"),
        ({"intermediate_size": 7}, r"shape \(6, 8\)"),
    ],
)
def test_options(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        load_model(write(tmp_path, options))


@pytest.mark.parametrize(
    ("tensors", "message"),
    [
        ({"model.norm.weight": None}, "lacks the tensor norm.weight"),
        ({"score.weight": TABLE.copy()}, "no place for the tensor score.weight"),
        ({"lm_head.weight": TABLE + 1}, "lm_head.weight differs"),
        ({"model.norm.weight": np.ones(8, np.int8)}, "stored as I8"),
    ],
)
def test_tensors(tmp_path, tensors, message):
    with pytest.raises(InputError, match=message):
        load_model(write(tmp_path, {}, tensors))


def test_files_that_are_missing_or_damaged(tmp_path):
    weights = write(tmp_path) / "model.safetensors"
    with pytest.raises(InputError, match=r"no tokenizer\.json"):
        minitfm.load(tmp_path)
    weights.write_bytes(weights.read_bytes()[:-4])
    with pytest.raises(InputError, match="cut short"):
        load_model(tmp_path)
    weights.rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="no pickled weights"):
        load_model(tmp_path)
    (tmp_path / "model.safetensors.index.json").write_text('{"weight_map": {"a": "2.safetensors"}}')
    with pytest.raises(InputError, match=r"lacks 2\.safetensors"):
        load_model(tmp_path)
    (tmp_path / "config.json").write_text("<html>")
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path)


def test_a_local_path_is_never_taken_for_a_hub_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    assert is_hub_name("google-t5/t5-small")
    local = ["runs/x", "models/x", "./a/b", "../a", "/a/b", "~/a", "a", "a/b/c", tmp_path / "a"]
    assert not any(map(is_hub_name, local))


def test_a_hub_name_without_the_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(InputError, match=r"no folder some/model.*\.\[hub\]"):
        minitfm.load("some/model")

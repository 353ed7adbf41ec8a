"""Small random models, saved by transformers and read by minitfm: logits and gradients agree."""

import json

import numpy as np
import pytest
import torch
import transformers as hf
from small_runs import values_of
from transformers.models.t5.modeling_t5 import T5Attention

from minitfm import gradients, nn, ops, penalties, watch
from minitfm.decoding import beam_search, greedy_search
from minitfm.decoding.next_token import prompted_step
from minitfm.decoding.sampling import Sampling
from minitfm.pretrained import load_model

VOCAB = 50
NO_STOP = {"bos_token_id": None, "eos_token_id": None}
GPT2 = {"n_embd": 24, "n_head": 3, "n_layer": 2, "n_positions": 64, **NO_STOP}
SIZES = {"hidden_size": 24, "num_attention_heads": 6, "num_hidden_layers": 2}
SIZES |= {"intermediate_size": 40, "max_position_embeddings": 64, **NO_STOP}
T5 = {"d_model": 24, "num_heads": 3, "d_kv": 8, "num_layers": 2, "d_ff": 40}
T5 |= {"decoder_start_token_id": 0}
STRETCHED = {"rope_type": "llama3", "rope_theta": 100.0, "factor": 8.0, "low_freq_factor": 1.0}
STRETCHED |= {"high_freq_factor": 4.0, "original_max_position_embeddings": 32}
MARIAN = {"d_model": 24, "encoder_layers": 2, "decoder_layers": 3, "eos_token_id": 0}
MARIAN |= {f"{side}_attention_heads": 3 for side in ("encoder", "decoder")}
MARIAN |= {f"{side}_ffn_dim": 40 for side in ("encoder", "decoder")}
MARIAN |= {"pad_token_id": VOCAB - 1, "decoder_start_token_id": VOCAB - 1}
MODELS = {
    "gpt2": (hf.GPT2LMHeadModel, GPT2),
    "gpt2, every option changed": (
        hf.GPT2LMHeadModel,
        GPT2
        | {"n_inner": 20, "activation_function": "gelu", "tie_word_embeddings": False}
        | {"scale_attn_weights": False, "layer_norm_epsilon": 0.1},
    ),
    "llama": (hf.LlamaForCausalLM, SIZES | {"num_key_value_heads": 2}),
    "llama, every option changed": (
        hf.LlamaForCausalLM,
        SIZES
        | {"head_dim": 10, "hidden_act": "gelu_pytorch_tanh", "tie_word_embeddings": True}
        | {"attention_bias": True, "mlp_bias": True, "rms_norm_eps": 0.1, "rope_theta": 50.0},
    ),
    "llama 3": (hf.LlamaForCausalLM, SIZES | {"head_dim": 16, "rope_parameters": STRETCHED}),
    "mixtral": (hf.MixtralForCausalLM, SIZES | {"num_key_value_heads": 2}),
    "mixtral, three of four": (
        hf.MixtralForCausalLM,
        SIZES | {"num_key_value_heads": 6, "num_local_experts": 4, "num_experts_per_tok": 3},
    ),
    "marian": (hf.MarianMTModel, MARIAN),
    "marian, as in OPUS-MT": (
        hf.MarianMTModel,
        MARIAN | {"activation_function": "swish", "scale_embedding": True},
    ),
    "bert": (hf.BertForMaskedLM, SIZES),
    "bert, every option changed": (
        hf.BertForMaskedLM,
        SIZES | {"hidden_act": "relu", "layer_norm_eps": 0.1, "type_vocab_size": 3},
    ),
    "t5": (hf.T5ForConditionalGeneration, T5),
    "t5, every option changed": (
        hf.T5ForConditionalGeneration,
        T5
        | {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "d_kv": 5}
        | {"num_decoder_layers": 3, "layer_norm_epsilon": 0.1}
        | {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 9},
    ),
}
RNG = np.random.default_rng(0)
REAL = np.arange(14) < np.array([[14], [9], [2]])
IDS, TARGET = RNG.integers(2, VOCAB, (3, 14)) * REAL, RNG.integers(2, VOCAB, (3, 14)) * REAL
TARGET[:, 0] = 0
SEGMENTS = RNG.integers(0, 2, (3, 14))


def saved(name, folder, **options):
    """Their model with every number random, and ours read from the files that it wrote."""
    kind, settings = MODELS[name]
    torch.manual_seed(0)
    theirs = kind(kind.config_class(vocab_size=VOCAB, attn_implementation="eager", **settings))
    with torch.no_grad():
        for key, values in theirs.state_dict().items():
            values += 0.2 * torch.randn_like(values) * ("embed_positions" not in key)
    theirs.to(options.pop("dtype", torch.float32)).save_pretrained(folder, **options)
    return kind.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager"
    ), load_model(folder)


def arguments(name):
    """For the same padded batch: theirs by keyword, and ours."""
    theirs, ours = {"input_ids": IDS, "attention_mask": REAL * 1}, [IDS]
    if name.startswith("bert"):
        theirs, ours = theirs | {"token_type_ids": SEGMENTS}, [IDS, REAL, SEGMENTS]
    if name.startswith("t5"):
        theirs, ours = theirs | {"decoder_input_ids": TARGET}, [IDS, TARGET]
    if name.startswith("marian"):
        ours = as_marians(IDS), as_marians(TARGET)
        theirs |= {"input_ids": ours[0], "decoder_input_ids": ours[1]}
    return {key: torch.tensor(value) for key, value in theirs.items()}, ours


def as_marians(ids):
    """Its padding is the last id, and 0 is a token like any other."""
    return (ids - 1) % VOCAB * (ids != 5)


def relative_error(ours, theirs):
    theirs = theirs.detach().numpy() if isinstance(theirs, torch.Tensor) else theirs
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


@pytest.mark.parametrize("name", MODELS)
def test_logits_and_attention_of_a_padded_batch(name, tmp_path):
    theirs, ours = saved(name, tmp_path)
    keywords, inputs = arguments(name)
    output = theirs(**keywords, output_attentions=True)
    assert relative_error(ours(*inputs).numpy()[REAL], output.logits[REAL]) < 1e-5
    last = output.cross_attentions if name.startswith(("t5", "marian")) else output.attentions
    with watch(ours, "**.attention_weights") as seen:
        ours(*inputs)
    found = [weights for (weights, *_) in seen.values() if weights.ndim == 4]
    assert relative_error(found[-1].numpy()[0], last[-1][0]) < 1e-5


@pytest.mark.parametrize("name", MODELS)
def test_gradient_of_the_training_loss(name, tmp_path):
    theirs, ours = saved(name, tmp_path / "weights")
    ids, places = RNG.integers(2, VOCAB, (2, 9)), np.array([[1, 7], [0, 4]])
    if name.startswith("bert"):
        wanted, labels = ids[:, :2], np.full(ids.shape, -100)
        np.put_along_axis(labels, places, wanted, axis=1)
        batch, keywords = (ids, places, wanted), {"input_ids": ids, "labels": labels}
    elif name.startswith(("t5", "marian")):
        batch = (IDS, TARGET) if name.startswith("t5") else (as_marians(IDS), as_marians(TARGET))
        keywords = {"input_ids": batch[0], "attention_mask": REAL * 1}
        keywords["labels"] = np.where(REAL, batch[1], -100)[:, 1:].copy()
    else:
        batch, keywords = (ids,), {"input_ids": ids, "labels": ids}
    their_loss = theirs(**{key: torch.tensor(value) for key, value in keywords.items()}).loss
    their_loss.backward()
    loss = ours.loss(*batch)
    assert loss.item() == pytest.approx(their_loss.item(), rel=1e-5)

    assert_same_gradients(ours, loss, theirs, tmp_path / "gradients")


def assert_same_gradients(ours, loss, theirs, folder):
    # Saved in place of the weights, their gradients come back under our names and shapes.
    for values in (*theirs.parameters(), *theirs.buffers()):
        values.data = 0 * values.data if values.grad is None else values.grad
    theirs.save_pretrained(folder)
    expected = values_of(load_model(folder))
    whole = np.sqrt(sum((gradient**2).sum() for gradient in expected.values()))
    for key, gradient in zip(expected, gradients(loss, ours.parameters()), strict=True):
        if key == "embedding.table" and ours.config.pad:  # they hold the start token's input fixed
            gradient[-1] = expected[key][-1]
        # A key's bias has no gradient at all without rotation, so there only rounding is left.
        allowed = 1e-4 * np.linalg.norm(expected[key]) + 1e-7 * whole
        assert np.linalg.norm(gradient - expected[key]) < allowed, key


@pytest.mark.parametrize(
    "name", [name for name in MODELS if name.startswith(("gpt2", "llama", "mix"))]
)
def test_greedy_and_beam_search_continue_a_prompt_alike(name, tmp_path):
    theirs, ours = saved(name, tmp_path)
    prompt, limits = IDS[0].tolist(), np.array([30])
    for beam, search in ((1, greedy_search), (3, beam_search)):
        expected = theirs.generate(torch.tensor([prompt]), max_new_tokens=30, num_beams=beam)
        options = {"start": prompt[-1], "end": -1} | ({"beam": beam} if beam > 1 else {})
        found = search(prompted_step(ours, prompt, 30), limits, **options)
        assert found == [expected[0, len(prompt) :].tolist()]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_shards_in_other_precisions(dtype, tmp_path):
    theirs, ours = saved("llama", tmp_path, dtype=dtype, max_shard_size="8KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    assert relative_error(ours(IDS).numpy(), theirs(torch.tensor(IDS)).logits) < 1e-5


def test_a_vision_transformer(tmp_path):
    sizes = {key: SIZES[key] for key in list(SIZES)[:4]}
    torch.manual_seed(0)
    theirs = hf.ViTForImageClassification(
        hf.ViTConfig(image_size=12, patch_size=4, num_labels=5, **sizes)
    )
    for values in theirs.state_dict().values():
        values += 0.2 * torch.randn_like(values)
    theirs.eval().save_pretrained(tmp_path / "weights")
    ours, pictures, labels = load_model(tmp_path / "weights"), torch.randn(3, 3, 12, 12), [4, 0, 2]
    output = theirs(pictures, labels=torch.tensor(labels))
    assert relative_error(ours(pictures.numpy()).numpy(), output.logits) < 1e-5
    output.loss.backward()
    assert_same_gradients(ours, ours.loss(pictures.numpy(), labels), theirs, tmp_path / "gradients")


def test_each_layers_balancing_loss_is_that_of_transformers(tmp_path):
    theirs, ours = saved("mixtral", tmp_path)
    with penalties() as found:
        ours(IDS)
    scores = theirs(torch.tensor(IDS), output_router_logits=True).router_logits
    balancing = hf.models.mixtral.modeling_mixtral.load_balancing_loss_func
    expected = [balancing((each,), 8, 2).item() / 2 - 1 for each in scores]  # theirs counts twice
    assert [each.item() / ours.config.balance for each in found] == pytest.approx(
        expected, abs=1e-5
    )


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("gpt2", {"num_attention_heads": 6}),
        ("llama 3", {"rope_scaling": {"rope_type": "default"}}),
        ("llama 3", {"original_max_position_embeddings": 16}),
        ("llama", {"rope_scaling": {k: v for k, v in STRETCHED.items() if k != "rope_theta"}}),
        ("mixtral", {"sliding_window": 14}),
    ],
)
def test_keys_that_overrule_others(name, keys, tmp_path):
    theirs, _ = saved(name, tmp_path)
    file = tmp_path / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | keys))
    logits = type(theirs).from_pretrained(tmp_path)(torch.tensor(IDS)).logits
    assert relative_error(load_model(tmp_path)(IDS).numpy(), logits) < 1e-5


def test_a_bert_with_no_head(tmp_path):
    theirs = hf.BertModel(hf.BertConfig(vocab_size=VOCAB, **SIZES)).eval()
    theirs.save_pretrained(tmp_path)
    keywords, inputs = arguments("bert")
    states = load_model(tmp_path).encode(*inputs).numpy()
    assert relative_error(states, theirs(**keywords).last_hidden_state) < 1e-5


@pytest.mark.parametrize("causal", [True, False])
@pytest.mark.parametrize(("buckets", "farthest"), [(32, 128), (64, 256), (8, 20), (128, 2048)])
def test_every_distance_falls_in_t5s_bucket(causal, buckets, farthest):
    relative = nn.RelativeBias(1, RNG, causal, buckets, farthest)
    relative.table.data[:, 0] = np.arange(buckets)
    ahead = torch.arange(300) - torch.arange(300)[:, None]
    expected = T5Attention._relative_position_bucket(ahead, not causal, buckets, farthest)
    assert np.array_equal(relative(300, 300).numpy()[0], expected.numpy())


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (ops.gelu, torch.nn.GELU()),
        (ops.gelu_tanh, torch.nn.GELU("tanh")),
        (ops.silu, torch.nn.SiLU()),
    ],
)
def test_activations(ours, theirs):
    x = np.linspace(-12, 12, 2001)
    np.testing.assert_allclose(ours(x).numpy(), theirs(torch.tensor(x)).numpy(), 0, 1e-13)


@pytest.mark.parametrize(("temperature", "k", "p"), [(0.7, 0, 0.8), (1.5, 9, 1.0), (1.2, 20, 0.6)])
def test_sampling_cuts_the_same_tail(temperature, k, p):
    logits = np.random.default_rng(1).normal(0, 2, VOCAB)
    scores = hf.TemperatureLogitsWarper(temperature)(None, torch.tensor(logits[None]))
    scores = hf.TopPLogitsWarper(p)(None, hf.TopKLogitsWarper(k or VOCAB)(None, scores))
    ours = Sampling(temperature=temperature, top_k=k, top_p=p).probabilities(logits)
    np.testing.assert_allclose(ours, scores.softmax(-1)[0].numpy(), atol=1e-12)

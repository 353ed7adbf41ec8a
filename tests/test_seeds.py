"""A seed keeps its meaning: the same first weights, dropout, logits and gradients."""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest
from small_runs import values_of

import minitfm
from minitfm import models

RECORDED = Path(__file__).parent / "fixtures" / "models.json"  # running this file prints one

SMALL = {"vocab_size": 11, "d_model": 8, "heads": 4, "layers": 2, "d_ff": 6, "dropout": 0.2}
LEAN = {"norm_type": "rms", "bias": False, "context": 8}
MODELS = {
    "the paper": ("Transformer", {"word_dropout": 0.2}),
    "pre-norm, untied": ("Transformer", {"norm": "pre", "tie_embeddings": False}),
    "no positions or scale": ("Transformer", {"positions": "none", "scale_attention": False}),
    "GPT-2": ("LanguageModel", {"context": 8}),
    "Llama": (
        "LanguageModel",
        LEAN | {"positions": "rotary", "activation": "swiglu", "kv_heads": 2},
    ),
    "relative": ("LanguageModel", {"positions": "relative", "tie_embeddings": False, "d_head": 3}),
    "sinusoidal": ("LanguageModel", {"positions": "sinusoidal", "norm": "post"}),
    "BERT": ("Encoder", {"context": 8, "norm": "post", "activation": "gelu", "segments": 2}),
    "rotary encoder": ("Encoder", {"positions": "rotary", "tie_embeddings": False}),
    "T5": ("T5", LEAN | {"positions": "relative", "activation": "relu"}),
    "T5 1.1": ("T5", LEAN | {"activation": "geglu", "tie_embeddings": False, "decoder_layers": 1}),
}
SOURCE = np.array([[4, 5, 6, 3], [9, 3, 0, 0]])
TARGET = np.array([[2, 6, 10, 4, 3], [2, 5, 3, 0, 0]])
HIDDEN = np.array([[1, 4], [0, 2]]), np.array([[5, 7], [1, 3]])


def figures(name):
    """Each array is summed up by its dot product with a fixed random one."""
    family, changes = MODELS[name]
    config = getattr(models, f"{family}Config")(**SMALL | changes)
    model, rng = getattr(models, family)(config, seed=3), np.random.default_rng(0)
    names = json.loads(RECORDED.read_text())[name]["names"].split()
    weights, parameters = values_of(model), dict(model.named_parameters())
    weights, parameters = [weights[n] for n in names], [parameters[n] for n in names]
    inputs = (SOURCE, TARGET) if family in ("Transformer", "T5") else (TARGET,)
    assert len(model.astype(np.float64).parameters()) == len(names)
    for parameter in parameters:
        parameter.data += rng.normal(0, 0.3, parameter.shape)
    with minitfm.dropout_on(5):
        loss = model.loss(*inputs, *HIDDEN * (family == "Encoder"), smoothing=0.1)
    arrays = [model(*inputs).data, loss.data, *minitfm.gradients(loss, parameters)]
    return {
        "names": " ".join(names),
        "first weights": zlib.crc32(b"".join(array.tobytes() for array in weights)),
        "logits, loss, gradients": [float((a * rng.normal(size=a.shape)).sum()) for a in arrays],
    }


@pytest.mark.parametrize("name", MODELS)
def test_a_seed_gives_the_same_model(name):
    then, now = json.loads(RECORDED.read_text())[name], figures(name)
    numbers = "logits, loss, gradients"
    np.testing.assert_allclose(now.pop(numbers), then.pop(numbers), rtol=1e-10, atol=1e-12)
    assert now == then

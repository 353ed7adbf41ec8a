"""From text to text, every later family gives on a GPU what it gives on a CPU."""

import copy

import numpy as np
import pytest
from small_gpu_runs import Run

from minitfm.data.conversations import Transcripts
from minitfm.data.labelled_text import LabelledIds
from minitfm.data.text_tokenizer import TextTokenizer
from minitfm.debug.cases import perturbed
from minitfm.models import (
    T5,
    ClassifierConfig,
    Encoder,
    EncoderConfig,
    LanguageModel,
    LanguageModelConfig,
    SequenceClassifier,
    T5Config,
)
from minitfm.nn.module import home_device
from minitfm.pipelines.classifier import TextClassifier
from minitfm.pipelines.encoder import TextEncoder
from minitfm.pipelines.generator import TextGenerator
from minitfm.pipelines.text_to_text import TextToText
from minitfm.pipelines.translator import SearchConfig

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # a failed self-check is one
TOKENIZER = TextTokenizer.learn("the quick brown fox", 0, by_characters=True)
SIZES = {"vocab_size": len(TOKENIZER), "context": 8, "d_model": 8, "heads": 2, "layers": 1}
SIZES |= {"d_ff": 12, "dropout": 0.1}
LEAN = SIZES | {"norm_type": "rms", "bias": False}
FAMILIES = {
    "gpt2": (LanguageModel, LanguageModelConfig(**SIZES)),
    "llama": (
        LanguageModel,
        LanguageModelConfig(**LEAN, positions="rotary", activation="swiglu", kv_heads=1),
    ),
    "bert": (Encoder, EncoderConfig(**SIZES, norm="post", activation="gelu", segments=2)),
    "t5": (T5, T5Config(**LEAN, positions="relative", activation="geglu")),
}


def on_both(family):
    kind, config = FAMILIES[family]
    model = perturbed(kind(config), np.random.default_rng(1))
    return model, copy.deepcopy(model).to("cuda")


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_sampling_past_the_context(family):
    wanted, found = (TextGenerator(model, TOKENIZER) for model in on_both(family))
    options = {"tokens": 7, "top_k": 5, "seed": 0}
    assert found.generate("the ", **options) == wanted.generate("the ", **options)
    maps = [loaded.attention_maps("fox")[0].weights for loaded in (found, wanted)]
    np.testing.assert_allclose(*maps, atol=1e-5)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_generating_takes_the_kernels_and_waits_once_for_each_token(family, recording):
    writer = TextGenerator(on_both(family)[1], TOKENIZER)
    writer.generate("the ", 1)  # the self-check waits too
    with recording() as record:
        text = writer.generate("the ", 7, seed=0)
    assert len(record.syncs) == len(text) == 7
    assert "attention_forward" in {launch.name for launch in record.launches}


def test_filling_and_sentence_vectors():
    wanted, found = (TextEncoder(model, TOKENIZER) for model in on_both("bert"))
    (ours,), (theirs,) = found.fill("f[MASK]x"), wanted.fill("f[MASK]x")
    assert ours == [(text, pytest.approx(p, abs=1e-5)) for text, p in theirs]
    np.testing.assert_allclose(
        found.embed(["the", "quick"]), wanted.embed(["the", "quick"]), 0, 1e-5
    )


def test_t5_writes_the_same():
    wanted, found = (TextToText(model, TOKENIZER, SearchConfig()) for model in on_both("t5"))
    options = {"tokens": 5, "temperature": 1, "seed": 0}
    assert found.generate("fox", **options) == wanted.generate("fox", **options) != ""


def test_a_logits_processor_is_given_numpys_arrays():
    wanted, found = (TextGenerator(model, TOKENIZER) for model in on_both("gpt2"))
    options = {"tokens": 3, "temperature": 0, "logits_processor": lambda _, x: np.negative(x)}
    assert found.generate("the ", **options) == wanted.generate("the ", **options)


IDS = np.random.default_rng(0).integers(5, 20, (3, 3, 6))
REAL = np.arange(6) < np.array([[6], [4], [3]])


def test_conversations_are_replayed_as_graphs_each_with_its_own_mask(capsys):
    batches = [Transcripts(ids, REAL & (np.arange(6) > n % 2)) for n, ids in enumerate(IDS)]
    twin, run = (Run(home_device(model), model=model) for model in on_both("llama"))
    np.testing.assert_allclose(run.train(batches), twin.train(batches), 1e-4)
    assert "replayed as graphs" in capsys.readouterr().err


@pytest.mark.parametrize("pooler", [False, True])
def test_a_classifier_of_texts_trains_and_labels_as_on_the_cpu(pooler, capsys):
    config = ClassifierConfig(**SIZES, pooler=pooler)
    runs = [Run(device, model=SequenceClassifier(config)) for device in ("cuda", "cpu")]
    batches = [LabelledIds(ids, REAL, np.array([0, 1, 1])) for ids in IDS]
    np.testing.assert_allclose(*(run.train(batches) for run in runs), 1e-4)
    assert "self-check" not in capsys.readouterr().err
    found, wanted = (TextClassifier(run.model, TOKENIZER).classify("fox") for run in runs)
    assert found == [(label, pytest.approx(p, abs=1e-5)) for label, p in wanted]

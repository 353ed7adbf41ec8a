"""The other families of model take as much of the fast path as they can, and train correctly."""

import copy

import cupy
import numpy as np
import pytest
from small_gpu_runs import Run, batch

from minitfm import models, nn
from minitfm.cuda.precision import obstacle_to
from minitfm.data.image_folder import Labelled
from minitfm.data.images import ImageProcessor
from minitfm.data.windows import MaskedWindows, Windows
from minitfm.decoding import cached_step, greedy_search, prompted_step
from minitfm.models.config import EncoderConfig, LanguageModelConfig, T5Config
from minitfm.models.encoder import Encoder
from minitfm.models.language_model import LanguageModel
from minitfm.models.t5 import T5
from minitfm.pipelines.classifier import ImageClassifier
from minitfm.pipelines.kernels import on_kernels

SHAPE = {"vocab_size": 29, "context": 8, "d_model": 16, "heads": 2, "layers": 1, "d_ff": 24}
LATER = {"norm_type": "rms", "bias": False}
IDS = np.random.default_rng(0).integers(0, 6, (3, 3, 5))  # here id 0 is a token like any other
WINDOWS = [Windows(ids) for ids in IDS]
MASKED = [MaskedWindows(ids, ids[:, :2] % 5, ids[:, 2:4]) for ids in IDS]
PAIRS = [batch(3, 5, 4, seed) for seed in range(3)]
PICTURES = [Labelled(np.sin(np.arange(48.0) * n).reshape(3, 1, 4, 4), IDS[0, :, n]) for n in (1, 2)]


def gpt():
    return LanguageModel(LanguageModelConfig(**SHAPE))


def llama():
    parts = {"positions": "rotary", "activation": "swiglu", "kv_heads": 1}
    return LanguageModel(LanguageModelConfig(**SHAPE, **LATER, **parts))


def bert():
    return Encoder(EncoderConfig(**SHAPE, norm="post", activation="gelu", segments=2))


def t5():
    return T5(T5Config(**SHAPE, **LATER, positions="relative", activation="geglu"))


def experts():
    return LanguageModel(LanguageModelConfig(**SHAPE, experts=3, balance=0.5))


def adapted():
    parts = {"positions": "rotary", "rotary_stretch": 4, "rotary_context": 8}
    nn.add_adapters(model := LanguageModel(LanguageModelConfig(**SHAPE, **parts)), rank=2)
    return model


def vit():
    return models.VisionTransformer(models.VisionConfig(**SHAPE, image_size=4, patch=2, channels=1))


def marian():
    return models.Marian(models.MarianConfig(**SHAPE, activation="silu"))


@pytest.mark.parametrize(
    ("model", "batches", "path"),
    [
        (gpt, WINDOWS, "replayed as graphs, in fp32"),
        (llama, WINDOWS, "replayed as graphs, in fp32"),
        (bert, MASKED, "replayed as graphs, in fp32"),
        (t5, PAIRS, "kernels, in fp32; on the array ops: attention, multiply"),
        (experts, WINDOWS, "sum_over"),
        (adapted, WINDOWS, "replayed as graphs, in fp32"),
        (vit, PICTURES, "kernels, in fp32; on the array ops: concatenate, index"),
        (marian, PAIRS, "kernels, in fp32; on the array ops: concatenate"),
    ],
    ids=["gpt", "llama", "bert", "t5", "experts", "lora and llama 3", "vit", "marian"],
)
def test_each_family_follows_the_cpu(model, batches, path, capsys):
    run, twin = Run("cuda", model=model()), Run("cpu", model=model())
    capsys.readouterr()
    np.testing.assert_allclose(run.train(batches), twin.train(batches), 1e-4)
    np.testing.assert_allclose(run.weights(), twin.weights(), atol=1e-4)
    (line,) = capsys.readouterr().err.splitlines()
    assert line.endswith(path)


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
@pytest.mark.parametrize(
    ("model", "batches"),
    [(gpt, WINDOWS), (llama, WINDOWS), (bert, MASKED), (adapted, WINDOWS)],
    ids=["gpt", "llama", "bert", "lora"],
)
def test_each_family_trains_in_16_bits(model, batches, precision):
    if obstacle := obstacle_to(precision):
        pytest.skip(obstacle)
    run = Run("cuda", model=model(), gpu_path="graphs", precision=precision)
    np.testing.assert_allclose(run.train(batches), Run("cpu", model=model()).train(batches), 2e-2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [t5, marian])
def test_a_translator_decodes_as_on_the_cpu(make):
    model, source = make(), PAIRS[0].source
    wanted = greedy_search(cached_step(model, source, 3), np.full(3, 3))
    on_gpu = copy.deepcopy(model).to("cuda")
    with on_kernels(on_gpu):
        assert greedy_search(cached_step(on_gpu, source, 3), cupy.full(3, 3)) == wanted


@pytest.mark.filterwarnings("error")
def test_an_image_gets_the_labels_that_it_gets_on_the_cpu():
    classifier = ImageClassifier(vit(), ImageProcessor(list(map(str, range(29))), 4, [128], [128]))
    image = np.arange(64, dtype=np.uint8).reshape(8, 8) * 3
    wanted = classifier.classify(image)
    assert classifier.to("cuda").classify(image) == [(x, pytest.approx(p, 1e-4)) for x, p in wanted]


@pytest.mark.filterwarnings("error")
def test_experts_write_as_on_the_cpu_from_a_cache_that_grows():
    def written(model):
        cache = nn.KVCache(0)
        first = greedy_search(prompted_step(model, [4, 5], 2, begun=cache), np.full(1, 2), 5, -1)[0]
        prompt = [4, 5, *first, 6]
        return greedy_search(prompted_step(model, prompt, 3, begun=cache), np.full(1, 3), 6, -1)

    assert written(experts().to("cuda")) == written(experts())

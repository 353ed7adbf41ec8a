"""Chunked attention gives what the usual op gives, in less memory."""

import tracemalloc

import numpy as np
import pytest

from minitfm import LanguageModel, Tensor, gradients, nn, ops
from minitfm.data.windows import Windows
from minitfm.ops.chunked_attention import LONG, chunked_attention, tiles_of
from minitfm.ops.equations import EQUATIONS
from minitfm.parallel.ranks import World
from minitfm.runs.memory import bytes_needed
from minitfm.runs.presets import PRESETS
from minitfm.training.hardware import fitted_step, make_optimizer

DICE = np.random.default_rng(0)
MASKS = {
    "none": None,
    "causal, after earlier tokens": np.tri(7, 9, 2, dtype=bool),
    "a sliding window": np.tri(7, 9, 2, dtype=bool) & ~np.tri(7, 9, -2, dtype=bool),
    "padding": (np.arange(9) < np.array([[9], [4]]))[:, None, None],
    "one for each head": DICE.random((2, 3, 7, 9)) < 0.3,
    "whole queries": DICE.random((7, 1)) < 0.5,
    "everything hidden": np.zeros((7, 9), bool),
}


@pytest.mark.parametrize("size", [1, 3, 100])
@pytest.mark.parametrize("mask", MASKS.values(), ids=MASKS)
def test_tiles_give_the_usual_result_and_gradients(rng, mask, size):
    shapes = (2, 7, 6), (2, 9, 6), (2, 9, 12)
    inputs = [Tensor(20 * rng.standard_normal(shape), requires_grad=True) for shape in shapes]
    dy = rng.standard_normal((2, 7, 12))
    usual, tiled = ops.attention(*inputs, mask, 3), chunked_attention(*inputs, mask, 3, size=size)
    found, wanted = ([y.data, *gradients(y, inputs, dy)] for y in (tiled, usual))
    for ours, theirs in zip(found, wanted, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)


def test_the_hidden_half_is_skipped():
    found = tiles_of(np.tri(64, dtype=bool), (1, 1, 64, 64), 8)
    assert [tile.keys.stop for tile in found] == list(range(8, 65, 8))


@pytest.mark.parametrize(("length", "start"), [(3, 0), (3, 2), (400, 0), (400, 9), (1, 200_000)])
def test_a_causal_mask_is_the_triangle_at_any_length(length, start):
    found = nn.causal_mask(np.zeros((1, length)), start)
    np.testing.assert_array_equal(found, np.tri(length, start + length, start, dtype=bool))


def test_a_long_input_may_still_have_a_bias_or_shared_keys(rng):
    x, bias = (Tensor(rng.standard_normal(shape)) for shape in [(2, LONG, 4), (2, LONG, LONG)])
    for arguments in [(x, x, x, None, 2, None, bias), (x, x[:1], x[:1]), (x, x, x)]:
        wanted = EQUATIONS[ops.attention](*arguments)
        np.testing.assert_allclose(ops.attention(*arguments).data, wanted.data, atol=1e-12)


def test_the_memory_of_a_loss_grows_as_the_length(rng):
    def peak(length):
        shape = {
            "layers": 1,
            "d_model": 16,
            "heads": 1,
            "d_ff": 16,
            "vocab_size": 50,
            "context": length,
        }
        model = LanguageModel(PRESETS["gpt"].changed(shape).model)
        tracemalloc.start()
        model.loss(rng.integers(50, size=(1, length + 1))).backward()
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(4096) < 5 * peak(1024)


def test_a_training_steps_memory_grows_as_the_length(rng):
    def peak(length):
        shape = {"layers": 1, "d_model": 64, "d_ff": 256, "vocab_size": 50, "threads": 1}
        settings = PRESETS["gpt"].changed(shape | {"context": length})
        model, recipe = LanguageModel(settings.model), settings.training
        with fitted_step(model, make_optimizer(model, recipe), recipe, World()) as take_step:
            tracemalloc.start()
            take_step(Windows(rng.integers(50, size=(1, length + 1))))
            most = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        return most

    assert peak(1536) < 5 * peak(384)


def test_a_context_that_fits_only_in_tiles_is_not_refused():
    def gigabytes(positions):
        return bytes_needed(PRESETS["gpt"].changed({"context": 16_384, **positions}).flat()) / 1e9

    assert gigabytes({}) < 1 < 16 < gigabytes({"positions": "relative"})

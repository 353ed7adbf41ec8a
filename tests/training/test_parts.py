"""The parts that came after the paper, and the models made of them."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from minitfm import (
    InputError,
    Tensor,
    Transformer,
    TransformerConfig,
    gradcheck,
    gradients,
    nn,
    ops,
)
from minitfm.context import overriding
from minitfm.debug.cases import all_cases, perturbed
from minitfm.decoding import beam_search, cached_step, uncached_step
from minitfm.models import Encoder, EncoderConfig, LanguageModel, LanguageModelConfig
from minitfm.nn.skip_init import SkipInit
from minitfm.ops.equations import EQUATIONS
from minitfm.ops.gelu import normal_cdf
from minitfm.training.architecture_check import check_architecture

SMALL = {"vocab_size": 11, "context": 12, "d_model": 16, "heads": 4, "layers": 2, "d_ff": 10}
POSITIONS = ["learned", "rotary", "relative", "sinusoidal", "none"]
CASES = {case.function: case for case in all_cases() if case.kind == "op"}


@pytest.mark.parametrize("fused", EQUATIONS, ids=lambda op: op.name)
def test_each_op_equals_its_equation(fused, monkeypatch):
    def value_and_gradients():
        inputs = [
            Tensor(x, requires_grad=True) if getattr(x, "dtype", None) == np.float64 else x
            for x in CASES[fused].inputs
        ]
        y = fused(*inputs)
        upstream = np.random.default_rng(1).standard_normal(y.shape)
        return y.data, *gradients(y, [x for x in inputs if isinstance(x, Tensor)], upstream)

    derived = value_and_gradients()
    monkeypatch.setattr(fused, "on_arrays", None)
    with overriding(EQUATIONS):
        for ours, expected in zip(derived, value_and_gradients(), strict=True):
            assert_allclose(ours, expected, atol=1e-12, rtol=0)


@pytest.mark.parametrize(("dtype", "allowed"), [(np.float64, 1e-14), (np.float32, 3e-7)])
def test_the_normal_distribution_is_right_to_the_last_digits(dtype, allowed):
    x = np.append(np.linspace(-12, 12, 4001), [-1e6, 1e6]).astype(dtype)
    expected = [0.5 * math.erfc(-float(value) / math.sqrt(2)) for value in x]
    assert normal_cdf(x).dtype == dtype
    assert_allclose(normal_cdf(x).numpy(), expected, atol=allowed, rtol=0)


def test_rms_norm_of_a_worked_row_and_of_zeros():
    y = ops.rms_norm(np.array([[2.0, 0, 0, 0], [0, 0, 0, 0]]), np.ones(4))
    assert_allclose(y.numpy(), [[2, 0, 0, 0], [0, 0, 0, 0]], atol=1e-4)


@given(st.integers(0, 300), st.integers(0, 300), st.integers(1, 5000))
def test_rotated_scores_depend_on_distance_alone(m, n, shift):
    q, k = np.random.default_rng(0).standard_normal((2, 1, 1, 8))

    def score(m, n):
        return (ops.rotate(q, 8, m) * ops.rotate(k, 8, n)).sum().item()

    assert score(m + shift, n + shift) == pytest.approx(score(m, n), abs=1e-9)
    assert score(m + shift, n) != pytest.approx(score(m, n), abs=1e-9)


def language_model(rng, **changes):
    return perturbed(LanguageModel(LanguageModelConfig(**SMALL | changes)), rng).astype(np.float64)


@pytest.mark.parametrize("positions", POSITIONS)
def test_a_language_model_never_looks_ahead_and_its_cache_changes_nothing(positions, rng):
    model = language_model(rng, positions=positions, kv_heads=2)
    ids = rng.integers(0, 11, (3, 9))
    whole, cache = model.decode(ids).numpy(), nn.KVCache(9)
    parts = [model.decode(part, cache).numpy() for part in np.split(ids, [4, 5, 8], axis=1)]
    assert_allclose(np.concatenate(parts, axis=1), whole, atol=1e-12)
    assert {stored.shape for stored in cache.growing.values()} == {(3, 9, 8)}  # half the width


@pytest.mark.parametrize("positions", POSITIONS)
def test_an_encoder_ignores_padding_and_needs_positions_to_see_order(positions, rng):
    model = perturbed(Encoder(EncoderConfig(**SMALL, positions=positions)), rng).astype(np.float64)
    ids = np.array([[1, 2, 3, 4, 5, 6, 7]])
    alone = model.encode(ids[:, :5]).numpy()
    assert_allclose(model.encode(ids, ids <= 5).numpy()[:, :5], alone, atol=1e-12)
    backwards = model.encode(ids[:, 4::-1]).numpy()[:, ::-1]
    assert np.allclose(backwards, alone) == (positions == "none")


def test_learned_positions_run_out_with_a_message(rng):
    with pytest.raises(InputError, match="12 positions, and was given 13"):
        language_model(rng)(np.zeros((1, 13), int))


def test_gpt2_has_its_published_size_and_blank_weights_are_not_drawn():
    model = LanguageModel(LanguageModelConfig(), SkipInit())
    assert model.parameter_count() == 124_439_808
    assert not model.layers[0].feed_forward.expand.weight.data.any()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"heads": 3}, "heads=3 does not divide d_model=16"),
        ({"kv_heads": 3}, "kv_heads=3 does not divide heads=4. Set kv_heads to one of 1, 2, 4"),
        ({"positions": "rotary", "d_head": 3}, "pairs"),
        ({"farthest": 16}, "more than half"),
        ({"activation": "swish"}, "swiglu"),
    ],
)
def test_parts_that_do_not_fit_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        LanguageModelConfig(**SMALL | changes)


PARTS = [{"positions": positions} for positions in POSITIONS]
PARTS += [{"norm_type": "rms", "activation": "swiglu", "bias": False, "decoder_layers": 1}]
PARTS += [{"positions": "rotary", "kv_heads": 2, "d_head": 5, "d_key": 2}]


@pytest.mark.parametrize("changes", PARTS, ids=str)
def test_a_translator_takes_every_part_and_its_cache_changes_nothing(changes, rng):
    model = perturbed(Transformer(TransformerConfig(**SMALL | changes)), rng).astype(np.float64)
    assert check_architecture(model) == []  # no peeking, no padding read, the cache agrees
    source = np.array([[4, 5, 6, 3], [7, 3, 0, 0]])
    steps = cached_step(model, source, 6), uncached_step(model, source)
    cached, uncached = (beam_search(step, np.array([6, 4]), beam=3) for step in steps)
    assert cached == uncached
    gradcheck(model.loss, source, np.array([[2, 6, 4, 3], [2, 5, 3, 0]]), sample=1)


@pytest.mark.parametrize(("d_key", "fewer"), [(16, 7_091_712), (32, 4_727_808)])
def test_narrow_keys_save_what_rows_b_of_the_papers_table_3_do(d_key, fewer):
    """The paper rounds these to 7 and 5 million."""
    base, narrow = (Transformer(TransformerConfig(d_key=d), SkipInit()) for d in (0, d_key))
    assert base.parameter_count() - narrow.parameter_count() == fewer

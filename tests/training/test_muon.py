"""Muon, weight decay and word dropout: what the default recipe adds to the paper's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from small_runs import stored, train_small, values_of

from minitfm import SGD, Adam, Muon, Transformer, TransformerConfig, dropout_on
from minitfm.ops.noise import DropoutSpec, word_dropout
from minitfm.optim.muon import orthogonalized
from minitfm.special_tokens import END, PAD, START, UNKNOWN

SOURCE, TARGET = np.array([[4, 5, 6, 7, END]]), np.array([[START, 7, 6, 5, 4, END]])


def small_model(**changes):
    config = TransformerConfig(vocab_size=8, d_model=8, heads=2, layers=1, d_ff=18, dropout=0)
    return Transformer(TransformerConfig(**vars(config) | changes)).astype(np.float64)


def three_rounds(s):
    s = s / (s**4).sum() ** 0.25
    for _ in range(3):
        s = 3.4445 * s - 4.775 * s**3 + 2.0315 * s**5
    return s


def by_decomposition(matrix):
    u, s, vt = np.linalg.svd(matrix, full_matrices=False)
    return u * three_rounds(s) @ vt


@given(st.integers(1, 9), st.integers(1, 9), st.sampled_from([1e-8, 1, 1e8]))
def test_orthogonalizing_changes_only_the_singular_values(rows, columns, scale):
    matrix = np.random.default_rng([rows, columns]).standard_normal((rows, columns))
    assert_allclose(orthogonalized(matrix * scale), by_decomposition(matrix), atol=1e-9)


def test_singular_values_thirty_times_apart_come_out_within_a_factor_of_two():
    evened = orthogonalized(np.diag(np.geomspace(1, 1 / 30, 12)).astype(np.float32))
    assert evened.dtype == np.float32
    assert evened.diagonal().min() > 0.67 and evened.diagonal().max() < 1.21


def test_a_gradient_of_zero_moves_nothing():
    assert_array_equal(orthogonalized(np.zeros((3, 2), np.float32)), 0)


def test_matrices_follow_muon_and_the_rest_follow_adam():
    model, twin, rng = small_model(), small_model(), np.random.default_rng(0)
    muon, adam, start = Muon(model, 0.1), Adam(twin.parameters(), 0.1), values_of(model)
    wanted, velocities = dict(start), dict.fromkeys(start, 0)
    for _ in range(3):
        for (name, ours), theirs in zip(model.named_parameters(), twin.parameters(), strict=True):
            ours.grad = theirs.grad = gradient = rng.standard_normal(ours.shape)
            if name.endswith(".weight"):
                velocities[name] = 0.95 * velocities[name] + gradient
                direction = by_decomposition(gradient + 0.95 * velocities[name])
                wanted[name] = wanted[name] - 0.1 * 0.2 * max(ours.shape) ** 0.5 * direction
        muon.step()
        adam.step()
    for name, by_adam in values_of(twin).items():
        if not name.endswith(".weight"):
            wanted[name] = by_adam
        assert_allclose(values_of(model)[name], wanted[name], atol=1e-9, err_msg=name)


@pytest.mark.parametrize("kind", [SGD, Adam, Muon])
def test_weight_decay_shrinks_matrices_and_spares_gains(kind):
    model = small_model()
    before = values_of(model)
    for parameter in model.parameters():
        parameter.grad = np.zeros(parameter.shape)
    kind(model if kind is Muon else model.parameters(), 0.1, weight_decay=2).step()
    for name, after in values_of(model).items():
        assert_allclose(after, before[name] * (0.8 if after.ndim == 2 else 1))


def test_muon_says_that_it_needs_the_model():
    with pytest.raises(TypeError, match=r"Muon\(model\)"):
        Muon(small_model().parameters())


def test_a_muon_run_resumes_bit_for_bit(tmp_path):
    recipe = {"optimizer": "muon", "weight_decay": 0.1, "word_dropout": 0.2, "schedule": "constant"}
    train_small(tmp_path / "whole", steps=6, **recipe)
    train_small(tmp_path / "parts", steps=3, **recipe)
    train_small(tmp_path / "parts", steps=6, resume=True, **recipe)
    assert stored(tmp_path / "whole") == stored(tmp_path / "parts")


def test_word_dropout_hides_its_share_of_words_and_no_special_token():
    ids = np.tile([START, 9, 8, 7, END, PAD], (4000, 1))
    hidden = word_dropout(ids, DropoutSpec(0.25, seed=1, site=0))
    changed = hidden != ids
    assert changed.mean(0) == pytest.approx([0, 0.25, 0.25, 0.25, 0, 0], abs=0.02)
    assert not changed[:, [0, 4, 5]].any() and set(hidden[changed]) == {UNKNOWN}


def test_words_are_hidden_from_both_stacks_in_training_and_still_asked_for():
    plain, hiding = small_model(), small_model(word_dropout=0.5)
    assert hiding.loss(SOURCE, TARGET).item() == plain.loss(SOURCE, TARGET).item()
    source = word_dropout(SOURCE, DropoutSpec(0.5, seed=3, site=0))
    given = word_dropout(TARGET[:, :-1], DropoutSpec(0.5, seed=3, site=1))
    assert UNKNOWN in source and UNKNOWN in given
    logits = plain(source, given).numpy()[0]
    wanted = np.log(np.exp(logits).sum(1)) - logits[np.arange(5), TARGET[0, 1:]]
    with dropout_on(3):
        assert hiding.loss(SOURCE, TARGET).item() == pytest.approx(wanted.mean())

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from small_runs import values_of

from minitfm import InputError, Transformer, TransformerConfig, dropout_on, gradients, nn, ops
from minitfm.context import overriding
from minitfm.ops.equations import EQUATIONS
from minitfm.runs.presets import PRESETS

SOURCE = np.array([[4, 5, 6, 7, 3], [8, 9, 3, 0, 0]])
TARGET = np.array([[2, 5, 6, 7, 8, 3], [2, 4, 3, 0, 0, 0]])
both_norms = pytest.mark.parametrize("norm", ["post", "pre"])


def small(seed=0, **changes):
    shape = {"vocab_size": 10, "d_model": 8, "heads": 2, "layers": 2, "d_ff": 12}
    return Transformer(TransformerConfig(**shape | changes), seed).astype(np.float64)


@both_norms
def test_a_target_token_changes_no_logits_before_it(norm):
    model, changed = small(norm=norm), TARGET.copy()
    changed[:, 3] = 9
    before, after = model(SOURCE, TARGET).numpy(), model(SOURCE, changed).numpy()
    assert_array_equal(before[:, :3], after[:, :3])
    assert (before[:, 3:] != after[:, 3:]).all()


@pytest.mark.parametrize("targets", [1, 3, 4])
def test_targets_must_pair_off_with_their_sources(targets):
    with pytest.raises(ValueError, match=f"{targets} targets and 2 sources"):
        small()(SOURCE, TARGET[[0] * targets])


@both_norms
def test_padding_changes_nothing(norm):
    model = small(norm=norm)
    alone = model(SOURCE[1:, :3], TARGET[1:, :3]).numpy()
    assert_allclose(model(SOURCE, TARGET).numpy()[1:, :3], alone, atol=1e-12)


def test_the_loss_is_the_cross_entropy_of_the_shifted_logits():
    model, wanted = small(tie_embeddings=False), TARGET[:, 1:]
    expected = ops.cross_entropy(model(SOURCE, TARGET[:, :-1]), wanted, wanted != 0, 0.1)
    assert model.loss(SOURCE, TARGET, 0.1).item() == pytest.approx(expected.item(), abs=1e-12)


@both_norms
def test_the_whole_model_runs_on_composed_ops_alone(norm):
    model = small(norm=norm)

    def run():
        with dropout_on(3):
            loss = model.loss(SOURCE, TARGET, 0.1)
        return [loss.data, *gradients(loss, model.parameters())]

    fused = run()
    with overriding(EQUATIONS):
        for ours, expected in zip(fused, run(), strict=True):
            assert_allclose(ours, expected, atol=1e-12)


def test_sinusoids_follow_the_paper():
    table = nn.sinusoids(3, 4)
    assert_allclose(table[0], [0, 1, 0, 1])
    assert_allclose(table[2], [math.sin(2), math.cos(2), math.sin(0.02), math.cos(0.02)])


def test_positions_extend_to_any_length():
    model = small(layers=1)
    model(SOURCE, TARGET)
    assert np.isfinite(model(np.full((1, 700), 4), np.full((1, 600), 5)).numpy()).all()
    far = nn.SinusoidalPositions()(ops.relu(np.zeros((1, 1, 2))), start=70_000)
    assert_allclose(far.numpy()[0, 0], [math.sin(70_000), math.cos(70_000)])


def test_without_positions_shuffling_the_source_shuffles_its_encoding():
    order = [3, 0, 4, 1, 2]
    for positions, shuffles in (("none", True), ("sinusoidal", False)):
        model = small(positions=positions)
        plain, shuffled = (model.encode(s).states.numpy() for s in (SOURCE, SOURCE[:, order]))
        assert np.allclose(plain[:, order], shuffled) == shuffles


def test_scale_attention_is_the_same_as_dividing_the_queries():
    scaled, unscaled = small(), small(scale_attention=False)
    for name, parameter in unscaled.named_parameters():
        if ".query." in name:
            parameter.data /= 2  # √d_k
    assert_allclose(scaled(SOURCE, TARGET).numpy(), unscaled(SOURCE, TARGET).numpy(), atol=1e-12)


def test_embeddings_are_scaled_by_the_root_of_the_width(rng):
    layer = nn.Embedding(5, 16, rng)
    assert_array_equal(layer([3]).numpy()[0], 4 * layer.table.data[3])


@pytest.mark.parametrize("ids", [[[10]], [[-1]], [[1.0]]])
def test_ids_outside_the_vocabulary_are_refused(ids):
    with pytest.raises(ValueError, match="from 0 to 9"):
        small()(ids, [[2]])
    with pytest.raises(ValueError, match="from 0 to 9"):
        small().loss([[4]], [[2, *ids[0]]])


@pytest.mark.parametrize(("preset", "count"), [("base", 63_082_496), ("big", 214_245_376)])
def test_the_papers_parameter_counts(preset, count):
    assert Transformer(PRESETS[preset].model).parameter_count() == count


def test_untying_adds_two_tables():
    assert small(tie_embeddings=False).parameter_count() - small().parameter_count() == 2 * 10 * 8


def test_weights_load_whole_or_not_at_all():
    model, other = small(0), small(1)
    before = values_of(model)
    with pytest.raises(InputError, match=r"encoder\.1\.self_attention\.value\.weight"):
        model.load_state_dict(
            other.state_dict() | {"encoder.1.self_attention.value.weight": np.zeros(3)}
        )
    with pytest.raises(InputError, match="spare"):
        model.load_state_dict(other.state_dict() | {"spare": np.zeros(3)})
    np.testing.assert_equal(values_of(model), before)
    model.load_state_dict(other.state_dict())
    assert_array_equal(model(SOURCE, TARGET).numpy(), other(SOURCE, TARGET).numpy())

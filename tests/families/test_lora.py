import numpy as np
import pytest

import minitfm
from minitfm import InputError, LanguageModel, LanguageModelConfig, nn
from minitfm.autograd import Node, backpropagate
from minitfm.context import overriding
from minitfm.debug.cases import perturbed
from minitfm.ops.frozen import SPARING_FROZEN

CONFIG = LanguageModelConfig(vocab_size=11, context=8, d_model=8, heads=2, layers=2, d_ff=6)
IDS = np.random.default_rng(0).integers(0, 11, (3, 6))


def test_adapters_start_as_no_change_and_merge_into_a_plain_model(rng):
    model, plain = LanguageModel(CONFIG), LanguageModel(CONFIG)
    nn.add_adapters(model, rank=2)
    assert np.array_equal(model(IDS).data, plain(IDS).data)
    plain.load_state_dict(nn.merged_weights(perturbed(model, rng)))
    np.testing.assert_allclose(plain(IDS).data, model(IDS).data, atol=1e-4)


def test_the_forms_for_frozen_weights_give_the_same_gradients_and_no_others(rng):
    nn.add_adapters(model := LanguageModel(CONFIG), rank=2)
    learned = [p for p in perturbed(model, rng).parameters() if p.requires_grad]
    wanted = minitfm.gradients(model.loss(IDS, 0.1), learned)
    with overriding(SPARING_FROZEN):
        found = dict(backpropagate(model.loss(IDS, 0.1)))
    assert {vertex for vertex in found if isinstance(vertex, nn.Parameter)} == set(learned)
    assert {"frozen_linear", "frozen_projected_cross_entropy"} <= {
        v.name for v in found if isinstance(v, Node)
    }
    for parameter, gradient in zip(learned, wanted, strict=True):
        np.testing.assert_allclose(found[parameter], gradient, atol=1e-6)


def test_a_second_set_of_adapters_and_an_idle_rank_are_refused():
    with pytest.raises(InputError, match="rank of 1 to 8, not 9"):
        nn.add_adapters(model := LanguageModel(CONFIG), rank=9)
    nn.add_adapters(model, rank=1)
    with pytest.raises(InputError, match="no adapters yet"):
        nn.add_adapters(model, rank=1)

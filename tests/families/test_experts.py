import numpy as np
import pytest

import minitfm
from minitfm import InputError, Tensor, models, nn
from minitfm.data.windows import Windows
from minitfm.debug.cases import perturbed
from minitfm.models.contract import sample_inputs
from minitfm.nn.experts import highest, imbalance
from minitfm.training.step import train_step

SMALL = {"vocab_size": 11, "d_model": 8, "heads": 2, "layers": 1, "d_ff": 6, "dropout": 0}


@pytest.mark.parametrize("chosen", [1, 2, 5])
def test_it_is_the_gated_sum_and_only_the_chosen_experts_compute(chosen, rng):
    experts = [nn.FeedForward(4, 6, rng) for _ in range(5)]
    layer = perturbed(nn.MixtureOfExperts(nn.Linear(4, 5, rng), experts, chosen), rng)
    x = Tensor(rng.standard_normal((3, 7, 4), np.float32))
    scores = layer.router(x).numpy()
    gates = np.exp(scores) * (scores >= np.sort(scores)[..., -chosen, None])
    wanted = sum(gates[..., [i]] * expert(x).numpy() for i, expert in enumerate(experts))
    total = (np.exp(scores) if chosen == 1 else gates).sum(-1, keepdims=True)  # Switch's, for one
    with minitfm.watch(layer, "experts.*") as seen:
        np.testing.assert_allclose(layer(x).numpy(), wanted / total, atol=1e-5)
    assert sum(len(answers) for (answers,) in seen.values()) == 21 * chosen


@pytest.mark.parametrize("switch", [True, False])
def test_with_one_chosen_expert_the_task_teaches_the_router(switch, rng):
    config = models.LanguageModelConfig(**SMALL, experts=3, chosen_experts=1, switch=switch)
    model = models.LanguageModel(config)
    model.loss(rng.integers(0, 11, (2, 6))).backward()
    assert bool(model.layers[0].feed_forward.router.weight.grad.abs().max() > 1e-9) == switch


def test_padding_does_not_move_the_balancing_loss():
    model = models.Transformer(models.TransformerConfig(**SMALL, experts=4))

    def balance(padding):
        with minitfm.penalties() as extras:
            model.loss(*(np.array([ids + [0] * padding]) for ids in ([4, 5, 3], [2, 6, 7, 3])))
        return [each.item() for each in extras]

    assert balance(5) == pytest.approx(balance(0), abs=1e-8)


def test_imbalance_is_nothing_when_even_and_largest_when_one_takes_all():
    for scores, wanted in ((50 * np.eye(4), 0), (50 * np.eye(4)[[0] * 4], 3)):
        assert imbalance(Tensor(scores), highest(scores, 1)).item() == pytest.approx(wanted)


def test_training_adds_the_penalty_and_scoring_does_not(rng):
    ids, losses = rng.integers(0, 11, (2, 6)), []
    for balance in (0, 1):
        model = models.LanguageModel(
            models.LanguageModelConfig(**SMALL, experts=4, balance=balance)
        )
        with minitfm.penalties() as extras:
            plain = model.loss(ids).item()
        trained = train_step(model, minitfm.SGD(model.parameters(), 0.1), Windows(ids)).loss
        assert trained == pytest.approx(plain + sum(each.item() for each in extras))
        losses.append((plain, trained))
    assert losses[0][0] == losses[1][0] and losses[0][1] != losses[1][1]


@pytest.mark.parametrize("family", ["Transformer", "T5", "LanguageModel", "Encoder"])
def test_any_family_can_have_them(family):
    config = getattr(models, f"{family}Config")(**SMALL, experts=3)
    with minitfm.penalties() as extras:
        getattr(models, family)(config)(*sample_inputs(config, 2, 4))
    assert len(extras) == (2 if family in ("Transformer", "T5") else 1)


def test_more_cannot_be_chosen_than_there_are():
    with pytest.raises(InputError, match="chosen_experts=2 is more than experts=1"):
        models.LanguageModelConfig(experts=1)

"""With the same weights, in float64, we compute what torch.nn.Transformer computes."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from benchmarks import torch_translator
from benchmarks.torch_translator import TorchTranslator, in_torch_layout
from minitfm import Adam, Transformer, TransformerConfig
from minitfm.data.batching import Batch, pad
from minitfm.debug.cases import perturbed
from minitfm.optim.schedules import inverse_sqrt
from minitfm.parallel.threads import cpu_workers
from minitfm.special_tokens import END, START
from minitfm.training.step import train_step

EXACT = {"atol": 1e-9, "rtol": 0}


@pytest.fixture(params=["post", "pre"])
def twins(request, rng):
    config = TransformerConfig(
        vocab_size=50, d_model=32, heads=4, layers=3, d_ff=48, dropout=0, norm=request.param
    )
    ours = perturbed(Transformer(config).astype(np.float64), rng)
    theirs = TorchTranslator(config, torch.float64)
    theirs.load_state_dict(in_torch_layout(ours.state_dict(), config))
    assert ours.parameter_count() == sum(p.numel() for p in theirs.parameters())
    return ours, theirs


def random_batch(rng, sentences=40):
    def sentence():
        return rng.integers(END + 1, 50, rng.integers(1, 12)).tolist()

    return Batch(
        pad([[*sentence(), END] for _ in range(sentences)]),
        pad([[START, *sentence(), END] for _ in range(sentences)]),
    )


def test_logits_and_every_gradient_agree(twins, rng):
    (ours, theirs), batch = twins, random_batch(rng)
    tensors = [torch.from_numpy(ids) for ids in batch]
    assert_allclose(ours(*batch).numpy(), theirs(*tensors).detach().transpose(0, 1), **EXACT)

    ours.loss(*batch, 0.1).backward()
    theirs.loss(*tensors, 0.1).backward()
    gradients = in_torch_layout({n: p.grad for n, p in ours.named_parameters()}, ours.config)
    for name, parameter in theirs.named_parameters():
        assert parameter.grad.abs().max() > 1e-7
        assert_allclose(gradients[name], parameter.grad, err_msg=name, **EXACT)


def test_twenty_adam_steps_give_the_same_losses(twins, rng):
    ours, theirs = twins
    our_adam, their_adam = Adam(ours.parameters()), torch_translator.make_adam(theirs, 1.0)
    our_losses, their_losses = [], []
    with cpu_workers(2, 2) as workers:
        for step in range(1, 21):
            batch, rate = random_batch(rng), inverse_sqrt(step, 3e-3, warmup=5)
            our_adam.learning_rate = their_adam.param_groups[0]["lr"] = rate
            our_losses.append(
                train_step(ours, our_adam, batch, smoothing=0.1, workers=workers).loss
            )
            their_losses.append(torch_translator.train_step(theirs, their_adam, batch, 0.1, 1e9))
    assert our_losses[-1] < our_losses[0] - 0.5
    assert_allclose(our_losses, their_losses, **EXACT)

"""The benchmarks measure what they say: the rival's recipe, the arithmetic, the papers' BLEU."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.arithmetic import forward_flops
from benchmarks.paper_bleu import paper_bleu, tokenised
from benchmarks.torch_recipe import HidingTranslator, TorchMuon
from benchmarks.torch_translator import TorchTranslator, train_step
from minitfm import Transformer, TransformerConfig
from minitfm.data.synthetic import synthetic_batch
from minitfm.runs.settings import Recipe
from minitfm.training import step
from minitfm.training.hardware import make_optimizer

CONFIG = TransformerConfig(vocab_size=30, d_model=16, heads=2, layers=2, d_ff=24, dropout=0)


def test_pytorch_takes_the_same_muon_steps():
    # A key's bias has a gradient of pure rounding, which the usual epsilon turns into full steps.
    recipe = Recipe(optimizer="muon", learning_rate=0.01, weight_decay=0.3, adam_epsilon=1e-4)
    ours, theirs = Transformer(CONFIG), HidingTranslator(Transformer(CONFIG))
    our_muon, their_muon = make_optimizer(ours, recipe), TorchMuon(theirs, recipe)
    their_muon.learning_rate = recipe.learning_rate
    for seed in range(5):
        batch = synthetic_batch(6, 7, CONFIG.vocab_size, seed)
        step.train_step(ours, our_muon, batch, smoothing=0.1, clip=1.0)
        train_step(theirs, their_muon, batch, 0.1, 1.0)
    theirs.update_twin()
    for name, weights in theirs.twin.state_dict().items():
        assert_allclose(weights, ours.state_dict()[name], atol=1e-4, err_msg=name)


def test_the_arithmetic_is_what_pytorch_counts():
    source, target = batch = synthetic_batch(3, 5, CONFIG.vocab_size)
    as_products = torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH)
    with as_products, FlopCounterMode(display=False) as counter:
        TorchTranslator(CONFIG)(torch.from_numpy(source), torch.from_numpy(target[:, :-1]))
    assert forward_flops(CONFIG, batch) == counter.get_total_flops()


def test_text_is_prepared_as_moses_prepares_it():
    line = "Ein Mann im T-Shirt ruft „Hallo“, z.B. um 3.5 Uhr."
    wanted = "ein mann im t-shirt ruft &quot; hallo &quot; , z.b. um 3.5 uhr ."
    assert tokenised([line]) == [wanted]


def test_the_papers_bleu_ignores_case_and_counts_punctuation():
    found = paper_bleu(["ein hund rennt am Meer."], ["Ein Hund rennt am Strand entlang."])
    assert found == pytest.approx(100 * np.exp(1 - 7 / 6) * (5 / 6 * 3 / 5 * 2 / 4 * 1 / 3) ** 0.25)

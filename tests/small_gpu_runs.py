"""A very small translator, and synthetic batches for it, for the tests in gpu/."""

from dataclasses import replace

import numpy as np

from minitfm import Transformer, TransformerConfig
from minitfm.data.batching import Batch, pad
from minitfm.parallel.ranks import World
from minitfm.runs.settings import Recipe
from minitfm.special_tokens import END, START
from minitfm.training.hardware import fitted_step, make_optimizer

CONFIG = TransformerConfig(vocab_size=29, d_model=16, heads=2, layers=1, d_ff=24, dropout=0.1)
# A key's bias has a gradient of pure rounding, which Adam's usual epsilon turns into full steps.
RECIPE = Recipe(threads=1, clip=1.0, learning_rate=0.01, adam_epsilon=1e-4, precision="fp32")


def batch(rows, source_length, target_length, seed=0):
    """A task that can be learned: each target counts up from the source's first token."""
    rng = np.random.default_rng([seed, rows, source_length, target_length])
    sources, targets = [], []
    for row in range(rows):
        cut = rng.integers(0, 3, 2) if row else (0, 0)
        ids = rng.integers(4, 10, source_length - 1 - cut[0])
        sources.append([*ids, END])
        targets.append([START, *(ids[0] + np.arange(target_length - 1 - cut[1])), END])
    return Batch(pad(sources), pad(targets))


class Run:
    """A model and its step. Keywords change the configuration or the recipe."""

    def __init__(self, device, world=None, model=None, **changes):
        shape = {key: changes.pop(key) for key in vars(CONFIG) if key in changes}
        self.recipe = replace(RECIPE, **changes)
        self.model = (model or Transformer(replace(CONFIG, **shape))).to(device)
        self.optimizer = make_optimizer(self.model, self.recipe)
        with fitted_step(self.model, self.optimizer, self.recipe, world or World()) as self.step:
            pass

    def train(self, batches):
        """Each step's loss and gradient length, read only at the end. The rate keeps changing."""
        results = []
        for batch in batches:
            self.optimizer.learning_rate = self.recipe.learning_rate * (
                1 + self.optimizer.steps % 3
            )
            results.append(self.step(batch))
        return np.array([[float(number) for number in result] for result in results])

    def weights(self):
        return np.concatenate([p.numpy().ravel() for p in self.model.parameters()])

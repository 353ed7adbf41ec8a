"""Stage 15: learning from rewards, by the policy gradient with a baseline from each group.

The brief is lessons/workshop/15-rewards.md. Check with: python -m lessons.check workshop 15
"""

import numpy as np
from stage01_tensor import Tensor, total
from stage12_bpe import BYTES
from stage13_gpt import generate, gpt
from stage14_tuning import log_probability

NEWLINE = BYTES.index(b"\n")  # the id that ends an answer


def answer_mask(ids: np.ndarray, start: int) -> np.ndarray:
    """1 for each row's answer, from place `start` up to and with the next NEWLINE, and else 0."""
    raise NotImplementedError


def advantages(rewards: np.ndarray) -> np.ndarray:
    """How far each reward is above the mean of its own group. Both are [prompts, group]."""
    raise NotImplementedError


def policy_loss(weights: dict, ids: np.ndarray, mask: np.ndarray, advantage: np.ndarray) -> Tensor:
    """The mean over the rows of −advantage · ln p(the row's answer). `advantage` is [rows]."""
    raise NotImplementedError


def loss_from_rewards(weights: dict, prompts: np.ndarray, reward, group: int, count: int, rng):
    """Samples `group` answers of up to `count` tokens to each prompt, and returns their loss.

    reward(prompt, answer) marks one. Both are lists of ids, and an answer keeps its NEWLINE.
    """
    raise NotImplementedError

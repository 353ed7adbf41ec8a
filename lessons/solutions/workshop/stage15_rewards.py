"""Stage 15: learning from rewards, by the policy gradient with a baseline from each group."""

import numpy as np
from stage01_tensor import Tensor, total
from stage12_bpe import BYTES
from stage13_gpt import generate, gpt
from stage14_tuning import log_probability

NEWLINE = BYTES.index(b"\n")  # the id that ends an answer


def answer_mask(ids: np.ndarray, start: int) -> np.ndarray:
    """1 for each row's answer, from place `start` up to and with the next NEWLINE, and else 0."""
    is_written = np.arange(ids.shape[1]) >= start
    ends = (ids == NEWLINE) & is_written
    return (is_written & (ends.cumsum(1) == ends)).astype(int)  # no end lies before this place


def advantages(rewards: np.ndarray) -> np.ndarray:
    """How far each reward is above the mean of its own group. Both are [prompts, group]."""
    return rewards - rewards.mean(1, keepdims=True)


def policy_loss(weights: dict, ids: np.ndarray, mask: np.ndarray, advantage: np.ndarray) -> Tensor:
    """The mean over the rows of −advantage · ln p(the row's answer). `advantage` is [rows]."""
    logits, _ = gpt(weights, ids[:, :-1])
    scale = -advantage[:, None] * mask[:, 1:] / len(ids)
    return total(log_probability(logits, ids[:, 1:]) * Tensor(scale))


def loss_from_rewards(weights: dict, prompts: np.ndarray, reward, group: int, count: int, rng):
    """Samples `group` answers of up to `count` tokens to each prompt, and returns their loss.

    reward(prompt, answer) marks one. Both are lists of ids, and an answer keeps its NEWLINE.
    """
    start = prompts.shape[1]
    ids = generate(weights, np.repeat(prompts, group, axis=0), count, 1, rng)
    mask = answer_mask(ids, start)
    rows = zip(ids, mask == 1, strict=True)
    rewards = np.array([reward(row[:start].tolist(), row[own].tolist()) for row, own in rows])
    return policy_loss(weights, ids, mask, advantages(rewards.reshape(-1, group)).ravel())

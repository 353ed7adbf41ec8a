"""A mixture of experts (Shazeer et al. 2017), in Mixtral's form (Jiang et al. 2024).

There are many feed-forward layers, the experts, and a router sends each token to a few of them:

    y = Σᵢ gateᵢ · expertᵢ(x),  where the gates are the softmax of the router's k highest scores

So the weights grow with the number of experts, and the arithmetic only with k. The choice has no
gradient, but the gates do, and the router learns through them. The softmax of a single score is
always 1, so for k = 1 the gate is that of all the scores, as in the Switch Transformer (Fedus
et al. 2022).
"""

from collections.abc import Sequence

import numpy as np

from minitfm import ops
from minitfm.backend import to_device
from minitfm.nn import penalties
from minitfm.nn.layers import Linear
from minitfm.nn.module import Module
from minitfm.tensors.tensor import Tensor


class MixtureOfExperts(Module):
    def __init__(
        self,
        router: Linear,
        experts: Sequence[Module],
        chosen: int = 2,
        balance: float = 0.01,
        switch: bool = True,
    ) -> None:
        if not 1 <= chosen <= len(experts) == router.weight.shape[1]:
            raise ValueError(
                f"the router scores {router.weight.shape[1]} experts, there are {len(experts)}, "
                f"and {chosen} are to be chosen: score each one, and choose from 1 to all"
            )
        self.router, self.experts = router, list(experts)
        self.chosen, self.balance, self.switch = chosen, balance, switch and chosen == 1

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.reshape(-1, x.shape[-1])
        scores = self.router(tokens)  # [tokens, experts]
        is_chosen = highest(scores.numpy(), self.chosen)
        gates = ops.softmax(scores, None if self.switch else to_device(is_chosen, x.device))
        if self.balance and (collected := penalties.collected.get()) is not None:
            real = penalties.real_tokens(len(tokens))
            collected.append(imbalance(scores[real], is_chosen[real]) * self.balance)

        # Each expert takes its own tokens at once, and the answers are laid end to end.
        answers = []
        for number, expert in enumerate(self.experts):
            if len(rows := np.flatnonzero(is_chosen[:, number])):
                answers.append(expert(ops.embedding(tokens, to_device(rows, x.device))))

        # In that list an answer's place is the count of all the choices that come before it.
        places = is_chosen.T.cumsum().reshape(-1, len(tokens)).T - 1
        places = to_device(places[is_chosen].reshape(-1, self.chosen), x.device)
        own_answers = ops.embedding(ops.concatenate(*answers), places)  # [tokens, chosen, d_model]
        own_gates = gates[to_device(is_chosen, x.device)].reshape(-1, self.chosen, 1)
        return (own_gates * own_answers).sum(1).reshape(*x.shape)


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """True at the `count` highest scores of each row."""
    ranks = np.argsort(-scores, axis=1, kind="stable").argsort(axis=1)
    return ranks < count


def imbalance(scores: Tensor, is_chosen: np.ndarray) -> Tensor:
    """E · Σᵢ fᵢ pᵢ − 1 for E experts, which is 0 when all are equally busy (Fedus et al. 2022).

    An expert that is chosen improves, and so is chosen more, until the others starve. Here fᵢ is
    expert i's fraction of the choices, and pᵢ its mean probability under a softmax of all scores.
    Only p has a gradient, which is proportional to f: the busiest experts are pushed down hardest.
    """
    choices = to_device(is_chosen, scores.device).astype(scores.dtype)
    f = choices.sum(0) / choices.sum()
    p = ops.softmax(scores).mean(0)
    return (p * f).sum() * len(f) - 1

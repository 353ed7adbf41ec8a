"""An optimizer and a loss of your own. docs/your-own-idea.md sweeps them against the baseline."""

import minitfm
from minitfm.nn import functional as F


class Lion(minitfm.optim.Optimizer):
    """Each weight moves equally far, against the sign of its momentum (Chen et al. 2023)."""

    def __init__(self, params, lr, betas=(0.9, 0.99)):
        super().__init__(params, {"lr": lr, "betas": betas})

    def step(self):
        for group in self.param_groups:
            beta1, beta2 = group["betas"]
            for p in group["params"]:
                momentum = self.state[p].setdefault("momentum", minitfm.zeros_like(p))
                p -= group["lr"] * (beta1 * momentum + (1 - beta1) * p.grad).sign()
                momentum.mul_(beta2).add_(p.grad, alpha=1 - beta2)


class Focal(minitfm.Transformer):
    """A token that is already predicted well counts for less, by (1 − p)^γ (Lin et al. 2017)."""

    def __init__(self, config, seed, gamma=2.0):
        super().__init__(config, seed)
        self.gamma = gamma

    def loss(self, source, target, smoothing=0.0):
        wanted = target[:, 1:]
        log_p = F.log_softmax(self(source, target[:, :-1]), dim=-1)
        right = log_p.gather(-1, wanted[..., None])[..., 0]
        cross_entropy = -(1 - smoothing) * right - smoothing * log_p.mean(-1)
        weight = (1 - right.exp()).clamp(min=1e-6) ** self.gamma  # at 0, its slope may be infinite
        return (weight * cross_entropy)[wanted != self.config.pad].mean()

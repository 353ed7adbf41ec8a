"""Muon (Jordan et al. 2024): Adam evens out single weights; Muon evens out whole directions.

A matrix's gradient is G = U S Vᵀ, and a few of the singular values in S dwarf all the others. A
step along G learns those few directions and hardly touches the rest. Muon steps along U Vᵀ, which
has the same directions, all at the same strength.
"""

import math
from collections.abc import Sequence

from minitfm.aliases import with_aliases
from minitfm.backend import Array, array_module
from minitfm.nn import Module
from minitfm.optim.base import Group
from minitfm.optim.defaults import PaperAdam
from minitfm.tensors.tensor import Tensor

MOMENTUM = 0.95
COEFFICIENTS = 3.4445, -4.7750, 2.0315  # of the Newton-Schulz iteration, chosen to rise steeply
ROUNDS = 3  # more even out fainter directions, but do not repay their time
ADAM_STEP_SIZE = 0.2  # the root mean square of a typical Adam direction (Liu et al. 2025)


def orthogonalized(matrix: Array) -> Array:
    """U S Vᵀ → roughly U Vᵀ, by products alone: a singular value decomposition is far slower.

    As (X Xᵀ) X = U S³ Vᵀ, each round takes every singular value s to as + bs³ + cs⁵, and leaves
    U and V alone. That multiplies a small s by 3.4, and holds a large one between 0.7 and 1.2.
    """
    if len(matrix) > matrix.shape[1]:  # X Xᵀ should be the smaller square
        return orthogonalized(matrix.T).T
    xp, (a, b, c) = array_module(matrix), COEFFICIENTS
    x = matrix / (xp.linalg.norm(matrix) + 1e-20)
    square = x @ x.T
    bound = xp.linalg.norm(square) + 1e-20  # √Σs⁴, a closer bound on the largest s² than Σs² was
    x, square = x / xp.sqrt(bound), square / bound  # now no s is above 1
    for rounds_left in reversed(range(ROUNDS)):
        x = a * x + (b * square + c * (square @ square)) @ x
        if rounds_left:
            square = x @ x.T
    return x


class Muon(PaperAdam):
    """Muon for the matrices of linear layers, and Adam for tables, gains and biases."""

    @with_aliases
    def __init__(
        self,
        model: Module,
        learning_rate: float = 5e-3,
        betas: tuple[float, float] = (0.9, 0.98),
        epsilon: float = 1e-9,
        weight_decay: float = 0.0,
        only: Sequence[Tensor] | None = None,  # the parameters to train, if not all
    ) -> None:
        if not isinstance(model, Module):
            raise TypeError("Muon tells parameters apart by their names: write Muon(model)")
        named = dict(model.named_parameters())
        super().__init__(only or named.values(), learning_rate, betas, epsilon, weight_decay)
        self.matrices: set[Tensor] = {
            p
            for n, p in named.items()
            if n.endswith("weight") and p.ndim == 2 and p.layout != "table"
        }

    def direction(self, parameter: Tensor, gradient: Array, group: Group) -> Array:
        if parameter not in self.matrices:
            return super().direction(parameter, gradient, group)

        mean = self.state_of(parameter)["exp_avg"].data
        mean *= MOMENTUM
        mean += (1 - MOMENTUM) * gradient
        ahead = MOMENTUM * mean + (1 - MOMENTUM) * gradient  # Nesterov's look one step ahead
        # The entries of U Vᵀ have size 1/√(longer side). Match Adam's, so one rate serves both.
        return orthogonalized(ahead) * (ADAM_STEP_SIZE * math.sqrt(max(gradient.shape)))

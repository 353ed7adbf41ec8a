"""Gradient descent and Adam. The settings and their defaults are PyTorch's."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Literal

from minitfm.aliases import with_aliases
from minitfm.backend import Array, array_module
from minitfm.optim.base import Group, Optimizer
from minitfm.tensors.creation import zeros_like
from minitfm.tensors.tensor import Tensor


class Descent(Optimizer):
    """Moves each parameter against its `direction`, which is all that tells optimizers apart."""

    # Weight decay is added to the gradient, or else shrinks all parameters, or only the matrices.
    decays: ClassVar[Literal["gradient", "all", "matrices"]] = "gradient"

    def __init__(self, params: Iterable[Any], **defaults: Any) -> None:
        super().__init__(params, defaults)
        self.steps = 0
        self.extras: dict[str, Array] = {}  # whatever else a checkpoint is to keep

    def step(self, closure: Callable[[], Any] | None = None, map: Callable = map) -> Any:
        """Updates each parameter that has a `.grad`. `map` may spread them over threads."""
        loss = closure() if closure else None
        self.steps += 1
        work = [(p, g) for g in self.param_groups for p in g["params"] if p.grad is not None]
        list(map(lambda pair: self.update(*pair), work))
        return loss

    def update(self, parameter: Any, group: Group) -> None:
        weights, gradient, decay = parameter.data, parameter.grad.data, group["weight_decay"]
        if decay and self.decays == "gradient":
            gradient = gradient + decay * weights
        elif decay and (self.decays == "all" or weights.ndim == 2):
            weights *= 1 - group["lr"] * decay  # a weight forgets what is not kept up
        weights -= group["lr"] * self.direction(parameter, gradient, group)

    def direction(self, parameter: Tensor, gradient: Array, group: Group) -> Array:
        """Which way is uphill."""
        raise NotImplementedError

    def add_param_group(self, param_group: Group) -> None:
        group = self.defaults | dict(param_group)
        for name, value in group.items():
            if name in ("nesterov", "dampening", "amsgrad", "maximize") and value:
                raise ValueError(f"there is no {name} here. Write a subclass of optim.Optimizer.")
            if name in ("lr", "eps", "momentum", "weight_decay") and not value >= 0:
                raise ValueError(f"{name} must be at least 0, not {value}")
        if not all(0 <= beta < 1 for beta in group.get("betas", ())):
            raise ValueError(f"each beta must be at least 0 and below 1, not {group['betas']}")
        super().add_param_group(group)

    @property
    def parameters(self) -> list[Tensor]:
        return list(self._numbers())

    @property
    def learning_rate(self) -> float:
        return self.param_groups[0]["lr"]

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        for group in self.param_groups:
            group["lr"] = rate

    lr = learning_rate


class SGD(Descent):
    """A step straight downhill. With `momentum`, it also keeps that much of the last step."""

    @with_aliases
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        momentum: float = 0,
        *,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(params, lr=lr, momentum=momentum, weight_decay=weight_decay)

    def direction(self, parameter: Tensor, gradient: Array, group: Group) -> Array:
        if not group["momentum"]:
            return gradient
        velocity = self.state[parameter].setdefault("momentum_buffer", zeros_like(parameter)).data
        velocity[...] = group["momentum"] * velocity + gradient
        return velocity


class Adam(Descent):
    """Adam (Kingma and Ba 2015).

    Each weight moves by its average gradient divided by that gradient's typical size. So all
    weights learn at about the same pace, whatever the scale of their gradients.
    """

    @with_aliases
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay)

    def state_of(self, parameter: Tensor) -> dict[str, Any]:
        """Its count of steps, and the running means of its gradient and of the square of that."""
        if not (state := self.state[parameter]):
            state.update(step=0, exp_avg=zeros_like(parameter), exp_avg_sq=zeros_like(parameter))
        return state

    def direction(self, parameter: Tensor, gradient: Array, group: Group) -> Array:
        state, (beta1, beta2) = self.state_of(parameter), group["betas"]
        mean, mean_square = state["exp_avg"].data, state["exp_avg_sq"].data
        mean *= beta1
        mean += (1 - beta1) * gradient
        mean_square *= beta2
        mean_square += (1 - beta2) * gradient * gradient

        # Both averages began at zero, so after t steps they are too small by a factor 1 − βᵗ.
        t = state["step"] = int(state["step"]) + 1
        typical_size = array_module(gradient).sqrt(mean_square / (1 - beta2**t))
        typical_size += group["eps"]
        return mean / (1 - beta1**t) / typical_size

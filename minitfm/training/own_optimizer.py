"""An optimizer of your own, written as for PyTorch, in the place of one of the trainer's."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minitfm.context import no_grad
from minitfm.errors import InputError
from minitfm.nn import Parameter
from minitfm.optim import Optimizer
from minitfm.optim.optimizers import Descent
from minitfm.runs.own_code import keywords_of, takes
from minitfm.runs.weights import packed, unpacked
from minitfm.seeding import drawing_from
from minitfm.tensors.tensor import Tensor

TRIAL_STEPS = 24
NOT_SAVED = "{} would not resume exactly. Keep what it remembers as tensors in self.state[p]."


class OwnOptimizer(Descent):
    def __init__(self, kind: type, parameters: list[Any], rate: float, decay: float, seed: int):
        super().__init__(parameters, lr=rate, weight_decay=decay)
        settings = {"lr": rate}
        if decay or "weight_decay" in keywords_of(kind):
            settings["weight_decay"] = decay
        if not takes(kind, parameters, **settings):
            call = f"{kind.__name__}(parameters, {'=..., '.join(settings)}=...)"
            raise InputError(f"{kind.__name__} is built as {call}. Give its __init__ those.")
        self.inner, self.seed = kind(list(parameters), **settings), seed
        if not hasattr(self.inner, "param_groups"):
            raise InputError(f'{kind.__name__} must call super().__init__(params, {{"lr": lr}}).')
        self.shares = [group.get("lr", rate) / rate for group in self.inner.param_groups]

    def step(self, closure: Callable[[], Any] | None = None, map: Callable = map) -> None:
        """It gets copies, which it may keep or replace. Workers and graphs know the originals."""
        self.steps += 1
        for group, share in zip(self.inner.param_groups, self.shares, strict=True):
            group["lr"] = share * self.learning_rate
        originals: dict[Any, Any] = {parameter: parameter.data for parameter in self.parameters}
        for parameter in originals:
            parameter.data, parameter.grad = parameter.data.copy(), parameter.grad.clone()
        with no_grad(), drawing_from(np.random.default_rng([self.seed, self.steps])):
            self.inner.step()
        for parameter, original in originals.items():
            original[...], parameter.data = parameter.data, original

    def saved(self) -> tuple[Any, dict[str, np.ndarray]]:
        """Its `state_dict`, and the numbers in its attributes, such as a count of steps."""
        others = [
            x for name, x in vars(self.inner).items() if name not in ("state", "param_groups")
        ]
        if type(self.inner).state_dict is Optimizer.state_dict and _holds_arrays(others):
            raise InputError(NOT_SAVED.format(type(self.inner).__name__))
        numbers = {name: x for name, x in vars(self.inner).items() if isinstance(x, int | float)}
        return packed({"optimizer": self.inner.state_dict(), "numbers": numbers})

    def restore(self, structure: Any, arrays: dict[str, np.ndarray]) -> None:
        saved = unpacked(structure, arrays)
        self.inner.load_state_dict(saved["optimizer"])
        vars(self.inner).update(saved["numbers"])


def check_optimizer(kind: type, decay: float) -> list[str]:
    """Tries it on two small tensors. Raises InputError for a fault, and returns warnings."""

    def weights_after(steps: int, rate: float = 0.01, resuming_at: int = -1) -> np.ndarray:
        rng = np.random.default_rng(0)
        parameters = [Parameter(rng.normal(size=shape)) for shape in ((4, 4), (4,))]
        optimizer = OwnOptimizer(kind, parameters, 0.01, decay, 0)
        for step in range(steps):
            if step == resuming_at:
                saved, parameters = (
                    optimizer.saved(),
                    [Parameter(p.data.copy()) for p in parameters],
                )
                optimizer = OwnOptimizer(kind, parameters, 0.01, decay, 0)
                optimizer.restore(*saved)
            for parameter in parameters:
                parameter.grad = Tensor(rng.normal(size=parameter.shape)).to(parameter)
            optimizer.steps, optimizer.learning_rate = step, rate
            optimizer.step()
        optimizer.saved()  # which refuses what it cannot save
        return np.hstack([parameter.data.ravel() for parameter in parameters])

    try:
        name, whole = kind.__name__, weights_after(TRIAL_STEPS)
    except AttributeError as error:
        is_array = isinstance(error.obj, np.ndarray)
        hint = ". Here `.data` is a plain array: leave it out, as in p.add_(...)." * is_array
        raise InputError(f"{kind.__name__}: {error}{hint}") from error
    if np.array_equal(whole, weights_after(0)):
        return [f"{name}.step leaves the weights as they were. Change each in place: p -= ..."]
    if np.array_equal(whole, weights_after(TRIAL_STEPS, rate=0.02)):
        raise InputError(f'{name} would not follow the schedule. Take the rate from group["lr"].')
    if not np.array_equal(whole, weights_after(TRIAL_STEPS, resuming_at=13), equal_nan=True):
        raise InputError(NOT_SAVED.format(name))
    return []


def _holds_arrays(value: Any) -> bool:
    """Other than the parameters themselves."""
    if isinstance(value, list | tuple | dict):
        return any(map(_holds_arrays, value.values() if isinstance(value, dict) else value))
    return bool(getattr(value, "ndim", 0)) and not isinstance(value, Parameter)

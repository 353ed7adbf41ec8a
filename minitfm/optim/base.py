"""What every optimizer has, as in PyTorch: groups of parameters with settings, and a state."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from minitfm.tensors.promotion import wrapped
from minitfm.tensors.tensor import Tensor

Group = dict[str, Any]  # "params", and settings such as "lr"


class Optimizer:
    """A subclass gives its default settings to `__init__`, and defines `step`."""

    def __init__(self, params: Iterable[Any], defaults: Mapping[str, Any]) -> None:
        self.defaults = dict(defaults)
        self.param_groups: list[Group] = []
        self.state: dict[Tensor, dict[str, Any]] = defaultdict(dict)
        if isinstance(params, Tensor) or not (given := list(params)):
            raise ValueError("give a list of tensors to train, such as model.parameters()")
        for group in given if isinstance(given[0], Mapping) else [{"params": given}]:
            self.add_param_group(group)

    def add_param_group(self, param_group: Group) -> None:
        given = param_group["params"]
        parameters = [given] if isinstance(given, Tensor) else list(given)
        if not all(isinstance(p, Tensor) and p.node is None for p in parameters):
            raise ValueError("give a list of tensors that no op made, such as model.parameters()")
        if not set(parameters).isdisjoint(self._numbers()):
            raise ValueError("a parameter is in two groups. Leave it out of one.")
        self.param_groups.append(self.defaults | dict(param_group) | {"params": parameters})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        raise NotImplementedError

    def zero_grad(self, set_to_none: bool = True) -> None:
        for parameter in self._numbers():
            parameter.clear_grad(set_to_none)

    def state_dict(self) -> dict[str, Any]:
        """In it, each parameter is known by its number."""
        numbers = self._numbers()
        groups = [g | {"params": [numbers[p] for p in g["params"]]} for g in self.param_groups]
        return {"state": {numbers[p]: s for p, s in self.state.items()}, "param_groups": groups}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        groups, parameters = copy.deepcopy(state_dict["param_groups"]), list(self._numbers())
        if [len(g["params"]) for g in groups] != [len(g["params"]) for g in self.param_groups]:
            raise ValueError("this state is of other parameters. Build the optimizer as it was.")
        self.param_groups = [g | {"params": [parameters[i] for i in g["params"]]} for g in groups]
        self.state = defaultdict(dict)
        for number, state in state_dict["state"].items():
            parameter = parameters[number]
            self.state[parameter] = {
                name: wrapped(value).to(parameter).clone() if hasattr(value, "shape") else value
                for name, value in state.items()
            }

    def _numbers(self) -> dict[Tensor, int]:
        return {p: i for i, p in enumerate(p for g in self.param_groups for p in g["params"])}

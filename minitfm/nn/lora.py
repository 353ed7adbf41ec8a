"""LoRA (Hu et al. 2021): keep every weight W as it is, and learn a change of low rank beside it.

    y = xW + b + (xA)B,  where A is [inputs, rank] and B is [rank, outputs]

Only A and B have gradients and optimizer state, and they are small. As xW + (xA)B = x(W + AB), the
change can be added into W afterwards, which leaves an ordinary model.
"""

import numpy as np
from numpy.random import Generator

from minitfm.backend import to_numpy
from minitfm.errors import InputError
from minitfm.nn.layers import Linear
from minitfm.nn.module import Module
from minitfm.tensors.tensor import Tensor


class Adapter(Module):
    def __init__(self, inputs: int, outputs: int, rank: int, rng: Generator) -> None:
        self.down = Linear(inputs, rank, rng, bias=False)  # A
        self.up = Linear(rank, outputs, rng, bias=False)  # B
        self.up.weight.data[...] = 0  # so training starts from the very model that it was given

    def forward(self, x: Tensor) -> Tensor:
        return self.up(self.down(x))


def add_adapters(model: Module, rank: int, seed: int = 0) -> None:
    """Freezes every parameter, and gives each linear layer an adapter to learn with."""
    layers, rng = _linear_layers(model), np.random.default_rng(seed)
    if not layers or any(layer.adapter for layer in layers):
        raise InputError("LoRA needs a model that has nn.Linear layers, and no adapters yet.")
    if not 1 <= rank <= (most := max(min(layer.weight.shape) for layer in layers)):
        raise InputError(f"this model's matrices allow a rank of 1 to {most}, not {rank}. Try 8.")
    for parameter in model.parameters():
        parameter.requires_grad = False
    for layer in layers:
        inputs, outputs = layer.weight.shape
        adapter = Adapter(inputs, outputs, rank, rng)
        layer.adapter = adapter.to(layer.weight)


def merged_weights(model: Module) -> dict[str, np.ndarray]:
    """The weights of a model with no adapters that computes the same: W + AB in place of W."""
    adapters = {layer.weight: layer.adapter for layer in _linear_layers(model) if layer.adapter}
    left_out = {parameter for adapter in adapters.values() for parameter in adapter.parameters()}
    weights = {}
    for name, parameter in model.named_parameters():
        if adapter := adapters.get(parameter):
            weights[name] = to_numpy(
                parameter.data + adapter.down.weight.data @ adapter.up.weight.data
            )
        elif parameter not in left_out:
            weights[name] = parameter.numpy()
    return weights


def _linear_layers(model: Module) -> list[Linear]:
    """A head that is tied to an embedding is left out: merging into it would change both."""
    return [m for m in model.modules() if isinstance(m, Linear) and m.weight.layout == "linear"]

"""minitfm's default recipe in PyTorch: word dropout, and Muon with Adam beside it."""

import math
from collections import defaultdict

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from benchmarks.torch_translator import TorchTranslator, in_torch_layout
from minitfm import Transformer
from minitfm.optim import muon
from minitfm.runs.settings import Recipe
from minitfm.special_tokens import END, UNKNOWN


class HidingTranslator(TorchTranslator):
    """Starts from the weights of one of ours, and can hand its own back."""

    def __init__(self, twin: Transformer) -> None:
        super().__init__(twin.config)
        self.twin = twin
        self.load_state_dict(in_torch_layout(twin.state_dict(), twin.config))

    def embed(self, ids: torch.Tensor) -> torch.Tensor:
        hidden = (torch.rand(ids.shape, device=ids.device) < self.twin.config.word_dropout) & (
            ids > END
        )
        return super().embed(ids.masked_fill(hidden, UNKNOWN))

    def update_twin(self) -> None:
        """Numbers every weight of the twin, and sees where the change of layout sends each."""
        ours, numbers, count = self.twin.state_dict(), {}, 0
        for name, x in ours.items():
            numbers[name] = np.arange(count, count := count + x.numel()).reshape(x.shape)
        flat, theirs = np.empty(count, np.float32), self.state_dict()
        for name, places in in_torch_layout(numbers, self.twin.config).items():
            flat[places.numpy()] = theirs[name].numpy()
        self.twin.load_state_dict({name: flat[places] for name, places in numbers.items()})


def orthogonalized(x: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """For a stack of matrices. torch.optim.Muon works in bfloat16, which most CPUs do slowly."""
    if x.shape[1] > x.shape[2]:
        return orthogonalized(x.mT, dtype).mT
    a, b, c = muon.COEFFICIENTS
    x = functional.normalize(x.flatten(1), eps=1e-20).view(x.shape).to(dtype)
    square = x @ x.mT
    bound = torch.linalg.matrix_norm(square, keepdim=True).clamp(min=1e-4)
    x, square = x / bound.sqrt(), square / bound
    for rounds_left in reversed(range(muon.ROUNDS)):
        x = torch.baddbmm(x, torch.baddbmm(square, square, square, beta=b, alpha=c), x, beta=a)
        if rounds_left:
            square = x @ x.mT
    return x


class TorchMuon:
    """Matrices of one shape are updated together, and the rest by fused AdamW."""

    _step_supports_amp_scaling = True  # so a GradScaler sets `found_inf`, and does not wait for it

    def __init__(
        self, model: TorchTranslator, recipe: Recipe, dtype: torch.dtype = torch.float32
    ) -> None:
        self.model, self.decay, self.learning_rate = model, recipe.weight_decay, 0.0
        self.dtype, self.param_groups = dtype, [{"params": list(model.parameters())}]
        table = {"params": [model.embedding.weight], "weight_decay": self.decay}
        vectors = {"params": [p for p in model.parameters() if p.ndim == 1]}
        betas = recipe.adam_beta1, recipe.adam_beta2
        options = {"fused": True, "capturable": model.embedding.weight.is_cuda}
        self.adam = torch.optim.AdamW([table, vectors], 0, betas, recipe.adam_epsilon, 0, **options)
        self.means: dict[torch.Size, torch.Tensor] = {}  # changed in place, as a graph needs

    def zero_grad(self) -> None:
        self.model.zero_grad()

    def matrices(self) -> dict[torch.Size, list[tuple[torch.Tensor, torch.Tensor]]]:
        """Each with its gradient, by shape. PyTorch stores those of Q, K and V as one."""
        found = defaultdict(list)
        named: list[tuple[str, nn.Parameter]] = list(self.model.core.named_parameters())
        for name, weight in named:
            if weight.ndim == 2:
                parts = 3 if "in_proj" in name else 1
                for pair in zip(weight.chunk(parts), weight.grad.chunk(parts), strict=True):
                    found[pair[0].shape].append(pair)
        return found

    @torch.no_grad()
    def step(self) -> None:
        rate = self.learning_rate
        for group in self.adam.param_groups:
            group["lr"] = rate
        self.adam.found_inf = overflowed = getattr(self, "found_inf", None)
        self.adam.step()
        for shape, pairs in self.matrices().items():
            weights, gradients = zip(*pairs, strict=True)
            gradient = torch.stack(gradients)
            if overflowed is not None:  # such a gradient counts as zero
                gradient.masked_fill_(overflowed > 0, 0)
            if shape not in self.means:
                self.means[shape] = torch.zeros_like(gradient)
            mean = self.means[shape].lerp_(gradient, 1 - muon.MOMENTUM)
            directions = orthogonalized(gradient.lerp(mean, muon.MOMENTUM), self.dtype).float()
            size = muon.ADAM_STEP_SIZE * math.sqrt(max(shape))
            torch._foreach_mul_(weights, 1 - rate * self.decay)
            torch._foreach_add_(weights, directions.unbind(), alpha=-rate * size)

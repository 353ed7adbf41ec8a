"""The connection around each sublayer: keep the input, and add the sublayer's output to it."""

from collections.abc import Callable
from typing import Any

from minitfm.nn.layers import Dropout
from minitfm.nn.module import Module
from minitfm.tensors.tensor import Tensor

Sublayer = Callable[..., Tensor]  # it takes x, and perhaps more, such as a mask


class Residual(Module):
    def __init__(self, norm: Module, dropout: float = 0.0) -> None:
        self.norm = norm
        self.dropout = Dropout(dropout)


class PostNorm(Residual):
    """The paper's "Add & Norm" (§3.1, §5.4)."""

    def forward(self, x: Tensor, sublayer: Sublayer, *more: Any) -> Tensor:
        return self.norm(x + self.dropout(sublayer(x, *more)))


class PreNorm(Residual):
    """The norm moved inside, so that nothing stands on the residual stream (Xiong et al. 2020)."""

    def forward(self, x: Tensor, sublayer: Sublayer, *more: Any) -> Tensor:
        return x + self.dropout(sublayer(self.norm(x), *more))

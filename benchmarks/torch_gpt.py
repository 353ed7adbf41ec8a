"""A GPT with no biases again in PyTorch, set up for speed."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from minitfm import LanguageModel


def linear(*ours) -> nn.Linear:
    """With the weights of our layers, side by side."""
    weight = np.concatenate([layer.weight.data.T for layer in ours])
    theirs = nn.Linear(weight.shape[1], weight.shape[0], bias=False)
    theirs.weight.data = torch.tensor(np.ascontiguousarray(weight))
    return theirs


class Block(nn.Module):
    def __init__(self, ours, d_model: int, dropout: nn.Module) -> None:
        super().__init__()
        self.dropout = dropout
        attention, feed_forward = ours.self_attention, ours.feed_forward
        self.heads, self.norm = attention.heads, nn.LayerNorm(d_model)
        self.qkv = linear(attention.query, attention.key, attention.value)
        self.output = linear(attention.output)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(d_model),
            linear(feed_forward.expand),
            nn.GELU(),
            linear(feed_forward.contract),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = self.qkv(self.norm(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.dropout(self.output(mixed.transpose(1, 2).flatten(2)))
        return x + self.dropout(self.feed_forward(x))


class Twin(nn.Module):
    """Starts from the weights of an untrained model of ours."""

    def __init__(self, ours: LanguageModel) -> None:
        super().__init__()
        d_model, rate = ours.config.d_model, ours.config.dropout
        self.dropout = nn.Dropout(rate) if rate else nn.Identity()
        self.table = nn.Parameter(torch.tensor(ours.embedding.table.data))
        self.positions = nn.Parameter(torch.tensor(ours.positions.table.data))
        blocks = [Block(layer, d_model, self.dropout) for layer in ours.layers]
        self.stack = nn.Sequential(*blocks, nn.LayerNorm(d_model))

    def compile_parts(self) -> None:
        self.loss = torch.compile(self.loss)  # its one shape makes the whole quick to compile

    def loss(self, ids: np.ndarray | torch.Tensor, smoothing: float = 0.0) -> torch.Tensor:
        ids = torch.as_tensor(ids)
        x = self.stack(self.dropout(functional.embedding(ids[:, :-1], self.table) + self.positions))
        logits, wanted = functional.linear(x, self.table).flatten(0, 1), ids[:, 1:].flatten()
        return functional.cross_entropy(logits, wanted, label_smoothing=smoothing)

"""An encoder-decoder as one would write it for PyTorch. With `torch` in the imports, it runs there.

minitfm train --architecture examples/pytorch_style/seq2seq.py:Seq2Seq
"""

import math

import minitfm as torch
from minitfm import nn


class Norm(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.gain, self.shift = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))

    def forward(self, x):
        variance = x.var(dim=-1, keepdim=True, unbiased=False)
        normal = (x - x.mean(-1, keepdim=True)) * torch.rsqrt(variance + 1e-5)
        return normal * self.gain + self.shift


class Attention(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads, self.d_k = heads, width // heads
        self.q, self.kv = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.out = nn.Linear(in_features=width, out_features=width)

    def split(self, x):
        return x.reshape(x.size(0), -1, self.heads, self.d_k).permute(0, 2, 1, 3)

    def forward(self, x, context, mask):
        q, (k, v) = self.split(self.q(x)), map(self.split, self.kv(context).chunk(2, dim=-1))
        scores = torch.einsum("bhqd,bhkd->bhqk", q, k) / math.sqrt(self.d_k)
        weights = scores.masked_fill(~mask, -1e9).softmax(dim=-1)
        return self.out(torch.matmul(weights, v).transpose(1, 2).flatten(2))


class Layer(nn.Module):
    def __init__(self, config, attentions):
        super().__init__()
        width = config.d_model
        self.attentions = nn.ModuleList(Attention(width, config.heads) for _ in range(attentions))
        self.norms = nn.ModuleList(Norm(width) for _ in range(attentions + 1))
        self.mlp = nn.Sequential(
            nn.Linear(width, config.d_ff), nn.ReLU(), nn.Linear(config.d_ff, width)
        )
        self.drop = nn.Dropout(config.dropout)

    def forward(self, x, mask, memory=None, memory_mask=None):
        x = self.norms[0](x + self.drop(self.attentions[0](x, x, mask)))
        if memory is not None:
            x = self.norms[1](x + self.drop(self.attentions[1](x, memory, memory_mask)))
        return self.norms[-1](x + self.drop(self.mlp(x)))


class Seq2Seq(nn.Module):
    def __init__(self, config, seed):
        super().__init__()
        torch.manual_seed(seed)
        width = config.d_model
        self.embedding = nn.Embedding(config.vocab_size, width)
        self.encoder = nn.ModuleList(Layer(config, 1) for _ in range(config.layers))
        self.decoder = nn.ModuleList(Layer(config, 2) for _ in range(config.layers))
        self.head = nn.Linear(width, config.vocab_size)

        position = torch.arange(0, 1000, dtype=torch.float).unsqueeze(1)
        speed = torch.exp(torch.arange(0, width, 2).float() * (-math.log(10000.0) / width))
        waves = torch.zeros(1000, width)
        waves[:, 0::2] = torch.sin(position * speed)
        waves[:, 1::2] = torch.cos(position * speed)
        self.register_buffer("waves", waves.unsqueeze(0))

    def embed(self, ids):
        return self.embedding(ids) + self.waves[:, : ids.size(1)]

    def forward(self, source, target):
        length = target.size(1)
        ahead = torch.triu(torch.ones(length, length, device=target.device), diagonal=1).bool()
        source_mask = (source != 0).unsqueeze(1).unsqueeze(2)
        memory, x = self.embed(source), self.embed(target)
        for layer in self.encoder:
            memory = layer(memory, source_mask)
        for layer in self.decoder:
            x = layer(x, ~ahead, memory, source_mask)
        return self.head(x)

"""The same translator from PyTorch's own layers: the rival in benchmarks, the oracle in tests.

It is set up as someone who wanted speed would: time-major, so that attention transposes nothing;
a causal flag that lets it use its fused attention; no dropout beyond the paper's; fused Adam.
"""

import functools
import math

import numpy as np
import torch
import torch.fx.experimental._config
from torch import nn
from torch.nn import functional

from minitfm import TransformerConfig
from minitfm.special_tokens import PAD

LONGEST = 1024


class TorchTranslator(nn.Module):
    def __init__(self, config: TransformerConfig, dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        width, pre_norm = config.d_model, config.norm == "pre"
        shape = dict(d_model=width, nhead=config.heads, dim_feedforward=config.d_ff)  # noqa: C408
        options = shape | {"dropout": config.dropout, "norm_first": pre_norm, "dtype": dtype}

        def final_norm() -> nn.Module | None:
            return nn.LayerNorm(width, dtype=dtype) if pre_norm else None

        encoder = nn.TransformerEncoder(
            nn.TransformerEncoderLayer(**options), config.layers, final_norm(), False
        )
        decoder = nn.TransformerDecoder(
            nn.TransformerDecoderLayer(**options), config.layers, final_norm()
        )
        self.core = nn.Transformer(**shape, custom_encoder=encoder, custom_decoder=decoder)
        for layer in (*encoder.layers, *decoder.layers):
            layer.dropout = nn.Identity()  # inside the feed-forward layer
        for module in self.core.modules():
            if isinstance(module, nn.MultiheadAttention):
                module.dropout = 0.0  # on the attention weights
        self.embedding = nn.Embedding(config.vocab_size, width, dtype=dtype)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        self.dropout = nn.Dropout(config.dropout)

        rates = torch.exp(torch.arange(0, width, 2).double() * -math.log(10000) / width)
        angles = torch.arange(LONGEST)[:, None] * rates
        positions = torch.stack([angles.sin(), angles.cos()], -1).reshape(LONGEST, 1, width)
        self.register_buffer("positions", positions.to(dtype), persistent=False)

    def embed(self, ids: torch.Tensor) -> torch.Tensor:
        x = self.embedding(ids.T) * math.sqrt(self.embedding.embedding_dim)
        return self.dropout(x + self.positions[: len(x)])

    def compile_parts(self) -> None:
        """Layers of one kind share their code, so this compiles far sooner than the whole would."""
        torch.fx.experimental._config.use_duck_shape = False  # equal lengths are a coincidence
        # layer.compile() would do nothing: PyTorch does not start a graph inside its own modules.
        compiled = torch.compile(
            lambda layer, *inputs, **masks: type(layer).forward(layer, *inputs, **masks),
            dynamic=True,
            fullgraph=True,
        )
        for layer in (*self.core.encoder.layers, *self.core.decoder.layers):
            layer.forward = functools.partial(compiled, layer)
        self.projected_loss = torch.compile(self.projected_loss, dynamic=True)

    def states(self, source: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        padding, x = source == PAD, self.embed(target)
        causal = self.core.generate_square_subsequent_mask(len(x), x.device, x.dtype)
        return self.core(
            self.embed(source),
            x,
            tgt_mask=causal,
            tgt_is_causal=True,
            src_key_padding_mask=padding,
            memory_key_padding_mask=padding,
        )

    def forward(self, source: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        """Logits, [time, batch, vocabulary]."""
        return functional.linear(self.states(source, target), self.embedding.weight)

    def loss(self, source: torch.Tensor, target: torch.Tensor, smoothing: float) -> torch.Tensor:
        x, wanted = self.states(source, target[:, :-1]), target[:, 1:].T
        return self.projected_loss(x.flatten(0, 1), wanted.flatten(), smoothing)

    def projected_loss(
        self, x: torch.Tensor, wanted: torch.Tensor, smoothing: float
    ) -> torch.Tensor:
        logits = functional.linear(x, self.embedding.weight)
        return functional.cross_entropy(logits, wanted, ignore_index=PAD, label_smoothing=smoothing)


def in_torch_layout(arrays: dict[str, np.ndarray], config: TransformerConfig) -> dict:
    """minitfm's weights, or their gradients, under TorchTranslator's names."""
    arrays = {name: np.asarray(values) for name, values in arrays.items()}
    result = {"embedding.weight": arrays["embedding.table"]}

    def linear(theirs: str, *ours: str) -> None:
        result[f"{theirs}weight"] = np.concatenate([arrays[f"{name}.weight"].T for name in ours])
        result[f"{theirs}bias"] = np.concatenate([arrays[f"{name}.bias"] for name in ours])

    def norm(theirs: str, ours: str) -> None:
        result[f"{theirs}.weight"] = arrays[f"{ours}.gain"]
        result[f"{theirs}.bias"] = arrays[f"{ours}.bias"]

    attentions = [("self_attn", "self_attention"), ("multihead_attn", "cross_attention")]
    for stack, count in (("encoder", 1), ("decoder", 2)):
        for i in range(config.layers):
            theirs, ours = f"core.{stack}.layers.{i}", f"{stack}.{i}"
            for their_name, our_name in attentions[:count]:
                parts = (f"{ours}.{our_name}.{part}" for part in ("query", "key", "value"))
                linear(f"{theirs}.{their_name}.in_proj_", *parts)
                linear(f"{theirs}.{their_name}.out_proj.", f"{ours}.{our_name}.output")
            linear(f"{theirs}.linear1.", f"{ours}.feed_forward.expand")
            linear(f"{theirs}.linear2.", f"{ours}.feed_forward.contract")
            for j in range(count + 1):
                norm(f"{theirs}.norm{j + 1}", f"{ours}.residuals.{j}.norm")
        if config.norm == "pre":
            norm(f"core.{stack}.norm", f"{stack}_norm")
    return {name: torch.from_numpy(array) for name, array in result.items()}


def make_adam(model: nn.Module, learning_rate: float) -> torch.optim.Adam:
    return torch.optim.Adam(model.parameters(), learning_rate, (0.9, 0.98), 1e-9, fused=True)


def train_step(model, optimizer, batch, smoothing: float, clip: float) -> torch.Tensor:
    optimizer.zero_grad()
    loss = model.loss(*map(torch.from_numpy, batch), smoothing)
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), clip, foreach=True)
    optimizer.step()
    return loss.detach()

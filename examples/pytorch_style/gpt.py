"""A character GPT as PyTorch's tutorials write it.

    python examples/pytorch_style/gpt.py book.txt [STEPS]

To run it on PyTorch, put `torch` in the three imports, and `load` for `load_weights`.
minitfm's own trainer takes the model too:

    minitfm train book.txt --preset gpt-char --architecture examples/pytorch_style/gpt.py:GPT
"""

import math
import sys
from dataclasses import dataclass
from pathlib import Path

import minitfm as torch
import minitfm.nn.functional as F
from minitfm import nn


@dataclass
class Config:
    vocab_size: int
    context: int = 32
    d_model: int = 64
    d_ff: int = 256
    heads: int = 4
    layers: int = 2
    dropout: float = 0.1


class CausalSelfAttention(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.heads = config.heads
        self.qkv = nn.Linear(config.d_model, 3 * config.d_model)
        self.out = nn.Linear(config.d_model, config.d_model, bias=False)
        self.drop = nn.Dropout(p=config.dropout)
        seen = torch.tril(torch.ones(config.context, config.context))
        self.register_buffer("seen", seen.view(1, 1, config.context, config.context))

    def forward(self, x):
        B, T, C = x.size()
        q, k, v = (
            part.view(B, T, self.heads, C // self.heads).transpose(1, 2)
            for part in self.qkv(x).split(C, dim=2)
        )
        scores = q @ k.transpose(-2, -1) / math.sqrt(k.size(-1))
        scores = scores.masked_fill(self.seen[:, :, :T, :T] == 0, float("-inf"))
        y = self.drop(F.softmax(scores, dim=-1)) @ v
        return self.out(y.transpose(1, 2).contiguous().view(B, T, C))


class Block(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(config.d_model), nn.LayerNorm(config.d_model)
        self.attention = CausalSelfAttention(config)
        self.mlp = nn.Sequential(
            nn.Linear(config.d_model, config.d_ff),
            nn.GELU(approximate="tanh"),
            nn.Linear(config.d_ff, config.d_model),
            nn.Dropout(config.dropout),
        )

    def forward(self, x):
        x = x + self.attention(self.norm1(x))
        return x + self.mlp(self.norm2(x))


class GPT(nn.Module):
    def __init__(self, config, seed):
        super().__init__()
        torch.manual_seed(seed)
        self.tokens = nn.Embedding(config.vocab_size, config.d_model)
        self.positions = nn.Embedding(config.context, config.d_model)
        self.blocks = nn.ModuleList([Block(config) for _ in range(config.layers)])
        self.norm = nn.LayerNorm(config.d_model, eps=1e-6)
        self.head = nn.Linear(config.d_model, config.vocab_size, bias=False)
        self.head.weight = self.tokens.weight
        self.apply(self.initialise)

    def initialise(self, module):
        if isinstance(module, nn.Linear | nn.Embedding):
            nn.init.normal_(module.weight, mean=0.0, std=0.02)

    def forward(self, ids):
        places = torch.arange(ids.size(1), dtype=torch.long, device=ids.device)
        x = self.tokens(ids) + self.positions(places.unsqueeze(0))
        for block in self.blocks:
            x = block(x)
        return self.head(self.norm(x))


class Lion(torch.optim.Optimizer):
    """Moves each weight by the sign of its smoothed gradient (Chen et al. 2023)."""

    def __init__(self, params, lr=1e-3, betas=(0.9, 0.99), weight_decay=0.0):
        super().__init__(params, {"lr": lr, "betas": betas, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            beta1, beta2 = group["betas"]
            for p in group["params"]:
                if not (state := self.state[p]):
                    state["exp_avg"] = torch.zeros_like(p)
                update = torch.sign(beta1 * state["exp_avg"] + (1 - beta1) * p.grad)
                p.mul_(1 - group["lr"] * group["weight_decay"]).add_(update, alpha=-group["lr"])
                state["exp_avg"].mul_(beta2).add_(p.grad, alpha=1 - beta2)


def make_optimizer(model, steps):
    """Matrices decay and the rest do not. The rate warms up, and then follows a cosine."""

    def schedule(step):
        return min((step + 1) / 20, 0.5 + 0.5 * math.cos(math.pi * step / steps))

    matrices = [p for p in model.parameters() if p.dim() >= 2]
    others = [p for p in model.parameters() if p.dim() < 2]
    optimizer = Lion([{"params": matrices, "weight_decay": 0.1}, {"params": others}], lr=2e-3)
    return optimizer, torch.optim.lr_scheduler.LambdaLR(optimizer, schedule)


def loss_on(model, data, starts, context):
    x = torch.stack([data[i : i + context] for i in starts])
    y = torch.stack([data[i + 1 : i + context + 1] for i in starts])
    logits = model(x)
    return F.cross_entropy(logits.view(-1, logits.size(-1)), y.view(-1))


def train(model, optimizer, scheduler, data, context, steps):
    model.train()
    for _ in range(steps):
        loss = loss_on(model, data, torch.randperm(len(data) - context)[:16], context)
        optimizer.zero_grad(set_to_none=True)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        scheduler.step()


@torch.no_grad()
def evaluate(model, data, context):
    model.eval()
    return loss_on(model, data, range(0, len(data) - context, context)[:64], context).item()


@torch.no_grad()
def generate(model, ids, count, context, top_k=5):
    model.eval()
    for _ in range(count):
        logits = model(ids[:, -context:])[0, -1]
        logits[torch.argsort(logits, descending=True)[top_k:]] = float("-inf")
        following = torch.multinomial(F.softmax(logits, dim=-1), num_samples=1)
        ids = torch.cat([ids, following[None]], dim=1)
    return ids


def main(file, steps=400):
    text, steps = Path(file).read_text(encoding="utf-8"), int(steps)
    characters = sorted(set(text))
    numbers = {character: i for i, character in enumerate(characters)}
    data = torch.tensor([numbers[character] for character in text], dtype=torch.long)
    training, validation = data[: len(data) * 9 // 10], data[len(data) * 9 // 10 :]
    config = Config(vocab_size=len(characters))
    if len(validation) <= config.context:
        sys.exit(f"{file} is too short. Give a text of some thousands of characters.")

    model = GPT(config, seed=0)
    optimizer, scheduler = make_optimizer(model, steps)
    print(f"loss at the start: {evaluate(model, validation, config.context):.3f}")
    train(model, optimizer, scheduler, training, config.context, steps // 2)
    print(f"loss half way: {evaluate(model, validation, config.context):.3f}")
    parts = {"model": model, "optimizer": optimizer, "scheduler": scheduler}
    torch.save({name: part.state_dict() for name, part in parts.items()}, "gpt.checkpoint")

    # The second half starts from the file, as it would on another day.
    model, checkpoint = GPT(config, seed=1), torch.load_weights("gpt.checkpoint")
    optimizer, scheduler = make_optimizer(model, steps)
    for name, part in {"model": model, "optimizer": optimizer, "scheduler": scheduler}.items():
        part.load_state_dict(checkpoint[name])
    train(model, optimizer, scheduler, training, config.context, steps - steps // 2)
    print(f"loss at the end: {evaluate(model, validation, config.context):.3f}")
    written = generate(model, validation[None, :8], 200, config.context)
    print("".join(characters[i] for i in written[0].tolist()))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])

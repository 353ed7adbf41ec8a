"""The model's numbers, each with the terms of the sum that made it.

The results are those that `watch` saw. The page shows the first few terms of a sum and the total of
the others. That total comes from the weights, never by subtraction, and every sum is checked at its
full width. So a model that does something else is refused, and not explained wrongly.
"""

from typing import Any

import numpy as np

from minitfm import nn
from minitfm.debug.watching import WEIGHTS
from minitfm.nn.experts import highest
from minitfm.nn.layers import ACTIVATIONS
from minitfm.nn.module import walk
from minitfm.ops.rotary import rotary_angles
from minitfm.tensors.tensor import Tensor

SHOWN = 6  # numbers of each vector: as many as fit across a phone
Part = dict[str, Any]  # what the page knows of one part of the model


class Unexplained(Exception):
    """Names a part of the model that does not do what the page would say of it."""


def array(values: Any) -> np.ndarray:
    return values.numpy() if isinstance(values, Tensor) else np.asarray(values)


def by_head(x: np.ndarray, heads: int) -> np.ndarray:
    """[rows, width] → [heads, rows, width / heads]."""
    return x.reshape(len(x), heads, -1).swapaxes(0, 1)


def softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def picture(x: np.ndarray) -> np.ndarray:
    """Every number as a shade. A few huge ones must not turn all the others pale."""
    darkest = np.quantile(abs(x), 0.99) or 1
    return np.rint(127 * np.clip(x / darkest, -1, 1)).astype(np.int8)


def require_equal(result: np.ndarray, total: np.ndarray, name: str) -> None:
    rounding = 2e-4 * abs(result).max(-1, keepdims=True) + 1e-5
    if result.shape != total.shape or not (abs(result - total) <= rounding).all():
        raise Unexplained(name)


class Sums:
    """Each method takes a module and its input, and returns its output and its part of the page."""

    def __init__(self, model: nn.Module, seen: dict[str, list[Any]]) -> None:
        self.seen = {name: list(calls) for name, calls in seen.items()}
        # `watch` gives a shared module the first of its names.
        self.names = {id(part): name for name, part in reversed(list(walk(model)))}

    def taken(self, module: Any, suffix: str = "") -> np.ndarray:
        """The output of the module's next call."""
        if not (calls := self.seen.get(self.names[id(module)] + suffix)):
            raise Unexplained(self.names[id(module)])
        return array(calls.pop(0))

    def output(self, module: Any, total: np.ndarray) -> np.ndarray:
        """The same with no batch axis, once it has proved equal to `total`."""
        result = self.taken(module)
        result = result[0] if result.ndim > total.ndim else result
        require_equal(result, total, self.names[id(module)])
        return result

    def require(self, module: Any, *kinds: type) -> None:
        if not isinstance(module, kinds):
            raise Unexplained(self.names.get(id(module), type(module).__name__))

    def embedding(self, table: Any, positions: Any, ids: list[int]) -> tuple[np.ndarray, Part]:
        self.require(table, nn.Embedding)
        rows = array(table.table)[ids]
        x = self.output(table, rows * table.scale)
        part = {"rows": rows[:, :SHOWN], "scale": table.scale, "scaled": x[:, :SHOWN]}
        part["picture"] = picture(x)
        if positions:
            added = array(positions(Tensor(np.zeros_like(x)[None]).to(table.table.device)))[0]
            x = self.output(positions, x + added)
            part["positions"] = {
                "added": added[:, :SHOWN],
                "picture": picture(added),
                "areWaves": isinstance(positions, nn.SinusoidalPositions),
            }
        return x, part | {"y": x[:, :SHOWN]}

    def linear(self, module: Any, x: np.ndarray, heads: int = 1) -> tuple[np.ndarray, Part]:
        self.require(module, nn.Linear)
        weight = array(module.weight)
        terms = {"rest": x[:, SHOWN:] @ weight[SHOWN:]}
        if module.bias is not None:
            terms["bias"] = array(module.bias)[None]
        if module.adapter:
            terms["adapter"] = self.taken(module.adapter).reshape(len(x), -1)
        y = self.output(module, x[:, :SHOWN] @ weight[:SHOWN] + sum(terms.values()))
        whole = terms | {"weight": weight[:SHOWN], "y": y}
        part: Part = {name: by_head(each, heads)[..., :SHOWN] for name, each in whole.items()}
        return y, part | {"x": x[:, :SHOWN], "inputs": len(weight), "outputs": y.shape[1] // heads}

    def norm(self, module: Any, x: np.ndarray) -> tuple[np.ndarray, Part]:
        self.require(module, nn.LayerNorm, nn.RMSNorm)
        gain, centres = array(module.gain), isinstance(module, nn.LayerNorm)
        mean, bias = x.mean(1, keepdims=True) * centres, array(module.bias) if centres else 0 * gain
        squares = (x - mean) ** 2
        spread = np.sqrt(squares.mean(1, keepdims=True) + module.epsilon)
        y = self.output(module, (x - mean) / spread * gain + bias)
        return y, {
            "x": x[:, :SHOWN],
            "centres": centres,
            "mean": mean[:, 0],
            "rest": x[:, SHOWN:].sum(1),
            "spread": spread[:, 0],
            "restOfSquares": squares[:, SHOWN:].sum(1),
            "epsilon": module.epsilon,
            "gain": gain[:SHOWN],
            "bias": bias[:SHOWN],
            "y": y[:, :SHOWN],
        }

    def rotation(self, module: Any, x: np.ndarray) -> tuple[np.ndarray, Part]:
        self.require(module, nn.RotaryPositions)
        width = module.d_key
        angles = np.tile(rotary_angles(len(x), width, module.base, module.scaling), 2)
        heads = by_head(x, x.shape[1] // width)
        partners = np.concatenate([-heads[..., width // 2 :], heads[..., : width // 2]], -1)
        turned = heads * np.cos(angles) + partners * np.sin(angles)
        y = self.output(module, np.hstack(list(turned)))
        whole = {"angles": angles, "partners": partners, "y": by_head(y, len(heads))}
        return y, {name: each[..., :SHOWN] for name, each in whole.items()}

    def attention(
        self, module: Any, x: np.ndarray, context: np.ndarray, is_masked: bool
    ) -> tuple[np.ndarray, Part]:
        self.require(module, nn.SelfAttention, nn.CrossAttention)
        heads, shared = module.heads, module.kv_heads
        part: Part = {"heads": heads, "group": heads // shared, "scale": module.scale}
        q, part["query"] = self.linear(module.query, x, heads)
        k, part["key"] = self.linear(module.key, context, shared)
        v, part["value"] = self.linear(module.value, context, shared)
        if rotary := getattr(module, "rotary", None):
            q, part["turnedQuery"] = self.rotation(rotary, q)
            k, part["turnedKey"] = self.rotation(rotary, k)
        q = by_head(q, heads)
        k, v = (by_head(each, shared).repeat(part["group"], 0) for each in (k, v))
        part["rest"] = q[..., SHOWN:] @ k[..., SHOWN:].swapaxes(1, 2)
        scores = q @ k.swapaxes(1, 2) * module.scale
        if relative := getattr(module, "relative", None):
            part["bias"] = np.broadcast_to(self.taken(relative), (1, *scores.shape))[0]
            scores = scores + part["bias"]
        allowed = np.tri(len(x), len(context), dtype=bool) | (not is_masked)
        weights = self.taken(module, f".{WEIGHTS}")[0]
        require_equal(weights, softmax(np.where(allowed, scores, -np.inf)), self.names[id(module)])
        averages = weights @ v
        y, part["output"] = self.linear(module.output, np.hstack(list(averages)))
        part |= {"scores": scores, "weights": weights, "averages": averages[..., :SHOWN]}
        return self.output(module, y), part

    def feed_forward(self, module: Any, x: np.ndarray) -> tuple[np.ndarray, Part]:
        if isinstance(module, nn.MixtureOfExperts):
            return self.experts(module, x)
        self.require(module, nn.FeedForward)
        known = (name for name, each in ACTIVATIONS.items() if each is module.activation)
        part: Part = {"activation": next(known, "own")}
        wide, part["expand"] = self.linear(module.expand, x)
        unbent = wide
        if module.gate:
            unbent, part["gate"] = self.linear(module.gate, x)
        bent = array(module.activation(Tensor(unbent)))
        hidden = bent * wide if module.gate else bent
        y, part["contract"] = self.linear(module.contract, hidden)
        part |= {"bent": bent[:, :SHOWN], "picture": picture(hidden)}
        return self.output(module, y), part

    def experts(self, module: Any, x: np.ndarray) -> tuple[np.ndarray, Part]:
        # With one "head" for each expert, all of their scores are kept.
        scores, router = self.linear(module.router, x, len(module.experts))
        gates = self.taken(module, f".{WEIGHTS}")
        chosen = highest(scores, module.chosen)
        rivals = np.where(chosen | module.switch, scores, -np.inf)
        require_equal(gates, softmax(rivals), self.names[id(module)])
        gates = gates * chosen
        answers = np.zeros((len(module.experts), *x.shape), x.dtype)
        for answer, expert, rows in zip(answers, module.experts, chosen.T, strict=True):
            if rows.any():
                answer[rows] = self.taken(expert)
        y = self.output(module, np.einsum("te,etd->td", gates, answers))
        part = {"router": router, "chosen": chosen, "gates": gates, "y": y[:, :SHOWN]}
        return y, part | {"answers": answers[..., :SHOWN]}

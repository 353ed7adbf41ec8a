"""A whole Transformer in NumPy, which lessons.rebuild joins from the workshop.

To translate:  python transformer.py translate "A dog runs on the beach." --model minitfm/bundled
To train:      minitfm data toy --split-to data/toy, and then python transformer.py train data/toy
"""

# fmt: off
import argparse
import numpy as np
import re
from functools import partial
from pathlib import Path
from safetensors.numpy import load_file
from sentencepiece import SentencePieceProcessor


# Stage 1: a tensor that remembers how it was made, and the chain rule.

class Tensor:
    """An array, the tensors that it was made from, and a rule from its gradient to theirs."""

    def __init__(self, data, inputs=(), rule=lambda dy: ()):
        assert all(isinstance(x, Tensor) for x in inputs), "wrap a plain array: Tensor(array)"
        self.data, self.inputs, self.rule = np.asarray(data, float), inputs, rule
        self.shape, self.grad = self.data.shape, None

    def __add__(self, other):
        return add(self, other)

    def __mul__(self, other):
        return multiply(self, other)

    def __matmul__(self, other):
        return matmul(self, other)

def total(x: Tensor) -> Tensor:
    """The sum of all the elements. Each counts once, so each gets the whole of dy."""
    return Tensor(x.data.sum(), (x,), lambda dy: (np.full(x.shape, dy),))

def unbroadcast(dy: np.ndarray, shape: tuple) -> np.ndarray:
    """The gradient of an array of this shape, which was broadcast to the shape of dy."""
    dy = dy.sum(tuple(range(dy.ndim - len(shape))))  # the axes that were added in front
    return dy.sum(tuple(axis for axis, size in enumerate(shape) if size == 1), keepdims=True)

def add(a: Tensor, b: Tensor) -> Tensor:
    """a + b, with broadcasting."""

    def rule(dy):
        return unbroadcast(dy, a.shape), unbroadcast(dy, b.shape)

    return Tensor(a.data + b.data, (a, b), rule)

def multiply(a: Tensor, b: Tensor) -> Tensor:
    """a · b, element by element, with broadcasting."""

    def rule(dy):
        return unbroadcast(dy * b.data, a.shape), unbroadcast(dy * a.data, b.shape)

    return Tensor(a.data * b.data, (a, b), rule)

def matmul(a: Tensor, b: Tensor) -> Tensor:
    """[..., i, k] @ [..., k, j] → [..., i, j]. The leading axes broadcast."""

    def rule(dy):
        da, db = dy @ b.data.swapaxes(-1, -2), a.data.swapaxes(-1, -2) @ dy
        return unbroadcast(da, a.shape), unbroadcast(db, b.shape)

    return Tensor(a.data @ b.data, (a, b), rule)

def reshape(x: Tensor, shape: tuple) -> Tensor:
    """The same numbers in another shape."""
    return Tensor(x.data.reshape(shape), (x,), lambda dy: (dy.reshape(x.shape),))

def swap(x: Tensor, i: int, j: int) -> Tensor:
    """x with its axes i and j exchanged."""
    return Tensor(x.data.swapaxes(i, j), (x,), lambda dy: (dy.swapaxes(i, j),))

def backward(loss: Tensor) -> None:
    """Sets the .grad of the loss, which is one number, and of every tensor behind it."""
    order = history(loss, {})
    for tensor in order:
        tensor.grad = np.zeros(tensor.shape)
    loss.grad += 1
    for tensor in reversed(order):  # by its turn, every use of it has reported
        for x, dx in zip(tensor.inputs, tensor.rule(tensor.grad), strict=True):
            x.grad += dx

def history(tensor: Tensor, found: dict) -> dict:
    """The tensor and all behind it, each after its own inputs. The dict is an ordered set."""
    if tensor not in found:
        for x in tensor.inputs:
            history(x, found)
        found[tensor] = None
    return found


# Stage 2: a gradient checker, which trusts nothing but the forward pass.

def numerical_gradient(f, x: np.ndarray, delta: float = 1e-5) -> np.ndarray:
    """The gradient of f at x by central differences. f takes an array and returns a number."""
    dx = np.zeros(x.shape)
    for index in np.ndindex(x.shape):
        nudge = np.zeros(x.shape)
        nudge[index] = delta
        dx[index] = (f(x + nudge) - f(x - nudge)) / (2 * delta)
    return dx

def gradient_error(op, x: np.ndarray) -> float:
    """The largest gap between the two gradients of `op`, a function from one Tensor to another."""
    leaf = Tensor(x)
    y = op(leaf)
    dy = np.random.default_rng(0).normal(size=y.shape)  # a plain sum would hide many mistakes
    backward(total(y * Tensor(dy)))
    measured = numerical_gradient(lambda x: (op(Tensor(x)).data * dy).sum(), x)
    return np.abs(leaf.grad - measured).max()


# Stage 3: from scores to probabilities, and from those to the loss.

PAD, START, END = 0, 2, 3  # the ids that fill out a sentence, begin one, and end one

def log_softmax(z: np.ndarray) -> np.ndarray:
    """ln p = z − ln Σ exp(z) over the last axis, for a plain array. It never overflows."""
    z = z - z.max(-1, keepdims=True)
    return z - np.log(np.exp(z).sum(-1, keepdims=True))

def softmax(z: Tensor) -> Tensor:
    """p = exp(z) / Σ exp(z) over the last axis."""
    p = np.exp(log_softmax(z.data))
    return Tensor(p, (z,), lambda dp: (p * (dp - (p * dp).sum(-1, keepdims=True)),))

def cross_entropy(logits: Tensor, targets: np.ndarray) -> Tensor:
    """The mean of −ln p[target] over the targets that are not PAD: [..., vocab], [...] → []."""
    log_p, one_hot = log_softmax(logits.data), targets[..., None] == np.arange(logits.shape[-1])
    real = targets[..., None] != PAD
    loss = -log_p[one_hot & real].mean()
    return Tensor(loss, (logits,), lambda dy: (dy * (np.exp(log_p) - one_hot) * real / real.sum(),))


# Stage 4: a linear layer, and one head of attention.

def linear(x: Tensor, w: dict) -> Tensor:
    """xW + b, for W = w["weight"] and b = w["bias"]: [..., inputs] → [..., outputs]."""
    return x @ w["weight"] + w["bias"]

def attention(q: Tensor, k: Tensor, v: Tensor, mask: np.ndarray | bool = True) -> Tensor:
    """softmax(QKᵀ / √d_k) V, where a query sees only the keys for which the mask is True.

    [..., queries, d_k], [..., keys, d_k], [..., keys, d_v] → [..., queries, d_v]
    """
    scores = q @ swap(k, -1, -2) * Tensor(q.shape[-1] ** -0.5)
    return softmax(scores + Tensor(np.where(mask, 0, -np.inf))) @ v


# Stage 5: the two masks, and several heads at once.

HEADS = 4  # as the bundled model has

def part(w: dict, name: str) -> dict:
    """One part's own weights: part({"query.bias": b, "key.bias": c}, "query") is {"bias": b}."""
    assert any(key.startswith(f"{name}.") for key in w), f"there is no part {name!r} in {list(w)}"
    return {key.removeprefix(f"{name}."): w[key] for key in w if key.startswith(f"{name}.")}

def padding_mask(ids: np.ndarray) -> np.ndarray:
    """True for the keys that are real tokens: [batch, keys] → [batch, 1, 1, keys]."""
    return (ids != PAD)[:, None, None, :]

def causal_mask(time: int) -> np.ndarray:
    """True where the key does not come after the query: [time, time]."""
    return np.arange(time) <= np.arange(time)[:, None]

def split_heads(x: Tensor) -> Tensor:
    """[batch, time, d] → [batch, HEADS, time, d / HEADS]. Head 0 gets the first columns."""
    batch, time, d = x.shape
    return swap(reshape(x, (batch, time, HEADS, d // HEADS)), 1, 2)

def merge_heads(x: Tensor) -> Tensor:
    """[batch, HEADS, time, d / HEADS] → [batch, time, d], which undoes split_heads."""
    batch, heads, time, width = x.shape
    return reshape(swap(x, 1, 2), (batch, time, heads * width))

def attend(q: Tensor, k: Tensor, v: Tensor, w: dict, mask=True) -> Tensor:
    """Attention in every head, and then the layer "output". All are [batch, time, d]."""
    y = attention(split_heads(q), split_heads(k), split_heads(v), mask)
    return linear(merge_heads(y), part(w, "output"))

def multi_head_attention(x: Tensor, context: Tensor, w: dict, mask=True) -> Tensor:
    """x reads the context, by the linear layers "query", "key", "value" and "output" of w."""
    k, v = linear(context, part(w, "key")), linear(context, part(w, "value"))
    return attend(linear(x, part(w, "query")), k, v, w, mask)


# Stage 6: vectors that say which token this is, and where it stands.

def lookup(table: Tensor, ids: np.ndarray) -> Tensor:
    """Each id's row of the table: [vocab, d], [batch, time] → [batch, time, d]."""

    def rule(dy):
        dtable = np.zeros(table.shape)
        np.add.at(dtable, ids, dy)  # unlike +=, it adds again when an id comes again
        return (dtable,)

    return Tensor(table.data[ids], (table,), rule)

def sinusoids(positions: np.ndarray, d: int) -> np.ndarray:
    """Column 2r is sin(position / 10000^(2r/d)), and 2r + 1 its cosine: [time] → [time, d]."""
    column = np.arange(d)
    angles = positions[:, None] / 10000 ** (column // 2 * 2 / d)
    return np.where(column % 2 == 0, np.sin(angles), np.cos(angles))

def embed(table: Tensor, ids: np.ndarray, start: int = 0) -> Tensor:
    """The rows times √d, plus the sinusoids. The first token is at position `start`."""
    d, positions = table.shape[1], start + np.arange(ids.shape[1])
    return lookup(table, ids) * Tensor(np.sqrt(d)) + Tensor(sinusoids(positions, d))


# Stage 7: the feed-forward layer, and Add & Norm.

def relu(x: Tensor) -> Tensor:
    """max(0, x), element by element."""
    return Tensor(np.maximum(x.data, 0), (x,), lambda dy: (dy * (x.data > 0),))

def feed_forward(x: Tensor, w: dict) -> Tensor:
    """The linear layer "expand", then ReLU, then the linear layer "contract"."""
    return linear(relu(linear(x, part(w, "expand"))), part(w, "contract"))

def normalise(x: Tensor) -> Tensor:
    """(x − μ) / σ over the last axis, where σ = √(variance + 0.00001)."""
    sigma = np.sqrt(x.data.var(-1, keepdims=True) + 1e-5)
    y = (x.data - x.data.mean(-1, keepdims=True)) / sigma

    def rule(dy):
        return ((dy - dy.mean(-1, keepdims=True) - y * (dy * y).mean(-1, keepdims=True)) / sigma,)

    return Tensor(y, (x,), rule)

def add_and_norm(x: Tensor, update: Tensor, w: dict) -> Tensor:
    """LayerNorm(x + update), with the gain w["norm.gain"] and the bias w["norm.bias"]."""
    return normalise(x + update) * w["norm.gain"] + w["norm.bias"]


# Stage 8: the encoder and the decoder.

def layers_of(weights: dict, stack: str) -> list[dict]:
    """The weights of each layer of the "encoder" or the "decoder", from the first to the last."""
    count = len({name.split(".")[0] for name in part(weights, stack)})
    return [part(weights, f"{stack}.{number}") for number in range(count)]

def encoder_layer(x: Tensor, w: dict, mask: np.ndarray) -> Tensor:
    """Self-attention, then the feed-forward layer, each followed by its Add & Norm."""
    update = multi_head_attention(x, x, part(w, "self_attention"), mask)
    x = add_and_norm(x, update, part(w, "residuals.0"))
    return add_and_norm(x, feed_forward(x, part(w, "feed_forward")), part(w, "residuals.1"))

def decoder_layer(x: Tensor, memory: Tensor, w: dict, memory_mask: np.ndarray) -> Tensor:
    """Causal self-attention, attention to the memory, and the feed-forward layer, likewise."""
    update = multi_head_attention(x, x, part(w, "self_attention"), causal_mask(x.shape[1]))
    x = add_and_norm(x, update, part(w, "residuals.0"))
    update = multi_head_attention(x, memory, part(w, "cross_attention"), memory_mask)
    x = add_and_norm(x, update, part(w, "residuals.1"))
    return add_and_norm(x, feed_forward(x, part(w, "feed_forward")), part(w, "residuals.2"))

def encode(weights: dict, source: np.ndarray) -> Tensor:
    """The memory: [batch, source time] → [batch, source time, d]."""
    x = embed(weights["embedding.table"], source)
    for w in layers_of(weights, "encoder"):
        x = encoder_layer(x, w, padding_mask(source))
    return x

def decode(weights: dict, target: np.ndarray, memory: Tensor, memory_mask: np.ndarray) -> Tensor:
    """Logits for the token after each of the target's: [batch, time] → [batch, time, vocab]."""
    x = embed(weights["embedding.table"], target)
    for w in layers_of(weights, "decoder"):
        x = decoder_layer(x, memory, w, memory_mask)
    return x @ swap(weights["embedding.table"], 0, 1)

def loss_of(weights: dict, source: np.ndarray, target: np.ndarray) -> Tensor:
    """The loss with teacher forcing. A row of `target` is START, tokens, END, and any PAD."""
    logits = decode(weights, target[:, :-1], encode(weights, source), padding_mask(source))
    return cross_entropy(logits, target[:, 1:])


# Stage 9: greedy search, with the weights of a trained model.

def load_weights(file: Path) -> dict:
    """A Tensor for each array of a .safetensors file, under the same name."""
    return {name: Tensor(array) for name, array in load_file(file).items()}

def greedy(weights: dict, sentence: list[int], limit: int = 50) -> list[int]:
    """The translation, of at most `limit` ids. Neither it nor the sentence has START or END."""
    source, written = np.array([[*sentence, END]]), [START]
    memory = encode(weights, source)
    for _ in range(limit):
        logits = decode(weights, np.array([written]), memory, padding_mask(source))
        token = int(logits.data[0, -1].argmax())
        if token == END:
            break
        written.append(token)
    return written[1:]


# Stage 10: random weights, Adam, and the loop that makes a translator of them.

def new_weights(rng, vocab_size: int, d: int = 64, d_ff: int = 128, layers: int = 2) -> dict:
    """An untrained model, with the same names as the bundled one has."""
    arrays, linears = {"embedding.table": rng.normal(0, d**-0.5, (vocab_size, d))}, {}
    for stack, kinds in {"encoder": ["self"], "decoder": ["self", "cross"]}.items():
        for at in (f"{stack}.{number}" for number in range(layers)):
            for name in ("query", "key", "value", "output"):
                linears |= {f"{at}.{kind}_attention.{name}": (d, d) for kind in kinds}
            linears[f"{at}.feed_forward.expand"] = d, d_ff
            linears[f"{at}.feed_forward.contract"] = d_ff, d
            for norm in (f"{at}.residuals.{number}.norm" for number in range(len(kinds) + 1)):
                arrays |= {f"{norm}.gain": np.ones(d), f"{norm}.bias": np.zeros(d)}
    for name, (inputs, outputs) in linears.items():
        arrays[f"{name}.weight"] = rng.uniform(-1, 1, (inputs, outputs)) / np.sqrt(inputs)
        arrays[f"{name}.bias"] = np.zeros(outputs)
    return {name: Tensor(array) for name, array in arrays.items()}

def batch_of(pairs: list[tuple[list[int], list[int]]]) -> tuple[np.ndarray, np.ndarray]:
    """Sources with END, and targets between START and END. PAD fills out the shorter rows."""

    def padded(rows):
        return np.array([row + [PAD] * (max(map(len, rows)) - len(row)) for row in rows])

    return padded([[*s, END] for s, _ in pairs]), padded([[START, *t, END] for _, t in pairs])

def learning_rate(t: int, steps: int, peak: float) -> float:
    """A straight rise from 0 at t = 0 to the peak at steps / 5, and a fall to 0 at `steps`."""
    warm_up = steps / 5
    return peak * min(t / warm_up, (steps - t) / (steps - warm_up))

def adam_step(weights: dict, state: dict, t: int, rate: float) -> None:
    """Step t = 1, 2, ... for every weight. `state` begins empty, and keeps the running means."""
    beta1, beta2, epsilon = 0.9, 0.98, 1e-9
    for name, w in weights.items():
        m, u = state.get(name, (0, 0))
        m, u = beta1 * m + (1 - beta1) * w.grad, beta2 * u + (1 - beta2) * w.grad**2
        w.data = w.data - rate * m / (1 - beta1**t) / (np.sqrt(u / (1 - beta2**t)) + epsilon)
        state[name] = m, u

def train(weights: dict, next_pairs, steps: int, peak: float) -> list[float]:
    """Takes each step on the pairs that next_pairs() returns. Returns the loss of every step."""
    state, losses = {}, []
    for t in range(1, steps + 1):
        loss = loss_of(weights, *batch_of(next_pairs()))
        backward(loss)
        adam_step(weights, state, t, learning_rate(t, steps, peak))
        losses.append(float(loss.data))
    return losses


# Stage 11: a cache of keys and values, and beam search.

def new_cache(weights: dict, sentence: list[int]) -> list[tuple]:
    """For each decoder layer, four arrays [1, time, d]: its own keys and values, of which there
    are none yet, and then the keys and values of the memory."""
    memory, cache = encode(weights, np.array([[*sentence, END]])), []
    for w in layers_of(weights, "decoder"):
        k, v = (linear(memory, part(w, f"cross_attention.{n}")).data for n in ("key", "value"))
        cache.append((k[:, :0], v[:, :0], k, v))
    return cache

def cached_step(weights: dict, tokens: np.ndarray, cache: list) -> tuple[np.ndarray, list]:
    """Reads one more token for each row. Returns ln p(next), [rows, vocab], and a new cache."""
    table, new = weights["embedding.table"], []
    x = embed(table, tokens[:, None], start=cache[0][0].shape[1])
    for w, (keys, values, *memory) in zip(layers_of(weights, "decoder"), cache, strict=True):
        own, cross = part(w, "self_attention"), part(w, "cross_attention")
        q, k, v = (linear(x, part(own, name)) for name in ("query", "key", "value"))
        keys, values = np.hstack([keys, k.data]), np.hstack([values, v.data])
        x = add_and_norm(x, attend(q, Tensor(keys), Tensor(values), own), part(w, "residuals.0"))
        update = attend(linear(x, part(cross, "query")), *map(Tensor, memory), cross)
        x = add_and_norm(x, update, part(w, "residuals.1"))
        x = add_and_norm(x, feed_forward(x, part(w, "feed_forward")), part(w, "residuals.2"))
        new.append((keys, values, *memory))
    return log_softmax(x.data[:, 0] @ table.data.T), new

def beam_search(step, cache: list, beam: int, alpha: float, limit: int = 50) -> list[int]:
    """The ids of the best ending, without START or END. step(tokens, cache) is cached_step."""
    prefixes, log_p, endings = np.array([[START]]), np.zeros(1), []
    for length in range(1, limit + 1):
        next_log_p, cache = step(prefixes[:, -1], cache)
        extended = log_p[:, None] + next_log_p  # every prefix, with every token
        parents, tokens = np.unravel_index(np.argsort(-extended, None)[:beam], extended.shape)
        prefixes, log_p = np.column_stack([prefixes[parents], tokens]), extended[parents, tokens]

        ended, penalty = (tokens == END) | (length == limit), ((5 + length) / 6) ** alpha
        endings += zip(log_p[ended] / penalty, prefixes[ended, 1:].tolist(), strict=True)
        if ended.all():
            break
        prefixes, log_p = prefixes[~ended], log_p[~ended]
        cache = [tuple(array[parents[~ended]] for array in layer) for layer in cache]
    return [token for token in max(endings)[1] if token != END]


# The two finishing lines: translate with trained weights, and train a translator from nothing.

def translate(text: str, folder: Path, beam: int) -> str:
    weights = load_weights(folder / "model.safetensors")
    tokenizer = SentencePieceProcessor(model_proto=(folder / "tokenizer.model").read_bytes())
    sentence = tokenizer.encode(text.lower() if text.isupper() else text)  # it knows no CAPITALS
    limit, step = 50 + len(sentence), partial(cached_step, weights)
    if beam == 1:
        return tokenizer.decode(greedy(weights, sentence, limit))
    return tokenizer.decode(beam_search(step, new_cache(weights, sentence), beam, 1.1, limit))

def train_from_nothing(folder: Path, steps: int, seed: int) -> None:
    rng, ids = np.random.default_rng(seed), {}

    def read(name):  # every word and every mark is a token, and a new one gets the next id
        lines = (folder / name).read_text("utf-8-sig").splitlines()
        words = (re.findall(r"\w+|\S", line) for line in lines)
        return [[ids.setdefault(word, END + 1 + len(ids)) for word in line] for line in words]

    en, de, test_en, test_de = map(read, ["train.en", "train.de", "test.en", "test.de"])
    if not (0 < len(en) == len(de) and 0 < len(test_en) == len(test_de)):
        raise SystemExit(f"Each .en file in {folder} needs lines, and as many as its .de file has.")
    pairs, tests = list(zip(en, de, strict=True)), list(zip(test_en, test_de, strict=True))
    weights = new_weights(rng, END + 1 + len(ids))

    def next_pairs():
        print(end=".", flush=True)
        return [pairs[i] for i in rng.choice(len(pairs), 32)]

    print(f"Training on {len(pairs):,} pairs, with a dot for each of {steps} steps.")
    losses = train(weights, next_pairs, steps, 4e-3)
    print("\nThe loss went", ", ".join(f"{loss:.3f}" for loss in losses[:: steps // 6 or 1]))
    right = np.mean([greedy(weights, source) == target for source, target in tests])
    print(f"{right:.1%} of {len(tests)} unseen sentences are translated exactly.")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["translate", "train"])
    parser.add_argument("what", help="an English sentence, or a folder with train.en and the rest")
    parser.add_argument("--model", type=Path, default="minitfm/bundled", metavar="FOLDER")
    parser.add_argument("--beam", type=int, default=1, choices=range(1, 101), metavar="1..100")
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    try:
        if given.job == "translate":
            print(translate(given.what, given.model, given.beam))
        else:
            train_from_nothing(Path(given.what), given.steps, given.seed)
    except NotImplementedError:
        parser.error("a stage is not written yet. See: python -m lessons.check workshop")
    except (OSError, UnicodeError) as error:
        parser.error(f"{error}. Run this in minitfm's folder, after `minitfm data toy --split-to`.")

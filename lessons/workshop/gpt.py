"""A GPT, its tuning and its rewards, which lessons.rebuild joins from the workshop.

To write as GPT-2:       python gpt.py write "The Transformer is"
To pretrain and tune:    python gpt.py assistant
To learn from rewards:   python gpt.py rewards
"""

# fmt: off
import argparse
import itertools
import numpy as np
import re
import traceback
import unicodedata
from collections import Counter
from itertools import pairwise
from pathlib import Path
from safetensors.numpy import load_file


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


# From stage 3.

def log_softmax(z: np.ndarray) -> np.ndarray:
    """ln p = z − ln Σ exp(z) over the last axis, for a plain array. It never overflows."""
    z = z - z.max(-1, keepdims=True)
    return z - np.log(np.exp(z).sum(-1, keepdims=True))

def softmax(z: Tensor) -> Tensor:
    """p = exp(z) / Σ exp(z) over the last axis."""
    p = np.exp(log_softmax(z.data))
    return Tensor(p, (z,), lambda dp: (p * (dp - (p * dp).sum(-1, keepdims=True)),))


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


# From stage 5.

HEADS = 4  # as the bundled model has

def part(w: dict, name: str) -> dict:
    """One part's own weights: part({"query.bias": b, "key.bias": c}, "query") is {"bias": b}."""
    assert any(key.startswith(f"{name}.") for key in w), f"there is no part {name!r} in {list(w)}"
    return {key.removeprefix(f"{name}."): w[key] for key in w if key.startswith(f"{name}.")}

def causal_mask(time: int) -> np.ndarray:
    """True where the key does not come after the query: [time, time]."""
    return np.arange(time) <= np.arange(time)[:, None]


# From stage 6.

def lookup(table: Tensor, ids: np.ndarray) -> Tensor:
    """Each id's row of the table: [vocab, d], [batch, time] → [batch, time, d]."""

    def rule(dy):
        dtable = np.zeros(table.shape)
        np.add.at(dtable, ids, dy)  # unlike +=, it adds again when an id comes again
        return (dtable,)

    return Tensor(table.data[ids], (table,), rule)


# From stage 7.

def normalise(x: Tensor) -> Tensor:
    """(x − μ) / σ over the last axis, where σ = √(variance + 0.00001)."""
    sigma = np.sqrt(x.data.var(-1, keepdims=True) + 1e-5)
    y = (x.data - x.data.mean(-1, keepdims=True)) / sigma

    def rule(dy):
        return ((dy - dy.mean(-1, keepdims=True) - y * (dy * y).mean(-1, keepdims=True)) / sigma,)

    return Tensor(y, (x,), rule)


# From stage 8.

def layers_of(weights: dict, stack: str) -> list[dict]:
    """The weights of each layer of the "encoder" or the "decoder", from the first to the last."""
    count = len({name.split(".")[0] for name in part(weights, stack)})
    return [part(weights, f"{stack}.{number}") for number in range(count)]


# From stage 10.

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


# Stage 12: byte-level BPE, which can spell any text.

# The first 256 tokens, in GPT-2's order: the bytes that can be printed, and then the others.
PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
BYTES = [bytes([byte]) for byte in PRINTABLE + sorted(set(range(256)) - set(PRINTABLE))]
# An ending such as 's; or letters, digits or marks with the space before them; or white space.
WORD = re.compile(r"(?a)'(?:[stmd]|re|ve|ll)| ?[a-zA-Z]+| ?\d+| ?[^\sa-zA-Z\d]+|\s+(?!\S)|\s+")

def words_of(text: str) -> list[list[bytes]]:
    """The text cut as GPT-2 cuts it, with each word as its bytes. No merge joins two words."""

    def stand_in(character):  # `re` cannot ask for any script's letters, so é is matched as a
        kind = unicodedata.category(character)[0]
        return {"L": "a", "N": "0"}.get(kind, "\t" if character.isspace() else "!")

    found = WORD.finditer("".join(c if c.isascii() else stand_in(c) for c in text))
    return [[bytes([byte]) for byte in text[word.start() : word.end()].encode()] for word in found]

def merged(word: list[bytes], pair: tuple[bytes, bytes]) -> list[bytes]:
    """The word with this pair of neighbours joined wherever it stands, from the left."""
    tokens = []
    for token in word:
        if tokens and (tokens[-1], token) == pair:
            token = tokens.pop() + token
        tokens.append(token)
    return tokens

def learn_merges(text: str, count: int) -> list[tuple[bytes, bytes]]:
    """Up to `count` merges, each of the commonest pair. Of equals, the one met first wins."""
    words, merges = words_of(text), []
    for _ in range(count):
        pairs = Counter(pair for word in words for pair in pairwise(word))
        if not pairs:
            break
        merges.append(max(pairs, key=pairs.get))
        words = [merged(word, merges[-1]) for word in words]
    return merges

def vocabulary(merges: list) -> list[bytes]:
    """Every token, in the order of their ids: BYTES, and then what each merge makes."""
    return BYTES + [left + right for left, right in merges]

def tokenize(text: str, merges: list) -> list[int]:
    """The ids of the text. In each word, the merges are made in the order of their learning."""
    ranks = {pair: rank for rank, pair in enumerate(merges)}
    id_of = {token: number for number, token in enumerate(vocabulary(merges))}
    ids = []
    for word in words_of(text):
        while possible := [pair for pair in pairwise(word) if pair in ranks]:
            word = merged(word, min(possible, key=ranks.get))
        ids += [id_of[token] for token in word]
    return ids

def detokenize(ids: list[int], merges: list) -> str:
    """The text again. Bytes that are no whole character, as a model may write, become �."""
    tokens = vocabulary(merges)
    return b"".join(tokens[number] for number in ids).decode(errors="replace")


# Stage 13: a GPT, which continues a text, and can hold GPT-2's weights.

# How GPT-2's file names the parts of a layer, and how we do. It keeps three more in attn.c_attn.
GPT2_PARTS = {"ln_1": "residuals.0.norm", "attn.c_proj": "self_attention.output"}
GPT2_PARTS |= {"ln_2": "residuals.1.norm", "mlp.c_fc": "feed_forward.expand"}
GPT2_PARTS |= {"mlp.c_proj": "feed_forward.contract"}

def new_gpt(rng, vocab_size: int, context: int, d: int = 64, layers: int = 2) -> dict:
    """An untrained model, for texts of up to `context` tokens."""
    sizes = {"embedding.table": vocab_size, "positions.table": context}
    arrays = {name: rng.normal(0, d**-0.5, (rows, d)) for name, rows in sizes.items()}
    linears = {f"self_attention.{name}": (d, d) for name in ("query", "key", "value", "output")}
    linears |= {"feed_forward.expand": (d, 2 * d), "feed_forward.contract": (2 * d, d)}
    norms = ["norm"]
    for at in (f"layers.{number}" for number in range(layers)):
        norms += [f"{at}.residuals.0.norm", f"{at}.residuals.1.norm"]
        for name, (inputs, outputs) in linears.items():
            arrays[f"{at}.{name}.weight"] = rng.uniform(-1, 1, (inputs, outputs)) / np.sqrt(inputs)
            arrays[f"{at}.{name}.bias"] = np.zeros(outputs)
    for norm in norms:
        arrays |= {f"{norm}.gain": np.ones(d), f"{norm}.bias": np.zeros(d)}
    return {name: Tensor(array) for name, array in arrays.items()}

def from_gpt2(arrays: dict) -> dict:
    """GPT-2's published arrays as Tensors, under the names that new_gpt uses."""
    ours = {"embedding.table": arrays["wte.weight"], "positions.table": arrays["wpe.weight"]}
    ours |= {"norm.gain": arrays["ln_f.weight"], "norm.bias": arrays["ln_f.bias"]}
    for number, theirs in enumerate(layers_of(arrays, "h")):
        for kind in ("weight", "bias"):
            layer = {name: theirs[f"{their}.{kind}"] for their, name in GPT2_PARTS.items()}
            qkv = np.split(theirs[f"attn.c_attn.{kind}"], 3, axis=-1)
            for name, array in zip(("query", "key", "value"), qkv, strict=True):
                layer[f"self_attention.{name}"] = array
            ours |= {f"layers.{number}.{name}.{kind}": array for name, array in layer.items()}
    return {name.replace("norm.weight", "norm.gain"): Tensor(array) for name, array in ours.items()}

def gelu(x: Tensor) -> Tensor:
    """x (1 + tanh u) / 2, where u = √(2/π) (x + 0.044715 x³). It is a smooth ReLU."""
    root, cubic, square = np.sqrt(2 / np.pi), 0.044715, x.data * x.data
    t = np.tanh(root * x.data * (1 + cubic * square))

    def rule(dy):
        du_dx = root * (1 + 3 * cubic * square)
        return (dy * (1 + t + x.data * (1 - t * t) * du_dx) / 2,)

    return Tensor(x.data * (1 + t) / 2, (x,), rule)

def layer_norm(x: Tensor, w: dict) -> Tensor:
    """With the gain w["norm.gain"] and the bias w["norm.bias"]."""
    return normalise(x) * w["norm.gain"] + w["norm.bias"]

def causal_attention(x: Tensor, w: dict, heads: int, past=None) -> tuple[Tensor, tuple]:
    """Self-attention for [batch, time, d], and the keys and values of all the tokens so far.

    Those are two plain arrays, [batch, tokens, d]. `past` is the pair from the last call, or None.
    """
    batch, time, d = x.shape
    q, k, v = (linear(x, part(w, name)) for name in ("query", "key", "value"))
    if past is not None:
        k, v = Tensor(np.hstack([past[0], k.data])), Tensor(np.hstack([past[1], v.data]))
    split = [swap(reshape(each, (batch, -1, heads, d // heads)), 1, 2) for each in (q, k, v)]
    y = attention(*split, causal_mask(k.shape[1])[-time:])  # the new tokens' rows are the last
    return linear(reshape(swap(y, 1, 2), x.shape), part(w, "output")), (k.data, v.data)

def gpt(weights: dict, ids: np.ndarray, heads: int = HEADS, cache=None) -> tuple[Tensor, list]:
    """Logits for the token after each, [batch, time] → [batch, time, vocab], and a new cache.

    A cache has each layer's `past`. With one, `ids` are the tokens that follow those in it.
    """
    start, table, new = cache[0][0].shape[1] if cache else 0, weights["embedding.table"], []
    x = lookup(table, ids) + lookup(weights["positions.table"], start + np.arange(ids.shape[1]))
    for number, w in enumerate(layers_of(weights, "layers")):
        read, past = layer_norm(x, part(w, "residuals.0")), cache[number] if cache else None
        update, present = causal_attention(read, part(w, "self_attention"), heads, past)
        x = x + update
        hidden = linear(layer_norm(x, part(w, "residuals.1")), part(w, "feed_forward.expand"))
        x = x + linear(gelu(hidden), part(w, "feed_forward.contract"))
        new.append(present)
    return layer_norm(x, weights) @ swap(table, 0, 1), new

def sample(logits: np.ndarray, temperature: float, rng) -> np.ndarray:
    """An id for each row, drawn from softmax(logits / temperature). At 0, it is the likeliest."""
    if temperature == 0:
        return logits.argmax(-1)
    return np.array([rng.choice(len(p), p=p) for p in np.exp(log_softmax(logits / temperature))])

def generate(weights: dict, ids: np.ndarray, count: int, temperature: float, rng, heads=HEADS):
    """Each row of ids with `count` more tokens: [batch, time] → [batch, time + count]."""
    unread, cache = ids, None
    for _ in range(count):
        logits, cache = gpt(weights, unread, heads, cache)
        unread = sample(logits.data[:, -1], temperature, rng)[:, None]
        ids = np.hstack([ids, unread])
    return ids


# Stage 14: instruction tuning, with a template, a loss on the answers alone, and LoRA.

def padded(rows: list[list]) -> np.ndarray:
    """Rows of different lengths as one array, filled out on the right with zeros."""
    return np.array([row + [0] * (max(map(len, rows)) - len(row)) for row in rows])

def template(instruction: str) -> str:
    """The prompt: "Q: ", the instruction, and then "A:" on a line of its own."""
    return f"Q: {instruction}\nA:"

def batch_of_chats(chats: list[tuple[str, str]], merges: list) -> tuple[np.ndarray, np.ndarray]:
    """The ids of each (instruction, answer), and a mask that is 1 where the assistant writes.

    It writes a space, the answer and a newline. Both arrays are padded.
    """
    ids, mask = [], []
    for instruction, answer in chats:
        prompt, written = tokenize(template(instruction), merges), tokenize(f" {answer}\n", merges)
        ids.append(prompt + written)
        mask.append([0] * len(prompt) + [1] * len(written))
    return padded(ids), padded(mask)

def log_probability(logits: Tensor, ids: np.ndarray) -> Tensor:
    """ln softmax(logits)[id] at each place: [..., vocab], [...] → [...]. No id is passed over."""
    log_p, one_hot = log_softmax(logits.data), ids[..., None] == np.arange(logits.shape[-1])

    def rule(dy):
        return (dy[..., None] * (one_hot - np.exp(log_p)),)

    return Tensor(log_p[one_hot].reshape(ids.shape), (logits,), rule)

def masked_loss(weights: dict, ids: np.ndarray, mask: np.ndarray) -> Tensor:
    """The mean of −ln p(token | those before it), over the tokens whose mask is 1."""
    logits, _ = gpt(weights, ids[:, :-1])
    scored = mask[:, 1:]  # nothing predicts the first token
    return total(log_probability(logits, ids[:, 1:]) * Tensor(-scored / scored.sum()))

def new_adapters(weights: dict, rank: int, rng) -> dict:
    """For each matrix NAME that ends in ".weight", two Tensors: NAME.down and NAME.up."""
    adapters = {}
    for name in (name for name in weights if name.endswith(".weight")):
        inputs, outputs = weights[name].shape
        adapters[f"{name}.down"] = Tensor(rng.normal(size=(inputs, rank)) / np.sqrt(inputs))
        adapters[f"{name}.up"] = Tensor(np.zeros((rank, outputs)))
    return adapters

def adapted(weights: dict, adapters: dict) -> dict:
    """The same model, with W + down @ up in place of each matrix W that has an adapter."""
    return {
        name: w + adapters[f"{name}.down"] @ adapters[f"{name}.up"]
        if f"{name}.up" in adapters
        else w
        for name, w in weights.items()
    }

def fit(tensors: dict, next_loss, steps: int, peak: float) -> None:
    """Stage 10's loop, for any loss. Only these tensors are changed."""
    state = {}
    for t in range(1, steps + 1):
        backward(next_loss())
        adam_step(tensors, state, t, learning_rate(t, steps, peak))

def reply(weights: dict, instruction: str, merges: list, count: int) -> str:
    """The likeliest answer, of at most `count` tokens, without its first space or its newline."""
    prompt = tokenize(template(instruction), merges)
    (ids,) = generate(weights, np.array([prompt]), count, 0, None)
    return detokenize(ids[len(prompt) :], merges).partition("\n")[0].removeprefix(" ")


# Stage 15: learning from rewards, by the policy gradient with a baseline from each group.

NEWLINE = BYTES.index(b"\n")  # the id that ends an answer

def answer_mask(ids: np.ndarray, start: int) -> np.ndarray:
    """1 for each row's answer, from place `start` up to and with the next NEWLINE, and else 0."""
    is_written = np.arange(ids.shape[1]) >= start
    ends = (ids == NEWLINE) & is_written
    return (is_written & (ends.cumsum(1) == ends)).astype(int)  # no end lies before this place

def advantages(rewards: np.ndarray) -> np.ndarray:
    """How far each reward is above the mean of its own group. Both are [prompts, group]."""
    return rewards - rewards.mean(1, keepdims=True)

def policy_loss(weights: dict, ids: np.ndarray, mask: np.ndarray, advantage: np.ndarray) -> Tensor:
    """The mean over the rows of −advantage · ln p(the row's answer). `advantage` is [rows]."""
    logits, _ = gpt(weights, ids[:, :-1])
    scale = -advantage[:, None] * mask[:, 1:] / len(ids)
    return total(log_probability(logits, ids[:, 1:]) * Tensor(scale))

def loss_from_rewards(weights: dict, prompts: np.ndarray, reward, group: int, count: int, rng):
    """Samples `group` answers of up to `count` tokens to each prompt, and returns their loss.

    reward(prompt, answer) marks one. Both are lists of ids, and an answer keeps its NEWLINE.
    """
    start = prompts.shape[1]
    ids = generate(weights, np.repeat(prompts, group, axis=0), count, 1, rng)
    mask = answer_mask(ids, start)
    rows = zip(ids, mask == 1, strict=True)
    rewards = np.array([reward(row[:start].tolist(), row[own].tolist()) for row, own in rows])
    return policy_loss(weights, ids, mask, advantages(rewards.reshape(-1, group)).ravel())


# Four finishing lines: GPT-2's ids, GPT-2's writing, an assistant, and learning from rewards.

# A synthetic world. For each kind of fact: how it is told, what it may be, and how it is asked for.
FACTS = [
    ("{} lives in {}.", "Oslo Lima Cairo Delhi Quito Perth", "Where does {} live?"),
    ("{} has a {}.", "cat dog horse goat duck frog", "What pet has {} got?"),
    ("{} likes {}.", "tea soup rice bread milk plums", "Name a food for {}."),
]
STEMS = "Al", "Bel", "Cor", "Dan", "El", "Fin", "Gal", "Hel"
PEOPLE = [stem + ending for stem in STEMS for ending in ("a", "o", "ia", "us", "en")]

def gpt2_file(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download("openai-community/gpt2", name))

def gpt2_merges() -> list:
    """Its file spells each byte as one character, and the unprintable ones from number 256 on."""
    characters = map(chr, PRINTABLE + list(range(256, 512 - len(PRINTABLE))))
    byte_of = dict(zip(characters, BYTES, strict=True))
    _, *lines = gpt2_file("merges.txt").read_text("utf-8").splitlines()
    return [tuple(b"".join(byte_of[c] for c in side) for side in line.split()) for line in lines]

def show_ids(text: str) -> None:
    merges = gpt2_merges()
    print(ids := tokenize(text, merges))
    print([detokenize([number], merges) for number in ids])

def write_as_gpt2(text: str, count: int, temperature: float, rng) -> None:
    merges = [*gpt2_merges(), (b"<|endoftext|>", b"")]  # its last token, which no merge makes
    if not 0 < len(prompt := tokenize(text, merges)) <= 1024 - count:
        raise SystemExit("GPT-2 needs a text that leaves room for what it writes in 1,024 tokens.")
    weights = from_gpt2(load_file(gpt2_file("model.safetensors")))
    (ids,) = generate(weights, np.array([prompt]), count, temperature, rng, heads=12)
    print(detokenize(ids, merges))

def some(rng, items: list, count: int) -> list:
    return [items[i] for i in rng.choice(len(items), count, replace=False)]

def report(when: str, weights: dict, chats: list, merges: list, count: int) -> None:
    replies = {question: reply(weights, question, merges, count) for question, _ in chats}
    right = np.mean([replies[question] == answer for question, answer in chats])
    print(f"{when}, {right:.0%} of {len(chats)} unseen instructions get the right answer.")
    for question, _ in chats[:3]:
        print(f"  {question}  →  {replies[question]!r}", flush=True)

def make_an_assistant(rng) -> None:
    """It reads about everyone, is shown questions about some, and is asked about the others."""

    def facts_about(name):
        told = [tell.format(name, rng.choice(kinds.split())) for tell, kinds, _ in FACTS]
        return list(zip((ask.format(name) for *_, ask in FACTS), told, strict=True))

    about = [facts_about(name) for name in some(rng, PEOPLE, len(PEOPLE))]
    orders = (order for chats in about for order in itertools.permutations(chats))
    texts = ["".join(f" {fact}" for _, fact in order) + "\n" for order in orders]
    chats = [chat for own in about for chat in own]
    shown, unseen = chats[:90], chats[90:]
    # The names recur, and so become single tokens. So do the words of the questions.
    merges = learn_merges("".join(texts[::6] * 3 + [template(q) for q, _ in shown[:6]]), 200)
    weights = new_gpt(rng, len(vocabulary(merges)), context=32)

    def stretch():  # it may begin anywhere, so that a fact is not tied to a position
        return tokenize("".join(some(rng, texts, 2)), merges)[rng.integers(8) :][:24]

    def loss_on_text():
        ids = [stretch() for _ in range(16)]
        return masked_loss(weights, padded(ids), padded([[1] * len(row) for row in ids]))

    def loss_on_chats():
        ids, mask = batch_of_chats(some(rng, shown, 16), merges)
        return masked_loss(adapted(weights, adapters), ids, mask)

    print(f"Pretraining on facts about {len(about)} people, such as:\n {texts[-1]}", flush=True)
    fit(weights, loss_on_text, 400, 6e-3)
    report("After pretraining", weights, unseen, merges, 8)
    adapters = new_adapters(weights, 4, rng)
    fit(adapters, loss_on_chats, 200, 6e-3)
    report("After tuning", adapted(weights, adapters), unseen, merges, 8)

def teach_by_rewards(rng) -> None:
    """It is shown a few answers, and from then on is told only whether its own are right."""
    numbers = some(rng, [f"{n:03}" for n in range(1000)], 1000)
    chats = [(digits, "".join(sorted(digits))) for digits in numbers]
    shown, practice, unseen = chats[:40], numbers[:800], chats[800:]
    weights, rewards = new_gpt(rng, len(BYTES), context=16, d=32), []

    def reward(prompt, answer):
        digits = filter(str.isdigit, detokenize(prompt, []))
        rewards.append(float(detokenize(answer, []) == f" {''.join(sorted(digits))}\n"))
        return rewards[-1]

    def loss_on_its_own_answers():
        prompts = [tokenize(template(digits), []) for digits in some(rng, practice, 12)]
        return loss_from_rewards(weights, np.array(prompts), reward, 8, 5, rng)

    print(f"The task is to sort three digits. It is shown {len(shown)} answers.", flush=True)
    fit(weights, lambda: masked_loss(weights, *batch_of_chats(some(rng, shown, 16), [])), 200, 1e-2)
    report("After imitating them", weights, unseen, [], 5)
    print("Now it is told only right or wrong, for 400 steps.", flush=True)
    fit(weights, loss_on_its_own_answers, 400, 2e-3)
    print("The mean reward went", ", ".join(f"{r.mean():.2f}" for r in np.array_split(rewards, 8)))
    report("After the rewards", weights, unseen, [], 5)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["ids", "write", "assistant", "rewards"])
    parser.add_argument("text", nargs="*", help="for ids and write")
    parser.add_argument("--tokens", type=int, default=30, help="how many GPT-2 writes")
    parser.add_argument("--temperature", type=float, default=0.8)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_intermixed_args()
    if min(given.tokens, given.temperature, given.seed) < 0:
        parser.error("--tokens, --temperature and --seed cannot be negative.")
    if bool(given.text) != (given.job in ("ids", "write")):
        parser.error("ids and write need a text, and the other jobs take none.")
    rng = np.random.default_rng(given.seed)
    try:
        if given.job == "ids":
            show_ids(" ".join(given.text))
        elif given.job == "write":
            write_as_gpt2(" ".join(given.text), given.tokens, given.temperature, rng)
        elif given.job == "assistant":
            make_an_assistant(rng)
        else:
            teach_by_rewards(rng)
    except NotImplementedError as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        parser.error(f"`{where.name}` in {Path(where.filename).name} is not written yet.")
    except (ImportError, OSError) as error:
        parser.error(f"{error}. GPT-2 needs a network, and: pip install -e '.[hub]'")

"""A small Transformer learns to reverse digits: python -m lessons.playground"""

from collections.abc import Iterator

import numpy as np

from minitfm import Adam, Tensor, gradcheck, nn, no_grad, op, ops

DIGITS, WIDTH, HEADS = 6, 24, 2
STEPS, BATCH, LEARNING_RATE, SEED = 150, 24, 0.005, 1
ARROW = 10  # the token between a question and its answer: 314159→951413


class Transformer(nn.Module):
    """One layer of a decoder. At each place, it scores every possible next digit."""

    def __init__(self, rng: np.random.Generator) -> None:
        if WIDTH % HEADS:
            raise SystemExit(
                f"{HEADS} heads cannot share a width of {WIDTH} equally. Change either."
            )
        self.tokens = nn.Parameter(rng.normal(size=(11, WIDTH)))
        self.positions = nn.Parameter(rng.normal(size=(2 * DIGITS, WIDTH)))
        self.q, self.k, self.v, self.mix = (nn.Linear(WIDTH, WIDTH, rng) for _ in range(4))
        self.feed_forward = nn.FeedForward(WIDTH, 2 * WIDTH, rng)
        self.norm_1, self.norm_2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.output = nn.Linear(WIDTH, 10, rng)

    def forward(self, ids: np.ndarray) -> Tensor:
        x = self.tokens[ids]
        x = x + self.positions[: ids.shape[1]]  # the positions
        x = self.norm_1(x + self.attend(x))
        x = self.norm_2(x + self.feed_forward(x))
        return self.output(x)

    def attend(self, x: Tensor) -> Tensor:
        batch, time, d_k = len(x), x.shape[1], WIDTH // HEADS
        q, k, v = (
            project(x).reshape(batch, time, HEADS, d_k).swapaxes(1, 2)
            for project in (self.q, self.k, self.v)
        )
        scores = q @ k.swapaxes(2, 3)
        scores = scores / d_k**0.5  # the scale
        scores = scores - 1e9 * (1 - np.tri(time, dtype="f"))  # the mask
        weights = softmax(scores)
        self.attention = weights.data  # kept for the picture
        return self.mix((weights @ v).swapaxes(1, 2).reshape(batch, time, WIDTH))


@op
def softmax(x: np.ndarray) -> tuple:
    """An op returns its result, and a function that carries a gradient back."""
    e = np.exp(x - x.max(-1, keepdims=True))
    p = e / e.sum(-1, keepdims=True)
    return p, lambda dp: (p * (dp - (p * dp).sum(-1, keepdims=True)),)


def examples(rng: np.random.Generator, count: int) -> np.ndarray:
    digits = rng.integers(10, size=(count, DIGITS))
    return np.hstack([digits, np.full((count, 1), ARROW), digits[:, ::-1]])


def written(model: Transformer, rows: np.ndarray) -> np.ndarray:
    """Shown each row as far as its arrow, the model writes on, a token at a time."""
    ids = rows[:, : DIGITS + 1]
    with no_grad():
        for _ in range(DIGITS):
            ids = np.column_stack([ids, model(ids).data[:, -1].argmax(-1)])
    return ids


def train() -> Iterator[dict]:
    """Yields what the page draws."""
    rng = np.random.default_rng(SEED)
    model, unseen = Transformer(rng), examples(rng, 100)
    optimizer = Adam(model.parameters(), LEARNING_RATE)
    for step in range(STEPS + 1):
        rows = examples(rng, BATCH)
        is_new = (rows[:, None] != unseen).any(-1).all(-1)  # never train on the test
        loss = ops.cross_entropy(model(rows[is_new, :-1])[:, DIGITS:], rows[is_new, -DIGITS:])
        news = {"step": step, "steps": STEPS, "loss": loss.item()}
        if step % 10 == 0 or step == STEPS:
            answers = written(model, unseen)
            news["accuracy"] = (answers == unseen).all(-1).mean()
            model(unseen[:1, :-1])  # where does it look while it is trained on such a row?
            news |= {"attention": model.attention[0], "row": unseen[0], "answer": answers[0]}
        yield news
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def check_gradients() -> None:
    rng = np.random.default_rng(SEED)
    report = gradcheck(Transformer(rng), examples(rng, 2)[:, :-1], sample=3)
    print(f"The gradients are right: {report.slopes} agree with finite differences.")


if __name__ == "__main__":
    check_gradients()
    for news in train():
        if "accuracy" in news:
            print("step {step:3}   loss {loss:.3f}   {accuracy:.0%} right".format(**news))

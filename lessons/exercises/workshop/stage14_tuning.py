"""Stage 14: instruction tuning, with a template, a loss on the answers alone, and LoRA.

The brief is lessons/workshop/14-tuning.md. Check with: python -m lessons.check workshop 14
"""

import numpy as np
from stage01_tensor import Tensor, backward, total
from stage03_loss import log_softmax
from stage10_training import adam_step, learning_rate
from stage12_bpe import detokenize, tokenize
from stage13_gpt import generate, gpt


def padded(rows: list[list]) -> np.ndarray:
    """Rows of different lengths as one array, filled out on the right with zeros."""
    return np.array([row + [0] * (max(map(len, rows)) - len(row)) for row in rows])


def template(instruction: str) -> str:
    """The prompt: "Q: ", the instruction, and then "A:" on a line of its own."""
    raise NotImplementedError


def batch_of_chats(chats: list[tuple[str, str]], merges: list) -> tuple[np.ndarray, np.ndarray]:
    """The ids of each (instruction, answer), and a mask that is 1 where the assistant writes.

    It writes a space, the answer and a newline. Both arrays are padded.
    """
    raise NotImplementedError


def log_probability(logits: Tensor, ids: np.ndarray) -> Tensor:
    """ln softmax(logits)[id] at each place: [..., vocab], [...] → [...]. No id is passed over."""
    raise NotImplementedError


def masked_loss(weights: dict, ids: np.ndarray, mask: np.ndarray) -> Tensor:
    """The mean of −ln p(token | those before it), over the tokens whose mask is 1."""
    raise NotImplementedError


def new_adapters(weights: dict, rank: int, rng) -> dict:
    """For each matrix NAME that ends in ".weight", two Tensors: NAME.down and NAME.up."""
    raise NotImplementedError


def adapted(weights: dict, adapters: dict) -> dict:
    """The same model, with W + down @ up in place of each matrix W that has an adapter."""
    raise NotImplementedError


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

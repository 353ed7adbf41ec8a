import numpy as np

from lessons.tools.marking import expect, require
from lessons.tools.workbench import (
    CUT,
    expect_gradients,
    expect_tensor,
    gradients,
    small_gpt,
    tensors,
    weights_of,
)

IDS = np.array([[5, 0, 7, 0, 2], [1, 9, 4, 0, 0]])
MASK = np.array([[0, 0, 1, 1, 1], [0, 1, 1, 0, 0]])


def check_template(answer):
    """template makes the prompt."""
    got, wanted = answer.template("Why?"), "Q: Why?\nA:"
    require(got == wanted, f"template('Why?') is {got!r}, and should be {wanted!r}.")


def check_batch(answer):
    """batch_of_chats marks the answer, with its space and its newline."""
    merges = [(b" ", b"b")]
    ids, mask = answer.batch_of_chats([("a", "bc"), ("", "b")], merges)
    long, short = (answer.tokenize(text, merges) for text in ("Q: a\nA: bc\n", "Q: \nA: b\n"))
    expect("The ids of a → bc, and of nothing → b", ids, [long, [*short, 0, 0]])
    wanted = np.array([[0] * 7 + [1, 1, 1], [0] * 6 + [1, 1, 0, 0]])
    mistakes = {
        "The newline counts too, or the model would never learn to stop.": wanted * (ids != 198),
        "Mark the answer's own places. The loss will do the shifting.": np.roll(wanted, -1, 1),
    }
    expect("The mask", mask, wanted, "The prompt and the padding are 0.", mistakes)


def check_log_probability(answer):
    """log_probability, for the probabilities (1/4, 3/4) and (1/2, 1/2), and its gradient."""
    logits, ids = np.log([[[1.0, 3.0], [2.0, 2.0]]]), np.array([[1, 0]])
    mistakes = {"That is the loss. Leave out the minus sign.": -np.log([[0.75, 0.5]])}
    got = answer.log_probability(answer.Tensor(logits), ids)
    expect_tensor(
        answer, "For the ids 1 and 0, the result", got, np.log([[0.75, 0.5]]), "", mistakes
    )
    (dz,) = gradients(
        answer, lambda z: answer.log_probability(z, ids), [logits], np.array([[4, 6]])
    )
    wanted = np.array([[[-1, 1], [3, -3]]])
    mistakes = {"The sign is that of the loss. This is ln p.": -wanted}
    expect("For dy = (4, 6), dz", dz, wanted, "Each place has a dy of its own.", mistakes)


def check_masked_loss(answer):
    """masked_loss gives the package's loss, and its gradients."""
    model = small_gpt()
    weights, wanted = weights_of(answer, model), model.loss(IDS, mask=MASK == 1)
    mistakes = {
        "Every token counts in that. Use the mask.": model.loss(IDS),
        "The mask goes with the tokens predicted, ids[:, 1:].": model.loss(
            IDS, mask=np.roll(MASK, 1, 1) == 1
        ),
        "Divide by the number of tokens that count.": 5 * wanted,
    }
    loss = answer.masked_loss(weights, IDS, MASK)
    expect_tensor(answer, "The loss", loss, wanted, mistakes=mistakes)
    answer.backward(loss)
    wanted.backward()
    expect_gradients(weights, model)
    loss, hint = answer.masked_loss(weights, IDS, np.ones_like(MASK)), "Nothing predicts the first."
    expect_tensor(answer, "With a mask of ones, the loss", loss, model.loss(IDS), hint)


def check_new_adapters(answer):
    """New adapters are thin, and change nothing yet, but can learn."""
    weights = tensors(answer, {"a.weight": np.ones((100, 7)), "a.bias": np.ones(7)})
    adapters = answer.new_adapters(weights, 9, np.random.default_rng(0))
    shapes = {name: tensor.shape for name, tensor in adapters.items()}
    wanted = {"a.weight.down": (100, 9), "a.weight.up": (9, 7)}
    require(shapes == wanted, f"The shapes are {shapes}, and should be {wanted}.")
    require(
        not adapters["a.weight.up"].data.any(), "`up` starts at 0, so that nothing changes yet."
    )
    size = adapters["a.weight.down"].data.std()
    require(size, "If both start at 0, neither gets a gradient. `down` starts random.")
    require(
        0.05 < size < 0.2, f"With 100 inputs, `down` should be of size 0.1, and not {size:.2g}."
    )


def check_adapted(answer):
    """adapted adds down @ up, and the gradient reaches both."""
    weights = tensors(answer, {"a.weight": [[1, 0], [0, 1]], "a.bias": [5, 6]})
    adapters = tensors(answer, {"a.weight.down": [[1], [2]], "a.weight.up": [[10, 30]]})
    new = answer.adapted(weights, adapters)
    require(new.keys() == weights.keys(), "Return every weight, under its own name.")
    mistakes = {"Add the change to W.": [[10, 30], [20, 60]]}
    expect_tensor(answer, "The matrix", new["a.weight"], [[11, 30], [20, 61]], "", mistakes)
    expect_tensor(answer, "The bias", new["a.bias"], [5, 6])
    answer.backward(answer.total(new["a.weight"]))
    require(all(each.grad is not None for each in adapters.values()), CUT)

import numpy as np

from lessons.tools.marking import expect, require
from lessons.tools.workbench import expect_gradients, expect_tensor, small_gpt, weights_of

N = 198  # NEWLINE


def weighted(model, ids, mask, advantage):
    """The policy loss, from the package's mean loss of each row."""
    rows = zip(ids[:, None], mask[:, None], advantage, strict=True)
    return sum(model.loss(x, mask=m == 1) * float(a * m.sum()) for x, m, a in rows) / len(ids)


def check_answer_mask(answer):
    """answer_mask runs from the start of the answer to its newline."""
    ids = np.array([[7, N, 5, N, 6, N], [7, N, 5, 5, 5, 5], [7, 7, N, 5, 5, 5]])
    wanted = np.array([[0, 0, 1, 1, 0, 0], [0, 0, 1, 1, 1, 1], [0, 0, 1, 0, 0, 0]])
    mistakes = {
        "The newline counts too, for to stop was the model's choice.": wanted * (ids != N),
        "What it wrote after its newline is no part of its answer.": [[0, 0, 1, 1, 1, 1]] * 3,
    }
    hint = "A newline in the prompt ends nothing."
    expect("From place 2, the mask", answer.answer_mask(ids, 2), wanted, hint, mistakes)


def check_advantages(answer):
    """advantages, for the groups (1, 0, 0, 0) and (1, 1, 1, 1)."""
    rewards = np.array([[1.0, 0, 0, 0], [1, 1, 1, 1]])
    mistakes = {
        "That is the mean of all. Each prompt has a baseline of its own.": rewards - 0.625,
        "A group is a row.": rewards - rewards.mean(0),
    }
    wanted = [[0.75, -0.25, -0.25, -0.25], [0, 0, 0, 0]]
    expect("The advantages", answer.advantages(rewards), wanted, mistakes=mistakes)


def check_policy_loss(answer):
    """policy_loss weights each answer's ln p by its advantage, and so do its gradients."""
    ids, mask = np.array([[5, 0, 7, 0], [1, 9, 4, 3]]), np.array([[0, 1, 1, 1], [0, 1, 1, 0]])
    model, advantage = small_gpt(), np.array([2, -0.5])
    weights, wanted = weights_of(answer, model), weighted(model, ids, mask, advantage)
    mistakes = {
        "A step goes downhill, so that would make good answers less likely.": -wanted,
        "Take the mean over the rows.": 2 * wanted,
        "Divide by the number of rows, and not of tokens.": wanted * 2 / 5,
    }
    loss = answer.policy_loss(weights, ids, mask, advantage)
    expect_tensor(answer, "The loss", loss, wanted, mistakes=mistakes)
    answer.backward(loss)
    wanted.backward()
    expect_gradients(weights, model)


def check_loss_from_rewards(answer):
    """loss_from_rewards samples a group for each prompt, and compares answers within it."""
    model, prompts, marked = small_gpt(vocab_size=256, spread=0.3), [[5, 6], [7, 8]], []
    bias = model.norm.bias.data = np.full(8, 0.5)  # so that NEWLINE has a logit of about 6
    model.embedding.table.data[N] = 3 * bias

    def reward(prompt, written):
        require(type(prompt) is type(written) is list, "Give `reward` two lists: use .tolist().")
        marked.append((prompt, written, prompt[0] + written[0] % 7))
        return marked[-1][2]

    weights, rng = weights_of(answer, model), np.random.default_rng(0)
    loss = answer.loss_from_rewards(weights, np.array(prompts), reward, 6, 3, rng)
    marked.sort()
    asked, answers, rewards = zip(*marked, strict=True)
    expect("The prompts given to `reward`", asked, np.repeat(prompts, 6, 0), "Mark each draw once.")
    require(len({tuple(each) for each in answers}) > 2, "A group's answers are alike. Sample them.")
    for each in answers:
        is_whole = N not in each[:-1] and (len(each) == 3 or (len(each) < 3 and each[-1:] == [N]))
        rule = f"An answer ends with its first NEWLINE, which is {N}, or else has `count` tokens."
        require(is_whole, f"With a count of 3, `reward` was given the answer {each}. {rule}")

    ids = np.array([(prompt + written + [0, 0])[:5] for prompt, written, _ in marked])
    mask = np.array([([0, 0] + [1] * len(written) + [0, 0])[:5] for written in answers])
    groups = np.reshape(rewards, (2, 6))
    wanted = weighted(model, ids, mask, (groups - groups.mean(1, keepdims=True)).ravel())
    mistakes = {"Use the advantages, and not the rewards.": weighted(model, ids, mask, rewards)}
    hint = "A prompt's answers must lie together. np.repeat puts them so, and np.tile does not."
    expect_tensor(answer, "The loss", loss, wanted, hint, mistakes)

    marked.clear()
    answer.loss_from_rewards(weights, np.array(prompts[:1]), reward, 300, 1, rng)
    logits, share = (
        model(np.array(prompts[:1])).data[0, -1],
        np.mean([w == [N] for _, w, _ in marked]),
    )
    wanted, hint = np.exp(logits[N]) / np.exp(logits).sum(), "Sample at a temperature of 1."
    expect("The share of answers that end at once", share, wanted, hint, tolerance=0.08)

"""Lesson 23: the policy gradient for three answers, and the advantages in one group."""

import numpy as np

from lessons.tools.drawing import Drawing


def _signed(values: np.ndarray) -> list[str]:
    return [f"{value + 0:g}".replace("-", "−") for value in values]


def three_answers() -> Drawing:
    d, p, rewards = Drawing(700, 280), np.array([0.5, 0.25, 0.25]), np.array([0, 1, 0])
    titles = {
        56: "answer",
        160: "probability",
        265: "reward",
        480: "gradient of ln p, for each logit",
    }
    for x, title in titles.items():
        d.text(x, 30, title, "bold")
    for y, (chance, reward) in enumerate(zip(p, rewards, strict=True)):
        level, kind = 72 + 44 * y, "chosen" if reward else "plain"
        d.box(56, level, 44, 30, str(y + 1), f"{kind} bold")
        d.text(160, level, f"{chance:g}")
        d.text(265, level, str(reward))
        with d.faint(not reward):
            for x in 215, 325:
                d.text(x, level, "×")
            d.grid(480, level, [0.25] * 3, "gradient", (80, 30), _signed(np.eye(3)[y] - p))
    d.line((30, 196), (610, 196))
    d.text(340, 232, "add up: the gradient of the expected reward", "", "end")
    d.grid(480, 232, [0.5] * 3, "gradient", (80, 30), _signed((p * rewards) @ (np.eye(3) - p)))
    return d


def group() -> Drawing:
    d, rewards = Drawing(700, 270), np.array([1, 0, 0, 0])
    question = d.box(70, 138, 96, 34, "47+85=", "plain code")
    for x, title in {250: "four draws", 370: "reward", 480: "advantage"}.items():
        d.text(x, 28, title, "bold")
    advantages = _signed(rewards - rewards.mean())
    for row, answer in enumerate(["132", "122", "131", "122"]):
        level, kind = 72 + 44 * row, "chosen" if rewards[row] else "plain"
        drawn = d.box(250, level, 70, 30, answer, f"{kind} code")
        d.arrow(question.right, drawn.left)
        reward = d.box(370, level, 44, 30, str(rewards[row]), kind)
        d.chain(drawn, reward, d.box(480, level, 70, 30, advantages[row], "gradient"))
        d.text(
            532, level, "make it likelier" if rewards[row] else "make it less likely", "", "start"
        )
    d.text(370, 246, f"the baseline is their mean, {rewards.mean():g}")
    return d

"""Four finishing lines: GPT-2's ids, GPT-2's writing, an assistant, and learning from rewards."""

import argparse
import itertools
import traceback
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from stage12_bpe import BYTES, PRINTABLE, detokenize, learn_merges, tokenize, vocabulary
from stage13_gpt import from_gpt2, generate, new_gpt
from stage14_tuning import (
    adapted,
    batch_of_chats,
    fit,
    masked_loss,
    new_adapters,
    padded,
    reply,
    template,
)
from stage15_rewards import loss_from_rewards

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

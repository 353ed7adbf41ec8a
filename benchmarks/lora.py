"""A step of LoRA on conversations, against transformers with peft: python -m benchmarks.lora"""

import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

import minitfm
from benchmarks import record
from benchmarks.turns import by_turns
from minitfm.data.chat_template import CHAT_MODEL
from minitfm.data.conversations import Conversations
from minitfm.data.dataset import Example
from minitfm.machine import reuse_freed_memory, usable_cores
from minitfm.parallel.ranks import World
from minitfm.pretrained.files import Files
from minitfm.pretrained.tokenizer import PublishedTokenizer
from minitfm.runs.presets import PUBLISHED_RECIPE as RECIPE
from minitfm.training.hardware import fitted_step, make_optimizer

RANK, STEPS = 8, 12
OURS, THEIRS, WHOLE = "minitfm", "transformers with peft", "minitfm, training every weight"


def timed(step: Callable) -> Iterator[dict]:
    """Takes the same batches in every process: requests to translate a caption, and the answers."""
    examples = []
    for english, german in minitfm.load_corpus("multi30k").val:
        turns = ("user", f"Translate into German: {english}"), ("assistant", german)
        examples.append(Example([{"role": r, "content": text} for r, text in turns], "", ""))
    conversations = Conversations(examples, PublishedTokenizer.of(Files(CHAT_MODEL)), 2048)
    for batch in itertools.islice(conversations.stream(RECIPE.batch_tokens), 1 + STEPS):
        began, loss = time.perf_counter(), step(batch)
        seconds, megabytes = time.perf_counter() - began, record.peak_megabytes()
        yield {"seconds": seconds, "loss": loss, "megabytes": megabytes}


def ours(rank: int) -> Iterator[dict]:
    model = minitfm.load(CHAT_MODEL).model
    if rank:
        minitfm.nn.add_adapters(model, rank)
    with fitted_step(model, make_optimizer(model, RECIPE), RECIPE, World()) as take_step:
        yield from timed(lambda batch: float(take_step(batch).loss))


def theirs() -> Iterator[dict]:
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    torch.set_num_threads(usable_cores())
    reuse_freed_memory()
    model = AutoModelForCausalLM.from_pretrained(CHAT_MODEL, dtype=torch.float32)
    model = get_peft_model(model, LoraConfig(r=RANK, lora_alpha=RANK, target_modules="all-linear"))
    learned = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.Adam(learned, RECIPE.learning_rate, fused=True)
    base = model.train().get_base_model()

    def step(batch) -> float:
        ids, scored = torch.from_numpy(batch.ids), torch.from_numpy(batch.mask[:, 1:])
        states = base.model(ids[:, :-1], use_cache=False).last_hidden_state
        loss = torch.nn.functional.cross_entropy(base.lm_head(states[scored]), ids[:, 1:][scored])
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(learned, RECIPE.clip)
        optimizer.step()
        return loss.item()

    yield from timed(step)


def section(results: dict) -> str:
    rival = results["ways"][THEIRS]
    rows = [
        [
            way,
            f"{found['seconds']:.2f}",
            f"**{rival['seconds'] / found['seconds']:.2f}×**",
            f"{found['megabytes']:,}",
            f"**{found['megabytes'] / rival['megabytes']:.2f}×**",
            f"{found['first_loss']:.4f}",
        ]
        for way, found in results["ways"].items()
    ]
    header = ["", "seconds a step", "speed", "peak MB", "memory", "first loss"]
    return f"""## LoRA

`python -m benchmarks.lora` tunes `{CHAT_MODEL}` in float32, with
adapters of rank {RANK} on every linear layer. The conversations ask for Multi30k's captions in
German, and a batch has {RECIPE.batch_tokens} tokens. The rivals take the same {STEPS} batches by
turns, after one to warm up, each in a process of its own. Both work out logits only for the
answers, and PyTorch has its fused attention and its fused Adam. The peak is that of the whole
process, libraries and loading included. Saving and validating are not measured.

{record.table(header, rows)}

Measured on {record.describe(results["environment"])}.
"""


def main() -> None:
    results = {"environment": record.environment("torch", "transformers", "peft"), "ways": {}}
    contenders = {OURS: partial(ours, RANK), THEIRS: theirs, WHOLE: partial(ours, 0)}
    for way, steps in by_turns(contenders).items():
        results["ways"][way] = {
            "seconds": statistics.fmean(step["seconds"] for step in steps[1:]),
            "megabytes": round(steps[-1]["megabytes"]),
            "first_loss": steps[0]["loss"],
        }
    record.save("lora", results)
    print(section(results))


if __name__ == "__main__":
    main()

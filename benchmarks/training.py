"""Races of training steps. A step is forward, backward, clipping and Adam.

An earlier commit runs this file too, so what it may lack is imported only where it is used.
"""

import itertools
import math
import threading
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import minitfm
from benchmarks.turns import Race, Turn, timed_steps
from minitfm.data.batching import Examples
from minitfm.data.tokenizer import Tokenizer
from minitfm.data.windows import Windows
from minitfm.machine import reuse_freed_memory, usable_cores
from minitfm.parallel.ranks import World
from minitfm.runs import presets
from minitfm.runs.settings import Recipe, Settings
from minitfm.training.hardware import fitted_step, make_optimizer

# The recipe that both libraries have built in.
COMMON = {"vocab_size": 8000, "batch_tokens": 2048, "accumulate": 1, "clip": 1.0, "dropout": 0.1}
COMMON |= {"optimizer": "adam", "learning_rate": 1e-4, "weight_decay": 0, "word_dropout": 0}
TURNS = {"tiny": (9, 3), "base": (5, 1)}  # timed turns, and steps in each
CHAT_MODEL, RANK = "HuggingFaceTB/SmolLM2-135M-Instruct", 8


def in_turns(batches: Iterator, turns: int, steps: int) -> list[list]:
    """With one more, to warm up. Every contender gets these same batches."""
    return [list(itertools.islice(batches, steps)) for _ in range(1 + turns)]


def settings_of(preset: str, changes: dict) -> Settings:
    return presets.PRESETS[preset].changed(changes)


def our_steps(model: minitfm.nn.Module, recipe: Recipe, turns: list[list]) -> Iterator[Turn]:
    with fitted_step(model, make_optimizer(model, recipe), recipe, World()) as take_step:
        yield from timed_steps(take_step, turns)


def ours(preset: str, changes: dict, turns: list[list]) -> Iterator[Turn]:
    settings = settings_of(preset, changes)
    family = minitfm.LanguageModel if settings.text else minitfm.Transformer
    return our_steps(family(settings.model), settings.training, turns)


def their_step(model, loss_of: Callable, recipe: Recipe) -> Callable:
    """PyTorch on all cores, with fused Adam, and with the allocator setting that minitfm uses."""
    import torch

    torch.set_num_threads(usable_cores())
    reuse_freed_memory()
    learned = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.Adam(learned, recipe.learning_rate, fused=True)

    def step(batch) -> None:
        optimizer.zero_grad()
        loss_of(batch).backward()
        torch.nn.utils.clip_grad_norm_(learned, recipe.clip, foreach=True)
        optimizer.step()

    return step


def their_translator(
    preset: str, turns: list[list], compiled: bool = False, bf16: bool = False
) -> Iterator[Turn]:
    import torch

    from benchmarks.torch_translator import TorchTranslator

    settings = settings_of(preset, COMMON)
    model = TorchTranslator(settings.model)

    @torch.autocast("cpu", torch.bfloat16, enabled=bf16)
    def loss_of(batch) -> torch.Tensor:
        return model.loss(*map(torch.from_numpy, batch), settings.training.smoothing)

    step = their_step(model, loss_of, settings.training)
    if compiled:
        model.compile_parts()
        for batch in itertools.chain(*turns):  # so that no timed step compiles
            step(batch)
    return timed_steps(step, turns)


def multi30k_turns(preset: str) -> list[list]:
    pairs = minitfm.load_corpus("multi30k").train
    tokenizer = Tokenizer.train(pairs.sources, pairs.targets, vocab_size=COMMON["vocab_size"])
    batches = Examples(pairs.sources, pairs.targets, tokenizer).stream(COMMON["batch_tokens"])
    return in_turns(batches, *TURNS[preset])


def translator(preset: str) -> Race:
    turns = multi30k_turns(preset)
    race = {
        "minitfm": partial(ours, preset, COMMON, turns),
        "PyTorch, eager": partial(their_translator, preset, turns),
        "PyTorch, compiled": partial(their_translator, preset, turns, compiled=True),
    }
    with open("/proc/cpuinfo") as features:
        if "_bf16" in features.read():  # without it, bf16 is imitated, slowly
            race["PyTorch, eager in bf16"] = partial(their_translator, preset, turns, bf16=True)
    return race


def random_texts(preset: str, changes: dict, turns: int, steps: int) -> list[list]:
    settings, rng = settings_of(preset, changes), np.random.default_rng(0)
    shape = settings.training.batch_tokens // settings.window, settings.window + 1
    batches = (
        Windows(rng.integers(settings.model.vocab_size, size=shape)) for _ in itertools.count()
    )
    return in_turns(batches, turns, steps)


def their_gpt(preset: str, changes: dict, turns: list[list]) -> Iterator[Turn]:
    from benchmarks.torch_gpt import Twin

    settings = settings_of(preset, changes)
    model = Twin(minitfm.LanguageModel(settings.model))
    step = their_step(model, lambda batch: model.loss(batch.ids), settings.training)
    return timed_steps(step, turns)


def gpt(preset: str, changes: dict, turns: int, steps: int) -> Race:
    workload = preset, changes, random_texts(preset, changes, turns, steps)
    return {"minitfm": partial(ours, *workload), "PyTorch, eager": partial(their_gpt, *workload)}


def characters() -> Race:
    return gpt("gpt-char", {"vocab_size": 69}, turns=9, steps=20)  # Shakespeare's vocabulary


def unchunked(*workload) -> Iterator[Turn]:
    from minitfm.ops import chunked_attention

    chunked_attention.LONG = math.inf
    return ours(*workload)


def long_context(length: int, turns: int) -> Race:
    race = gpt("gpt", {"context": length, "batch_tokens": 2 * length}, turns, steps=1)
    return race | {"minitfm without chunked attention": partial(unchunked, *race["minitfm"].args)}


def experts() -> Race:
    """Each token takes 2 experts of half the width, so the arithmetic is the dense model's."""
    changes = {"experts": 8, "chosen_experts": 2, "d_ff": presets.PRESETS["llama"].model.d_ff // 2}
    turns = random_texts("llama", {}, turns=7, steps=5)
    return {
        "minitfm": partial(ours, "llama", changes, turns),
        "minitfm with a dense layer": partial(ours, "llama", {}, turns),
    }


def with_threads(*workload) -> Iterator[Turn]:
    threading.Thread(target=threading.Event().wait, daemon=True).start()  # now it will not fork
    return ours(*workload)


def toy() -> Race:
    from minitfm.data.synthetic import synthetic_batch

    settings = presets.PRESETS["toy"]
    batch = synthetic_batch(settings.training.batch_tokens // 16, 16, settings.model.vocab_size)
    workload = "toy", {}, in_turns(itertools.repeat(batch), turns=9, steps=20)
    return {
        "minitfm": partial(ours, *workload),
        "minitfm with threads instead of processes": partial(with_threads, *workload),
    }


def our_tuning(rank: int, turns: list[list]) -> Iterator[Turn]:
    model = minitfm.load(CHAT_MODEL).model
    if rank:
        minitfm.nn.add_adapters(model, rank)
    return our_steps(model, presets.PUBLISHED_RECIPE, turns)


def their_tuning(turns: list[list]) -> Iterator[Turn]:
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(CHAT_MODEL, dtype=torch.float32)
    model = get_peft_model(model, LoraConfig(r=RANK, lora_alpha=RANK, target_modules="all-linear"))
    base = model.train().get_base_model()

    def loss_of(batch) -> torch.Tensor:
        """Like minitfm, it computes logits only for the answers."""
        ids, scored = torch.from_numpy(batch.ids), torch.from_numpy(batch.mask[:, 1:])
        states = base.model(ids[:, :-1], use_cache=False).last_hidden_state
        return torch.nn.functional.cross_entropy(base.lm_head(states[scored]), ids[:, 1:][scored])

    return timed_steps(their_step(model, loss_of, presets.PUBLISHED_RECIPE), turns)


def lora() -> Race:
    from minitfm.data.conversations import Conversations
    from minitfm.data.dataset import Example
    from minitfm.pretrained.files import Files
    from minitfm.pretrained.tokenizer import PublishedTokenizer

    examples = []
    for english, german in minitfm.load_corpus("multi30k").val:
        messages = ("user", f"Translate into German: {english}"), ("assistant", german)
        examples.append(Example([{"role": r, "content": text} for r, text in messages], "", ""))
    conversations = Conversations(examples, PublishedTokenizer.of(Files(CHAT_MODEL)), 2048)
    turns = in_turns(conversations.stream(presets.PUBLISHED_RECIPE.batch_tokens), turns=5, steps=1)
    return {
        "minitfm": partial(our_tuning, RANK, turns),
        "transformers with peft": partial(their_tuning, turns),
        "minitfm training every weight": partial(our_tuning, 0, turns),
    }

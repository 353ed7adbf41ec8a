"""Fits `train_step` to the machine: its threads, its GPU, its fellow ranks."""

import functools
import math
import timeit
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from minitfm.context import overriding
from minitfm.data.batching import Batch
from minitfm.data.synthetic import synthetic_batch
from minitfm.errors import InputError
from minitfm.machine import has_kernels
from minitfm.models import Transformer
from minitfm.ops.frozen import SPARING_FROZEN
from minitfm.optim.defaults import PaperAdam, PlainSGD
from minitfm.optim.muon import Muon
from minitfm.optim.optimizers import Descent
from minitfm.parallel.forks import forked, forks_pay
from minitfm.parallel.ranks import World
from minitfm.parallel.threads import MOST_THREADS, ONE_WORKER, cpu_workers
from minitfm.runs.presets import TINY
from minitfm.runs.settings import Recipe
from minitfm.training.gpu_step import GpuStep, within_free_memory
from minitfm.training.reporter import Reporter
from minitfm.training.step import StepResult, loss_and_gradients, train_step

SMALLEST_SHARD = 256  # tokens; on fewer, a thread mostly waits for the interpreter lock
LARGEST_SHARD = 2048  # on more, a CPU gains nothing, and activations fall out of its cache
MOST_NUMBERS = 4096 * 512  # tokens times width, over all of a CPU's threads; it bounds memory
YARDSTICK = TINY.changed({"layers": 3})  # the model by which a machine is timed

TakeStep = Callable[[Batch], StepResult]


def make_optimizer(model: Transformer, recipe: Recipe) -> Descent:
    """The loop sets the learning rate before each step. A frozen parameter gets no state."""
    learned = [parameter for parameter in model.parameters() if parameter.requires_grad]
    rate, decay = recipe.learning_rate, recipe.weight_decay
    betas = recipe.adam_beta1, recipe.adam_beta2
    if recipe.optimizer == "sgd":
        return PlainSGD(learned, rate, decay)
    if recipe.optimizer == "muon":
        return Muon(model, rate, betas, recipe.adam_epsilon, decay, only=learned)
    return PaperAdam(learned, rate, betas, recipe.adam_epsilon, decay)


def thread_count(recipe: Recipe, cores: int, ranks: int) -> int:
    shards = recipe.batch_tokens // (recipe.accumulate * ranks * SMALLEST_SHARD)
    return recipe.threads or max(1, min(cores, MOST_THREADS, shards))


def cpu_micro_batches(recipe: Recipe, tokens: float, threads: int, d_model: int) -> int:
    """The micro-batches that each thread takes: `accumulate`, or more if they would be large."""
    at_once = min(threads * LARGEST_SHARD, MOST_NUMBERS / d_model)
    return max(recipe.accumulate, math.ceil(tokens / at_once))


@contextmanager
def fitted_step(
    model: Transformer,
    optimizer: Descent,
    recipe: Recipe,
    world: World,
    reporter: Reporter | None = None,
) -> Iterator[TakeStep]:
    """Yields a function that takes one training step on a batch."""
    reporter, parameters = reporter or Reporter(), optimizer.parameters
    sparing = SPARING_FROZEN if len(parameters) < len(model.parameters()) else {}
    step = functools.partial(
        train_step, model, optimizer, smoothing=recipe.smoothing, clip=recipe.clip, seed=recipe.seed
    )
    if parameters[0].device == "cuda":
        refuse_what_the_gpu_lacks(recipe)
        step = functools.partial(step, workers=world.workers(ONE_WORKER))
        with within_free_memory(), ExitStack() as held:
            if recipe.gpu_path == "arrays" or not has_kernels():
                reporter.note("GPU path: the array ops, in fp32")
                held.enter_context(overriding(sparing))
                yield GpuStep(lambda _: step, optimizer, world, reporter, recipe.accumulate)
            else:
                from minitfm.training.gpu_path import PathChooser  # it needs minitfm/cuda

                chooser = PathChooser(model, optimizer, recipe, world, reporter, step)
                yield GpuStep(chooser.choose, optimizer, world, reporter, recipe.accumulate)
        return

    if (recipe.precision, recipe.gpu_path) != ("auto", "auto"):
        reporter.note("precision and gpu_path are for a GPU. The CPU trains in fp32.")
    cores = recipe.threads or world.cores()
    with overriding(sparing), ExitStack() as held:
        own = held.enter_context(cpu_workers(thread_count(recipe, cores, world.size), cores))
        if own.count > 1 and world.size == 1 and forks_pay(parameters):
            summand = functools.partial(loss_and_gradients, model, parameters)
            own = held.enter_context(forked(summand, parameters, own))
        workers = world.workers(own)

        def take_step(batch: Batch) -> StepResult:
            tokens = batch.tokens / world.size
            parts = cpu_micro_batches(recipe, tokens, own.count, model.config.d_model)
            return step(batch, accumulate=parts, workers=workers)

        yield take_step


def tokens_a_second(device: str, asked: Recipe, ranks: int = 1) -> float:
    """The best of three steps of a small translator, on synthetic sentences of 16 tokens."""
    hardware: dict[str, Any] = {"gpu_path": asked.gpu_path, "precision": asked.precision}
    threads = 1 if ranks > 1 else asked.threads  # the waiting ranks hold the other cores
    settings = YARDSTICK.changed(hardware | {"threads": threads})
    model, recipe = Transformer(settings.model).to(device), settings.training
    batch = synthetic_batch(recipe.batch_tokens // 16, 16, settings.model.vocab_size)
    optimizer = make_optimizer(model, recipe)
    with fitted_step(model, optimizer, recipe, World(), Reporter(quiet=True)) as take_step:
        # Reading the loss waits for a GPU.
        seconds = timeit.repeat(lambda: float(take_step(batch).loss), number=1, repeat=3)
    return ranks * batch.tokens / min(seconds)


def refuse_what_the_gpu_lacks(recipe: Recipe) -> None:
    """It needs no model, so a run can ask before it writes anything."""
    if recipe.gpu_path != "arrays" and has_kernels():
        from minitfm.cuda.precision import obstacle_to

        if recipe.precision != "auto" and (obstacle := obstacle_to(recipe.precision)):
            raise InputError(
                f"cannot train in {recipe.precision}: {obstacle}. Use --set precision=auto."
            )
    elif recipe.gpu_path in ("graphs", "kernels"):
        raise InputError(
            f"gpu_path={recipe.gpu_path} needs minitfm/cuda, which is missing or switched off by "
            "MINITFM_KERNELS=0. Use --set gpu_path=auto."
        )
    elif recipe.precision not in ("auto", "fp32"):
        raise InputError(
            f"the array ops compute in fp32, not {recipe.precision}. Use --set precision=auto."
        )

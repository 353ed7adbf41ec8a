"""The second part of `train`: from a plan to a model, an optimizer, batches and the loop."""

import math
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

from minitfm.data.readers.reading import counted
from minitfm.errors import InputError
from minitfm.models.contract import cross_entropy_of
from minitfm.nn.lora import add_adapters
from minitfm.nn.skip_init import SkipInit
from minitfm.nn.state import load_parameters
from minitfm.optim import schedules
from minitfm.parallel.ranks import World
from minitfm.runs.own_code import Code, build, name_in
from minitfm.runs.settings import Recipe, Settings
from minitfm.runs.tasks import Task
from minitfm.training.architecture_check import check_architecture
from minitfm.training.checkpoints import Progress, restore_checkpoint
from minitfm.training.first_attention import start_copying
from minitfm.training.first_embeddings import start_from_counts
from minitfm.training.hardware import make_optimizer, refuse_what_the_gpu_lacks
from minitfm.training.loop import Loop, share_done
from minitfm.training.own_optimizer import OwnOptimizer, check_optimizer
from minitfm.training.prepare import Plan
from minitfm.training.reporter import Reporter
from minitfm.training.run_writer import RunWriter


def build_loop(
    task: Task, plan: Plan, code: Mapping[str, Code], device: str, world: World, reporter: Reporter
) -> Loop | None:
    """None if the run has already finished."""
    settings, recipe, folder = plan.settings, plan.settings.training, plan.folder
    if device == "cuda":
        refuse_what_the_gpu_lacks(recipe)
    model = _model(task, plan, code.get("architecture"), device, reporter)
    peak = recipe.learning_rate or schedules.paper_peak(settings.model.d_model, recipe.warmup)
    optimizer = _optimizer(model, recipe, peak, code.get("optimizer"), reporter)
    schedule = _schedule(recipe, peak, code.get("schedule"))
    progress = (
        restore_checkpoint(folder.resume, model, optimizer) if plan.is_resumed else Progress()
    )
    if plan.is_resumed and not _has_steps_left(plan, progress, reporter):
        return None
    is_judged_fairly = any("val_objective" in record for record in folder.read_metrics())
    if cross_entropy_of(model) != model.loss and progress.step and not is_judged_fairly:
        progress.best = progress.start_losses = None  # any that it has stored are of its own loss

    pipeline = task.open(model, plan.tokenizer, settings, plan.data)
    if processor := code.get("logits_processor"):
        pipeline.logits_processor = processor.value
    examples = task.training_examples(pipeline, settings, reporter.warn)
    if not (plan.is_resumed or plan.origins.init):
        _give_head_starts(model, examples, settings, reporter)

    writer = None
    if world.leads:
        validator = task.validator(pipeline, settings, reporter.warn)
        seen = plan.seen.adding(task.sentences(task.data.train))
        writer = RunWriter(
            folder, model, optimizer, progress, validator, reporter, recipe.keep, seen
        )
        folder.describe(settings, plan.data, plan.tokenizer, plan.origins)
        if not plan.is_resumed:
            folder.write_seen(plan.seen)
        _announce(model, plan, examples.tokens, reporter)
        writer.open(
            plan.is_resumed, bool(plan.origins.init) and not (plan.is_resumed or plan.has_new_head)
        )

    batches = examples.stream(recipe.batch_tokens, recipe.seed, skip=progress.step)
    loop = Loop(model, optimizer, schedule, batches, recipe, progress, world, reporter, writer)
    if plan.changes:
        _announce_rise(loop.learning_rate(progress.step + 1), plan, reporter)
    return loop


def _model(task: Task, plan: Plan, own: Code | None, device: str, reporter: Reporter) -> Any:
    settings, seed = plan.settings, plan.settings.training.seed
    is_random = own or task.new_layer or not (plan.is_resumed or plan.first_weights)
    kind = own.value if own else task.model
    model = build(kind, settings.model, seed if is_random else SkipInit(), **settings.keywords)
    for warning in check_architecture(model, seed, bool(settings.keywords)) if own else ():
        reporter.warn(warning)
    model.to(device)
    if plan.first_weights:
        new = model.state_dict() if plan.has_new_head else {}
        load_parameters(model, new | plan.first_weights)
        plan.first_weights.clear()  # a published model is too large to keep twice
    if settings.training.lora_rank:
        add_adapters(model, settings.training.lora_rank, seed)
        if task.new_layer and hasattr(model, task.new_layer):
            getattr(model, task.new_layer).requires_grad_()
    return model


def _optimizer(
    model: Any, recipe: Recipe, peak: float, own: Code | None, reporter: Reporter
) -> Any:
    if not own:
        return make_optimizer(model, recipe)
    for warning in check_optimizer(own.value, recipe.weight_decay):
        reporter.warn(warning)
    learned = [parameter for parameter in model.parameters() if parameter.requires_grad]
    return OwnOptimizer(own.value, learned, peak, recipe.weight_decay, recipe.seed)


def _schedule(recipe: Recipe, peak: float, own: Code | None) -> Callable[[int, float], float]:
    """From a step, and the steps in the run, to the learning rate."""

    def rate(step: int, steps: float) -> float:
        if not own:
            return schedules.learning_rate(recipe.schedule, step, peak, recipe.warmup, steps)
        share = own.value(step, round(steps))
        if not (isinstance(share, Real) and 0 <= float(share) < math.inf):
            raise InputError(
                f"{name_in(own.noted)}({step}, {round(steps)}) gave {share!r}. A schedule returns "
                "the fraction of the peak learning rate, a number such as 0.5. Steps count from 1."
            )
        return peak * float(share)

    for step in (1, steps := recipe.steps or 1000):  # a fault is told before anything is written
        rate(step, steps)
    return rate


def _has_steps_left(plan: Plan, progress: Progress, reporter: Reporter) -> bool:
    recipe, run, changes = plan.settings.training, plan.folder.path, ", ".join(plan.changes)
    spent = share_done(recipe, progress) >= 1
    if spent and progress.finished:
        reporter.note(
            f"{run} has finished, at step {progress.step}. "
            "To go on, give `train --resume` more --steps or --minutes."
        )
        if changes:
            reporter.warn(f"so changing {changes} had no effect. To try it, give another --out.")
        return False
    if spent and not (progress.is_validation_due and recipe.steps in (0, progress.step)):
        raise InputError(
            f"{run} is already at step {progress.step}, {progress.elapsed / 60:.1f} "
            "minutes in. --steps and --minutes are for the whole run: give more than that."
        )
    reporter.note(f"Resuming {run} after step {progress.step}")
    if changes:
        reporter.note(f"Changing {changes}")
    progress.finished = False
    return True


def _announce_rise(rate: float, plan: Plan, reporter: Reporter) -> None:
    """The schedule is stretched over the new budget, so a rate that had fallen rises again."""
    rates = [r["learning_rate"] for r in plan.folder.read_metrics() if "learning_rate" in r]
    if rates and rate > 2 * rates[-1]:
        reporter.note(
            f"The learning rate had come down to {rates[-1]:.2g}, and now jumps to {rate:.2g}. "
            "The loss may rise before it falls again; the best model stays until it is beaten. "
            "The other settings are still those of the shorter run, so for a much longer one, "
            "start afresh."
        )


def _give_head_starts(model: Any, examples: Any, settings: Settings, reporter: Reporter) -> None:
    recipe, size = settings.training, settings.model.vocab_size
    is_counted = recipe.first_embeddings == "counted"
    if is_counted and not start_from_counts(model, examples, size, recipe.seed):
        reporter.warn("first_embeddings does nothing: this model has no `embedding`.")
    if recipe.first_attention == "copying" and not start_copying(model):
        reporter.warn("first_attention does nothing: this model has no plain CrossAttention.")


def _announce(model: Any, plan: Plan, epoch_tokens: int, reporter: Reporter) -> None:
    config, recipe = model.config, plan.settings.training
    shape = type(model).__name__  # of a class of the user's own, nothing more is known
    if "architecture" not in plan.settings.code():
        stacks = (getattr(model, name, []) for name in ("encoder", "decoder", "layers"))
        depth = "+".join(str(len(stack)) for stack in stacks if stack)
        shape = f"{depth} layers, width {config.d_model}, {config.heads} heads"
    shape += f", {config.experts} experts" * bool(config.experts)
    reporter.note(f"Model: {shape}, {model.parameter_count():,} parameters")
    if recipe.lora_rank:
        learned = sum(p.data.size for p in model.parameters() if p.requires_grad)
        reporter.note(f"LoRA: only the {learned:,} in adapters of rank {recipe.lora_rank} learn")
    rate = f"{recipe.learning_rate:g}" if recipe.learning_rate else "as in the paper"
    reporter.note(f"Optimizer: {recipe.optimizer}, peak learning rate {rate}")
    minutes = f"{recipe.minutes:g} minute{'s' * (recipe.minutes != 1)}"
    budget = counted(recipe.steps, "step") if recipe.steps else minutes
    epoch = counted(-(-epoch_tokens // recipe.batch_tokens), "step")
    reporter.note(f"Training for {budget} (an epoch is about {epoch}) into {plan.folder.path}")

"""`minitfm.train`: from a corpus to a run folder with a trained model in it."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from minitfm.data.corpus import Corpus
from minitfm.data.readers.reading import counted
from minitfm.data.running_text import Text
from minitfm.errors import InputError, RunStopped
from minitfm.machine import choose_device, describe_device, first_line, is_gpu_error
from minitfm.nn.lora import add_adapters
from minitfm.nn.skip_init import SkipInit
from minitfm.nn.state import load_parameters
from minitfm.optim import schedules
from minitfm.parallel.ranks import World, join_world
from minitfm.runs.architecture import Architecture, build, class_of, noted
from minitfm.runs.families import Loaded, family_of
from minitfm.runs.folder import RunFolder, folder_for
from minitfm.runs.load import load
from minitfm.runs.settings import Recipe, Settings
from minitfm.training.architecture_check import check_architecture
from minitfm.training.checkpoints import Progress, restore_checkpoint
from minitfm.training.first_attention import start_copying
from minitfm.training.first_embeddings import start_from_counts
from minitfm.training.gpu_step import GpuStep
from minitfm.training.hardware import fitted_step, make_optimizer, refuse_what_the_gpu_lacks
from minitfm.training.loop import Loop, share_done
from minitfm.training.plan import Plan, choose_family, plan_fine_tuning, plan_fresh, plan_resumption
from minitfm.training.reporter import Reporter
from minitfm.training.run_writer import RunWriter
from minitfm.training.tasks import TASKS


def train(
    data: str | Path | Sequence[str | Path] | Corpus | Text = (),
    *,
    pair: str | None = None,
    encoding: str | None = None,
    out: str | Path | None = None,
    preset: str | None = None,
    init: str | Path | None = None,
    resume: bool = False,
    device: str = "auto",
    quiet: bool = False,
    architecture: Architecture = None,
    **settings: Any,
) -> Loaded:
    """Trains a model as `minitfm train` does, and returns the best one that it found.

    It is a translator unless `preset`, or the model in `init` or the resumed run, says otherwise.
    Any setting can be a keyword: `train("multi30k", minutes=10, heads=8, seed=1)`.
    `architecture` is a class of your own, to train in place of the family's model.
    """
    with join_world() as world, ExitStack() as held:
        reporter = Reporter(quiet or not world.leads)
        chosen_device = choose_device(device)
        if chosen_device == "cuda":
            world.take_gpu()
        kind, family = class_of(architecture), choose_family(data, out, preset, init, resume)
        task = TASKS[family.learns]
        corpus = task.read(data, pair, encoding)
        for line in corpus.summary():
            reporter.note(line)

        decided = None
        if world.leads:
            folder = folder_for(out, corpus.name, resume)
            folder.check_usable(resume)
            if not held.enter_context(folder.locked()):
                reporter.warn(f"{folder.path} cannot be locked. Start no other run in it.")
            folder.check_usable(resume)  # another run may have come and gone before the lock
            resuming = folder.resume.exists()
            if resuming:
                plan = plan_resumption(corpus, preset, settings, folder, init is not None, kind)
            elif init is not None:
                plan = plan_fine_tuning(family, corpus, preset, settings, init, kind, reporter)
            else:
                machine = chosen_device, world.size
                plan = plan_fresh(family, corpus, preset, settings, kind, *machine, reporter)
            decided = folder, plan, resuming
        folder, plan, resuming = world.broadcast(decided)
        if chosen_device == "cuda":
            refuse_what_the_gpu_lacks(plan.settings.training)

        if init is None and (warning := task.warning(corpus)):
            reporter.warn(f"{warning} Add data, or start from a trained model with --init.")
        ranks = f", {world.size} ranks" if world.size > 1 else ""
        reporter.note(f"Device: {describe_device(chosen_device, device)}{ranks}")
        try:
            _carry_out(kind, plan, corpus, folder, resuming, chosen_device, world, reporter)
        except MemoryError as error:  # CuPy's OutOfMemoryError is one too
            if chosen_device == "cuda":  # which has tried every size of micro-batch
                hint = "Close other programs that use the GPU, or choose a smaller model."
                raise RunStopped(f"out of memory. {hint}", folder.path) from error
            raise InputError(
                "out of memory. Raise accumulate or lower batch_tokens, as in --set accumulate="
                f"{2 * plan.settings.training.accumulate}, or choose a smaller --preset."
            ) from error
        except Exception as error:
            if not is_gpu_error(error):
                raise
            raise RunStopped(
                f"the GPU failed ({first_line(error)}). The last save stands. If it keeps failing, "
                "put MINITFM_KERNELS=0 in the environment, or use --device cpu.",
                folder.path,
            ) from error
        world.all_reduce_max(0)  # the other ranks wait here for the leader's last save
        return load(folder.path, chosen_device, kind)


def _carry_out(
    kind: type | None,
    plan: Plan,
    corpus: Corpus | Text,
    folder: RunFolder,
    resuming: bool,
    device: str,
    world: World,
    reporter: Reporter,
) -> None:
    settings, recipe = plan.settings, plan.settings.training
    family, is_random = family_of(settings.model), kind or not (resuming or plan.first_weights)
    task = TASKS[family.learns]
    model = build(kind or family.model, settings.model, recipe.seed if is_random else SkipInit())
    for warning in check_architecture(model, recipe.seed) if kind else ():
        reporter.warn(warning)
    model.to(device)
    if plan.first_weights:
        load_parameters(model, plan.first_weights)
        plan.first_weights.clear()  # a published model is too large to keep twice
    if recipe.lora_rank:
        add_adapters(model, recipe.lora_rank, recipe.seed)
    optimizer = make_optimizer(model, recipe)
    progress = restore_checkpoint(folder.resume, model, optimizer) if resuming else Progress()
    if resuming and not _has_steps_left(plan, progress, folder, reporter):
        return

    examples = task.examples(corpus, settings, plan.tokenizer, reporter)
    if not (resuming or plan.origins.init):
        _give_head_starts(model, examples, settings, reporter)
    writer, is_fine_tuning = None, bool(plan.origins.init) and not (resuming or plan.has_new_head)
    if world.leads:
        pipeline = family.with_text(model, plan.tokenizer, settings)
        validator = task.validator(pipeline, corpus, settings)
        seen = plan.seen.adding(corpus)
        writer = RunWriter(
            folder, model, optimizer, progress, validator, reporter, recipe.keep, seen
        )
        folder.describe(settings, plan.data, plan.tokenizer, plan.origins)
        if not resuming:
            folder.write_seen(plan.seen)
        if is_fine_tuning and (misfit := task.warning_about_start(pipeline, corpus)):
            reporter.warn(misfit)
    _announce(model, recipe, examples, folder, reporter)
    if writer:
        writer.open(resuming, is_fine_tuning)

    peak = recipe.learning_rate or schedules.paper_peak(settings.model.d_model, recipe.warmup)
    loop = Loop(recipe, peak, optimizer, progress, world, reporter, writer)
    if resuming:
        _announce_rise(loop.learning_rate(progress.step + 1), plan, folder, reporter)
    batches = examples.stream(recipe.batch_tokens, recipe.seed, skip=progress.step)
    # The loop reports an overflow itself, with the step and a hint.
    with (
        fitted_step(model, optimizer, recipe, world, reporter) as take_step,
        np.errstate(all="ignore"),
    ):
        if writer and isinstance(take_step, GpuStep):
            writer.validator = partial(take_step.with_room, writer.validator)
        loop.run(take_step, batches)
    if writer and progress.start_losses:
        writer.sum_up_fine_tuning()


def _has_steps_left(plan: Plan, progress: Progress, folder: RunFolder, reporter: Reporter) -> bool:
    spent, changes = share_done(plan.settings.training, progress) >= 1, ", ".join(plan.changes)
    if spent and progress.finished:
        reporter.note(
            f"{folder.path} has finished, at step {progress.step}. "
            "To go on, give `train --resume` more --steps or --minutes."
        )
        if changes:
            reporter.warn(f"so changing {changes} had no effect. To try it, give another --out.")
        return False
    is_last_step = progress.is_validation_due and plan.settings.training.steps in (0, progress.step)
    if spent and not is_last_step:
        raise InputError(
            f"{folder.path} is already at step {progress.step}, {progress.elapsed / 60:.1f} "
            "minutes in. --steps and --minutes are for the whole run: give more than that."
        )
    reporter.note(f"Resuming {folder.path} after step {progress.step}")
    if changes:
        reporter.note(f"Changing {changes}")
    progress.finished = False
    return True


def _announce_rise(rate: float, plan: Plan, folder: RunFolder, reporter: Reporter) -> None:
    """The schedule is stretched over the new budget, so a rate that had fallen rises again."""
    rates = [r["learning_rate"] for r in folder.read_metrics() if "learning_rate" in r]
    if plan.changes and rates and rate > 2 * rates[-1]:
        reporter.note(
            f"The learning rate had come down to {rates[-1]:.2g}, and now jumps to {rate:.2g}. "
            "The loss may rise before it falls again; the best model stays until it is beaten. "
            "The other settings are still those of the shorter run, so for a much longer one, "
            "start afresh."
        )


def _give_head_starts(model: Any, examples: Any, settings: Settings, reporter: Reporter) -> None:
    recipe = settings.training
    if recipe.first_embeddings == "counted":
        tables = start_from_counts(model, examples, settings.model.vocab_size, recipe.seed)
        if not tables:
            reporter.warn("first_embeddings does nothing: this model has no `embedding`.")
    if recipe.first_attention == "copying":
        attentions = start_copying(model)
        if not attentions:
            reporter.warn("first_attention does nothing: this model has no plain CrossAttention.")


def _announce(
    model: Any, recipe: Recipe, examples: Any, folder: RunFolder, reporter: Reporter
) -> None:
    config = model.config
    shape = type(model).__name__  # of a class of the user's own, nothing more is known
    if not noted(type(model)):
        stacks = (getattr(model, name, []) for name in ("encoder", "decoder", "layers"))
        depth = "+".join(str(len(stack)) for stack in stacks if stack)
        shape = f"{depth} layers, width {config.d_model}, {config.heads} heads"
    shape += f", {config.experts} experts" * bool(config.experts)
    reporter.note(f"Model: {shape}, {model.parameter_count():,} parameters")
    if recipe.lora_rank:
        learned = sum(p.data.size for p in model.parameters() if p.requires_grad)
        reporter.note(f"LoRA: only the {learned:,} in adapters of rank {recipe.lora_rank} learn")
    minutes = f"{recipe.minutes:g} minute{'s' * (recipe.minutes != 1)}"
    budget = counted(recipe.steps, "step") if recipe.steps else minutes
    epoch = counted(-(-examples.tokens // recipe.batch_tokens), "step")
    reporter.note(f"Training for {budget} (an epoch is about {epoch}) into {folder.path}")

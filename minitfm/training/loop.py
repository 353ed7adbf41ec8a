"""The last part of `train`: take steps, and now and then log, save and validate."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from minitfm.optim.optimizers import Descent
from minitfm.parallel.ranks import World
from minitfm.runs.settings import Recipe
from minitfm.training.checkpoints import Progress
from minitfm.training.gpu_step import GpuStep
from minitfm.training.hardware import TakeStep, fitted_step
from minitfm.training.interrupts import deferred_signals, stop_as
from minitfm.training.reporter import Reporter
from minitfm.training.run_writer import RunWriter, diverged
from minitfm.training.step import StepResult

# Drawing the curves takes about half a second, so it waits this many since it was last done.
SECONDS_TO_A_VALIDATION, SECONDS_TO_A_RECORD = 3, 30


@dataclass
class Loop:
    model: Any
    optimizer: Descent
    schedule: Callable[[int, float], float]  # from a step, and the steps in the run, to the rate
    batches: Iterator[Any]
    recipe: Recipe
    progress: Progress
    world: World
    reporter: Reporter
    writer: RunWriter | None  # only the leader has one
    unread: list[tuple[StepResult, int]] = field(default_factory=list)  # with each step's tokens
    gradient_norm: float | None = None  # of the latest step that has been read and not yet logged
    lost_steps: int = 0  # the latest ones, whose losses were not finite

    def run(self) -> None:
        hardware = fitted_step(self.model, self.optimizer, self.recipe, self.world, self.reporter)
        with hardware as take_step, np.errstate(all="ignore"):  # `read_results` tells of overflow
            if self.writer and isinstance(take_step, GpuStep):
                self.writer.validator = partial(take_step.with_room, self.writer.validator)
            self.take_steps(take_step)
        if self.writer and self.progress.start_losses:
            self.writer.sum_up_fine_tuning()

    def take_steps(self, take_step: TakeStep) -> None:
        recipe, progress = self.recipe, self.progress
        began, plotted = None, progress.elapsed - SECONDS_TO_A_VALIDATION
        with deferred_signals() as signals, self.reporter.showing_progress():
            if progress.is_validation_due:
                self.validate()
            while not progress.finished:
                step_began = time.perf_counter()
                progress.step += 1
                self.optimizer.learning_rate = self.learning_rate(progress.step)
                batch = next(self.batches)
                self.unread.append((take_step(batch), batch.tokens))
                progress.tokens += batch.tokens
                if began is None:  # a first step may compile for seconds, so it is off the clock
                    self.read_results()
                    began = time.perf_counter() - progress.elapsed

                progress.elapsed, signal = self.world.all_reduce_max(
                    time.perf_counter() - began, max(signals, default=0)
                )
                done = share_done(recipe, progress)
                last = done >= 1
                log = last or progress.step % recipe.log_every == 0
                validate = last or progress.step % recipe.validate_every == 0
                save = validate or signal or progress.step % recipe.save_every == 0
                if log or save:
                    self.read_results()
                progress.seconds += time.perf_counter() - step_began
                progress.is_validation_due = validate

                if self.writer:
                    if log:
                        self.log(self.writer)
                    self.reporter.stepped(progress.step, done, progress.elapsed)
                    if save:
                        self.writer.save()
                if validate:
                    self.validate()
                wait = SECONDS_TO_A_VALIDATION if validate else SECONDS_TO_A_RECORD
                overdue = (validate or log) and progress.elapsed - plotted >= wait
                if self.writer and not last and (signal or overdue):
                    self.writer.draw_curves()
                    plotted = progress.elapsed
                if signal and not last:
                    again = "To go on, give the same command with --resume."
                    self.reporter.note(f"Saved at step {progress.step}. {again}")
                    self.world.all_reduce_max(0)  # a rank that left would end the job mid-save
                    stop_as(int(signal))
        if signals and self.world.size == 1:  # it came too late to stop this run, but not the next
            stop_as(signals[0])

    def validate(self) -> None:
        """After the last step, this also finishes the run."""
        progress = self.progress
        if self.writer:
            self.writer.validate(self.recipe.average_last)
        progress.is_validation_due = False
        progress.finished = share_done(self.recipe, progress) >= 1
        if self.writer and progress.finished:
            self.writer.try_average()
            self.writer.save()
            self.writer.draw_curves()

    def learning_rate(self, step: int) -> float:
        """A run that is bounded by the clock estimates its length from its pace so far."""
        recipe = self.recipe
        if recipe.minutes:  # its schedule starts when its clock does, after the first step
            step = max(step - 1, 1)
        done = share_done(recipe, self.progress)
        total = recipe.steps or (max((step - 1) / done, step) if done else 1e9)
        return self.schedule(step, total)

    def read_results(self) -> None:
        """Adds up the losses of recent steps, and stops the run if one of them diverged.

        Reading a number from a GPU means waiting for it, so this is not done after every step.
        """
        progress, first = self.progress, self.progress.step - len(self.unread) + 1
        for step, (result, tokens) in enumerate(self.unread, first):
            loss, gradient_norm = float(result.loss), float(result.gradient_norm)
            # A length below 0 marks a step that overflowed fp16. The loss scale falls to cure
            # that, but cannot cure a loss that is itself infinite, twice in a row.
            self.lost_steps = 0 if math.isfinite(loss) else self.lost_steps + 1
            if gradient_norm < 0 and self.lost_steps < 2:
                self.reporter.note(f"Step {step} overflowed fp16, and was skipped.", "dim")
                continue
            if not (math.isfinite(loss) and math.isfinite(gradient_norm)):
                what = "the gradient" if math.isfinite(loss) else "the loss"
                raise diverged(what, step, in_fp16="loss_scale" in self.optimizer.extras)
            progress.unlogged_loss += loss * tokens
            progress.unlogged_tokens += tokens
            self.gradient_norm = gradient_norm
        self.unread.clear()

    def log(self, writer: RunWriter) -> None:
        progress, gradient_norm, self.gradient_norm = self.progress, self.gradient_norm, None
        if gradient_norm is None:  # every step since the last record was skipped
            return
        loss = progress.unlogged_loss / progress.unlogged_tokens
        progress.unlogged_loss, progress.unlogged_tokens = 0.0, 0
        rate = self.optimizer.learning_rate
        writer.record(loss=loss, learning_rate=rate, gradient_norm=gradient_norm)
        self.reporter.logged(loss, progress.tokens / progress.seconds)


def share_done(recipe: Recipe, progress: Progress) -> float:
    """How much of the budget is spent, from 0 to 1."""
    if recipe.steps:
        return progress.step / recipe.steps
    return progress.elapsed / (60 * recipe.minutes)

"""The leader's duties during a run: keep the metrics, the best model and the checkpoints."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from minitfm.data.seen import Seen
from minitfm.errors import InputError
from minitfm.files import unwritable, write_file
from minitfm.nn import Module
from minitfm.nn.lora import merged_weights
from minitfm.nn.state import load_parameters, on_host
from minitfm.optim.optimizers import Descent
from minitfm.runs import storage
from minitfm.runs.folder import WEIGHTS, RunFolder
from minitfm.runs.probe import probe
from minitfm.runs.tasks.validation import Validation
from minitfm.training.checkpoints import Progress, average, save_checkpoint
from minitfm.training.reporter import Reporter

ADAPTERS = ".adapter.down.weight", ".adapter.up.weight"


@dataclass
class RunWriter:
    folder: RunFolder
    model: Module
    optimizer: Descent
    progress: Progress
    validator: Callable[[], Validation]
    reporter: Reporter
    keep: str = "best"
    unwritten_seen: Seen | None = None  # it holds once the kept model has taken a step

    def open(self, is_resuming: bool, is_fine_tuning: bool) -> None:
        """Forgets the records of any work that was lost; it is about to be done again."""
        records, step = self.folder.read_metrics() if is_resuming else [], self.progress.step
        last_validated = step - self.progress.is_validation_due
        self.folder.write_metrics(
            [r for r in records if r["step"] <= (last_validated if "val_loss" in r else step)]
        )
        if step == 0:
            self.progress.is_validation_due |= is_fine_tuning
            self.save()
        if step == 0 and self.progress.is_validation_due:
            self.progress.start_losses = list(self._judge("Before fine-tuning").losses)
            self.progress.is_validation_due = False
            self.save()

    def record(self, **figures: float) -> None:
        progress = self.progress
        totals = {"tokens": progress.tokens, "seconds": round(progress.seconds, 4)}
        line = json.dumps({"step": progress.step, **figures, **totals}) + "\n"
        try:
            with self.folder.metrics.open("ab") as file:
                file.write(line.encode())
        except OSError as error:
            raise unwritable(self.folder.metrics, error) from error

    def validate(self, average_last: int) -> None:
        progress = self.progress
        self._judge(f"Step {progress.step}")
        if average_last > 1:
            weights = {name: x.numpy() for name, x in self.model.state_dict().items()}
            storage.write_tensors(self.folder.snapshot(progress.step), weights, {})
            progress.snapshots = sorted({*progress.snapshots, progress.step})[-average_last:]

    def try_average(self) -> None:
        """The average of the last checkpoints becomes the model if it validates best."""
        paths = list(filter(Path.exists, map(self.folder.snapshot, self.progress.snapshots)))
        if len(paths) > 1:
            latest = {name: x.numpy().copy() for name, x in self.model.state_dict().items()}
            load_parameters(self.model, average(paths))
            self._judge(f"Average of the last {len(paths)} checkpoints", averaged=len(paths))
            load_parameters(self.model, latest)
        self.progress.snapshots = []

    def save(self) -> None:
        progress = self.progress
        with on_host(self.model):  # so that a GPU's weights are fetched only once
            if not all(np.isfinite(p.data).all() for p in self.model.parameters()):
                raise diverged("a weight", progress.step)
            if not np.isfinite(outputs := probe(self.model)).all():
                raise diverged("the model's output", progress.step)
            save_checkpoint(self.folder.resume, self.model, self.optimizer, progress, outputs)
            if progress.best is None and not progress.is_validation_due:
                self._keep_as_model()  # nothing has been validated, so the latest is the best
        needed = set(map(self.folder.snapshot, progress.snapshots))
        for path in set(self.folder.path.glob(self.folder.snapshot("*").name)) - needed:
            path.unlink()

    def draw_curves(self) -> None:
        from minitfm.viz.curves import curves_png

        self.reporter.drew(png := curves_png(self.folder.read_metrics()))
        try:
            write_file(self.folder.curves, png)
        except InputError:  # a picture is not worth a run
            self.reporter.warn(f"{self.folder.curves} was not redrawn. Is it open in a viewer?")

    def sum_up_fine_tuning(self) -> None:
        step = storage.read_notes(self.folder.model)["step"]
        validated = [record for record in self.folder.read_metrics() if "val_loss" in record]
        if (kept := [r for r in validated if r["step"] == step]) and validated[0]["step"] == 0:
            self.reporter.fine_tuned(validated[0], min(kept, key=lambda r: r["val_loss"]))

    def _judge(self, title: str, **labels: float) -> Validation:
        validation, progress = self.validator(), self.progress
        if not math.isfinite(loss := validation.figures["val_loss"]):
            raise diverged("the validation loss", progress.step)
        # Fine-tuning has few pairs to validate on, and on those BLEU is mostly luck.
        start = progress.start_losses
        merit = [-loss] if start or progress.step == 0 else validation.merit
        is_best = progress.best is None or (
            merit > progress.best and (not start or validation.beats(start))
        )
        if is_best or self.keep == "last":
            self._keep_as_model()
            progress.best = merit
        self.record(**validation.figures, **labels)
        self.reporter.validated(
            title, validation, is_best and progress.step > 0 and self.keep == "best"
        )
        return validation

    def _keep_as_model(self) -> None:
        if self.unwritten_seen and self.progress.step > 0:
            self.folder.write_seen(self.unwritten_seen)
            self.unwritten_seen = None
        notes = {"step": self.progress.step, "probe": probe(self.model)}
        buffers = {name: x.numpy() for name, x in self.model.named_buffers(persistent_only=True)}
        storage.write_tensors(self.folder.model, merged_weights(self.model) | buffers, notes)
        named = self.model.named_parameters()
        if adapters := {WEIGHTS + name: p.numpy() for name, p in named if name.endswith(ADAPTERS)}:
            storage.write_tensors(self.folder.adapter, adapters, notes)


def diverged(what: str, step: int, in_fp16: bool = False) -> InputError:
    wider = "precision=fp32, " if in_fp16 else ""
    return InputError(
        f"{what} is not finite at step {step}, so training stopped; the last good model is kept. "
        f"Try {wider}a lower learning_rate, a longer warmup, clip=1 or norm=pre, each with --set."
    )

"""What a person sees while a model trains. It goes to standard error, or to a notebook's cell."""

import base64
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from minitfm.runs.tasks.validation import Validation
from minitfm.terminal import printable

SECONDS_BETWEEN_LINES = 30  # when there is no terminal to draw a bar on


class Reporter:
    def __init__(self, quiet: bool = False) -> None:
        plain: dict[str, Any] = {"markup": False, "highlight": False, "emoji": False}
        self.console = Console(stderr=True, quiet=quiet, force_jupyter=False, **plain)
        self.in_notebook = Console().is_jupyter and not quiet
        self.outputs: dict[str, Any] = {}  # of the notebook's cell
        columns = BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}")
        self.live = self.console.is_terminal and not quiet and not self.in_notebook
        self.bar = Progress(
            *columns,
            console=self.console,
            transient=True,
            refresh_per_second=2,
            disable=not self.live,
        )
        self.task = self.bar.add_task("", total=1)
        self.figures = ""
        self.last_line = time.monotonic()

    def note(self, text: str, style: str | None = None) -> None:
        self.console.print(printable(text), style=style, soft_wrap=True)

    def warn(self, text: str) -> None:
        self.note(f"Warning: {text}", "yellow")

    @contextmanager
    def showing_progress(self) -> Iterator[None]:
        with self.bar:
            yield

    def logged(self, loss: float, tokens_a_second: float) -> None:
        self.figures = f"loss {loss:.3f}  {tokens_a_second:,.0f} tokens/s  "

    def stepped(self, step: int, done: float, elapsed: float) -> None:
        left = clock(elapsed * (1 - done) / done) if 0 < done < 1 else clock(0)
        status = f"step {step}  {self.figures}{left} left"
        self.bar.update(self.task, completed=done, description=status)
        if self.in_notebook:
            if time.monotonic() - self.last_line >= 0.5 or done >= 1 or not self.outputs:
                self.last_line = time.monotonic()
                self._display("text/html", f'<progress value="{done:.3f}"></progress> {status}')
        elif not self.live and time.monotonic() - self.last_line >= SECONDS_BETWEEN_LINES:
            self.last_line = time.monotonic()
            self.note(f"{min(done, 1):4.0%}  {status}")

    def drew(self, png: bytes) -> None:
        if self.in_notebook:
            self._display("image/png", base64.b64encode(png).decode())

    def _display(self, kind: str, content: str) -> None:
        """Each kind of output has one place in the cell, where the new replaces the old."""
        from IPython.display import display

        if kind in self.outputs:
            self.outputs[kind].update({kind: content}, raw=True)
        else:
            self.outputs[kind] = display({kind: content}, raw=True, display_id=True)

    def validated(self, title: str, validation: Validation, is_best: bool) -> None:
        self.note(f"{title}: {in_words(validation.figures)}{' (best so far)' * is_best}", "bold")
        for sample in validation.samples:
            sample = sample.replace("\n", " / ")
            self.note(f"    {sample if len(sample) <= 200 else sample[:199] + '…'}", "dim")

    def fine_tuned(self, start: dict[str, float], kept: dict[str, float]) -> None:
        self.note(f"Before: {in_words(start)}", "bold")
        if kept["step"]:
            self.note(f"After:  {in_words(kept)}, at step {kept['step']}, which is kept", "bold")
        else:
            self.warn(
                "no step lowered the validation loss by enough to trust, so the starting model is "
                "kept. Add data, or to keep the last step anyway, train with --set keep=last."
            )


def in_words(figures: dict[str, float]) -> str:
    names = {"val_loss": "validation loss {:.3f}", "val_bleu": "greedy BLEU {:.1f}"}
    names |= {"val_accuracy": "{:.1%} right", "val_objective": "your own loss {:.3f}"}
    return ", ".join(form.format(figures[key]) for key, form in names.items() if key in figures)


def clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}".removeprefix("0:")

"""What the user has asked for, and what follows from that alone: the family, the run, the data."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from minitfm.data.corpus import Corpus
from minitfm.errors import InputError
from minitfm.runs import presets
from minitfm.runs.folder import RunFolder, folder_for, saved_runs
from minitfm.runs.load import find, task_in
from minitfm.runs.own_code import KINDS, Code, code_of, keywords_of
from minitfm.runs.settings import Settings
from minitfm.runs.tasks import TASKS, Task, task_of
from minitfm.terminal import own_command


@dataclass(frozen=True)
class Request:
    """The arguments of `train`. In a sweep, `data` is a task, and the `pace` is already known."""

    data: Any = ()
    pair: str | None = None
    encoding: str | None = None
    out: str | Path | None = None
    preset: str | None = None
    init: str | Path | None = None
    resume: bool = False
    device: str = "auto"
    quiet: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    pace: float = 0  # of this machine, in tokens a second

    @cached_property
    def code(self) -> dict[str, Code]:
        """The settings that are code of the user's own."""
        given = {key: code_of(key, self.settings.get(key)) for key in KINDS}
        return {
            key: code for key, code in given.items() if code and code.value is not self.family.model
        }

    @property
    def keywords(self) -> dict[str, Any]:
        """The settings that the user's architecture adds, with their defaults."""
        return keywords_of(own.value) if (own := self.code.get("architecture")) else {}

    @cached_property
    def run(self) -> RunFolder | None:
        """The one to resume, if there is one."""
        if not self.resume:
            return None
        if not (self.out or self.data):
            return _latest_run()
        for task in TASKS:  # with no `out`, a run must be where its own family would have put it
            is_named = self.out or isinstance(self.data, Corpus)
            name = getattr(self.data, "name", "") if is_named else task.name_of(self.data)
            run = folder_for(self.out, name, resume=True)
            if run.resume.exists() and task_in(run) is task:
                return run
        return None

    @cached_property
    def family(self) -> type[Task]:
        """That of the run to resume, of the model to start from, or of the preset."""
        wanted = task_of(presets.named(self.preset or "tiny").model)
        if not self.run and self.init is None:
            return wanted
        family = task_in(self.run or find(self.init))
        if self.preset and wanted.preset != family.preset:
            raise InputError(
                f"{self.run.path if self.run else self.init} is {family.in_words}, and the preset "
                f"{self.preset} is for {wanted.in_words}. Leave the preset out, or start from a "
                "model of that family."
            )
        return family

    @property
    def possible(self) -> Settings:
        """It has every key that may be set."""
        usual = replace(presets.named(self.family.preset), model=self.family.config())
        return usual.with_keywords(self.keywords)

    def read_task(self) -> Task:
        if isinstance(self.data, Task):
            return self.data
        if self.run:
            return self.run.read_data(self.data, self.pair, self.encoding)
        self.possible.check_keys(self.settings)  # before a large corpus is read
        task = self.family.read(self.data, self.pair, self.encoding)
        task.check()
        return task

    def over(self, usual: Settings) -> Settings:
        """Those settings, with the user's laid over them."""
        changes = {k: x for k, x in self.settings.items() if k not in KINDS or isinstance(x, str)}
        changes |= {key: code.noted for key, code in self.code.items()}
        for key in self.keywords.keys() & changes.keys() & usual.built_in().keys():
            raise InputError(f"{key} is a setting of minitfm's, and of your class. Rename yours.")
        if "optimizer" in self.code and "optimizer" not in usual.code():
            its_own = keywords_of(self.code["optimizer"].value).get("weight_decay") or 0
            changes.setdefault("weight_decay", its_own)  # a preset's was tuned for another rule
        settings = usual.with_keywords(self.keywords).changed(changes)
        if "token_budget" in changes and changes.keys().isdisjoint(["steps", "minutes"]):
            steps = settings.training.token_budget / settings.training.batch_tokens
            return settings.changed({"steps": math.ceil(steps)})
        return settings


def _latest_run() -> RunFolder:
    """Of runs/NAME, runs/NAME-2 and so on. Among other names, the user has to choose."""
    runs = saved_runs()
    if len({re.sub(r"-\d+$", "", run.path.name) for run in runs}) == 1:
        return runs[-1]
    example = own_command("train", "--resume", "--out", runs[-1].path if runs else "RUN")
    found = "several runs" if runs else "no run"
    raise InputError(f"runs/ has {found}. Name the one to resume, as in:\n  {example}")

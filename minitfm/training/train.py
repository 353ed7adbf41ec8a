"""`minitfm.train`: from data to a run folder with a trained model in it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from minitfm.data.corpus import Corpus
from minitfm.data.load_corpus import Data
from minitfm.errors import InputError, RunStopped
from minitfm.machine import choose_device, describe_device, first_line, is_gpu_error
from minitfm.parallel.ranks import join_world
from minitfm.runs.load import load
from minitfm.runs.own_code import Architecture
from minitfm.runs.tasks import Task
from minitfm.training.build import build_loop
from minitfm.training.prepare import Plan, prepare
from minitfm.training.reporter import Reporter
from minitfm.training.request import Request


def train(
    data: Data | Corpus = (),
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
) -> Any:
    """Trains a model as `minitfm train` does, and returns the best one that it found.

    It is a translator unless `preset`, or the model in `init` or the resumed run, says otherwise.
    Any setting can be a keyword: `train("multi30k", minutes=10, heads=8, seed=1)`. The settings
    `architecture`, `optimizer`, `schedule` and `logits_processor` also take code of your own.
    """
    settings["architecture"] = architecture
    request = Request(data, pair, encoding, out, preset, init, resume, device, quiet, settings)
    return carry_out(request)[1]


def carry_out(request: Request) -> tuple[Task, Any]:
    """Prepare, build, loop. It returns the task, and the model that was kept."""
    with join_world() as world, ExitStack() as held:
        reporter, device = Reporter(request.quiet or not world.leads), choose_device(request.device)
        if device == "cuda":
            world.take_gpu()
        task = request.read_task()
        for line in task.data.summary():
            reporter.note(line)

        plan = prepare(request, task, device, world, held, reporter) if world.leads else None
        plan = world.broadcast(plan)
        ranks = f", {world.size} ranks" if world.size > 1 else ""
        reporter.note(f"Device: {describe_device(device, request.device)}{ranks}")

        with _explaining_failures(plan, device):
            if loop := build_loop(task, plan, request.code, device, world, reporter):
                loop.run()
            del loop  # a large model is not to be in memory twice
        world.all_reduce_max(0)  # the other ranks wait here for the leader's last save

        trained = load(plan.folder.path, device, request.code.get("architecture"))
        if processor := request.code.get("logits_processor"):
            trained.logits_processor = processor.value
        return task, trained


@contextmanager
def _explaining_failures(plan: Plan, device: str) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:  # CuPy's OutOfMemoryError is one too
        if device == "cuda":  # which has tried every size of micro-batch
            hint = "Close other programs that use the GPU, or choose a smaller model."
            raise RunStopped(f"out of memory. {hint}", plan.folder.path) from error
        raise InputError(
            "out of memory. Raise accumulate or lower batch_tokens, as in --set accumulate="
            f"{2 * plan.settings.training.accumulate}, or choose a smaller --preset."
        ) from error
    except Exception as error:
        if not is_gpu_error(error):
            raise
        raise RunStopped(
            f"the GPU failed ({first_line(error)}). The last checkpoint is safe. If it keeps "
            "failing, put MINITFM_KERNELS=0 in the environment, or use --device cpu.",
            plan.folder.path,
        ) from error

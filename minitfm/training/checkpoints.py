"""Saving a run so that it continues exactly, and averaging its last checkpoints (§6.1).

The weights, the optimizer and the progress go into one file, so they can never disagree. Data
order and dropout need no saving: both follow from the seed and the step.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from minitfm.backend import to_numpy
from minitfm.nn import Module
from minitfm.nn.state import load_parameters
from minitfm.optim.optimizers import Adam, Descent
from minitfm.runs import storage
from minitfm.runs.folder import WEIGHTS
from minitfm.runs.probe import require_same_code
from minitfm.tensors.creation import zeros_like
from minitfm.tensors.tensor import Tensor
from minitfm.training.own_optimizer import OwnOptimizer

EXTRAS = "extras/"


@dataclass
class Progress:
    step: int = 0
    tokens: int = 0  # real target tokens trained on
    seconds: float = 0.0  # spent in training steps
    elapsed: float = 0.0  # by the clock, with validation and saving; `minutes` is measured in this
    unlogged_loss: float = 0.0  # summed over the tokens since the last record
    unlogged_tokens: int = 0
    best: list[float] | None = None  # the best validation's merit
    start_losses: list[float] | None = None  # in fine-tuning, what must be beaten
    snapshots: list[int] = field(default_factory=list)  # the steps whose weights await averaging
    is_validation_due: bool = False  # a run is saved first, since validating may fail
    finished: bool = False


def save_checkpoint(
    path: Path, model: Module, optimizer: Descent, progress: Progress, probe: list[float]
) -> None:
    tensors = {f"{WEIGHTS}{name}": x.numpy() for name, x in model.state_dict().items()}
    tensors |= {
        name: optimizer.state[p][key].numpy() if optimizer.state[p] else np.zeros(p.shape, p.dtype)
        for name, p, key in _averages(model, optimizer)
    }
    tensors |= {f"{EXTRAS}{name}": to_numpy(array) for name, array in optimizer.extras.items()}
    notes = asdict(progress) | {"probe": probe}
    if isinstance(optimizer, OwnOptimizer):
        notes["optimizer"], state = optimizer.saved()
        tensors |= state
    storage.write_tensors(path, tensors, notes)


def restore_checkpoint(path: Path, model: Module, optimizer: Descent) -> Progress:
    tensors, notes = storage.read_tensors(path)
    stored_probe, structure = notes.pop("probe", None), notes.pop("optimizer", None)
    notes.pop("metrics_bytes", None)  # some files have it, and nothing needs it

    try:
        progress = Progress(**notes)
        storage.check_types(progress, path)
        load_parameters(model, storage.under(WEIGHTS, tensors))
        for name, p, key in _averages(model, optimizer):
            optimizer.state[p][key] = zeros_like(p).copy_(tensors[name])
        if isinstance(optimizer, OwnOptimizer):
            optimizer.restore(structure, tensors)
    except (KeyError, TypeError) as error:
        raise storage.damaged(path, "it does not belong to this run, or to this code") from error
    hint = f"go on from its weights with --init {path.parent} and another --out"
    require_same_code(model, stored_probe, path.parent, hint)
    optimizer.steps, optimizer.extras = progress.step, storage.under(EXTRAS, tensors)
    for state in optimizer.state.values():  # in a run, every parameter takes every step
        state["step"] = progress.step
    return progress


def _averages(model: Module, optimizer: Descent) -> list[tuple[str, Tensor, str]]:
    """Each of Adam's running means: its name in the file, its parameter, and its key in `state`."""
    if not isinstance(optimizer, Adam):
        return []
    names: dict[Any, str] = {parameter: name for name, parameter in model.named_parameters()}
    return [
        (f"{stored}/{names[parameter]}", parameter, key)
        for stored, key in (("mean", "exp_avg"), ("mean_square", "exp_avg_sq"))
        for parameter in optimizer.parameters
    ]


def average(paths: Sequence[Path]) -> dict[str, np.ndarray]:
    """The mean of these files' weights. Late steps wander around a good point; this is nearer."""
    total, _ = storage.read_tensors(paths[0])
    for path in paths[1:]:
        for name, array in storage.read_tensors(path)[0].items():
            total[name] = total[name] + array
    return {name: array / len(paths) for name, array in total.items()}

"""One step of training: forward, backward, clip, update."""

import functools
import math
from typing import Any, NamedTuple

from minitfm.autograd import gradients
from minitfm.backend import Array
from minitfm.context import no_snapshots
from minitfm.data.batching import Batch
from minitfm.models.contract import batch_loss
from minitfm.nn.penalties import penalties
from minitfm.nn.utils import clip_grad_norm
from minitfm.ops.noise import dropout_on, dropout_seed
from minitfm.optim.optimizers import Descent
from minitfm.parallel.threads import ONE_WORKER, Workers
from minitfm.tensors.tensor import Tensor


def plain_step(model: Any, optimizer: Descent, batch: Batch, clip: float = 0.0) -> float:
    """The whole of a step. `train_step` is the same, for a batch that is cut into shards."""
    optimizer.zero_grad()
    loss = model.loss(*batch)
    loss.backward()
    clip_grad_norm(model.parameters(), clip)
    optimizer.step()
    return loss.item()


class StepResult(NamedTuple):
    loss: float
    gradient_norm: float  # before clipping


class Job(NamedTuple):
    shard: Batch
    weight: float  # its fraction of the batch's tokens
    smoothing: float
    seed: int  # of dropout


def loss_and_gradients(model: Any, parameters: list[Tensor], job: Job) -> list[Array]:
    with dropout_on(job.seed), no_snapshots(), penalties() as extras:
        loss = batch_loss(model.loss, job.shard, job.smoothing)
        loss = sum(extras, loss) * job.weight  # the paper's model has no extras; experts add some
    return [loss.data, *gradients(loss, parameters)]


def train_step(
    model: Any,
    optimizer: Descent,
    batch: Batch,
    *,
    smoothing: float = 0.0,
    clip: float = 0.0,
    accumulate: int = 1,
    seed: int = 0,
    workers: Workers = ONE_WORKER,
) -> StepResult:
    """Learns from one batch. If the gradient is not finite, the weights are left as they were.

    The loss is a mean over tokens, so its gradient is a weighted sum over any split of the batch.
    That one fact lets workers take a shard each, and lets a batch too large for memory be taken
    in `accumulate` micro-batches.
    """
    parameters = [p for p in optimizer.parameters if p.requires_grad]
    jobs = [
        Job(shard, shard.tokens / batch.tokens, smoothing, dropout_seed(seed, optimizer.steps, n))
        for n, shard in enumerate(batch.split(workers.count * accumulate))
    ]
    optimizer.zero_grad()
    loss, *totals = workers.sum(functools.partial(loss_and_gradients, model, parameters), jobs)

    for parameter, total in zip(parameters, totals, strict=True):
        parameter.grad = total
    norm = clip_grad_norm(parameters, clip)
    if math.isfinite(norm):
        optimizer.step(map=workers.map)
    return StepResult(float(loss), norm)

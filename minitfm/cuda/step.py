"""`train_step` for a GPU: the same step, with kernels for ops and no wait for any number."""

import warnings
from typing import Any, NamedTuple

import cupy
import numpy as np

from minitfm.autograd import backpropagate
from minitfm.backend import Array
from minitfm.context import no_grad, no_snapshots, overriding
from minitfm.cuda.context import AlreadyAdded
from minitfm.cuda.graphs import Recorder
from minitfm.cuda.inputs import Controls, Inputs
from minitfm.cuda.overrides import kernel_overrides
from minitfm.cuda.precision import Precision
from minitfm.cuda.update import FusedUpdate
from minitfm.machine import first_line
from minitfm.models.contract import batch_loss
from minitfm.nn.penalties import penalties
from minitfm.ops.noise import dropout_on, dropout_seed
from minitfm.optim.optimizers import Descent
from minitfm.parallel.threads import ONE_WORKER, Workers
from minitfm.tensors.tensor import Tensor

MOST_GRAPHS = 512  # later shapes, which are the rare ones, are launched kernel by kernel


class MicroBatch(NamedTuple):
    """One shard's way through the model, which adds its loss and its gradient to the totals."""

    shard: Any
    controls: Controls
    rounds: bool = False  # it begins by making the 16-bit copy of the weights
    updates: bool = False  # it ends with the update


class FastStep:
    """Call it with a batch. It returns the loss and the gradient's length, still on the device."""

    def __init__(
        self,
        model: Any,
        optimizer: Descent,
        precision: Precision,
        replay: bool,
        *,
        smoothing: float = 0.0,
        clip: float = 0.0,
        seed: int = 0,
        workers: Workers = ONE_WORKER,
    ) -> None:
        self.model, self.optimizer, self.ranks = model, optimizer, workers
        self.smoothing, self.seed = smoothing, seed
        self.precision, self.update = precision, FusedUpdate(optimizer, precision, clip)
        self.weights, self.kernels = self.update.weights, kernel_overrides(self.update.gpu)
        self.inputs = Inputs()  # for whatever is not replayed
        self.recorder = Recorder() if replay else None
        self.replays: dict[tuple[Any, ...], tuple[Inputs, cupy.cuda.Graph]] = {}
        self.lengths: set[tuple[int, int]] = set()  # that each array of ids has had

    def __call__(self, batch: Any, accumulate: int = 1) -> tuple[Array, Array]:
        optimizer, ranks = self.optimizer, self.ranks.count
        shards = batch.split(ranks * accumulate)
        is_whole = ranks == len(shards) == 1
        report = cupy.empty(2, np.float32)  # new for each step, so that no replay overwrites it
        controls = Controls(
            report_at=report.data.ptr,
            step_tokens=batch.tokens,
            step=optimizer.steps + 1,
            rate=optimizer.learning_rate,
        )

        def micro_batch(number: int) -> MicroBatch:
            seed = dropout_seed(self.seed, optimizer.steps, number)
            own = controls._replace(seed=seed, micro_tokens=shards[number].tokens)
            is_last = ranks == 1 and number + 1 == len(shards)
            return MicroBatch(shards[number], own, is_whole, is_last)

        def own_totals(rank: int) -> list[Array]:
            try:
                for number in range(rank, len(shards), ranks):
                    self.run_micro_batch(micro_batch(number))
            except BaseException:
                self.weights.totals.fill(0)  # no later step may inherit half a gradient
                raise
            return [self.weights.totals]

        self.weights.gather()
        if not is_whole:  # a graph for each first micro-batch would not repay this one launch
            self.weights.round()
        (totals,) = self.ranks.sum(own_totals, ranks)
        if ranks > 1:  # their gradients met on the host, so the update comes after the graphs
            self.weights.totals[...] = totals
            self.inputs.upload(controls)
            self.update.launch(self.inputs)
        self.update.finish()
        if self.update.scaling is not None:
            optimizer.extras["loss_scale"] = self.update.scaling
        return report[0], report[1]

    def run_micro_batch(self, micro: MicroBatch) -> None:
        def work(inputs: Inputs, arrays: Any) -> None:
            if micro.rounds:
                self.weights.round()
            self._add_gradient(arrays, inputs)
            if micro.updates:
                self.update.launch(inputs)

        shard, size = micro.shard, self.model.config.vocab_size
        if self.recorder and hasattr(shard, "filled_out"):  # sentences vary in shape
            if not all(ids.min() >= 0 and ids.max() < size for ids in shard):  # no kernel checks
                raise ValueError(f"token ids must be whole numbers from 0 to {size - 1}")
            shard = shard.filled_out()
        key = micro.rounds, micro.updates, *(ids.shape for ids in shard)
        if key in self.replays:
            inputs, graph = self.replays[key]
            inputs.upload(micro.controls, shard)
            try:
                return graph.launch()
            except Exception as error:  # a launch that is refused has done nothing
                self.give_up_graphs(error)
        if self.recorder is None or len(self.replays) >= MOST_GRAPHS:
            self.inputs.upload(micro.controls)
            return work(self.inputs, shard)
        inputs = self._first_inputs(shard, micro.controls)
        self.recorder.run(lambda: work(inputs, shard._make(inputs.ids)))
        try:
            self.replays[key] = (
                inputs,
                self.recorder.record(lambda: work(inputs, shard._make(inputs.ids))),
            )
        except Exception as error:  # the micro-batch has run, so nothing is lost
            self.give_up_graphs(error)

    def forget_graphs(self) -> None:
        """Frees their memory. Each is recorded again when its shape next comes."""
        cupy.cuda.Device().synchronize()
        self.replays, self.recorder = {}, self.recorder and Recorder()

    def give_up_graphs(self, error: Exception) -> None:
        self.forget_graphs()
        self.recorder = None
        what = f"the GPU's graphs failed ({first_line(error)})"
        warnings.warn(f"{what}, so training goes on kernel by kernel, more slowly.", stacklevel=1)

    def _first_inputs(self, shard: Any, controls: Controls) -> Inputs:
        """Makes all that a new shape keeps for good, which must lie outside the graphs' pool."""
        if not (lengths := set(enumerate(ids.shape[-1] for ids in shard))) <= self.lengths:
            with no_grad(), overriding(self.kernels):  # one row is enough to extend the sinusoids
                batch_loss(self.model.loss, shard._make(ids[:1] for ids in shard))
            self.lengths |= lengths
        inputs = Inputs([ids.shape for ids in shard])
        inputs.upload(controls, shard)
        return inputs

    def _add_gradient(self, arrays: Any, inputs: Inputs) -> None:
        # A kernel finds a weight's 16-bit copy and its gradient by its identity: so, no snapshots.
        with (
            overriding(self.kernels),
            no_snapshots(),
            dropout_on(inputs.seed),
            penalties() as extras,
        ):
            loss = batch_loss(self.model.loss, arrays, self.smoothing)
        loss = sum(extras, loss)
        for vertex, gradient in backpropagate(loss, self.update.begin_backward(loss.data, inputs)):
            # Kernels have added most gradients already. What comes here is from an array op.
            if isinstance(vertex, Tensor) and not isinstance(gradient, AlreadyAdded):
                total = self.weights.gradient_of.get(id(vertex.data))
                if total is not None:
                    total += gradient

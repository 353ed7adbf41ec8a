"""`train_step` for a GPU: the same step, with kernels for ops and no wait for any number."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import cupy
import numpy as np

from minitfm.autograd import Tensor, backpropagate, no_grad, using_forms
from minitfm.backend import Array
from minitfm.cuda.context import AlreadyAdded, Context
from minitfm.cuda.forms import kernel_forms
from minitfm.cuda.graphs import Recorder
from minitfm.cuda.inputs import Controls, Inputs
from minitfm.cuda.precision import Precision
from minitfm.cuda.shapes import filled_out
from minitfm.cuda.update import FusedAdam, can_fuse
from minitfm.cuda.weights import FlatWeights
from minitfm.data.batching import Batch
from minitfm.ops.noise import dropout_on
from minitfm.training.optimizers import Optimizer, clip_grad_norm
from minitfm.training.settings import Recipe
from minitfm.training.step import StepResult, dropout_seed
from minitfm.workers import ONE_WORKER, Workers

MOST_GRAPHS = 256  # later shapes, which are the rare ones, are launched kernel by kernel


@dataclass(frozen=True)
class Replay:
    inputs: Inputs
    graph: cupy.cuda.Graph


class FastStep:
    """Call it with a batch. The result's two numbers stay on the device until they are read."""

    def __init__(
        self,
        model: Any,
        optimizer: Optimizer,
        recipe: Recipe,
        precision: Precision,
        replay: bool,
        ranks: Workers = ONE_WORKER,
    ) -> None:
        self.model, self.optimizer, self.recipe, self.ranks = model, optimizer, recipe, ranks
        self.precision = precision
        self.weights = FlatWeights(optimizer.parameters, precision.real)
        self.forms = kernel_forms(Context(precision, self.weights))
        self.adam = FusedAdam(optimizer, self.weights, recipe.clip) if can_fuse(optimizer) else None
        self.inputs = Inputs()  # for whatever is not replayed
        self.recorder = Recorder() if replay else None
        self.replays: dict[tuple[Any, ...], Replay] = {}

    def __call__(self, batch: Batch) -> StepResult:
        ranks, turns = self.ranks.count, self.recipe.accumulate
        shards, tokens = batch.split(ranks * turns), batch.tokens
        whole_step = self.adam is not None and ranks == turns == 1  # then one graph holds it all
        report = cupy.empty(2, np.float32)  # new for each step, so that no replay overwrites it
        rates = self.adam.next_rates() if self.adam else (0, 0)
        update = Controls(rates=rates, report_at=report.data.ptr)

        def controls(number: int) -> Controls:
            seed = dropout_seed(self.recipe.seed, self.optimizer.steps, number)
            return update._replace(seed=seed, share=shards[number].tokens / tokens)

        def own_totals(rank: int) -> list[Array]:
            numbers = range(rank, len(shards), ranks)
            self._take_turns([(shards[n], controls(n)) for n in numbers], whole_step)
            return [self.weights.totals]

        self.weights.gather()
        if not whole_step:
            self.weights.round()
        (totals,) = self.ranks.sum(own_totals, ranks)
        if totals is not self.weights.totals:
            self.weights.totals[...] = totals
        if self.adam is None:
            return self._update_with_arrays()
        if not whole_step:
            self.inputs.upload(update)
            self.adam.launch(self.inputs)
        self.optimizer.steps += 1
        return StepResult(report[0], report[1])

    def _take_turns(self, turns: list[tuple[Any, Controls]], whole_step: bool) -> None:
        while True:
            had_graphs = bool(self.replays)
            try:
                for shard, controls in turns:
                    self.take_turn(shard, controls, whole_step)
                return
            except BaseException as error:
                self.weights.totals.fill(0)  # no later step may inherit half a gradient
                if not (isinstance(error, MemoryError) and had_graphs):
                    raise
            # The graphs' memory may only be cut into the wrong pieces. Start it afresh.
            cupy.cuda.get_current_stream().synchronize()
            self.replays, self.recorder = {}, Recorder()

    def take_turn(self, shard: Any, controls: Controls, whole_step: bool = False) -> None:
        """Adds a shard's loss and gradient to the flat totals; a whole step also updates."""

        def work(inputs: Inputs, arrays: Any) -> None:
            if whole_step:
                self.weights.round()
            self._add_gradient(arrays, inputs.seed, inputs.share)
            if whole_step and self.adam:
                self.adam.launch(inputs)

        shard = self.as_run(shard)
        key = whole_step, *(ids.shape for ids in shard)
        if replay := self.replays.get(key):
            replay.inputs.upload(controls, shard)
            replay.graph.launch()
        elif self.recorder and len(self.replays) < MOST_GRAPHS:
            inputs = self._first_inputs(shard, controls)
            self.recorder.run(lambda: work(inputs, inputs.ids))
            with suppress(MemoryError):  # the turn has been taken; it can be recorded another time
                graph = self.recorder.record(lambda: work(inputs, inputs.ids))
                self.replays[key] = Replay(inputs, graph)
        else:
            self.inputs.upload(controls)
            work(self.inputs, shard)

    def as_run(self, shard: Any) -> Any:
        """The shard as the model will see it. Only sentence pairs vary in shape."""
        if self.recorder is None or not isinstance(shard, Batch):
            return shard
        size = self.model.config.vocab_size  # the model checks only ids that are on the host
        if not all(ids.min() >= 0 and ids.max() < size for ids in shard):
            raise ValueError(f"token ids must be whole numbers from 0 to {size - 1}")
        return filled_out(shard)

    def _first_inputs(self, shard: Any, controls: Controls) -> Inputs:
        """Makes all that a new shape keeps for good, which must lie outside the graphs' pool."""
        with no_grad(), using_forms(self.forms):  # one row is enough to extend the sinusoids
            self.model.loss(*(ids[:1] for ids in shard))
        inputs = Inputs([ids.shape for ids in shard])
        inputs.upload(controls, shard)
        return inputs

    def _add_gradient(self, arrays: Any, seed: Array, share: Array) -> None:
        with using_forms(self.forms), dropout_on(seed):
            loss = self.model.loss(*arrays, smoothing=self.recipe.smoothing)
        self.weights.loss += loss.data * share
        for vertex, gradient in backpropagate(loss, share):
            # Kernels have added most gradients already. What comes here is from an array op.
            if isinstance(vertex, Tensor) and not isinstance(gradient, AlreadyAdded):
                total = self.weights.gradient_of.get(id(vertex.data))
                if total is not None:
                    total += gradient

    def _update_with_arrays(self) -> StepResult:
        """For an optimizer that has no kernel: the end of `train_step`, waiting as that does."""
        parameters, weights = self.optimizer.parameters, self.weights
        for parameter, gradient in zip(parameters, weights.gradient_views, strict=True):
            parameter.grad = gradient
        result = StepResult(weights.loss.item(), clip_grad_norm(parameters, self.recipe.clip))
        if np.isfinite(result.gradient_norm):
            self.optimizer.step()
        self.optimizer.zero_grad()
        weights.totals.fill(0)
        return result

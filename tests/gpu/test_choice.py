"""Which path is taken, and what is said, when the card, the model or a kernel is not as hoped."""

import cupy
import numpy as np
import pytest
import small_gpu_runs
from small_gpu_runs import CONFIG, Run, batch

from minitfm import Adam, InputError, Transformer, nn, ops, optim
from minitfm.cuda import context, launch, precision, update
from minitfm.cuda.graphs import Recorder
from minitfm.cuda.inputs import Inputs
from minitfm.cuda.precision import best_precision
from minitfm.training.own_optimizer import OwnOptimizer

BATCHES = [batch(3, 5, 4, seed) for seed in range(2)]


class Momentum(optim.Optimizer):
    def __init__(self, params, lr):
        super().__init__(params, {"lr": lr})

    def step(self):
        for p in self.param_groups[0]["params"]:
            self.state[p]["velocity"] = 0.9 * self.state[p].get("velocity", 0) + p.grad
            p -= self.param_groups[0]["lr"] * self.state[p]["velocity"]


def assert_follows_the_cpu(run, **changes):
    np.testing.assert_allclose(run.train(BATCHES), Run("cpu", **changes).train(BATCHES), 1e-4)


def said(capsys):
    return " ".join(capsys.readouterr().err.split())


def spoil(monkeypatch, name, position, change):
    """Plants a fault: one argument of one kernel is changed on its way in."""
    launch_it = launch.Kernel.__call__

    def spoiled(kernel, grid, *values, **settings):
        values = list(values)
        if kernel.name == name:
            values[position] = change(values[position])
        launch_it(kernel, grid, *values, **settings)

    monkeypatch.setattr(launch.Kernel, "__call__", spoiled)


def test_auto_takes_graphs_and_the_precision_of_the_card(capsys):
    Run("cuda", precision="auto").train(BATCHES[:1])
    assert (
        said(capsys) == f"GPU path: fused kernels, replayed as graphs, in {best_precision().name}"
    )


@pytest.mark.parametrize(
    ("capability", "best"), [(60, "fp32"), (75, "fp16"), (80, "bf16"), (90, "bf16")]
)
def test_each_card_gets_its_fastest_precision(monkeypatch, capability, best):
    monkeypatch.setattr(precision, "compute_capability", lambda: capability)
    monkeypatch.setattr(precision, "product_time", lambda name: 8 if name == "fp32" else 1)
    monkeypatch.setattr(np, "__version__", "2.1.2")
    assert best_precision().name == best


def test_a_card_with_no_tensor_cores_gets_fp16_only_if_it_is_asked_for(
    monkeypatch, capsys, recording
):
    monkeypatch.setattr(precision, "compute_capability", lambda: 75)
    monkeypatch.setattr("cupy_on_cpu.device.NARROW_SPEED", 0.25)  # as on a GTX 1650
    monkeypatch.setattr(precision, "product_time", precision.product_time.__wrapped__)
    for asked, given in (("auto", "fp32"), ("fp16", "fp16")):
        Run("cuda", precision=asked).train(BATCHES[:1])
        assert said(capsys) == f"GPU path: fused kernels, replayed as graphs, in {given}"


@pytest.mark.parametrize("name", ["tf32", "bf16"])
def test_a_t4_refuses_what_it_lacks(monkeypatch, name):
    monkeypatch.setattr(precision, "compute_capability", lambda: 75)
    with pytest.raises(InputError, match=rf"{name}.*7\.5.*precision=auto"):
        Run("cuda", precision=name).train(BATCHES)


def test_the_array_ops_refuse_a_precision_that_they_would_ignore():
    with pytest.raises(InputError, match="fp32, not bf16"):
        Run("cuda", gpu_path="arrays", precision="bf16")


@pytest.mark.parametrize(
    ("name", "position", "change", "symptom"),
    [
        ("row_losses", -1, lambda smoothing: 0, "the loss is off"),
        ("pointwise_backward", 1, lambda dbias: None, "feed_forward.expand.bias is off"),
        ("norm_backward", -3, lambda site: site + 1, "the gradient of"),
        ("judge", -5, lambda clip: 0, "optimizer's update is off"),
        ("attention_forward", 2, lambda q: q.T, "q must be contiguous"),
    ],
)
def test_a_faulty_kernel_is_named_and_the_array_ops_take_over(
    monkeypatch, capsys, name, position, change, symptom
):
    spoil(monkeypatch, name, position, change)
    assert_follows_the_cpu(Run("cuda"))
    warnings = said(capsys)
    assert symptom in warnings and "Warning: training on the array ops" in warnings


@pytest.mark.parametrize(
    ("name", "position", "change"),
    [("polynomial", -1, lambda is_first: False), ("descend", -2, lambda decay: 0)],
)
def test_a_fault_in_muon_is_caught(monkeypatch, capsys, name, position, change):
    spoil(monkeypatch, name, position, change)
    settings = {"optimizer": "muon", "weight_decay": 0.15}
    assert_follows_the_cpu(Run("cuda", **settings), **settings)
    assert "optimizer's update is off" in said(capsys)


def test_an_optimizer_that_a_learner_has_edited_is_the_one_that_runs(monkeypatch, capsys):
    monkeypatch.setattr(Adam, "direction", lambda self, parameter, gradient, group: gradient)
    assert_follows_the_cpu(Run("cuda"))
    assert "training on the array ops" in said(capsys)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("fp16", 0.02)])
def test_an_optimizer_of_your_own_runs_after_the_graph(monkeypatch, capsys, precision, tolerance):
    def own(model, recipe):
        return OwnOptimizer(Momentum, model.parameters(), recipe.learning_rate, 0, 0)

    monkeypatch.setattr(small_gpu_runs, "make_optimizer", own)
    run, twin = Run("cuda", precision=precision), Run("cpu")
    np.testing.assert_allclose(run.train(2 * BATCHES), twin.train(2 * BATCHES), tolerance)
    np.testing.assert_allclose(run.weights(), twin.weights(), atol=tolerance / 10)
    assert f"replayed as graphs, in {precision}; the optimizer runs after them" in said(capsys)

    resumed = own(run.model, run.recipe)
    resumed.restore(*run.optimizer.saved())
    assert {state["velocity"].device for state in resumed.inner.state.values()} == {"cuda"}


def test_a_precision_that_fails_gives_way_to_the_next_on_the_same_path(monkeypatch, capsys):
    best, second, *_ = (name for name in precision.NEEDS if not precision.obstacle_to(name))
    real, options = best_precision().real, launch.kernel

    def kernel(path, dtype, width):
        return 1 / 0 if dtype == real else options(path, dtype, width)

    monkeypatch.setattr(context, "kernel", kernel)
    Run("cuda", precision="auto").train(BATCHES)
    text = said(capsys)
    assert f"graphs path failed its self-check in {best} (division by zero)" in text
    assert text.endswith(f"replayed as graphs, in {second}")
    with pytest.raises(InputError, match=f"self-check in {best}.*precision=auto"):
        Run("cuda", precision=best).train(BATCHES)


def test_a_numpy_too_old_for_bf16_gets_fp16(monkeypatch):
    monkeypatch.setattr(np, "__version__", "2.0.2")
    assert best_precision().name == "fp16"


def test_a_path_that_was_asked_for_never_falls_back(monkeypatch):
    spoil(monkeypatch, "row_losses", -1, lambda smoothing: 0)
    for path in ("graphs", "kernels"):
        with pytest.raises(InputError, match=f"{path} path failed its self-check"):
            Run("cuda", gpu_path=path).train(BATCHES)


def test_a_graph_that_repeats_its_first_inputs_is_caught(monkeypatch, capsys):
    upload, seen = Inputs.upload, []

    def upload_once(inputs, *arguments):
        if not (inputs.ids and inputs in seen):
            upload(inputs, *arguments)
        seen.append(inputs)

    monkeypatch.setattr(Inputs, "upload", upload_once)
    assert_follows_the_cpu(Run("cuda"))
    assert "graphs path failed" in (text := said(capsys)) and "fused kernels, in fp32" in text


def test_a_capture_that_fails_leaves_the_kernels_usable(monkeypatch, capsys):
    record = Recorder.record
    monkeypatch.setattr(Recorder, "record", lambda self, _: record(self, self.stream.synchronize))
    with pytest.warns(UserWarning, match="kernel by kernel"):
        assert_follows_the_cpu(Run("cuda"))
        with pytest.raises(InputError, match="graphs path failed its self-check"):
            Run("cuda", gpu_path="graphs").train(BATCHES)
    assert "fused kernels, in fp32" in said(capsys)


def test_out_of_memory_is_not_mistaken_for_a_faulty_kernel(monkeypatch):
    monkeypatch.setattr(update, "FlatWeights", lambda *_: cupy.empty(1 << 50, "f"))
    with pytest.raises(MemoryError):
        Run("cuda").train(BATCHES)


class Gated(nn.FeedForward):
    """A learner's own layer. Its parameter `expand.bias` is used by a kernel and by an array op."""

    def forward(self, x):
        return self.contract(ops.tanh(self.expand(x)) * (self.expand.bias + 1))


def gated_model():
    model = Transformer(CONFIG)
    model.decoder[0].feed_forward = Gated(16, 24, np.random.default_rng(0))
    return model


def test_ops_without_a_kernel_run_beside_those_with_one(capsys):
    assert_follows_the_cpu(Run("cuda", model=gated_model()), model=gated_model())
    assert "fused kernels, in fp32; on the array ops: multiply, tanh" in said(capsys)
    for setting in ({"precision": "bf16"}, {"gpu_path": "graphs"}):
        with pytest.raises(InputError, match=r"no kernel for multiply, tanh|compute capability"):
            Run("cuda", model=gated_model(), **setting).train(BATCHES)


def test_the_check_leaves_the_model_and_the_optimizer_alone():
    run = Run("cuda")
    before = run.weights()
    step = run.step.choose(BATCHES[0])
    np.testing.assert_array_equal(run.weights(), before)
    assert run.optimizer.steps == 0
    assert not step.weights.totals.get().any() and not step.update.state["exp_avg"].get().any()


def test_the_kernels_can_be_switched_off(monkeypatch, capsys):
    monkeypatch.setenv("MINITFM_KERNELS", "0")
    assert_follows_the_cpu(Run("cuda"))
    assert "GPU path: the array ops" in said(capsys)
    with pytest.raises(InputError, match="MINITFM_KERNELS"):
        Run("cuda", gpu_path="graphs")

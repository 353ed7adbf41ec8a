"""Every kernel against its array op on the CPU, forward and backward, at awkward sizes."""

import cupy
import numpy as np
import pytest
from cupy.cuda import compiler

from minitfm import Tensor, gradients, ops
from minitfm.context import overriding
from minitfm.cuda import cublas, launch
from minitfm.cuda.context import Context
from minitfm.cuda.inference import shortlist
from minitfm.cuda.overrides import kernel_overrides
from minitfm.cuda.precision import obstacle_to, precision_named
from minitfm.ops.noise import DropoutSpec, word_dropout

NOISE = DropoutSpec(rate=0.3, seed=2**64 - 5, site=7)
# The largest error, as a share of the largest value. bf16 has 8 bits, so one rounding is 0.4%.
TOLERANCES = {"fp32": 2e-5, "tf32": 3e-3, "fp16": 4e-3, "bf16": 3e-2}
FILES = sorted(path.stem for path in launch.SOURCES.glob("*.cu"))


@pytest.fixture(params=["fp32", "fp16", "bf16"])
def gpu(request):
    if obstacle := obstacle_to(request.param):
        pytest.skip(f"no {request.param} on this card: {obstacle}")
    return Context(precision_named(request.param))


def compare(gpu, function, activations, parameters=(), constants=()):
    """Runs function(*activations, *parameters, *constants) both ways, with random values.

    The first two give shapes. Values are ones that bf16 can hold, so both sides start equal.
    """
    rng, real = np.random.default_rng(0), gpu.precision.real

    def random(shape):
        return (np.round(rng.standard_normal(shape) * 32) / 32).astype(np.float32)

    values = [random(shape) for shape in (*activations, *parameters)]
    on_host = [Tensor(x.astype(np.float64), requires_grad=True) for x in values]
    output = function(*on_host, *constants)
    upstream = random(output.shape) if output.ndim else np.float32(0.75)
    wanted = [output.data, *gradients(output, on_host, upstream)]

    dtypes = [real] * len(activations) + [np.float32] * len(parameters)
    on_device = [
        Tensor(cupy.asarray(x.astype(dtype)), requires_grad=True)
        for x, dtype in zip(values, dtypes, strict=True)
    ]
    with overriding(kernel_overrides(gpu)):
        output = function(*on_device, *map(cupy.asarray, constants))
    assert output.node.name in KERNEL_OPS
    upstream = np.asarray(upstream).astype(output.dtype)
    found = [output.data, *gradients(output, on_device, upstream)]

    for number, (ours, theirs) in enumerate(zip(found, wanted, strict=True)):
        allowed = TOLERANCES[gpu.precision.name] * max(abs(theirs).max(), 1)
        what = f"the gradient of argument {number - 1}" if number else "the result"
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours.get().astype(float), theirs, 0, allowed, err_msg=what)
    return [array.get().astype(float) for array in found]


KERNEL_OPS = {"project", "pointwise", "embedding", "add_norm", "projected_cross_entropy"}
KERNEL_OPS |= {"attention", "rotate", "cross_entropy"}


def biased(x, bias):
    """x + bias as a linear layer delivers it: with the bias left for the next kernel."""
    identity = np.eye(x.shape[-1], dtype=bias.dtype)
    return ops.linear(x, Tensor(identity).to(x.device), bias)


@pytest.mark.parametrize(
    ("architecture", "precision"),
    [(75, "fp32"), (75, "fp16"), (80, "fp32"), (80, "bf16"), (90, "fp32"), (90, "bf16")],
)
@pytest.mark.full
def test_every_kernel_compiles_for_every_card_and_keeps_to_registers(architecture, precision):
    real = precision_named(precision).real
    others = [file for file in FILES if file != "attention"]
    for files, width in ((others, 1024), (["attention"], 64), (["attention"], 128)):
        source = ""
        for file in files:  # as one program, since most of the time goes on reading CUDA's headers
            own = launch.source_of(file)
            source += own[own.index(f'#line 1 "{file}.cu"') :] if source else own
        options = launch.compiler_options(real, width)
        options = cupy._core.core.assemble_cupy_compiler_options(options)
        options += getattr(compiler, "_get_extra_include_dir_opts", tuple)()  # in CuPy 14.0
        options += (f"-arch=sm_{architecture}", "--ptxas-options=-v")
        program = compiler._NVRTCProgram(source.encode("ascii", "ignore").decode(), "all.cu")
        program.compile(options)
        log = cupy.cuda.nvrtc.getProgramLog(program.ptr)
        names = launch.signatures(source, real)
        assert len(names) == source.count("\nKERNEL ")
        for name in names:
            assert f"entry function '{name}' for 'sm_{architecture}'" in log
        assert log.count(" 0 bytes stack frame, 0 bytes spill stores") == len(names), log


@pytest.mark.parametrize(
    ("rows", "inputs", "outputs"),
    [((1, 1), 1, 1), ((1, 1), 5, 33), ((3, 7), 33, 1), ((5, 15), 9, 70)],
)
def test_linear(gpu, rows, inputs, outputs):
    compare(gpu, ops.linear, [(*rows, inputs)], [(inputs, outputs), (outputs,)])
    compare(gpu, ops.linear, [(*rows, inputs)], [(inputs, outputs)])


def test_linear_takes_a_transposed_weight_and_a_strided_input(gpu):
    def function(x, weight):
        return ops.linear(x.transpose(0, 1), weight.transpose())

    compare(gpu, function, [(3, 2, 5)], [(7, 5)])


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 3, 33), (5, 15, 70)])
def test_bias_with_relu_and_with_dropout(gpu, shape):
    compare(gpu, lambda x, b: ops.relu(biased(x, b)), [shape], [shape[-1:]])
    compare(gpu, lambda x, b: ops.dropout(biased(x, b), NOISE), [shape], [shape[-1:]])


@pytest.mark.parametrize("activation", [ops.gelu, ops.gelu_tanh, ops.silu], ids=lambda op: op.name)
def test_bias_with_the_smooth_activations(gpu, activation):
    compare(gpu, lambda x, b: activation(biased(x, b)), [(5, 7, 33)], [(33,)])
    x = Tensor(cupy.asarray(np.array([[-1e4, 1e4]], gpu.precision.real)), requires_grad=True)
    with overriding(kernel_overrides(gpu)):
        (slopes,) = gradients(activation(x), [x], np.ones((1, 2), x.dtype))
    assert slopes.get().astype(float).tolist() == [[0, 1]]  # though exp overflows on the way


def test_positions_sum_their_gradient_over_more_rows_than_bf16_can_count(gpu):
    ones = np.ones((1000, 2, 3), gpu.precision.real)
    x, positions = Tensor(cupy.asarray(ones)), Tensor(cupy.asarray(ones[0]), requires_grad=True)
    with overriding(kernel_overrides(gpu)):
        (gradient,) = gradients(x + positions, [positions], ones)
    assert gradient.get().astype(float).tolist() == [[1000] * 3] * 2


def test_dropout_draws_exactly_the_mask_of_the_array_op(gpu):
    x = Tensor(cupy.asarray(np.ones((9, 37), gpu.precision.real)))
    with overriding(kernel_overrides(gpu)):
        kept = ops.dropout(x, NOISE).numpy() != 0
    np.testing.assert_array_equal(kept, NOISE.multipliers(np.ones((9, 37))) != 0)
    assert 0.6 < kept.mean() < 0.8


@pytest.mark.parametrize("ids", [[[4]], [[2, 2, 2], [0, 2, 6]], [[1] * 19]])
def test_embedding_with_repeated_ids(gpu, ids):
    compare(gpu, lambda t, ids: ops.embedding(t, ids, 1.5), [], [(7, 37)], [np.array(ids)])


def test_an_id_outside_the_table_gives_nan_and_not_a_neighbours_memory(gpu):
    with overriding(kernel_overrides(gpu)):
        y = ops.embedding(Tensor(cupy.ones((3, 4), "f")), cupy.asarray([-1, 2, 3])).numpy()
    assert np.isnan(y.astype(float)).all(1).tolist() == [True, False, True]


@pytest.mark.parametrize("shape", [(1, 1, 16), (3, 7, 16), (1, 1, 70), (5, 5, 70)])
def test_add_and_norm(gpu, shape):
    vectors = [shape[-1:]] * 2

    def with_everything(x, update, gain, bias, update_bias):
        return ops.layer_norm(x + ops.dropout(biased(update, update_bias), NOISE), gain, bias, 1e-3)

    compare(gpu, ops.layer_norm, [shape], vectors)
    compare(gpu, lambda x, update, *rest: ops.layer_norm(x + update, *rest), [shape] * 2, vectors)
    compare(gpu, with_everything, [shape, shape], [*vectors, shape[-1:]])


def test_kernels_that_loop_cover_more_rows_than_the_card_has_room_for(gpu, monkeypatch):
    monkeypatch.setattr(launch, "_multiprocessors", lambda _: 1)  # one multiprocessor
    compare(gpu, ops.layer_norm, [(1, 53, 16)], [(16,)] * 2)
    compare(gpu, lambda x, b: ops.relu(biased(x, b)), [(1, 600, 5)], [(5,)])


def masks(batch, heads, queries, keys):
    rng = np.random.default_rng(1)
    padding = np.arange(keys) < rng.integers(1, keys + 1, (batch, 1, 1, 1))
    padding[-1] = False  # a sentence that is all filler
    anything = rng.random((batch, heads, queries, keys)) < 0.6
    anything[0, 0, 0] = False  # a query that sees no key
    return {"padding": padding, "causal": np.tri(queries, keys, dtype=bool), "any": anything}


@pytest.mark.parametrize("mask", [None, "padding", "causal", "any"])
@pytest.mark.parametrize(
    ("batch", "heads", "queries", "keys", "size"),
    [
        (1, 1, 1, 1, 1),
        (2, 3, 1, 7, 5),
        (2, 2, 9, 35, 16),
        (2, 1, 41, 43, 64),
        (2, 2, 67, 130, 5),
        (2, 1, 1, 300, 33),
    ],
)
def test_attention(gpu, batch, heads, queries, keys, size, mask):
    width = heads * size
    shapes = [(batch, queries, width), (batch, keys, width), (batch, keys, width)]
    constants = [masks(batch, heads, queries, keys)[mask]] if mask else []

    def function(q, k, v, q_bias, k_bias, v_bias, mask=None):
        return ops.attention(biased(q, q_bias), biased(k, k_bias), biased(v, v_bias), mask, heads)

    y, *_ = compare(gpu, function, shapes, [(width,)] * 3, constants)
    if mask == "padding":
        assert not y[-1].any()


@pytest.mark.parametrize(("kv_heads", "group"), [(1, 4), (2, 3)])
def test_attention_with_shared_heads(gpu, kv_heads, group):
    heads = kv_heads * group

    def function(q, k, v, k_bias, mask):
        k, v = (ops.repeat_heads(x, kv_heads, group) for x in (biased(k, k_bias), v))
        return ops.attention(q, k, v, mask, heads)

    shapes = [(2, 35, 5 * heads), *[(2, 37, 5 * kv_heads)] * 2]
    compare(gpu, function, shapes, [(5 * kv_heads,)], [masks(2, heads, 35, 37)["any"]])


def test_attention_never_reads_a_tile_that_the_mask_hides(gpu):
    """Had it read these keys, their weight of 0 would still have turned the result into NaN."""
    q, k = np.ones((2, 1, 96, 5), gpu.precision.real)
    k[:, 64:] = np.nan
    q, k = (Tensor(cupy.asarray(x), requires_grad=True) for x in (q, k))
    with overriding(kernel_overrides(gpu)):
        y = ops.attention(q, k, k, cupy.asarray(np.tri(96, dtype=bool)))
    (dq,) = gradients(y, [q], np.ones(y.shape, y.dtype))
    for result in (y.data, dq):
        assert np.isnan(result.get().astype(float)).any(2)[0].tolist() == [False] * 64 + [True] * 32


def test_attention_copies_neither_a_cache_nor_shared_heads(gpu, recording):
    rng, real = np.random.default_rng(0), gpu.precision.real
    q, cache = (rng.standard_normal(s).astype(real) for s in [(3, 1, 10), (2, 4, 200, 5)])

    def function(q, cache):
        k, v = (ops.repeat_heads(Tensor(x), 1, 2) for x in cache[:, :3, :150])
        return ops.attention(Tensor(q), k, v, None, 2)

    on_device = cupy.asarray(q), cupy.asarray(cache)
    with overriding(kernel_overrides(gpu)), recording() as record:
        found = function(*on_device)
    assert [launch.name for launch in record.launches] == ["attention_forward"]
    wanted = function(q.astype(float), cache.astype(float)).data
    np.testing.assert_allclose(
        found.numpy().astype(float), wanted, 0, TOLERANCES[gpu.precision.name]
    )


@pytest.mark.parametrize(("shape", "d_head"), [((1, 1, 2), 2), ((3, 7, 18), 6), ((2, 5, 140), 70)])
@pytest.mark.parametrize("start", [0, 3000])
def test_rotation(gpu, shape, d_head, start):
    compare(gpu, lambda x: ops.rotate(x, d_head, start, 500.0), [shape])


@pytest.mark.parametrize("shape", [(1, 1, 16), (5, 5, 70)])
def test_rms_norm(gpu, shape):
    compare(gpu, lambda x, gain: ops.rms_norm(x, gain, 1e-3), [shape], [shape[-1:]])


@pytest.mark.parametrize("shape", [(1, 1, 1), (5, 15, 70)])
def test_gates_and_residual_sums(gpu, shape):
    def everything(x, factor, residual, bias):
        return residual + ops.dropout(ops.silu(biased(x, bias)) * factor, NOISE)

    compare(gpu, everything, [shape] * 3, [shape[-1:]])
    compare(gpu, lambda a, b: a * b, [shape] * 2)
    compare(gpu, lambda a, b: a + b, [shape] * 2)


def test_word_dropout_hides_exactly_the_words_of_the_array_form(gpu):
    ids = np.random.default_rng(0).integers(0, 9, (9, 38))[:, 1:]
    with overriding(kernel_overrides(gpu)):
        shown = word_dropout(cupy.asarray(ids), NOISE).get()
    np.testing.assert_array_equal(shown, word_dropout(ids, NOISE))
    assert 0.1 < (shown != ids).mean() < 0.25


@pytest.mark.parametrize(("vocab_size", "count"), [(1, 1), (5, 5), (700, 9)])
def test_a_shortlist_is_the_start_of_a_stable_sort(vocab_size, count):
    log_p = -np.random.default_rng(0).integers(0, 300, (4, vocab_size)).astype("f")  # with ties
    log_p[0, :3] = log_p[1] = -np.inf
    best, ids = shortlist(cupy.asarray(log_p), count)
    np.testing.assert_array_equal(ids, np.argsort(-log_p, kind="stable")[:, :count])
    np.testing.assert_array_equal(best, np.take_along_axis(log_p, ids, 1))


@pytest.mark.parametrize(
    ("rows", "vocab_size"), [((1, 1), 1), ((2, 5), 7), ((1, 3), 2101), ((9, 31), 9)]
)
@pytest.mark.parametrize("share_real", [None, 0.7, 0])
def test_smoothed_loss(gpu, rows, vocab_size, share_real):
    rng = np.random.default_rng(2)
    constants = [rng.integers(0, vocab_size, rows)]
    constants += [] if share_real is None else [rng.random(rows) < share_real]

    def function(x, table, targets, mask=None):
        return ops.projected_cross_entropy(x, table, targets, mask, 0.1)

    def alone(logits, targets, mask=None):
        return ops.cross_entropy(logits, targets, mask, 0.1)

    compare(gpu, function, [(*rows, 3)], [(vocab_size, 3)], constants)
    compare(gpu, alone, [(*rows, vocab_size)], [], constants)


def test_logits_far_from_zero_keep_their_differences(gpu):
    """As GPT-2's do. Rounded to bf16, −100 and −100.25 would be equal, and the slopes ±0.5."""
    x = Tensor(cupy.asarray(np.ones((1, 2), gpu.precision.real)))
    table = Tensor(cupy.asarray([[-100, 0], [-100, -0.25]], "f"), requires_grad=True)
    with overriding(kernel_overrides(gpu)):
        (dtable,) = gradients(ops.projected_cross_entropy(x, table, cupy.asarray([0])), [table])
    assert dtable[1, 0].item() == pytest.approx(1 / (1 + np.exp(0.25)), 5e-3)


def test_the_loss_survives_logits_that_would_overflow_exp():
    x, table = Tensor(cupy.full((1, 1), 500, "f")), Tensor(cupy.asarray([[1], [-1], [1]], "f"))
    with overriding(kernel_overrides(Context(precision_named("fp32")))):
        loss = ops.projected_cross_entropy(x, table, cupy.asarray([1]))
    assert loss.item() == pytest.approx(1000 + np.log(2))


def test_tf32_rounds_products_and_fp32_does_not():
    if obstacle := obstacle_to("tf32"):
        pytest.skip(obstacle)
    a, b = np.random.default_rng(0).standard_normal((2, 256, 256), np.float32)
    errors = {}
    for name in ("fp32", "tf32"):
        product = Context(precision_named(name)).product(cupy.asarray(a), cupy.asarray(b))
        errors[name] = abs(product.get() - a.astype(float) @ b).max() / abs(a @ b).max()
    assert errors["fp32"] < TOLERANCES["fp32"] < errors["tf32"] < TOLERANCES["tf32"]


def test_the_launcher_refuses_what_a_kernel_would_misread():
    kernel = launch.kernel("embedding.embedding_forward", np.dtype("f"))
    y, table, ids = cupy.empty((1, 2), "f"), cupy.asarray([[1, 2], [3, 4]], "f"), cupy.ones(1, int)
    kernel(1, y, table, ids, 1, 2, 2, 0.5)  # a Python float, which CuPy would pass as a double
    assert y.tolist() == [[1.5, 2]]
    for wrong, message in (
        (table.T, "table must be contiguous"),
        (cupy.empty((2, 2), float), "table must be float32, not float64"),
        (table.get(), "table must be an array on the GPU"),
    ):
        with pytest.raises(TypeError, match=message):
            kernel(1, y, wrong, ids, 1, 2, 2, 0.5)
    with pytest.raises(TypeError, match="takes 7 arguments"):
        kernel(1, y)
    with pytest.raises(OverflowError):
        kernel(1, y, table, ids, 2**31, 2, 2, 0.5)


def test_a_product_refuses_shapes_and_strides_that_cublas_would_misread():
    square, out = cupy.empty((4, 4), "f"), cupy.empty((2, 2), "f")
    with pytest.raises(ValueError, match="cannot multiply"):
        cublas.multiply(square, square, out, cublas.COMPUTE_FP32)
    with pytest.raises(ValueError, match="neither rows nor columns"):
        cublas.multiply(square[::2, ::2], square[:2, :2], out, cublas.COMPUTE_FP32)

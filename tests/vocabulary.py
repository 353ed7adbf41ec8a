"""Expressions that use every word of the vocabulary, and inputs to type them on."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose

# x is a tensor, and y one that broadcasts with it. d and e are axes of x, n a small count, k at
# most the length of axis d, and keep a flag. p is a positive x, and i some places along axis d.
ANY_DTYPE = """
x.view(-1) | x.view(x.size(d), -1) | x.reshape((1, -1)) | x.size() | x.size(d) | x.dim() | x.numel()
x.permute(*order) | T.permute(x, order) | x.swapaxes(d, e) | x.transpose(d, e).contiguous()
x.unsqueeze(d) | x.unsqueeze(x.ndim) | x.squeeze() | x.squeeze(d) | x.squeeze(dim=d) | x.flatten()
x.flatten(d) | T.flatten(x, start_dim=0, end_dim=d) | x.flatten(d)[None, 0].flatten().t()
x.unsqueeze(d).expand(n, *[-1] * (x.ndim + 1)) | y.expand_as(x + y)
x[..., :1].expand((*x.shape[:-1], n)) | x.repeat(n, *range(1, x.ndim + 1)) | x.repeat([n] * x.ndim)
x.repeat_interleave(n, dim=d) | x.split(n, d) | T.split(x, [k, x.size(d) - k], dim=d)
x.chunk(n, dim=d) | x.unbind(d) | T.stack([x, 2 * x], d) | T.stack((x, x), dim=-1)
T.cat([x, -x, x], dim=d) | T.cat([x, x.double()]) | x.max() | x.min() | x.max(d, keep).values
T.min(x, dim=d, keepdim=keep)[0] | x.amax(d, keep) | u.max(d, keep) | u.min(dim=d) | x.max(d)
x.min(d) | T.max(x, y) | T.min(x, y) | x.argmax() | x.argmax(d, keep) | x.argmin(dim=d)
u.topk(k, d) | T.topk(u, 1, largest=keep) | u.sort(d, descending=keep) | x.sum() | x.sum(d, keep)
x.sum(dim=[d]) | x.cumsum(d) | x.abs() | abs(x) | T.maximum(x, y) | T.minimum(x, y) | x.relu()
x.square() | x.clamp(-1, 1) | x.clamp(min=0) | T.clamp(x, max=1) | x.clip(1, -1)
x.clamp(min=y.to(x.dtype) + 7) | T.where(x > y, x, y) | T.where(y > 0, x, 1) | x.where(x != 1, y)
x.masked_fill(x == 0, 3) | x.gather(d, i) | T.gather(x, dim=d, index=i) | x[None].tril()
T.triu(x[None], diagonal=n - 2) | T.tril(x[None], n - 2) | x.clone() | x.tolist() | x[x > 0]
x[..., [0, 0]] | x[-1] | list(x) | T.einsum("...i,...j->...ij", x, x) | T.einsum("i...->...", x)
T.einsum("...,...->...", x, y.to(x.dtype)) | T.einsum("ij,kj", m, m) | T.einsum("ii", m @ m.T)
T.einsum("ii,ij->j", m @ m.T, m) | T.einsum("ij->j", [m]) | T.outer(m[0], m[:, 0])
T.matmul(m, m.mT) | T.bmm(m[None], m.T[None]) | x + y | x - y | x * y | x == y | x != 1 | x < y
x * (x != 1) | (x > 0).unsqueeze(d).float() | (x > 0) & ~(y > 0) | (x > 0).sum(dim=d)
(x > 0).any(dim=d) | x.bool().all() | x.isnan() | x.double() | x.float() | x.long() | x.int()
x.type_as(y) | x.to(T.float64) | x.cpu() | x.to("cpu") | float(x.detach().sum())
f"{x.detach().sum():.2f}" | x.equal(x) | x.detach() // 2 | x.detach() % 2 | T.zeros_like(x)
T.ones_like(x) | T.zeros(n, k) | T.ones((n,), dtype=T.long) | T.eye(n) | T.full((n,), 0.5)
T.arange(n) | T.arange(1, 2 + n, 0.5) | T.linspace(0, 1, n) | T.tensor([1.5, n]) | T.tensor([[n]])
T.randn(n, k).shape | T.randn_like(x.float()).dtype == T.float32 | T.randint(1, (n,))
T.rand(n).shape | T.multinomial(T.eye(n), 1) | T.as_tensor(np.ones(n)) | T.from_numpy(np.ones(n))
x.sign() | u.argsort(d, keep) | x.argsort(dim=d, descending=keep, stable=True) | x.sort(stable=True)
T.randperm(n).sort()[0] | x.add(y, alpha=2) | T.sub(x, other=y, alpha=3) | x.mul(y) | x.div(n)
x.addcmul(x, y, value=2) | x / 2 | x * 0.5 | x.exp() | m.T | x.sum(axis=d, keepdims=keep)
x.reshape(-1)[None].repeat_interleave(n) | x.squeeze((d,)) | u.topk(1, dim=d, sorted=True)
T.zeros(size=(n, k)) | T.eye(n, k) | T.arange(start=1, end=n + 2, step=2) | T.full((n,), 3)
T.randint(low=2, high=3, size=(n,)) | T.zeros_like(x, dtype=T.float64) | x.to(y) | T.sum(input=x)
T.multinomial(T.eye(n), 2, replacement=True) | x.all(dim=d, keepdim=keep) | x.split(1, dim=d)
T.empty(n).shape | T.rand_like(x.float()).shape | T.empty_like(x).shape | F.one_hot(i, x.size(d))
"""
FLOATS = """
x.mean() | x.mean(d, keep) | x.logsumexp(d, keep) | T.logsumexp(x, dim=tuple(range(x.ndim)))
w.var() | w.var(0) | w.var(d, False, keep) | w.var(dim=0, correction=1, keepdim=keep) | w.var(False)
w.std() | w.std(0, keepdim=keep) | T.std(w, dim=d, unbiased=False) | x.norm() | x.norm(p=1, dim=d)
p.sqrt() | p.rsqrt() | p.log() | x.exp() | p.pow(-1.5) | x.pow(2) | x**0 | p**y | 2**x | T.pow(p, y)
x ** T.arange(x.size(-1)) | x / p | x.sin() | x.cos() | x.tanh() | x.sigmoid() | x.allclose(x + 1)
F.gelu(x) | F.gelu(x, approximate="tanh") | F.silu(x) | F.leaky_relu(x, 0.2) | T.nn.GELU()(x)
x.softmax(d) | T.softmax(x, dim=d) | F.log_softmax(x, dim=d) | T.nn.LogSoftmax(d)(x)
T.nn.Softmax(dim=d)(x) | x.masked_fill(x < x.amax(d, True), float("-inf")).softmax(d)
T.nn.Sequential(T.nn.ReLU(), T.nn.Tanh())(x) | F.linear(x, m[None, 0].expand(n, -1))
F.layer_norm(w.mT if w.ndim > 1 else w, w.shape[-2:][:1]) | F.mse_loss(x, p)
x.addcdiv(y, p, value=2) | x.norm(float("inf"), d, keep) | T.nn.RMSNorm(x.size(-1)).to(x)(x / 99)
T.nn.RMSNorm(x.size(-1), eps=0.5).to(x)(x) | T.nn.LayerNorm(x.size(-1), eps=0.5).to(x)(x)
x.allclose(x + 1, atol=2) | F.mse_loss(x, p, reduction="none") | T.nn.MSELoss(reduction="sum")(x, p)
F.mse_loss(x, p, reduction="sum") | F.dropout(x, 0.5, training=False)
F.cross_entropy(m, m.argmin(1)) | F.cross_entropy(m.T[None], m.argmin(1)[None], label_smoothing=0.1)
F.cross_entropy(m, m.argmin(1), ignore_index=0, reduction="sum")
F.cross_entropy(m, m.argmin(1), ignore_index=0, reduction="none", label_smoothing=0.1 * keep)
F.scaled_dot_product_attention(m[None], m[None], m[None], is_causal=keep)
F.scaled_dot_product_attention(m[None], m[None], m[None], attn_mask=m @ m.T, scale=0.3)
"""


def expressions(table):
    return [each for line in table.strip().splitlines() for each in line.split(" | ")]


@st.composite
def variables(draw, dtypes):
    shapes = hnp.mutually_broadcastable_shapes(num_shapes=2, min_dims=1, max_dims=3, max_side=3)
    shape, other = draw(shapes).input_shapes
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    dtype, other_dtype = (draw(st.sampled_from(dtypes)) for _ in range(2))
    # Whole numbers give ties, zeros and corners, and halves between them give the rest.
    whole = dtype == "int64" or draw(st.booleans())
    x, y = (rng.integers(-2, 3, s) + (0 if whole else rng.random(s)) for s in (shape, other))
    d, e = (draw(st.integers(-len(shape), len(shape) - 1)) for _ in range(2))
    places = rng.integers(0, shape[d], [draw(st.integers(1, size)) for size in shape])
    floats = {"x": x, "p": abs(x) + 0.5, "m": x.reshape(-1, shape[-1])}
    floats |= {"u": rng.permutation(x.size).reshape(shape), "w": np.concatenate([x, 2 * x + 7])}
    arrays = {name: array.astype(dtype) for name, array in floats.items()}
    arrays |= {"y": y.astype(other_dtype), "i": places}
    counts = {"n": draw(st.integers(1, 3)), "k": draw(st.integers(0, shape[d]))}
    order = draw(st.permutations(range(len(shape))))
    return arrays, counts | {"d": d, "e": e, "keep": draw(st.booleans()), "order": order}


def outcome(library, expression, arrays, others, device="cpu"):
    """Every result, and then the gradient of every variable."""
    tensors = {
        n: library.tensor(a, device=device, requires_grad=a.dtype.kind == "f")
        for n, a in arrays.items()
    }
    names = {"T": library, "F": library.nn.functional, "np": np}
    result = eval(expression, names | tensors | others)
    is_several = isinstance(result, tuple | list) and isinstance(result[0], library.Tensor)
    results, loss = result if is_several else [result], 0
    for each in results:
        if getattr(each, "requires_grad", False):
            upstream = np.random.default_rng(0).standard_normal(tuple(each.shape))
            loss = loss + (each * library.tensor(upstream, device=each.device)).sum()
    if not isinstance(loss, int):
        loss.backward()
    gradients = [0 * arrays[n] if x.grad is None else x.grad for n, x in tensors.items()]
    found = (x.detach() if isinstance(x, library.Tensor) else x for x in (*results, *gradients))
    return [np.asarray(x.numpy() if hasattr(x, "numpy") else x) for x in found]


def assert_same(ours, theirs, arrays):
    is_single = any(array.dtype == np.float32 for array in (*arrays.values(), *theirs))
    for our, their in zip(ours, theirs, strict=True):
        assert (our.shape, our.dtype) == (their.shape, their.dtype)
        if our.dtype.kind == "f":
            tolerance = 1e-4 if is_single else 1e-11
            assert_allclose(our, their, rtol=tolerance, atol=tolerance)
        else:
            assert (our == their).all()

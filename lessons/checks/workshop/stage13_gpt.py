import numpy as np

from lessons.tools.marking import expect, require
from lessons.tools.workbench import (
    expect_gradients,
    expect_tensor,
    gradients,
    random,
    small_gpt,
    weights_of,
)
from minitfm import Tensor, nn, ops

IDS = np.array([[5, 0, 7, 7, 2], [1, 9, 4, 3, 8]])


def as_published(model):
    """Its weights, as GPT-2's file would hold them."""
    ours = {name: weight.data for name, weight in model.named_parameters()}
    arrays = {"wte.weight": ours["embedding.table"], "wpe.weight": ours["positions.table"]}
    arrays |= {"ln_f.weight": ours["norm.gain"], "ln_f.bias": ours["norm.bias"]}
    for number, layer in enumerate(model.layers):
        attention, feed, at = layer.self_attention, layer.feed_forward, f"h.{number}"
        linears = {"attn.c_attn": [attention.query, attention.key, attention.value]}
        linears |= {"attn.c_proj": [attention.output]}
        linears |= {"mlp.c_fc": [feed.expand], "mlp.c_proj": [feed.contract]}
        for name, parts in linears.items():
            arrays[f"{at}.{name}.weight"] = np.hstack([part.weight.data for part in parts])
            arrays[f"{at}.{name}.bias"] = np.hstack([part.bias.data for part in parts])
        for name, residual in zip(("ln_1", "ln_2"), layer.residuals, strict=True):
            arrays[f"{at}.{name}.weight"] = residual.norm.gain.data
            arrays[f"{at}.{name}.bias"] = residual.norm.bias.data
        arrays[f"{at}.attn.bias"] = np.tri(9)
    return arrays


def check_gelu(answer):
    """gelu of −2, −1, 0, 1 and 2, and its gradient."""
    x, dy = np.arange(-2.0, 3), np.arange(1.0, 6)

    def gelu(x):
        return x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2

    expect_tensor(answer, "gelu(x)", answer.gelu(answer.Tensor(x)), gelu(x))
    derivative = (gelu(x + 1e-6) - gelu(x - 1e-6)) / 2e-6
    hint = "x stands both outside the tanh and inside it. The derivative of tanh is 1 − tanh²."
    (dx,) = gradients(answer, answer.gelu, [x], dy)
    expect("dx", dx, dy * derivative, hint, {"Multiply by dy.": derivative})


def check_attention(answer):
    """causal_attention works with any number of heads, and returns the keys and values."""
    layer, x = small_gpt(heads=2).layers[0].self_attention, random(2, 5, 8)
    q, k, v, mask = layer.query(x), layer.key(x), layer.value(x), nn.causal_mask(IDS)
    mistakes = {
        "Every token can see the later ones. Give `attention` a mask.": layer(Tensor(x)),
        "Those are 4 heads. Use `heads`, and not HEADS.": layer.output(
            ops.attention(q, k, v, mask, 4)
        ),
    }
    y, present = answer.causal_attention(answer.Tensor(x), weights_of(answer, layer), 2)
    expect_tensor(answer, "The result", y, layer(Tensor(x), mask), mistakes=mistakes)
    require(
        all(type(each) is np.ndarray for each in present), "Return plain arrays: k.data, v.data."
    )
    expect(
        "The pair of keys and values", present, [k.data, v.data], "They are not split into heads."
    )


def check_gpt(answer):
    """gpt gives the package's logits, and its gradients."""
    model = small_gpt(heads=2)
    weights, wanted, norm = weights_of(answer, model), model(IDS), model.norm
    model.norm = None
    mistakes = {"After the last layer comes one more norm.": model(IDS)}
    model.norm = norm
    hint = "Each sublayer reads a normalised copy of x, and its result is added to x itself."
    logits, _ = answer.gpt(weights, IDS, 2)
    expect_tensor(answer, "gpt's result", logits, wanted, hint, mistakes)
    answer.backward(answer.total(logits))
    wanted.sum().backward()
    expect_gradients(weights, model)


def check_cache(answer):
    """Read in parts, with a cache, a text gets the same logits."""
    model, cache = small_gpt(), None
    weights, wanted = weights_of(answer, model), model(IDS).data
    hint = (
        "Two things change with a cache. The positions go on from those in it. And the mask must "
        "let the new tokens see all the old ones, so it is the last rows of the whole text's mask."
    )
    for first, stop in (0, 2), (2, 4), (4, 5):
        logits, cache = answer.gpt(weights, IDS[:, first:stop], 4, cache)
        expect(f"The result for ids[:, {first}:{stop}]", logits, wanted[:, first:stop], hint)


def check_sample(answer):
    """sample draws by the softmax of the logits, at any temperature."""
    rng, logits = np.random.default_rng(0), np.log([[1.0, 3.0, 1e-9], [1e-9, 1.0, 3.0]])
    expect("At a temperature of 0, the ids", answer.sample(logits, 0, rng), [1, 2])
    mistakes = {
        "Divide by the temperature.": [0.37, 0.63, 0],
        "Use the temperature.": [0.25, 0.75, 0],
    }
    ids = answer.sample(np.tile(logits + 1000, (1000, 1)), 0.5, rng)
    require(np.shape(ids) == (2000,), "Return one id for each row.")
    for row in 0, 1:
        shares = np.roll(np.bincount(ids[row::2], minlength=3) / 1000, -row)
        what = "For p = (1/4, 3/4, 0) at a temperature of 0.5, each id's share of the draws"
        expect(what, shares, [0.1, 0.9, 0], "Each row needs a draw of its own.", mistakes, 0.04)


def check_generate(answer):
    """generate goes on from its own tokens."""
    model, ids = small_gpt(heads=2), IDS[:, :3]
    weights, rng = weights_of(answer, model), np.random.default_rng(0)
    for _ in range(5):
        ids = np.column_stack([ids, model(ids).data[:, -1].argmax(-1)])
    hint = "With a cache, give gpt only the newest token. Pass `heads` on to it."
    own, read = answer.generate.__wrapped__.__globals__, []
    own["gpt"] = lambda weights, ids, *more, **named: (
        read.append(np.shape(ids)[1]) or answer.gpt.__wrapped__(weights, ids, *more, **named)
    )
    got = answer.generate(weights, IDS[:, :3], 5, 0, rng, 2)
    expect("The ids", got, ids, hint, {"Return the prompt too.": ids[:, 3:]})
    require(sum(read) <= 8, f"gpt read {sum(read)} tokens of a row, to make one of 8. {hint}")
    drawn = answer.generate(weights, IDS[[0] * 20], 1, 50, rng, 2)
    require(len(set(drawn[:, -1])) > 3, "At a temperature of 50, the rows should differ.")


def check_from_gpt2(answer):
    """from_gpt2 gives a small model of GPT-2's kind our names."""
    model = small_gpt(layers=11)  # so that a layer's number can have two digits
    weights, wanted = answer.from_gpt2(as_published(model)), dict(model.named_parameters())
    odd = sorted(weights.keys() ^ wanted.keys())
    require(not odd, f"These names are missing, or should not be there: {', '.join(odd[:4])}")
    for name, weight in wanted.items():
        hint = "The thirds of c_attn's last axis are the query, the key and the value."
        expect_tensor(answer, name, weights[name], weight, hint * ("attention" in name))

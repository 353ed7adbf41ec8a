import numpy as np

from lessons.tools.marking import expect
from minitfm import Tensor, Transformer, TransformerConfig, nn
from minitfm.debug.cases import perturbed
from minitfm.models.layers import DecoderLayer, Memory

ASKED = {"parameter_count", "Transformer", "DecoderLayer", "PostNorm"}


def check_the_small_model(answer):
    """The lesson's small model has 420 weights."""
    mistakes = {
        "The biases of the linear layers are missing.": 352,
        "The norms are missing.": 380,
        "The embedding matrix is missing.": 396,
        "A decoder layer has two attentions and three norms.": 332,
    }
    got = answer.parameter_count(6, 4, 6, 1, True)
    expect("parameter_count(6, 4, 6, 1, True)", got, 420, mistakes=mistakes, tolerance=0)


def compare_with_a_real_model(answer, tied, hint):
    sizes = {"vocab_size": 50, "d_model": 8, "d_ff": 20, "layers": 3}
    real = Transformer(TransformerConfig(tie_embeddings=tied, **sizes)).parameter_count()
    got = answer.parameter_count(*sizes.values(), tied)
    expect(f"parameter_count(50, 8, 20, 3, {tied})", got, real, hint, tolerance=0)


def check_a_deeper_model(answer):
    """A model with three layers on each side matches the real one."""
    compare_with_a_real_model(answer, True, "The layers repeat, and the embedding matrix does not.")


def check_an_untied_model(answer):
    """So does an untied one."""
    compare_with_a_real_model(answer, False, "An untied model has three embedding matrices.")


def check_decoder_layer(answer):
    """decoder_layer gives what the real layer gives."""
    rng = np.random.default_rng(0)
    layer = perturbed(DecoderLayer(TransformerConfig(d_model=4, heads=2, d_ff=6), rng), rng)
    layer.eval()  # the exercise has no dropout
    x, memory = (Tensor(rng.standard_normal((1, time, 4), np.float32)) for time in (2, 3))
    mask, norms = nn.causal_mask(np.ones((1, 2))), [each.norm for each in layer.residuals]

    def self_attention(x):
        return layer.self_attention(x, mask)

    def wired(connect):
        y = x
        sublayers = self_attention, lambda y: layer.cross_attention(y, memory), layer.feed_forward
        for norm, sublayer in zip(norms, sublayers, strict=True):
            y = connect(y, norm, sublayer)
        return y

    mistakes = {
        "The residual connections are missing.": wired(lambda y, norm, f: norm(f(y))),
        "That is pre-norm. Normalise after the sum.": wired(lambda y, norm, f: y + f(norm(y))),
        "The norm goes around the whole sum.": wired(lambda y, norm, f: y + norm(f(y))),
        "Each sublayer has its own norm.": wired(lambda y, _, f: norms[0](y + f(y))),
        "Add to the latest x, not to the first.": wired(lambda y, norm, f: norm(x + f(y))),
    }
    parts = self_attention, layer.cross_attention, layer.feed_forward, norms
    hint = "Self-attention, cross-attention, feed-forward: each with its own norm, in that order."
    wanted = layer(x, mask, Memory(memory, None))
    expect("The output", answer.decoder_layer(x, memory, *parts), wanted, hint, mistakes)

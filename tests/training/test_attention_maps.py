import base64
import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

import minitfm
from minitfm import nn, ops
from minitfm.cli import main
from minitfm.decoding import cached_step, greedy_search
from minitfm.special_tokens import END
from minitfm.terminal import visible
from minitfm.viz.attention_maps import AttentionMap, attention_maps
from minitfm.viz.attention_page import attention_page
from minitfm.viz.attention_picture import attention_picture
from minitfm.viz.plots import png_bytes

TEXT = "Two dogs are running on the beach."
MARKUP = '</script><b>bold</b> <!-- {{data}} "$x^$" & \\u003c \u2028'


@pytest.fixture(scope="module")
def translator():
    return minitfm.load()


def random_map(layers, heads, queries, keys):
    shape = layers, heads, len(queries)
    weights = np.random.default_rng(0).dirichlet(np.ones(len(keys)), shape)
    return AttentionMap("some attention", queries, keys, weights)


def test_recording_gives_the_weights_and_leaves_the_result_alone():
    q, k = np.array([[[2.0, 0, 0, 0]]]), np.array([[[np.log(3), 0, 0, 0], [0, 0, 0, 0]]])
    q, k, v = map(minitfm.Tensor, (q, k, np.array([[[4.0, 0, 0, 0], [8, 0, 0, 0]]])))
    layer = nn.Module()
    layer.forward = ops.attention
    with minitfm.watch(layer, "attention_weights") as seen:
        inside = layer(q, k, v)
    np.testing.assert_allclose(seen["attention_weights"][0].data, [[[[0.75, 0.25]]]])
    np.testing.assert_allclose(inside.data, layer(q, k, v).data)


def test_the_maps_are_the_weights_that_the_search_used(translator):
    greedy = replace(translator.search, beam=1)
    encoder, decoder, cross = attention_maps(replace(translator, search=greedy), TEXT)
    source = np.array([[*translator.tokenizer.encode(TEXT), END]])
    with minitfm.watch(translator.model, "**.attention_weights") as seen:
        (ids,) = greedy_search(cached_step(translator.model, source, 50), np.array([50]))

    def used(stack, kind, t):
        layers = range(translator.model.config.layers)
        return np.stack([seen[f"{stack}.{i}.{kind}.attention_weights"][t].data[0] for i in layers])

    assert cross.queries == translator.tokenizer.pieces([*ids, END])
    assert decoder.keys == ["<s>", *cross.queries[:-1]] and cross.keys == encoder.keys
    np.testing.assert_allclose(encoder.weights, used("encoder", "self_attention", 0), atol=1e-4)
    for t in range(len(cross.queries)):
        own, read = (used("decoder", f"{kind}_attention", t)[:, :, 0] for kind in ("self", "cross"))
        np.testing.assert_allclose(decoder.weights[:, :, t, : t + 1], own, atol=1e-4)
        np.testing.assert_allclose(cross.weights[:, :, t], read, atol=1e-4)
    assert not np.triu(decoder.weights, 1).any()


def test_another_family_supplies_its_own_maps():
    class Loaded:
        def attention_maps(self, text):
            return [random_map(1, 1, text.split(), text.split())]

    assert attention_maps(Loaded(), "a b")[0].keys == ["a", "b"]


def test_labels_must_fit_the_weights():
    with pytest.raises(ValueError, match="2 queries, 1 keys"):
        AttentionMap("kind", ["a", "b"], ["c"], np.ones((1, 1, 1, 2)))


def test_blank_tokens_are_made_visible():
    assert [visible(token) for token in ("\n", "  ", " a", "ü")] == ["\\n", "␣␣", " a", "ü"]


def tags_of(page):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, attributes))
    parser.feed(page)
    return tags


def test_text_stays_text_and_the_page_needs_nothing_else():
    attention = random_map(2, 3, MARKUP.split(" ")[:3], ["a", "</script>"])
    page = attention_page([attention], MARKUP)
    assert tags_of(page) == tags_of(attention_page([], "plain"))
    assert not re.search(r"https?:|src=|href=", page)

    data = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])
    assert data["text"] == MARKUP and data["maps"][0]["queries"] == attention.queries
    levels = np.frombuffer(base64.b64decode(data["maps"][0]["weights"]), np.uint8)
    np.testing.assert_allclose(levels / 255, attention.weights.ravel(), atol=0.5 / 255)


@pytest.mark.parametrize("out", ["a.html", "a.png"])
def test_too_long_a_text_is_refused_before_the_model_runs(cli, monkeypatch, out):
    monkeypatch.setattr("minitfm.viz.attention_maps.MOST_WEIGHTS", 7)
    monkeypatch.setattr("minitfm.viz.attention_maps.watch", None)
    result = cli("attention", "--text", "A dog.", "--out", out)
    assert result.status == 2 and "shorter text" in result.err


@pytest.mark.filterwarnings("error")
def test_the_picture_puts_each_head_in_its_place_and_takes_any_token():
    attention = random_map(2, 3, ["$x^$", "猫"], ["\n", "a" * 40, "b", "c"])
    figure = attention_picture([attention])
    axes = figure.axes[0]
    np.testing.assert_array_equal(axes.images[0].get_array()[3:5, 10:14], attention.weights[1, 2])
    assert [label.get_text() for label in axes.get_yticklabels()] == ["$x^$", "U+732B"] * 2
    assert png_bytes(figure).startswith(b"\x89PNG")


@pytest.mark.filterwarnings("ignore:to keep its labels")
def test_a_huge_model_still_fits_a_picture():
    tokens = [str(n) for n in range(40)]
    assert max(attention_picture([random_map(30, 12, tokens, tokens)]).get_size_inches()) < 80


def test_the_command_writes_a_page_or_a_picture(tmp_path, capsys):
    page, picture = tmp_path / "a.html", tmp_path / "a.PNG"
    for out in (page, picture):
        assert main(["attention", "--text", "A dog.", "--out", str(out)]) == 0
        assert capsys.readouterr().out == f"{out}\n"
    assert page.read_text(encoding="utf-8").count('"kind"') == 3
    with Image.open(picture) as image:
        assert image.format == "PNG" and image.height > image.width > 300


@pytest.mark.parametrize(
    ("text", "out", "message"),
    [
        (TEXT, "a.pdf", ".html or a .png"),
        (TEXT, "missing/a.html", "there is no folder"),
        ("  ", "a.html", "there is no text"),
        ("caf\udce9", "a.html", "not valid UTF-8"),
        ("dog " * 400, "a.html", "Give one sentence"),
    ],
    ids=["format", "folder", "blank", "bytes", "long"],
)
def test_the_command_refuses_bad_input(tmp_path, capsys, text, out, message):
    assert main(["attention", "--text", text, "--out", str(tmp_path / out)]) == 2
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_layers_and_heads_can_be_chosen_and_keep_their_numbers(cli, tmp_path):
    whole = AttentionMap("kind", ["a"], ["b"], np.arange(12.0).reshape(3, 4, 1, 1))
    part = whole.only([3], [2, 4])
    assert part.weights.ravel().tolist() == [9, 11]
    assert '"layerNumbers": [3], "headNumbers": [2, 4]' in attention_page([part], "a")
    refused = cli("attention", "--text", "A dog.", "--layer", 0)
    assert refused.status == 2 and "no layer 0. Choose 1 to 4" in refused.err


def test_a_picture_of_many_layers_has_fewer_of_them_and_keeps_its_labels():
    tokens = list("abcdefghijklmnopqrstuvwxyz")
    with pytest.warns(UserWarning, match="19 of the layers"):
        figure = attention_picture([AttentionMap("kind", tokens, tokens, np.ones((30, 1, 26, 26)))])
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == tokens * 19

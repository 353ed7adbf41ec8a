"""The attention page in a real browser. Needs Chromium, its driver and Selenium."""

import numpy as np
import pytest

import minitfm
from minitfm.viz.attention_maps import AttentionMap, attention_maps
from minitfm.viz.attention_page import attention_page

pytestmark = pytest.mark.full

webdriver = pytest.importorskip("selenium.webdriver")

MARKUP = "A </script><b>dog</b> & <img src=x onerror=alert(1)> <!-- runs."


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, and returns its sections. The page must log no error."""

    def show(maps, text):
        path = tmp_path / "attention.html"
        path.write_text(attention_page(maps, text), encoding="utf-8")
        browser.get(path.as_uri())
        return find(browser, "section")

    yield show
    assert browser.get_log("browser") == []


def find(parent, selector):
    return parent.find_elements("css selector", selector)


def point_at(browser, element):
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
    webdriver.ActionChains(browser, duration=0).move_to_element(element).perform()


def shares(section, side):
    texts = [element.text for element in find(section, f".{side} small")]
    return [int(text.removesuffix("%")) / 100 for text in texts if text]


def test_pointing_at_a_token_shows_its_weights(browser, show):
    text = "Two dogs are running on the beach."
    maps = attention_maps(minitfm.load(), text)
    for attention, section in zip(maps, show(maps, text), strict=True):
        layers, heads = attention.weights.shape[:2]
        assert len(find(section, "td canvas")) == layers * (heads + 1)
        point_at(browser, find(section, ".queries .token")[2])
        assert shares(section, "keys") == pytest.approx(
            attention.weights[-1, :, 2].mean(0), abs=0.01
        )

        find(section, "[aria-label='Layer 2, head 3']")[0].click()
        assert shares(section, "keys") == []
        point_at(browser, find(section, ".queries .token")[4])
        assert shares(section, "keys") == pytest.approx(attention.weights[1, 2, 4], abs=0.01)
        point_at(browser, find(section, ".keys .token")[1])
        assert shares(section, "queries") == pytest.approx(attention.weights[1, 2, :, 1], abs=0.01)


def test_a_token_can_be_held_or_reached_by_keyboard_in_a_large_model(browser, show):
    tokens = [f"word{n}" for n in range(12)]
    weights = np.random.default_rng(0).dirichlet(np.full(12, 0.3), (30, 12, 12))
    (section,) = show([AttentionMap("self-attention", tokens, tokens, weights)], "words")
    queries = find(section, ".queries .token")
    queries[5].click()
    find(section, "[aria-label='Layer 29, head 12']")[0].click()
    assert shares(section, "keys") == pytest.approx(weights[28, 11, 5], abs=0.01)
    queries[0].send_keys(webdriver.Keys.TAB)
    assert shares(section, "keys") == pytest.approx(weights[28, 11, 1], abs=0.01)


def test_markup_in_the_text_stays_text(browser, show):
    words = MARKUP.split()
    whole_words = AttentionMap("<i>kind</i>", words, words, np.eye(len(words))[None, None])
    sections = show([whole_words, *attention_maps(minitfm.load(), MARKUP)], MARKUP)
    assert len(sections) == 4 and find(browser, "h1")[0].text == MARKUP
    assert [token.text for token in find(sections[0], ".keys bdi")] == words
    assert find(browser, "b, i, img") == []

"""The page of `minitfm explain` in a real browser: its numbers, its sums, and its controls."""

import functools
import json
import math
import re

import numpy as np
import pytest
from plain_forward import FOLLOWED, expected_tables
from small_writers import VARIANTS, bundled, writer

import minitfm
from minitfm.viz.attention_maps import attention_maps

pytestmark = pytest.mark.full

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys

# Presses Next to the very end. In each step it picks a layer, a head and a token, reads each table,
# and points at a sample of its cells. Of the search's rounds it takes the first two and the last.
READ_EVERY_STEP = """
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const text = (selector, root) => root.querySelector(selector)?.textContent ?? "";
document.body.hidden = true;  // only the text is read, and laying it out is slow
const steps = [], next = document.getElementById("next");
for (let isLast = false; !isLast; next.click()) {
  for (const id of arguments[0]) document.querySelector(`#${id}[aria-pressed=false]`)?.click();
  if (steps.at(-2)?.id === "decoder-search") all("[id^=Round]").at(-1).click();
  const sums = [], tables = all("#figures table").map(table => {
    const cells = all(".cell", table), stride = 1 + Math.floor(cells.length / 8);
    for (const cell of cells.filter((_, i) => i % stride === 0)) {
      cell.dispatchEvent(new PointerEvent("pointermove", {pointerType: "mouse"}));
      sums.push([cell.textContent, text("#working strong", document), all(".sum").map(sum => [
        all(".term", sum).map(term => [text(".math", term), text(".amount", term)]),
        text(".total .amount", sum),
      ])]);
    }
    return all("tbody tr", table).map(row => all(".cell", row).map(cell => cell.textContent));
  });
  const words = document.querySelector("#panes").textContent;
  steps.push({id: document.body.dataset.step, tables, sums, words});
  isLast = next.getAttribute("aria-disabled") === "true";
}
return JSON.stringify(steps);
"""
NUMBER = re.compile(r"−?\d+(?:\.\d+)?(?:e−\d+)?")
SIGNS = str.maketrans({"−": "-", "×": "*", "÷": "/", "²": "**2", "^": "**", "√": "sqrt"})
FUNCTIONS = vars(math) | {
    "ln": math.log,
    "GELU": lambda x: x * (1 + math.erf(x / 2**0.5)) / 2,
    "SiLU": lambda x: x / (1 + math.exp(-x)),
}


def number(text):
    return float(text.replace("−", "-").replace("∞", "inf"))


def rounding(text):
    """Half of the last digit that is shown."""
    digits, _, power = text.partition("e")
    return 0.5 * 10.0 ** (number(power or "0") - len(digits.partition(".")[2]))


@functools.cache
def function_of(pattern):
    places = iter(range(9))
    body = re.sub("#", lambda _: f"x[{next(places)}]", pattern).translate(SIGNS)
    return eval(f"lambda x: {body.replace('∞', 'inf')}", FUNCTIONS)


def worked_out(written):
    """What a reader's calculator makes of it, and how far the rounding can have moved that."""
    texts, function = NUMBER.findall(written), function_of(NUMBER.sub("#", written))
    x = [number(text) for text in texts]
    moved = (
        function([*x[:i], x[i] + rounding(text), *x[i + 1 :]])
        for i, text in enumerate(texts)
        if "." in text  # whole numbers are exact
    )
    return function(x), sum(abs(each - function(x)) for each in moved)


def agrees(value, slack, text):
    if value == number(text):
        return True
    own = rounding(text) if "." in text or abs(value) >= 99 else 0
    return abs(value - number(text)) <= 1.01 * (slack + own) + 2e-5 * (1 + abs(value))


def check_sums(shown, alone, sums):
    for terms, result in sums:
        if len(terms) == 1:
            value, slack = worked_out(terms[0][0])
            slack += 5e-4 * ("GELU" in terms[0][0])  # GPT-2's is an approximation
        else:
            for written, amount in terms:
                assert not written or agrees(*worked_out(written), amount), (written, amount)
            value = sum(number(amount) for _, amount in terms)
            slack = sum(rounding(amount) for _, amount in terms if "." in amount)
        assert agrees(value, slack, result), (terms, result)
    last = sums[-1][1] if sums else alone
    assert agrees(number(last), rounding(last) * ("." in last), shown), (last, shown)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, which must log no error and ask for nothing."""

    def show(loaded, text, step="", width=1280, height=844):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        browser.get(f"{minitfm.explain(text, tmp_path / 'page.html', loaded).as_uri()}#{step}")

    yield show
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []


def find(browser, selector):
    return browser.find_element("css selector", selector)


def step_of(browser):
    return find(browser, "body").get_attribute("data-step")


def press(browser, *keys):
    webdriver.ActionChains(browser, duration=0).send_keys(*keys).perform()


@pytest.mark.parametrize("name", ["bundled", *VARIANTS])
def test_the_numbers_are_the_models_and_every_sum_adds_up(name, browser, show, monkeypatch):
    monkeypatch.setattr("minitfm.viz.explain.writing.MOST_FOLLOWED", FOLLOWED)  # they ramble
    loaded, text = bundled() if name == "bundled" else writer(**VARIANTS[name]), "A dog runs."
    show(loaded, text)
    layer, head, token = 1, loaded.model.config.heads - 1, 3
    choices = [f"Layer-{layer}", f"Head-{head}", f"Token-{token}"]
    steps = json.loads(browser.execute_script(READ_EVERY_STEP, choices))
    expected = expected_tables(loaded, text, layer, head, token)
    with_numbers = {step["id"] for step in steps if step["tables"]}
    assert with_numbers - {"decoder-search"} == expected.keys()
    for step in steps:
        assert not re.search("undefined|NaN|null|false|Infinity", step["words"]), step["id"]
        for table, rows, values in expected.get(step["id"], []):
            texts = np.array(step["tables"][table][rows])
            shown = np.vectorize(number)(texts)
            values = np.asarray(values)[..., : texts.shape[-1]]
            room = np.vectorize(rounding)(texts) + 2e-4
            assert shown.shape == values.shape, step["id"]
            assert np.isclose(shown, values, rtol=0, atol=room).all(), step["id"]
        for sums in step["sums"]:
            check_sums(*sums)
    assert sum(bool(sums) for step in steps for *_, sums in step["sums"]) > 100


def test_the_keyboard_alone_is_enough(browser, show):
    show(bundled(), "A dog runs.")
    press(browser, Keys.LEFT, *[Keys.RIGHT] * 4, Keys.LEFT)
    assert step_of(browser) == "encoder-self-qkv"
    assert find(browser, "#map [aria-current]").text == "Self-attention"

    find(browser, "[aria-label='Decoder · Cross-attention']").send_keys(Keys.ENTER)
    assert step_of(browser) == "decoder-cross-qkv"
    find(browser, "#Token-3").send_keys(Keys.ENTER)  # which must keep the focus as it redraws
    press(browser, *[Keys.TAB] * 2, Keys.RIGHT, Keys.UP)
    assert find(browser, "#working h3").text.startswith("The query of “\u2068▁rennt")
    assert browser.switch_to.active_element == find(browser, ".pointed")
    assert len(browser.find_elements("css selector", ".used")) == 6
    press(browser, Keys.ESCAPE, Keys.RIGHT)
    assert step_of(browser) == "decoder-cross-scores"


def test_every_step_fits_a_phone_and_a_tap_shows_the_sum(browser, show):
    show(bundled(), "Two dogs are running on the beach.", width=390)
    widths = """return steps.map((_, i) => (goTo(i), document.documentElement.scrollWidth))"""
    assert max(browser.execute_script(widths)) <= 390
    find(browser, "summary").click()
    find(browser, "[aria-label='Encoder · Self-attention']").click()
    cell = find(browser, "figure.value tr:last-child .cell")
    cell.click()
    script = "return [...arguments].map(each => each.getBoundingClientRect())"
    tapped, panel = browser.execute_script(script, cell, find(browser, "#sum"))
    assert tapped["bottom"] <= panel["top"] < panel["bottom"] <= 845
    assert find(browser, "#working h3").text.startswith("The value of")


@pytest.mark.parametrize(
    "text", ["A dog runs on the beach.", "My sister wants to buy a new house in Berlin."]
)
def test_on_a_laptop_every_step_shows_its_result_and_its_sum_at_once(browser, show, text):
    """This is the room in the book's front page, on a screen of 1366 by 768."""
    show(bundled(), text, width=1320, height=520)
    lowest = """return steps.map((step, i) => {
        goTo(i);
        const isLast = i === steps.length - 1;
        const result = document.querySelector(isLast ? "figure" : "figure:has(.pointed)");
        const parts = [result, ...document.querySelectorAll(".total, figure.value")];
        return [step.id, Math.max(...parts.map(part => part?.getBoundingClientRect().bottom ?? 0))];
    })"""
    assert [step for step, bottom in browser.execute_script(lowest) if bottom > 520] == []


def test_a_row_of_attention_has_the_name_that_the_attention_page_gives_it(browser, show):
    text = "A dog runs."
    for kind, attention in zip(
        ("encoder-self", "decoder-masked", "decoder-cross"),
        attention_maps(bundled(), text),
        strict=True,
    ):
        show(bundled(), text, f"{kind}-scores")
        rows = browser.find_elements("css selector", "figure:first-child tbody th")
        assert [row.get_attribute("title") for row in rows] == attention.queries


def test_a_reload_comes_back_to_the_step(browser, show):
    show(bundled(), "A dog runs.")
    press(browser, *[Keys.RIGHT] * 3)
    browser.refresh()
    assert step_of(browser) == "encoder-self-qkv"


def test_markup_in_the_text_stays_text(browser, show):
    text = "</script><img src onerror=a()>\x1b"
    show(writer(), text)
    assert find(browser, "#text").text == text.replace("\x1b", r"\x1b")
    count = "return steps.map((_, i) => (goTo(i), document.images.length))"
    assert set(browser.execute_script(count)) == {0}

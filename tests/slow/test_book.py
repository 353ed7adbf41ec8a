"""Every page of the book, in a real browser."""

import re
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

import pytest

pytest.importorskip("sphinx")
from lessons.book import __main__ as command
from lessons.book import fetch
from lessons.book.pages import PAGES
from lessons.tools.markdown import CODE_SPAN, FORMULA
from lessons.tools.pages import FENCE, ROOT, LessonError

pytestmark = pytest.mark.full

PHONE, DESKTOP = 390, 1280
# What is wrong with the page as it is drawn.
FAULTS = """
const found = [], all = (selector) => [...document.querySelectorAll(selector)];
for (const {name} of performance.getEntriesByType("resource"))
  if (!name.startsWith(location.origin)) found.push(`asked for ${name}`);
for (const formula of all(".math"))
  if (!formula.querySelector(".katex")) found.push(`not rendered: ${formula.textContent}`);
for (const error of all(".katex-error")) found.push(error.title);
for (const image of all("img")) if (!image.naturalWidth || !image.alt) found.push(image.src);
for (const element of all("article :is(a, button, summary, textarea, iframe)"))
  if (element.tabIndex < 0) found.push(`out of the keyboard's reach: ${element.outerHTML}`);
for (const fold of all("details")) fold.open = true;
dispatchEvent(new Event("resize"));
for (const formula of all(".katex-display .katex-html"))
  if (formula.scrollWidth > formula.clientWidth + 2) found.push(`cut off: ${formula.textContent}`);
if (document.documentElement.scrollWidth > innerWidth) found.push("it scrolls sideways");
return found;
"""


class Links(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.addresses, self.ids = set(), set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, _tag, attributes):
        self.addresses |= {value for name, value in attributes if name in ("href", "src")}
        self.ids |= {value for name, value in attributes if name == "id"}


@pytest.fixture
def visit(browser, book):
    def visit(page, width=DESKTOP):
        screen = {"width": width, "height": 850, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.get(f"{book[1]}/{page}")

    browser.implicitly_wait(10)
    yield visit
    assert browser.get_log("browser") == []


def find(parent, selector):
    return parent.find_element("css selector", selector)


def until(browser, condition):
    from selenium.webdriver.support.wait import WebDriverWait

    WebDriverWait(browser, 10, 0.1).until(lambda _: condition())


def test_every_link_leads_to_a_file_and_a_place_in_it(book):
    pages, broken = {path: Links(path) for path in book[0].rglob("*.html")}, []
    for path, page in pages.items():
        for address in (a for a in map(urlsplit, page.addresses) if not a.scheme):
            target = (path.parent / unquote(address.path)).resolve() if address.path else path
            place = re.sub(r"^L[-,L\d]+-L", "L-", address.fragment)  # ranges of lines, by the last
            is_there = target.is_file() and (not place or place in pages[target].ids)
            if not is_there or address.path.startswith("/"):  # it may be published in a subfolder
                broken.append(f"{path.name}: {address.geturl()}")
    assert len(pages) > len(PAGES) and broken == []


def test_every_page_of_the_course_and_the_manual_is_in_it():
    assert {*ROOT.glob("docs/*.md"), *ROOT.glob("lessons/*.md")} <= set(PAGES)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_a_page_is_whole_and_fits_a_phone(browser, visit, path):
    visit(path.relative_to(ROOT).with_suffix(".html").as_posix(), PHONE)
    assert browser.execute_script(FAULTS) == []
    prose = CODE_SPAN.sub("", FENCE.sub("", path.read_text(encoding="utf-8")))
    drawn = browser.execute_script(
        "return document.querySelectorAll('article .math:has(.katex)').length"
    )
    assert drawn == len(FORMULA.findall(prose))


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_the_source_opens_beside_the_text_at_the_right_lines_by_keyboard(browser, visit, width):
    from selenium.webdriver import Keys

    visit("lessons/07-attention.html", width)
    assert browser.execute_script(FAULTS) == []
    link = find(browser, ".quoted a")
    link.send_keys(Keys.ENTER)
    frame = find(browser, ".beside iframe")
    at_the_link = "const {x, y} = arguments[0].getBoundingClientRect();"
    at_the_link += "return document.elementFromPoint(x + 3, y + 3)"
    assert browser.execute_script(at_the_link, link) == link and frame.is_displayed()
    browser.switch_to.frame(frame)
    marked = browser.find_elements("css selector", ".marked")
    assert "@op" in marked[0].text and "def attention(" in marked[1].text
    assert marked[-1].text.endswith("backward")
    assert browser.execute_script("return arguments[0].getBoundingClientRect().top", marked[0]) < 99
    browser.switch_to.default_content()
    browser.switch_to.active_element.send_keys(Keys.ESCAPE)
    until(browser, lambda: not frame.is_displayed())
    assert browser.switch_to.active_element == link


def test_back_closes_the_source_and_the_reader_stays_where_they_have_read_to(browser, visit):
    visit("lessons/07-attention.html")
    browser.execute_script("arguments[0].click()", find(browser, ".quoted a"))
    recap, top = find(browser, "#recap h2"), "return arguments[0].getBoundingClientRect().top"
    browser.execute_script("arguments[0].scrollIntoView()", recap)
    browser.back()
    until(browser, lambda: not find(browser, ".beside").is_displayed())
    assert "07-attention" in browser.current_url and -50 < browser.execute_script(top, recap) < 200


def test_a_diagram_can_be_enlarged_on_a_phone_and_code_fits_a_laptop(browser, visit):
    visit("lessons/11-the-whole-model.html", PHONE)
    find(browser, ".picture img").click()
    assert find(browser, ".picture img").size["width"] > 700
    visit("lessons/11-the-whole-model.html", 1366)
    assert browser.execute_script(FAULTS) == []
    blocks = "[...document.querySelectorAll('.highlight-python pre')]"
    assert not browser.execute_script(f"return {blocks}.some(b => b.scrollWidth > b.clientWidth)")


def test_search_finds_a_lesson_and_keeps_the_query_as_text(browser, visit):
    visit("search.html?q=Bahdanau")
    assert find(browser, 'ul.search a[href*="06-why-not-recurrence"]').text
    visit("search.html?q=LayerNorm")
    assert find(browser, 'ul.search a[href*="10-add-and-norm.html#"]').text
    assert "\\frac" not in find(browser, "ul.search").text
    visit("search.html?q=softmax")
    find(browser, 'ul.search a[href*="07-attention"]').click()
    assert browser.execute_script(FAULTS) == []
    visit("search.html?q=%3Cimg+src%3Dx+onerror%3Dalert(1)%3E")
    assert browser.execute_script(FAULTS) == []


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_the_book_opens_with_a_sentence_explained(browser, visit, width):
    visit("index.html", width)
    assert browser.execute_script(FAULTS) == []
    browser.switch_to.frame(find(browser, "iframe.explain"))
    assert "dog" in find(browser, "body").text
    browser.switch_to.default_content()


def test_a_folder_that_is_not_a_book_is_left_alone(tmp_path, capsys):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(SystemExit, match="2"):
        command.main(["--out", str(tmp_path)])
    assert "is not a book" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_download_with_the_wrong_checksum_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(fetch, "CACHE", tmp_path)
    with pytest.raises(LessonError, match="wrong checksum"):
        fetch.fetched("file", "0" * 64, [fetch.sys.executable, "-c", "open('file', 'w')"])
    assert list(tmp_path.iterdir()) == []

"""Someone who reads the book in a real browser, and presses its buttons."""

PATIENCE = 300  # seconds; only so that a broken page cannot hang the tests
ESCAPE, TAB, ENTER, CONTROL = "\ue00c", "\ue004", "\ue007", "\ue009"


class Reader:
    """Uses the book from a subfolder of its host, as GitHub Pages would serve it."""

    def __init__(self, browser, address, requests, downloads):
        self.browser, self.address, self.requests = browser, address, requests
        self.downloads = downloads

    def until(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        return WebDriverWait(self.browser, PATIENCE, 0.2).until(lambda _: condition())

    def open(self, page, kind):
        self.browser.get(f"{self.address}/lessons/{page}.html")
        return self.until(lambda: find(self.browser, f"div.{kind}:has(.controls)"))

    def click(self, place, label):
        button = place.find_element("xpath", f".//button[.='{label}']")
        showing = "arguments[0].scrollIntoView({block: 'center', behavior: 'instant'})"
        self.browser.execute_script(showing, button)
        button.click()

    def wait(self, place):
        self.until(lambda: not find(place, ".stop")[0].is_displayed())
        return find(place, ".printed")[0].text

    def press(self, place, label):
        self.click(place, label)
        return self.wait(place)

    def downloaded(self, place, label, name):
        (path := self.downloads / name).unlink(missing_ok=True)
        self.click(place, label)
        self.until(lambda: path.exists() and path.stat().st_size)
        return path

    def agree(self):
        from selenium.webdriver.support.expected_conditions import alert_is_present

        self.until(lambda: alert_is_present()(self.browser)).accept()

    def type(self, place, sentence):
        """Hands a sentence to the place's box. The result is the message that it then shows."""
        (box,) = find(place, ".sentence")
        find(box, "input")[0].clear()
        find(box, "input")[0].send_keys(sentence, ENTER)
        self.until(lambda: not find(box, ".stop")[0].is_displayed())
        return status_of(box)

    def write(self, place, code):
        pasting = """const [area, code] = arguments;
            area.focus(), area.select(), document.execCommand("insertText", false, code)"""
        self.browser.execute_script(pasting, find(place, "textarea")[0], code)


def find(place, selector):
    return place.find_elements("css selector", selector)


def code_in(place):
    return find(place, "textarea")[0].get_property("value")


def status_of(place):
    return find(place, "[role=status]")[0].text

"""Real browsers, for the tests of pages. Each needs its driver, and Selenium."""

import os
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import ThreadingHTTPServer

import pytest
from book_reader import Reader

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
FIREFOX, GECKODRIVER = shutil.which("firefox-esr"), shutil.which("geckodriver")
QUIET = ["gpu", "quic", "background-networking", "component-update", "sync", "dev-shm-usage"]


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (CHROMIUM and DRIVER):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in ["headless", "no-first-run", "window-size=1280,900"]:
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    for feature in QUIET:
        options.add_argument(f"--disable-{feature}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # Chromium's sandbox refuses to run as root
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        saving = {"behavior": "allow", "downloadPath": str(downloads)}
        driver.execute_cdp_cmd("Browser.setDownloadBehavior", saving)
        yield driver


@pytest.fixture(scope="session")
def book(tmp_path_factory):
    """The book's folder, and the address at which it is served. It is built once."""
    pytest.importorskip("sphinx")
    from lessons.book.__main__ import server_for
    from lessons.book.build import build

    folder = tmp_path_factory.mktemp("book")
    with server_for(folder, 0) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        build(folder, address)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder, address
        server.shutdown()


@contextmanager
def reading(book, browser, downloads):
    """Each reader has a port, and so a local storage, of their own."""
    from lessons.book.__main__ import Handler

    folder, requests = book[0], []

    class Recording(Handler):
        def log_message(self, *_):
            requests.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Recording, directory=folder.parent)) as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{host.server_port}/{folder.name}"
        yield Reader(browser, address, requests, downloads)
        host.shutdown()


@pytest.fixture
def reader(book, browser, downloads):
    with reading(book, browser, downloads) as reader:
        yield reader
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


@pytest.fixture
def firefox_reader(book, downloads):
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (FIREFOX and GECKODRIVER):
        pytest.skip("needs firefox-esr and geckodriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)  # it can reach only our own address
    options.set_preference("browser.download.folderList", 2)  # which means the next one
    options.set_preference("browser.download.dir", str(downloads))
    with (
        webdriver.Firefox(options, webdriver.FirefoxService(GECKODRIVER)) as firefox,
        reading(book, firefox, downloads) as reader,
    ):
        yield reader

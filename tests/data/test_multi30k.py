"""The download, against a server on this machine that has made-up files under the real names."""

import gzip
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from minitfm.data import multi30k
from minitfm.data.held_out import pairs_to_score
from minitfm.data.load_corpus import load_corpus
from minitfm.errors import InputError

FILES = {name: gzip.compress(f"{name} 1\n{name} 2\n".encode()) for name in multi30k.SHA256}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.server.page or FILES[self.path[1:]])

    def log_message(self, *arguments):
        """Keeps quiet."""


@pytest.fixture
def server(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.page = [], 200, None
        sums = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
        monkeypatch.setattr(multi30k, "SHA256", sums)
        monkeypatch.setattr(multi30k, "URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("MINITFM_DATA", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_it_is_downloaded_once_and_read_in_both_directions(server):
    assert list(load_corpus("multi30k").train)[1] == ("train.en.gz 2", "train.de.gz 2")
    reverse = load_corpus("multi30k", "de-en")
    assert reverse.languages == ("de", "en") and reverse.val.sources[0] == "val.de.gz 1"
    assert len(server.requests) == 6


@pytest.mark.parametrize(("split", "stem"), multi30k.NAMED_TESTS.items())
def test_a_named_test_set_is_fetched_alone_when_it_is_scored(server, split, stem):
    pairs, which = pairs_to_score("multi30k", None, split, ("de", "en"), ())
    assert next(iter(pairs)) == (f"{stem}.de.gz 1", f"{stem}.en.gz 1") and split in which
    assert len(server.requests) == 2


def test_a_loaded_corpus_finds_them_too_in_its_own_direction(server):
    pairs, _ = pairs_to_score(load_corpus("multi30k", "de-en"), None, "mscoco", ("en", "de"), ())
    assert pairs.sources[0] == "test_2017_mscoco.de.gz 1"


def test_only_multi30k_has_the_named_test_sets(cli):
    result = cli("evaluate", "bundled", "toy", "--split", "mscoco")
    assert result.status and "Multi30k alone" in result.err
    with pytest.raises(InputError, match="Multi30k alone"):
        pairs_to_score(load_corpus(), None, "test2017", ("en", "de"), ())


def test_files_already_there_are_used_as_they_are(server, tmp_path):
    (tmp_path / "multi30k").mkdir()
    for name in FILES:
        (tmp_path / "multi30k" / name).write_bytes(
            gzip.compress(b"mine\n" if "test" in name else name.encode())
        )
    assert list(load_corpus("multi30k").test) == [("mine", "mine")]
    assert server.requests == []


@pytest.mark.parametrize(("status", "cause"), [(200, "not that file"), (404, "refuses")])
def test_an_error_page_is_not_cached(server, tmp_path, status, cause):
    server.status, server.page = status, b"<html>Please log in</html>"
    with pytest.raises(InputError, match=f"{cause}.*\n.*MINITFM_DATA"):
        load_corpus("multi30k")
    assert list((tmp_path / "multi30k").iterdir()) == []


def test_with_no_network_the_message_says_how_to_use_local_files(server, tmp_path, monkeypatch):
    import requests

    def unplugged(*arguments, **options):
        raise requests.ConnectionError("Network is unreachable")

    monkeypatch.setattr(requests, "get", unplugged)
    with pytest.raises(InputError, match=r"cannot be reached.*\n.*local files.*MINITFM_DATA"):
        load_corpus("multi30k")
    assert list((tmp_path / "multi30k").iterdir()) == []


def test_a_folder_that_cannot_be_written_is_named(server, tmp_path):
    (tmp_path / "multi30k").write_text("a file in the folder's place")
    with pytest.raises(InputError, match="multi30k cannot be written"):
        load_corpus("multi30k")

"""Paragraphs, n-best lists, and input that arrives a little at a time."""

import io
import itertools
import json
import subprocess
import sys
import threading

import numpy as np
import pytest
from small_runs import train_small

import minitfm
from minitfm import ops
from minitfm.data.readers.text import TextReader
from minitfm.decoding.search import best_endings, length_penalty
from minitfm.parallel.threads import cpu_workers

SENTENCES = ["A dog runs on the beach.", "Mr. Smith sits on a bench!", "A girl is dancing."]


@pytest.fixture(scope="module")
def translator():
    return minitfm.load()


def test_each_sentence_of_a_line_comes_out_but_evaluate_never_splits(translator):
    line, apart = " ".join(SENTENCES), " ".join(translator.translate(SENTENCES))
    (whole,) = translator.translate([line], split=False)
    assert translator.translate([line, "", line]) == [apart, "", apart] and whole != apart
    assert translator.evaluate([line], [whole]).exact == 1


def test_an_n_best_list_is_ranked_by_the_models_own_scores(translator):
    (found,) = translator.n_best(SENTENCES[:1], 8)
    assert len({each.text for each in found}) == 8
    assert [each.score for each in found] == sorted((each.score for each in found), reverse=True)
    source, target = (translator.tokenizer.encode(s) for s in (SENTENCES[0], found[0].text))
    log_p = ops.log_softmax(translator.model([[*source, 3]], [[2, *target]])).numpy()[0]
    total = log_p[np.arange(len(target) + 1), [*target, 3]].sum()
    wanted = total / length_penalty(len(target) + 1, translator.search.alpha)
    assert found[0].score == pytest.approx(wanted, abs=1e-4)


def test_the_best_endings_are_those_of_an_exhaustive_search(rng):
    table = np.log(rng.dirichlet(np.ones(3), (4, 3))).astype(np.float32)  # [time, last token, next]

    def score(ids):
        total = sum(table[t, last, new] for t, (last, new) in enumerate(itertools.pairwise(ids)))
        return total / length_penalty(len(ids) - 1, 0.6)

    def step(prefixes, parents):
        return table[prefixes.shape[1] - 1, prefixes[:, -1]]

    words = [w for n in range(5) for w in itertools.product((1, 2), repeat=n)]
    scores = sorted((score([0, *w, 0][:5]) for w in words), reverse=True)
    (found,) = best_endings(step, np.array([4]), 40, 0.6, 0, 0, 0, wanted=5)
    assert [each.score for each in found] == pytest.approx(scores[:5], abs=1e-5)


def test_the_command_prints_lists_with_scores(cli, translator):
    text = f"{SENTENCES[0]} {SENTENCES[2]}\n\n".encode()
    lines = cli("translate", "--n-best", 3, "--json", stdin=text).out.splitlines()
    both, blank = (json.loads(line)["translations"] for line in lines)
    parts = [best for best, *_ in translator.n_best(SENTENCES[::2], 3)]
    assert len(both) == 3 and both[0]["text"] == " ".join(part.text for part in parts)
    assert both[0]["score"] == pytest.approx(sum(part.score for part in parts), abs=1e-4)
    assert blank == [{"text": "", "score": 0}]
    rows = [
        line.split("\t") for line in cli("translate", "--n-best", 3, stdin=text).out.splitlines()
    ]
    assert [row[0] for row in rows] == ["1", "1", "1", "2"] and rows[1][2] == both[1]["text"]
    assert cli("translate", "--n-best", 0).status == cli("translate", "--alpha", -1).status == 2


@pytest.mark.parametrize("beam", [1, 4, 50])
def test_text_never_gives_an_empty_line(beam, tmp_path):
    translator = train_small(tmp_path / "run", steps=1, threads=1)
    tokenizer, norm = translator.tokenizer, translator.model.decoder[0].residuals[2].norm
    table = translator.model.embedding.table.data
    for favourite in (tokenizer.end, *tokenizer.blanks[-2:]):
        norm.gain.data[:], norm.bias.data[:] = 0, 50 * table[favourite]
        assert all(translator.translate(["The dog sees.", "?"], beam, alpha=0))


class Trickle(io.BytesIO):
    def read1(self, size):
        return self.read(7)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_lines_read_the_same_however_they_are_cut(encoding, line_end):
    for padding in range(7):
        lines = ["x" * padding + " a dog", "", "Ein Mädchen läuft über die Straße.", "last"]
        stream = Trickle(line_end.join(lines).encode(encoding))
        assert [s for group in TextReader("input").lines(stream) for s in group] == lines


def test_a_pipe_is_answered_before_it_ends():
    command = [sys.executable, "-m", "minitfm", "translate", "--device", "cpu"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        (watchdog := threading.Timer(120, process.kill)).start()
        try:
            for source, word in ((b"A dog runs.\n", b"Hund"), (b"A man sits.\n", b"Mann")):
                process.stdin.write(source), process.stdin.flush()
                assert word in process.stdout.readline()
        finally:
            watchdog.cancel()


def test_after_ctrl_c_no_worker_begins_another_item():
    begun, interrupted = [], threading.Event()

    def work(item):
        begun.append(item)
        if threading.current_thread() is threading.main_thread():
            threading.Timer(0.2, interrupted.set).start()
            raise KeyboardInterrupt
        interrupted.wait()

    with pytest.raises(KeyboardInterrupt), cpu_workers(2, 2) as workers:
        workers.map(work, range(100))
    assert len(begun) <= 2

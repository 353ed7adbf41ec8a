"""What a page has in place of three compiled libraries gives the results that those give."""

import json
import subprocess
import sys
import tomllib
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file

import minitfm
from lessons.book.runtime import pack_python
from lessons.book.stand_ins import sentencex
from lessons.book.stand_ins.sentencepiece import SentencePieceProcessor
from lessons.tools.pages import ROOT
from minitfm.pipelines.long_lines import sentences_in

EVERYDAY = tomllib.loads((ROOT / "benchmarks" / "everyday.toml").read_text("utf-8"))
SENTENCES = [sentence for kind in EVERYDAY.values() for sentence in kind]
PARTS = " ", "  ", "▁", "<s>", "<0x41>", "the", "ing", "sss", "Straße", "1,000", "🙂", "\t", "\0"
AS_IN_A_PAGE = """
import json, sys
sys.path.insert(0, sys.argv[1])
import minitfm, numpy, safetensors, sentencepiece
assert all(m.__file__.startswith(sys.argv[1]) for m in (minitfm, safetensors, sentencepiece))
minitfm.save({"a": numpy.arange(3), "b": numpy.eye(2, dtype="f2")}, sys.argv[2])
print(json.dumps(minitfm.load().translate(json.load(sys.stdin))))
"""


@pytest.fixture(scope="module")
def both():
    real = minitfm.load().tokenizer
    return real._processor, SentencePieceProcessor(real.serialized)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*PARTS, *SENTENCES[::10]]) | st.text(max_size=3), max_size=8))
def test_any_text_gets_the_same_ids(both, parts):
    real, ours = both
    assert ours.encode("".join(parts)) == real.encode("".join(parts))


def test_any_ids_spell_the_same_text(both):
    real, ours = both
    every, rng = range(real.get_piece_size()), np.random.default_rng(0)
    assert [*map(ours.id_to_piece, every)] == [*map(real.id_to_piece, every)]
    rare = [0, 1, 2, 3, real.piece_to_id("▁"), *real.encode("🙂č"), *rng.choice(every, 9)]
    for ids in rng.choice(rare, (2000, 5)).tolist():
        assert ours.decode(ids) == real.decode(ids), ids


@pytest.mark.parametrize(
    "line", ["Hi! Is Dr. Lee in? Yes. It costs 3.50 at 8 p.m. today.", "Ask J. Smith. He knows."]
)
def test_plain_sentences_end_in_the_same_places(line):
    assert sentencex.segment("en", line) == sentences_in(line, "en")


def test_the_pages_archive_translates_and_saves_as_the_package_does(tmp_path):
    pack_python(tmp_path / "page.zip")
    zipfile.ZipFile(tmp_path / "page.zip").extractall(tmp_path / "page")
    command = [sys.executable, "-c", AS_IN_A_PAGE, tmp_path / "page", tmp_path / "saved"]
    lines = SENTENCES[::5]
    done = subprocess.run(command, input=json.dumps(lines), stdout=subprocess.PIPE, text=True)
    assert json.loads(done.stdout) == minitfm.load().translate(lines)
    saved = load_file(tmp_path / "saved")
    assert saved["a"].tolist() == [0, 1, 2] and saved["b"].tolist() == [[1, 0], [0, 1]]

"""Models that were written for PyTorch pass the gradient check, and learn."""

from pathlib import Path

import pytest
from small_runs import PAIRS, records, set_flags, write_corpus

FOLDER = Path(__file__).parents[2] / "examples" / "pytorch_style"
GPT, SEQ2SEQ = f"{FOLDER}/gpt.py:GPT", f"{FOLDER}/seq2seq.py:Seq2Seq"


@pytest.mark.parametrize("architecture", [GPT, SEQ2SEQ], ids=["gpt", "seq2seq"])
@pytest.mark.full
def test_its_gradients_are_right(cli, architecture):
    result = cli("gradcheck", "--architecture", architecture)
    assert result.status == 0 and "1 of 1 agree" in result.out


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("architecture", [GPT, SEQ2SEQ], ids=["gpt", "seq2seq"])
def test_it_learns_and_is_used(cli, tmp_path, architecture):
    own = ("--architecture", architecture)
    if architecture == GPT:
        (tmp_path / "text.txt").write_text("\n".join(source for source, _ in PAIRS) * 3)
        data, use = (
            ("text.txt", "--preset", "gpt", "--set", "context=8"),
            ("generate", "run", "--prompt", "The"),
        )
    else:
        data, use = write_corpus(tmp_path), ("translate", "run")
    settings = set_flags(threads=1, warmup=4, learning_rate=0.02)
    trained = cli("train", *data, "--out", "run", "--steps", 40, *settings, *own)
    assert trained.status == 0 and f"Warning: {architecture.rpartition(':')[2]}" not in trained.err
    losses = [record["loss"] for record in records("run")]
    assert losses[-1] < 0.6 * losses[0]
    used = cli(*use, *own, stdin=b"The dog sees the ball.\n")
    assert used.status == 0 and used.out.strip()

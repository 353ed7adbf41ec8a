"""The same source, run on minitfm and on PyTorch, with only its imports changed."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import minitfm
import minitfm.nn.functional

EXAMPLES = Path(__file__).parents[2] / "examples" / "pytorch_style"
SMALL = {"vocab_size": 11, "context": 9, "d_model": 8, "heads": 2, "layers": 2, "d_ff": 12}
SOURCE = np.array([[4, 5, 6, 3], [7, 3, 0, 0]])
TARGET = np.array([[2, 8, 4, 9, 10, 3], [2, 5, 3, 0, 0, 0]])


def run_on(library, file):
    code, names = (EXAMPLES / file).read_text(), {"__name__": __name__}
    if library is torch:
        code = re.sub(r"(import|from) minitfm", r"\1 torch", code).replace("load_weights", "load")
    exec(code, names)
    return names


def built(file, name, library):
    return run_on(library, file)[name](minitfm.TransformerConfig(**SMALL, dropout=0), 0).double()


def pairs_of_weights(ours, theirs):
    """With what turns PyTorch's into ours: the listed differences."""
    for path, module in theirs.named_modules():
        for name, weight in module.named_parameters(recurse=False):
            if path == "head" and hasattr(theirs, "tokens"):  # which is tied to the embedding
                continue
            own = getattr(dict(ours.named_modules())[path], name)
            is_turned = isinstance(module, torch.nn.Linear) and name == "weight"
            yield own, weight, (lambda x, turn=is_turned: (x.T if turn else x).detach().numpy())


@pytest.mark.parametrize(
    ("file", "name", "source"), [("gpt.py", "GPT", []), ("seq2seq.py", "Seq2Seq", [SOURCE])]
)
def test_logits_gradients_and_steps_of_adamw_are_pytorchs(file, name, source):
    ours, theirs = built(file, name, minitfm), built(file, name, torch)
    weights = list(pairs_of_weights(ours, theirs))
    assert len(weights) == len(ours.parameters())
    for own, weight, converted in weights:
        own.data[...] = converted(weight)
    ours.load_state_dict({n: x.numpy() for n, x in theirs.named_buffers()}, strict=False)

    def steps(library, model):
        optimizer = library.optim.AdamW(model.parameters(), lr=0.01, eps=1e-6)
        loss_of = library.nn.CrossEntropyLoss(ignore_index=0, label_smoothing=0.1)
        *given, target = (library.tensor(ids) for ids in (*source, TARGET))
        for _ in range(5):
            logits = model(*given, target[:, :-1])
            loss = loss_of(logits.view(-1, logits.size(-1)), target[:, 1:].reshape(-1))
            optimizer.zero_grad(set_to_none=True)
            loss.backward()
            yield logits.detach().numpy()
            optimizer.step()

    for our_logits, their_logits in zip(steps(minitfm, ours), steps(torch, theirs), strict=True):
        assert_allclose(our_logits, their_logits, atol=1e-9, rtol=0)
        for own, weight, converted in weights:
            assert_allclose(own.grad, converted(weight.grad), atol=1e-9, rtol=0)


def test_the_whole_program_prints_what_it_prints_on_pytorch(tmp_path, monkeypatch, capsys):
    """Random numbers differ by design, so both get the same ones, and no dropout."""
    monkeypatch.chdir(tmp_path)
    Path("book.txt").write_text("The quick brown fox jumps over the lazy dog.\n" * 30)

    def printed(library):
        names, rng = run_on(library, "gpt.py"), np.random.default_rng(0)
        monkeypatch.setattr(library, "randperm", lambda n: library.tensor(rng.permutation(n)))
        monkeypatch.setattr(library, "multinomial", lambda p, num_samples: p.argmax()[None])
        original, config = names["GPT"], names["Config"]

        def build(config, seed):
            model = original(config, seed).double()
            for _, module in sorted(model.named_modules(), key=lambda pair: pair[0]):
                if isinstance(module, library.nn.Linear | library.nn.Embedding):
                    is_turned = library is minitfm and module.weight.layout == "linear"
                    weight = module.weight.T if is_turned else module.weight
                    with library.no_grad():
                        weight.copy_(library.tensor(rng.normal(0, 0.02, weight.shape)))
                    if getattr(module, "bias", None) is not None:
                        library.nn.init.constant_(module.bias, 0.01)
            return model

        names |= {"GPT": build, "Config": lambda **given: config(**given, dropout=0)}
        names["main"]("book.txt", 40)
        return capsys.readouterr().out

    ours = printed(minitfm)
    first, _, last = map(float, re.findall(r"^loss .*: (.*)", ours, re.MULTILINE))
    assert ours == printed(torch) and last < first / 2

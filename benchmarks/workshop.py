"""The workshop's one file against the package: python -m benchmarks.workshop"""

import re
import runpy
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial

import numpy as np

import minitfm
from benchmarks import record

FILE = record.ROOT / "lessons" / "workshop" / "transformer.py"
SEEDS, SENTENCES = (0, 1, 2), 200


def gaps(sources: list[str], targets: list[str]) -> dict[str, float]:
    """The largest differences on one batch, with the bundled weights in float64 on both sides."""
    ours, translator = runpy.run_path(str(FILE)), minitfm.load()
    model, encode = translator.model, translator.tokenizer.encode_all
    for parameter in model.parameters():
        parameter.data = parameter.data.astype(np.float64)
    weights = ours["load_weights"](translator.folder / "model.safetensors")
    source, target = ours["batch_of"](list(zip(encode(sources), encode(targets), strict=True)))
    memory = ours["encode"](weights, source), ours["padding_mask"](source)
    logits = ours["decode"](weights, target, *memory).data
    ours["backward"](ours["loss_of"](weights, source, target))
    model.loss(source, target).backward()
    gradients = (
        abs(weights[name].grad - p.grad.data).max() for name, p in model.named_parameters()
    )
    return {
        "logits": float(abs(logits - model(source, target).data).max()),
        "gradients": float(np.max(list(gradients))),
    }


def same_translations(lines: list[str]) -> dict[str, int]:
    ours, translator = runpy.run_path(str(FILE)), minitfm.load()
    weights = ours["load_weights"](translator.folder / "model.safetensors")
    sentences, search = translator.tokenizer.encode_all(lines), translator.search

    def count(beam: int) -> int:
        wanted = translator.search_ids(sentences, replace(search, beam=beam, lookahead=0))
        return sum(ids == found(s, beam) for s, ids in zip(sentences, wanted, strict=True))

    def found(sentence: list[int], beam: int) -> list[int]:
        limit, step = len(sentence) + 50, partial(ours["cached_step"], weights)
        if beam == 1:
            return ours["greedy"](weights, sentence, limit)
        cache = ours["new_cache"](weights, sentence)
        return ours["beam_search"](step, cache, beam, search.alpha, limit)

    return {"greedy": count(1), "beam": count(search.beam), "of": len(lines)}


def trained(seed: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        run = partial(subprocess.run, check=True, capture_output=True, encoding="utf-8")
        run([sys.executable, "-m", "minitfm", "data", "toy", "--split-to", folder])
        began = time.perf_counter()
        printed = run([sys.executable, FILE, "train", folder, "--seed", str(seed)]).stdout
    percent = float(re.findall(r"([\d.]+)% of 500", printed)[0])
    return {"seed": seed, "seconds": round(time.perf_counter() - began), "percent": percent}


def section(results: dict) -> str:
    gap, same = results["gaps"], results["same"]
    rows = [[str(r["seed"]), str(r["seconds"]), f"**{r['percent']}%**"] for r in results["runs"]]
    return f"""## The workshop

`python -m benchmarks.workshop` tries [the joined file](../lessons/workshop/transformer.py) with
the bundled weights, on Multi30k's first {same["of"]} validation pairs. On a batch of 16, with both
sides in float64, its logits are within {gap["logits"]:.0e} of the package's,
and its gradients within {gap["gradients"]:.0e}. Its translations are those that the package gives
in float32 for {same["greedy"]} sentences by greedy search, and for {same["beam"]} with a beam of 5
and no `lookahead`.

It then times all of `transformer.py train` on the toy corpus, which ends by translating the 500
test sentences. The recipe was chosen on the validation split.

{record.table(["seed", "seconds", "exactly right"], rows)}

Measured on {record.describe(results["environment"])}.
"""


def main() -> None:
    pairs, results = minitfm.load_corpus("multi30k").val, {"environment": record.environment()}
    results["runs"] = list(map(trained, SEEDS))
    results["gaps"] = gaps(list(pairs.sources[:16]), list(pairs.targets[:16]))
    results["same"] = same_translations(list(pairs.sources[:SENTENCES]))
    record.save("workshop", results)
    print(section(results))


if __name__ == "__main__":
    main()

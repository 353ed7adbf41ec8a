"""The host's share of a run on a GPU: python -m benchmarks.gpu_host EARLIER

It times `minitfm train multi30k --device cuda` on a simulated device whose launches do nothing,
here and in EARLIER, a checkout of the release to compare with.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

ROOT, ROUNDS = Path(__file__).resolve().parents[1], 3
# An idle device gives no precision an advantage. And a real run improves at nearly every
# validation, so it writes its model each time.
COMMAND = "train multi30k --device cuda --set precision=bf16 --set keep=last"
PARTS = {  # the functions in which each one's time is spent
    "compiling": ["cupy.cuda.compiler._compile_module_with_cache"],
    "recording": [
        "minitfm.cuda.step.FastStep._first_inputs",
        "minitfm.cuda.graphs.Recorder.run",
        "minitfm.cuda.graphs.Recorder.record",
    ],
    "validating": ["minitfm.runs.tasks.validation.Validator.__call__"],
}


class Stopwatch:
    """Each moment counts for one part alone: the innermost, as when a validation compiles."""

    def __init__(self) -> None:
        self.seconds, self.calls = Counter(), Counter()
        self.parts, self.last = ["the rest"], time.perf_counter()

    def lap(self) -> None:
        now = time.perf_counter()
        self.seconds[self.parts[-1]] += now - self.last
        self.last = now

    def watch(self, part: str, target: str) -> None:
        function = mock.patch(target).get_original()[0]

        def timed(*arguments, **settings):
            self.lap()
            self.parts.append(part)
            self.calls[part] += 1
            try:
                return function(*arguments, **settings)
            finally:
                self.lap()
                self.parts.pop()

        mock.patch(target, timed).start()


def act_as_if_trained() -> None:
    """The device computes nothing, so the self-checks would fail and no translation would end.

    The checks run, and their verdicts are passed over. Each search runs for as many tokens as its
    source has, and a fifth more, and is then taken to have written the reference.
    """
    import minitfm
    from minitfm.pipelines import batched_search
    from minitfm.pipelines.translator import Translator

    val = minitfm.load_corpus("multi30k").val
    references = dict(zip(val.sources, val.targets, strict=True))
    search, translate = batched_search.greedy_search, Translator.translate

    def shorter_search(step, limits, *ends):
        return search(step, (limits - 50) * 6 // 5 + 1, *ends)  # a limit is the source and 50 more

    def known_translation(self, lines, *_, **__):
        translate(self, lines, 1, split=False)
        return [references.get(line, line) for line in lines]

    batched_search.greedy_search, Translator.translate = shorter_search, known_translation
    mock.patch("minitfm.cuda.check.require").start()


def one_run(out: str) -> dict:
    """In this process, with the minitfm that is in the current folder."""
    sys.path[:1] = [os.getcwd(), str(ROOT / "tests")]
    import cupy_on_cpu

    cupy_on_cpu.install(idle=True)
    from minitfm import cli, machine

    act_as_if_trained()
    stopwatch = Stopwatch()
    for part, targets in PARTS.items():
        for target in targets:
            stopwatch.watch(part, target)
    machine.gpu_problem()  # which compiles two kernels, and finds their result wrong
    machine.gpu_problem = lambda: None
    if cli.main([*COMMAND.split(), "--out", out]):
        sys.exit("the run failed")
    stopwatch.lap()
    return {"seconds": stopwatch.seconds, "calls": stopwatch.calls}


def cold_run(checkout: Path) -> dict:
    """In a new process, with nothing compiled."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, __file__, "--one", str(Path(scratch, "run"))]
        settings = {"cwd": checkout, "env": os.environ | {"CUPY_CACHE_DIR": scratch}}
        done = subprocess.run(command, capture_output=True, encoding="utf-8", **settings)
    if done.returncode or "replayed as graphs" not in done.stderr or "Warning" in done.stderr:
        sys.exit(f"{done.stderr}\nThe run in {checkout} did not stay on the graphs.")
    return json.loads(done.stdout.splitlines()[-1])


def summary(runs: list[dict]) -> dict:
    parts = [*PARTS, "the rest"]
    seconds = {p: round(statistics.median(run["seconds"][p] for run in runs), 2) for p in parts}
    calls = runs[0]["calls"]
    return {"seconds": seconds, "modules": calls["compiling"], "validations": calls["validating"]}


def section(results: dict) -> str:
    from benchmarks import record

    now, earlier = results["now"], results["earlier"]
    groups = {part: [part] for part in PARTS} | {"**those three**": list(PARTS)}
    groups |= {"the rest": ["the rest"], "the whole run": [*PARTS, "the rest"]}
    rows = []
    for name, parts in groups.items():
        ours, theirs = (sum(each["seconds"][part] for part in parts) for each in (now, earlier))
        rows.append([name, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}×"])
    return f"""## The host's share of a GPU run

`python -m benchmarks.gpu_host EARLIER` runs `minitfm train multi30k --device cuda`, in bf16, on a
**simulated** device whose launches do nothing. So these are the CPU's seconds, and say nothing of a
card's. NVRTC really compiles, from an empty cache, but no driver loads a kernel or builds a graph.
Each translation is made a fifth longer than its source. Figures are medians of {ROUNDS} runs, taken
in turn with those of a checkout of the release {earlier["commit"]}.

{record.table(["seconds spent", "minitfm", "that release", "ratio"], rows)}

The run asks for {now["modules"]} compiled modules and validates {now["validations"]} times, where \
that release has {earlier["modules"]} and {earlier["validations"]}.
The rest is reading and tokenizing the corpus, making and sending batches, saving, and the plot.
Measured on {record.describe(results["environment"])}.
"""


def main() -> None:
    from benchmarks import record

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", type=Path, metavar="EARLIER")
    checkouts = {"now": ROOT, "earlier": parser.parse_args().earlier.resolve()}
    if not (checkouts["earlier"] / "minitfm").is_dir():
        parser.error("EARLIER has no minitfm in it. Make one with `git worktree add`")
    results = {"environment": record.environment("cupy-cuda13x")}
    rounds = [{name: cold_run(path) for name, path in checkouts.items()} for _ in range(ROUNDS)]
    results |= {name: summary([each[name] for each in rounds]) for name in checkouts}
    results["earlier"]["commit"] = record.commit_of(checkouts["earlier"])
    record.save("gpu_host", results)
    print(section(results))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        print(json.dumps(one_run(sys.argv[2])))
    else:
        main()

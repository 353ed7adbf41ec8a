"""The first minutes on a real GPU: python -m benchmarks.gpu

Checks the kernels and the gradients, races PyTorch, and trains Multi30k if its files are there. It
needs no network and ends within eight minutes. Each stage is a process of its own, so one that
fails or hangs costs only its own result, and the JSON is written again after each.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import minitfm
from benchmarks import record
from minitfm.data import multi30k

TOTAL_SECONDS = 460
SIMULATOR = "cupy_on_cpu"  # the name of its device, too
STAGES = ("doctor", "parity", "gradcheck", "speed", "multi30k", "compile")
# Width 128 with heavy dropout, for as many epochs as fit. Not yet tuned on a GPU.
MULTI30K = {"minutes": 1.6, "vocab_size": 8000, "batch_tokens": 4096, "dropout": 0.3}
MULTI30K |= {"learning_rate": 3e-3, "warmup": 2000, "log_every": 200}
MULTI30K |= {"optimizer": "adam", "weight_decay": 0, "word_dropout": 0}  # one graph for a step
MULTI30K |= {"validate_every": 5000, "save_every": 5000}
REHEARSAL = {"steps": 2, "vocab_size": 330, "batch_tokens": 48}
REHEARSAL |= {"d_model": 16, "heads": 2, "layers": 1, "d_ff": 24, "beam": 1}


@dataclass
class Runner:
    rehearse: bool
    deadline: float

    def run(self, module: str, *arguments: str, limit: float) -> dict:
        """Runs `python -m module` for at most `limit` seconds, and never raises."""
        began = time.monotonic()
        limit = 600 if self.rehearse else min(limit, self.deadline - began)
        if limit < 5:
            return {"status": "skipped: out of time", "stdout": ""}
        paths = [record.ROOT, record.ROOT / "tests", *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
        environment |= {"PYTHONUNBUFFERED": "1", "MINITFM_SIMULATE_GPU": str(int(self.rehearse))}
        simulator = ["-m", SIMULATOR] if self.rehearse else []
        command = [sys.executable, *simulator, "-m", module, *arguments]
        # Files, not pipes: a killed process may leave children that would hold a pipe open.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            settings = {"cwd": record.ROOT, "env": environment, "stdout": out, "stderr": err}
            try:
                code = subprocess.run(command, timeout=limit, **settings).returncode
                status = f"failed: exit status {code}" if code else "ok"
            except subprocess.TimeoutExpired:
                status = f"failed: stopped after {limit:.0f} s"
            out.seek(0), err.seek(0)
            stdout, stderr = (file.read().decode(errors="replace") for file in (out, err))
        seconds = round(time.monotonic() - began, 1)
        return {"status": status, "seconds": seconds, "stdout": stdout, "stderr": stderr[-3000:]}

    def race(self, *arguments: str, limit: float) -> dict:
        """What gpu_speed printed before any failure is kept."""
        rehearsal = ["--rehearse"] if self.rehearse else []
        result = self.run("benchmarks.gpu_speed", *arguments, *rehearsal, limit=limit)
        lines = result.pop("stdout").splitlines()
        return result | {"records": [json.loads(line) for line in lines if line.startswith('{"')]}

    def doctor(self) -> dict:
        return self.run("minitfm", "doctor", limit=60)

    def parity(self) -> dict:
        files = [f"tests/gpu/test_{name}.py" for name in ("kernels", "step", "decoding")]
        chosen = "test_linear" if self.rehearse else "not compiles"
        options = "-k", chosen, "--tb=short", "-p", "no:cacheprovider"
        return self.run("pytest", *files, *options, limit=120)

    def gradcheck(self) -> dict:
        return self.run("minitfm", "gradcheck", "--device", "cuda", limit=120)

    def speed(self) -> dict:
        """Ours and PyTorch's in separate processes, so that neither can spoil the other's."""
        ours, theirs = (
            self.race("graphs", "kernels", "arrays", limit=75),
            self.race("eager", limit=45),
        )
        return _joined(ours, theirs)

    def compile(self) -> dict:
        presets = ["tiny"] if self.rehearse else ["tiny", "base"]
        return _joined(*(self.race("compile", "--preset", name, limit=180) for name in presets))

    def multi30k(self) -> dict:
        with tempfile.TemporaryDirectory() as scratch:
            if self.rehearse:
                stand_in_for_multi30k(Path(scratch))
            return self.train_and_score(str(Path(scratch, "run")))

    def train_and_score(self, run: str) -> dict:
        folder = multi30k.data_folder() / "multi30k"
        paths = [folder / name for name in multi30k.SHA256]
        if not all(path.is_file() or path.with_suffix("").is_file() for path in paths):
            return {"status": f"skipped: the files are not in {folder}"}
        settings = (REHEARSAL if self.rehearse else MULTI30K) | {"gpu_path": "graphs"}
        options = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
        command = "train", "multi30k", "--preset", "tiny", "--device", "cuda", *options
        training = self.run("minitfm", *command, "--out", run, limit=150)
        training["command"] = " ".join(["minitfm", *command])
        if training["status"] != "ok":
            return training
        records = map(json.loads, Path(run, "metrics.jsonl").read_text().splitlines())
        training["validations"] = [entry for entry in records if "val_bleu" in entry]
        options = "--device", "cuda", "--json"
        test = self.run("minitfm", "evaluate", run, "multi30k", *options, limit=40)
        if test["status"] != "ok":
            return training | {"status": test["status"], "evaluation": test}
        return training | {"test": json.loads(test["stdout"])}


def stand_in_for_multi30k(folder: Path) -> None:
    """A few toy sentences under Multi30k's names. The simulator would need hours for the real."""
    toy = minitfm.load_corpus()
    (folder / "multi30k").mkdir()
    for split, stem in multi30k.STEMS.items():
        pairs, count = getattr(toy, split), 60 if split == "train" else 1
        for language, lines in (("en", pairs.sources), ("de", pairs.targets)):
            text = "\n".join(lines[:count])
            (folder / "multi30k" / f"{stem}.{language}").write_text(text, "utf-8")
    os.environ["MINITFM_DATA"] = str(folder)


def _joined(*parts: dict) -> dict:
    faults = [part["status"] for part in parts if part["status"] != "ok"]
    records = [entry for part in parts for entry in part.pop("records")]
    return {"status": "; ".join(faults) or "ok", "records": records, "processes": parts}


def speed_rows(stages: dict) -> list[list[str]]:
    """A row for each preset and precision."""
    speeds: dict[tuple[str, str], dict[str, float]] = {}
    for entry in (
        e for name in ("speed", "compile") for e in stages.get(name, {}).get("records", [])
    ):
        if "tokens_a_second" in entry:
            row = speeds.setdefault((entry["preset"], entry["precision"]), {})
            row[entry["contender"]] = entry["tokens_a_second"]

    def ratio(row: dict[str, float], rival: str) -> str:
        return f"**{row['graphs'] / row[rival]:.2f}×**" if {"graphs", rival} <= set(row) else ""

    contenders = "arrays", "kernels", "graphs", "eager", "compile"
    return [
        [f"`{preset}`", precision]
        + [f"{row[name]:,.0f}" if name in row else "" for name in contenders]
        + [ratio(row, "eager"), ratio(row, "compile")]
        for (preset, precision), row in speeds.items()
    ]


def section(results: dict) -> str:
    stages = results["stages"]
    header = ["preset", "precision", "arrays", "kernels", "graphs", "PyTorch", "compiled"]
    header += ["graphs / PyTorch", "graphs / compiled"]
    quality = ""
    if "test" in (run := stages.get("multi30k", {})):
        quality = (
            f"`{run['command']}` took {run['seconds']:.0f} s from start to finish, and scores "
            f"**{run['test']['bleu']:.1f}** BLEU on test2016 (`{run['test']['signature']}`).\n\n"
        )
    outcomes = ", ".join(f"{name} {stage['status']}" for name, stage in stages.items())
    return f"""## Training on a GPU

`python -m benchmarks.gpu` counts real target tokens a second over whole steps, on the same
length-sorted batches of made-up sentences, once every shape has been seen. PyTorch is
`nn.Transformer` with fused attention and fused Adam, eager and under `torch.compile`.

{record.table(header, speed_rows(stages))}

{quality}Stages: {outcomes}.
Measured on {results["card"].get("name")}, with {record.describe(results["environment"])}.
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, help="the JSON (default: benchmarks/results/gpu.json)")
    add("--only", nargs="+", choices=STAGES, default=STAGES, help="run these stages alone")
    add("--commit", help="for a copy of the source that git does not know")
    add("--rehearse", action="store_true", help="try this script on the simulator; needs --out")
    arguments = parser.parse_args()
    out = (arguments.out or record.RESULTS / "gpu.json").resolve()
    runner = Runner(arguments.rehearse, time.monotonic() + TOTAL_SECONDS)
    if arguments.rehearse and record.RESULTS in out.parents:
        parser.error("a simulator's times are not results. Give --out a file somewhere else")

    probe = runner.race("card", limit=60)
    if not probe["records"]:
        reason = probe["stderr"].strip().rpartition("\n")[2] or probe["status"]
        parser.error(f"there is no GPU to measure: {reason}")
    card = probe["records"][0]
    environment = record.environment() | ({"commit": arguments.commit} if arguments.commit else {})
    environment["versions"] |= card.pop("versions")
    results = {"simulated": arguments.rehearse, "card": card, "environment": environment}
    earlier = json.loads(out.read_text("utf-8")) if out.is_file() else {}
    alike = all(earlier.get(key) == value for key, value in results.items())
    stages = results["stages"] = earlier["stages"] if alike else {}  # so --only loses nothing

    def carry_out(name: str) -> dict:
        try:
            return getattr(runner, name)()
        except Exception as error:  # output that cannot be read, say
            return {"status": f"failed: {error!r}"}

    out.parent.mkdir(parents=True, exist_ok=True)
    for group in (STAGES[:3], *zip(STAGES[3:])):  # the checks are not timed, so they run together
        names = [name for name in group if name in arguments.only]
        with ThreadPoolExecutor(1 if arguments.rehearse else 3) as pool:
            for name, result in zip(names, pool.map(carry_out, names), strict=True):
                stages[name] = result
                out.write_text(json.dumps(results, indent=2, ensure_ascii=False) + "\n", "utf-8")
                print(f"{name}: {result['status']}", file=sys.stderr, flush=True)
    if not arguments.rehearse:
        print(section(results))
    print(f"Everything is in {out}.", file=sys.stderr)
    return int(any("failed" in stage["status"] for stage in stages.values()))


if __name__ == "__main__":
    sys.exit(main())

"""The stages of benchmarks/gpu.py. Each runs in processes of its own, and gives a `status`."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import minitfm
from benchmarks import record
from benchmarks.gpu_speed import LENGTHS, OURS
from minitfm.data import multi30k
from minitfm.data.download import data_folder

SIMULATOR = "cupy_on_cpu"  # the name of its device, too
CHECKS = ("doctor", "parity", "gradcheck", "sanitizer")  # not timed, so they may run together
RACES = ("multi30k", "speed", "decoding", "compile")
REHEARSAL = {"steps": 2, "vocab_size": 330, "batch_tokens": 48}
REHEARSAL |= {"d_model": 16, "heads": 2, "layers": 1, "d_ff": 24, "beam": 1}


@dataclass
class Runner:
    rehearse: bool
    deadline: float
    patience: float = 1  # multiplies each process's limit

    def run(self, module: str, *arguments: str, limit: float, under: Sequence[str] = ()) -> dict:
        """Runs `python -m module` for at most `limit` seconds, and never raises."""
        began = time.monotonic()
        limit = 600 if self.rehearse else min(limit * self.patience, self.deadline - began)
        if limit < 5:
            return {"status": "failed: out of time", "stdout": ""}
        paths = [record.ROOT, record.ROOT / "tests", *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
        environment |= {"PYTHONUNBUFFERED": "1", "MINITFM_SIMULATE_GPU": str(int(self.rehearse))}
        simulator = ["-m", SIMULATOR] if self.rehearse else []
        command = [*under, sys.executable, *simulator, "-m", module, *arguments]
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
        return {"status": status, "seconds": seconds, "stdout": stdout, "stderr": stderr}

    def race(self, *arguments: str, limit: float, needs: str = "cupy") -> dict:
        """What gpu_speed printed before any failure is kept."""
        if needs != "cupy" and not find_spec(needs):
            return {"status": f"skipped: {needs} is not installed"}
        rehearsal = ["--rehearse"] if self.rehearse else []
        result = self.run("benchmarks.gpu_speed", *arguments, *rehearsal, limit=limit)
        lines = result.pop("stdout").splitlines()
        return result | {"records": [json.loads(line) for line in lines if line.startswith('{"')]}

    def doctor(self) -> dict:
        return self.run("minitfm", "doctor", limit=60)

    def parity(self) -> dict:
        """Two processes, since most of their time goes on compiling."""
        chosen = "test_linear or overflow_is" if self.rehearse else "not compiles"
        options = "-k", chosen, "--tb=short", "-p", "no:cacheprovider"
        options += "-o", "addopts=-q --import-mode=importlib"  # with no need of pytest-xdist

        def tests(names: Sequence[str]) -> dict:
            files = [f"tests/gpu/test_{name}.py" for name in names]
            return self.run("pytest", *files, *options, limit=150)

        with ThreadPoolExecutor(2) as pool:
            groups = ["kernels"], ["step", "loss_scale", "families", "decoding"]
            return joined(*pool.map(tests, groups))

    def gradcheck(self) -> dict:
        return self.run("minitfm", "gradcheck", "--device", "cuda", limit=150)

    def sanitizer(self) -> dict:
        """NVIDIA's checks for stray accesses and for races. The simulator has only its own."""
        module, folders = (
            "benchmarks.gpu_every_kernel",
            [*os.get_exec_path(), "/usr/local/cuda/bin"],
        )
        if self.rehearse:
            return self.run(module, limit=70)
        if not (program := shutil.which("compute-sanitizer", path=os.pathsep.join(folders))):
            return {"status": "skipped: compute-sanitizer, of the CUDA toolkit, is not installed"}
        watch = program, "--error-exitcode", "1", "--tool"
        tools = ("memcheck", "--report-api-errors", "no"), ("racecheck",)
        return joined(*(self.run(module, limit=70, under=[*watch, *tool]) for tool in tools))

    def speed(self) -> dict:
        """Ours and PyTorch's in separate processes, so that neither can spoil the other's."""
        return joined(self.race(*OURS, limit=120), self.race("eager", limit=45, needs="torch"))

    def compile(self) -> dict:
        def both(preset: str) -> dict:
            contenders = "compiled", "compiled+graphs"
            return self.race(*contenders, "--preset", preset, limit=150, needs="torch")

        return joined(*map(both, LENGTHS))

    def decoding(self) -> dict:
        return missing_data() or joined(
            self.race("minitfm", limit=40),
            self.race("transformers", limit=60, needs="transformers"),
        )

    def multi30k(self) -> dict:
        with tempfile.TemporaryDirectory() as scratch:
            return missing_data() or self.train_and_score(str(Path(scratch, "run")))

    def train_and_score(self, run: str) -> dict:
        """The command as a user would type it, with no other flag."""
        command = ["train", "multi30k", "--device", "cuda"]
        for key, value in REHEARSAL.items() if self.rehearse else ():
            command += ["--set", f"{key}={value}"]
        training = self.run("minitfm", *command, "--out", run, limit=120)
        training["command"] = " ".join(["minitfm", *command])
        if training["status"] != "ok":
            return training
        records = [json.loads(line) for line in Path(run, "metrics.jsonl").read_text().splitlines()]
        training["validations"] = [entry for entry in records if "val_bleu" in entry]
        training["seconds_in_steps"] = records[-1]["seconds"]
        if (
            "Warning: the GPU" in training["stderr"]
            or "replayed as graphs" not in training["stderr"]
        ):
            return training | {"status": "failed: it fell back from the fastest path"}
        options = "--device", "cuda", "--json"
        test = self.run("minitfm", "evaluate", run, "multi30k", *options, limit=40)
        if test["status"] != "ok":
            return training | {"status": test["status"], "evaluation": test}
        return training | {"test": json.loads(test["stdout"])}


def missing_data() -> dict | None:
    folder = data_folder() / "multi30k"
    paths = [folder / f"{stem}.{x}.gz" for stem in multi30k.STEMS.values() for x in ("en", "de")]
    if all(path.is_file() or path.with_suffix("").is_file() for path in paths):
        return None
    hint = "Fetch it with `minitfm data multi30k`, or set MINITFM_DATA"
    return {"status": f"failed: Multi30k is not in {folder}. {hint}"}


def stand_in_for_multi30k(folder: Path) -> None:
    """A few toy sentences under Multi30k's names. The simulator would need hours for the real."""
    toy = minitfm.load_corpus()
    (folder / "multi30k").mkdir()
    for split, stem in multi30k.STEMS.items():
        pairs, count = getattr(toy, split), 60 if split == "train" else 1
        for language, lines in (("en", pairs.sources), ("de", pairs.targets)):
            text = "\n".join(lines[:count])
            (folder / "multi30k" / f"{stem}.{language}").write_text(text, "utf-8")


def joined(*parts: dict) -> dict:
    faults = dict.fromkeys(part["status"] for part in parts if part["status"] != "ok")
    records = [entry for part in parts for entry in part.pop("records", [])]
    return {"status": "; ".join(faults) or "ok", "records": records, "processes": parts}

"""Saves a benchmark's figures with the commit and the hardware that gave them."""

import json
import platform
import shutil
import subprocess
from importlib import metadata
from pathlib import Path

from minitfm.data.readers.reading import counted
from minitfm.machine import blas_kernel, usable_cores

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "benchmarks" / "results"


def commit_of(checkout: Path) -> str:
    asking = {"cwd": checkout, "capture_output": True, "text": True}
    git = shutil.which("git") and subprocess.run(["git", "rev-parse", "--short", "HEAD"], **asking)
    return (git and git.stdout.strip()) or "unknown"


def environment(*packages: str) -> dict:
    """Call this before measuring, so that the commit is the one that ran."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return {
        "commit": commit_of(ROOT),
        "cpu": names[0] if names else platform.processor(),
        "cores": usable_cores(),
        "blas_kernel": blas_kernel(),
        "versions": {"Python": platform.python_version()}
        | {name: metadata.version(name) for name in ("numpy", *packages)},
    }


def describe(environment: dict) -> str:
    versions = [f"{name} {version}" for name, version in environment["versions"].items()]
    machine = [f"{counted(environment['cores'], 'core')} of {environment['cpu']}"]
    if kernel := environment.get("blas_kernel"):
        machine.append(f"BLAS kernel {kernel}")
    return ", ".join([*machine, *versions, f"commit {environment['commit']}"])


def load(name: str) -> dict:
    path = RESULTS / f"{name}.json"
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def save(name: str, results: dict) -> None:
    RESULTS.mkdir(exist_ok=True)
    text = json.dumps(results, indent=2, ensure_ascii=False) + "\n"
    (RESULTS / f"{name}.json").write_text(text, encoding="utf-8")


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)

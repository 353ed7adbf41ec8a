"""The first minutes on a real GPU: python -m benchmarks.gpu

Checks the kernels and the gradients, trains Multi30k, and races PyTorch. It needs neither a network
nor git. A stage that fails or hangs costs only its own result, and the JSON is written after each.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import record
from benchmarks.gpu_speed import OURS, THEIRS
from benchmarks.gpu_stages import CHECKS, RACES, Runner, stand_in_for_multi30k

MINUTES = 9
STAGES = (*CHECKS, *RACES)


def records_of(stages: dict, *names: str) -> list[dict]:
    entries = (entry for name in names for entry in stages.get(name, {}).get("records", []))
    return [entry for entry in entries if "error" not in entry]


def speed_table(stages: dict) -> str:
    by_preset: dict[str, dict[str, dict]] = {}
    for entry in records_of(stages, "speed", "compile"):
        by_preset.setdefault(entry["preset"], {})[entry["contender"]] = entry

    def cell(entry: dict) -> str:
        parts = entry["micro_batches"]
        return f"{entry['tokens_a_second']:,}" + f" ({parts})" * (parts > 1)

    def row(preset: str, entries: dict[str, dict]) -> list[str]:
        speeds = {name: entry["tokens_a_second"] for name, entry in entries.items()}
        ours, compiled = speeds.get("graphs"), [speeds[n] for n in THEIRS[1:] if n in speeds]
        rivals = speeds.get("eager"), max(compiled, default=None)
        return [
            f"`{preset}`",
            next((e["precision"] for name, e in entries.items() if name != "arrays"), ""),
            *(cell(entries[name]) if name in entries else "" for name in (*OURS, *THEIRS)),
            *(f"**{ours / rival:.2f}×**" if ours and rival else "" for rival in rivals),
        ]

    header = ["preset", "precision", *OURS, *THEIRS, "against eager", "against compiled"]
    return record.table(header, [row(*item) for item in by_preset.items()])


def section(results: dict) -> str:
    stages, paragraphs = results["stages"], []
    if "test" in (run := stages.get("multi30k", {})):
        paragraphs.append(
            f"`{run['command']}` took {run['seconds']:.0f} s from start to finish, "
            f"{run['seconds_in_steps']:.0f} s of it in steps and their compiling, and scores "
            f"**{run['test']['bleu']:.1f}** BLEU on test2016 (`{run['test']['signature']}`)."
        )
    if decoded := records_of(stages, "decoding"):
        times = (f"{e['contender']} {e['seconds']:.2f} s ({e['bleu']:.1f} BLEU)" for e in decoded)
        ratio = f": **{decoded[1]['seconds'] / decoded[0]['seconds']:.2f}×**" if decoded[1:] else ""
        paragraphs.append(
            "Translating test2016 with the bundled model, beam 4, in float32, takes "
            f"{' and '.join(times)}{ratio}."
        )
    outcomes = ", ".join(
        f"{name} {stage['status'].split(':')[0]}" for name, stage in stages.items()
    )
    paragraphs.append(
        f"Stages: {outcomes}.\n"
        f"Measured on {results['card']['name']}, with {record.describe(results['environment'])}."
    )
    ending = "\n\n".join(paragraphs)
    return f"""## Training on a GPU

`python -m benchmarks.gpu` counts real target tokens a second over whole steps, on the same batches
of synthetic text, once every shape has been seen. Each preset has its own recipe, so `tiny`
uses Muon
on both sides. Every contender takes the whole batch at once if it fits in memory, and otherwise
doubles the number of micro-batches, shown in brackets, until it does. The first three columns are
minitfm's paths, of which `arrays` is always fp32. The next three are PyTorch with autocast, fused
attention and a fused optimizer: eager, under `torch.compile`, and with that whole step replayed as
a CUDA graph. The ratios are those of `graphs`, the last against the faster compiled rival.

{speed_table(stages)}

{ending}
"""


def measure(runner: Runner, names: list[str], results: dict, out: Path) -> None:
    def carry_out(name: str) -> dict:
        try:
            return getattr(runner, name)()
        except Exception as error:  # output that cannot be read, say
            return {"status": f"failed: {error!r}"}

    out.parent.mkdir(parents=True, exist_ok=True)
    for group in (CHECKS, *zip(RACES)):
        chosen = [name for name in group if name in names]
        with ThreadPoolExecutor(2 if runner.rehearse else len(CHECKS)) as pool:
            for name, result in zip(chosen, pool.map(carry_out, chosen), strict=True):
                results["stages"][name] = result
                out.write_text(json.dumps(results, indent=2, ensure_ascii=False) + "\n", "utf-8")
                print(f"{name}: {result['status']}", file=sys.stderr, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, help="the JSON (default: benchmarks/results/gpu.json)")
    add("--only", nargs="+", choices=STAGES, default=STAGES, help="run these stages alone")
    add("--minutes", type=float, default=MINUTES, help=f"the most to take (default: {MINUTES})")
    add("--commit", help="for a copy of the source that git does not know")
    add("--rehearse", action="store_true", help="run every stage on the simulator; needs --out")
    arguments = parser.parse_args()
    out = (arguments.out or record.RESULTS / "gpu.json").resolve()
    deadline = time.monotonic() + 60 * arguments.minutes
    runner = Runner(arguments.rehearse, deadline, max(1, arguments.minutes / MINUTES))
    if arguments.rehearse and record.RESULTS in out.parents:
        parser.error("a simulator's times are not results. Give --out a file somewhere else")

    if not arguments.minutes >= 1:
        parser.error("--minutes must be at least 1")
    try:
        earlier = dict(json.loads(out.read_bytes())) if out.exists() else {}
    except (OSError, ValueError, TypeError):
        parser.error(f"{out} is there already, and holds no results. Give --out another file")

    probe = runner.race("card", limit=60)
    if not probe["records"]:
        reason = probe.get("stderr", "").strip().rpartition("\n")[2] or probe["status"]
        parser.error(
            f"there is no GPU to measure: {reason}. --rehearse tries the script without one"
        )
    card = probe["records"][0]
    environment = record.environment() | ({"commit": arguments.commit} if arguments.commit else {})
    environment["versions"] |= card.pop("versions")
    results = {"simulated": arguments.rehearse, "card": card, "environment": environment}
    alike = all(earlier.get(key) == value for key, value in results.items())
    results["stages"] = earlier["stages"] if alike else {}  # so --only loses nothing

    with tempfile.TemporaryDirectory() as scratch:
        if arguments.rehearse:
            stand_in_for_multi30k(Path(scratch))
            os.environ["MINITFM_DATA"] = scratch
        measure(runner, arguments.only, results, out)
    if not arguments.rehearse:
        print(section(results))
    print(f"Everything is in {out}.", file=sys.stderr)
    return int(any("failed" in stage["status"] for stage in results["stages"].values()))


if __name__ == "__main__":
    sys.exit(main())

"""A corpus and a model so small that a whole run takes a fraction of a second."""

import itertools
import json
import os
import shlex
from pathlib import Path

from safetensors.numpy import load_file

import minitfm

SUBJECTS = {"dog": "Der Hund", "cat": "Die Katze", "child": "Das Kind", "bird": "Der Vogel"}
VERBS = {"sees": "sieht", "finds": "findet", "paints": "malt", "seeks": "sucht"}
OBJECTS = {"ball": "den Ball", "door": "die Tür", "house": "das Haus", "tree": "den Baum"}
PAIRS = [
    (f"The {s} {v} the {o}.", f"{SUBJECTS[s]} {VERBS[v]} {OBJECTS[o]}.")
    for s, v, o in itertools.product(SUBJECTS, VERBS, OBJECTS)
]
SMALL = {"d_model": 16, "heads": 2, "layers": 1, "d_ff": 16, "dropout": 0.1, "batch_tokens": 48}
SMALL |= {"vocab_size": 400, "threads": 2, "log_every": 2, "validate_every": 100}


def write_corpus(folder, pairs=PAIRS):
    files = [Path(folder, "small.en"), Path(folder, "small.de")]
    for file, lines in zip(files, zip(*pairs, strict=True), strict=True):
        file.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return files


def train_small(out, pairs=PAIRS, quiet=True, **options):
    files = write_corpus(Path(out).parent, pairs)
    budget = {} if "minutes" in options else {"steps": 10}
    return minitfm.train(
        files, out=out, quiet=quiet, **{"device": "cpu"} | SMALL | budget | options
    )


def set_flags(**changes):
    return [
        word for key, value in (SMALL | changes).items() for word in ("--set", f"{key}={value}")
    ]


def records(run, key="loss"):
    lines = Path(run, "metrics.jsonl").read_text().splitlines()
    return [record for record in map(json.loads, lines) if key in record]


def stored(run, file="resume.safetensors"):
    """Each tensor's bytes, so that == compares bit for bit."""
    return {name: array.tobytes() for name, array in load_file(Path(run, file)).items()}


def contents(run):
    return {file.name: file.read_bytes() for file in Path(run).iterdir()}


def shell_words(command):
    """As the shell reads them. On Windows a backslash escapes nothing."""
    return shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)


def values_of(module):
    """A copy of its weights. A `state_dict()` would change with them."""
    return {name: tensor.numpy().copy() for name, tensor in module.state_dict().items()}

"""Tatoeba: everyday sentences in English and German, by the contributors of tatoeba.org.

This is manythings.org's selection of 7 April 2018, under CC BY 2.0. That site replaces its archive
in place, so the address is that of a copy, and the sum is what identifies it.
"""

import functools
import hashlib
import zipfile
from pathlib import Path

import numpy as np

from minitfm.data.download import data_folder, download
from minitfm.data.readers.reading import Candidate, Reading, Report
from minitfm.data.seen import hashes_of
from minitfm.errors import InputError

NAME = "Tatoeba"
URL = (
    "https://raw.githubusercontent.com/jhamburg/dats6450_nlp/"
    "fc38d83c4353d753fb9b34d98e945cbc5fab2811/"
)
SHA256 = "71750f704aeb6b0a01fe57341c3051b9efd98f63b61ee266b2c2283d1b80cb71"
VAL, TEST = 1000, 2000  # pairs


def read(split: str, languages: tuple[str, str]) -> Reading:
    pairs = _splits(_fetch())[split]
    if languages[0] == "de":
        pairs = [(line, german, english) for line, english, german in pairs]
    return Reading(languages, iter(pairs), Report("deu.txt"))


def _fetch() -> Path:
    if not (path := data_folder() / "tatoeba" / "deu-eng.zip").is_file():
        download(URL, SHA256, path, path.name)
    if hashlib.sha256(path.read_bytes()).hexdigest() != SHA256:
        raise InputError(
            f"{path} is not the archive of 7 April 2018, on which the splits depend. Put "
            f"{URL}{path.name} in its place, or to train on this one, give its path."
        )
    return path


@functools.lru_cache(maxsize=1)
def _splits(path: Path) -> dict[str, list[Candidate]]:
    """Many sentences have several translations. Only a pair whose sides occur once is held out."""
    with zipfile.ZipFile(path) as archive:
        rows = [line.split("\t") for line in archive.read("deu.txt").decode().splitlines()]
    pairs = [(line, english, german) for line, (english, german) in enumerate(rows, 1)]

    hashes = [hashes_of(side) for side in zip(*rows, strict=True)]
    is_alone = np.ones(len(pairs), bool)
    for side in hashes:
        _, which, counts = np.unique(side, return_inverse=True, return_counts=True)
        is_alone &= counts[which] == 1
    shuffled = np.argsort(hashes[0])  # the same order on every machine, and in both directions
    val, test = np.split(shuffled[is_alone[shuffled]][: VAL + TEST], [VAL])
    train = np.setdiff1d(shuffled, [*val, *test])
    chosen = {"train": train, "val": val, "test": test}
    return {split: [pairs[row] for row in rows] for split, rows in chosen.items()}

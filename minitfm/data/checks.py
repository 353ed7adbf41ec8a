"""Signs of trouble in a corpus: duplicates, overlap between splits, lines out of step."""

import numpy as np

from minitfm.data.cleaning import Part
from minitfm.data.corpus import Pairs
from minitfm.data.readers.languages import language_of
from minitfm.data.readers.reading import counted
from minitfm.data.readers.text import DAMAGED
from minitfm.data.tokenizer import sample_of
from minitfm.errors import InputError

WINDOW = 50  # pairs judged together; one pair alone proves nothing
SHIFTS = (1, -1, 2, -2, 3, -3)
STRETCHES_SHOWN = 3
MOST_LABELS = 50
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"  # a small one, for messages to suggest


def count_duplicates(part: Part) -> int:
    """How many pairs repeat an earlier pair."""
    pair_hashes = part.source_hashes * np.uint64(3) + part.target_hashes  # (a, b) is not (b, a)
    pair_hashes.sort()
    return int((pair_hashes[1:] == pair_hashes[:-1]).sum())


def count_overlap(held_out: Part, other: Part) -> int:
    """How many pairs of `held_out` have a source that `other` has too."""
    known = np.sort(other.source_hashes)
    nearest = np.searchsorted(known, held_out.source_hashes).clip(max=len(known) - 1)
    return int((known[nearest] == held_out.source_hashes).sum())


class Alignment:
    """How well the lengths of the two sides agree, window by window.

    A long sentence has a long translation (Gale and Church 1993). So a window is suspect if its
    lengths agree far better once one side is shifted, or far worse than in the rest of the file.
    """

    def __init__(self, part: Part) -> None:
        self.places = part.places
        self.starts = np.linspace(0, len(part), -(-len(part) // WINDOW) + 1).astype(int)
        # The 10 keeps "Hi." against "Guten Tag." from counting as a gross mismatch.
        sides = part.sources, part.targets
        source, target = (np.log(side.byte_lengths() + 10, dtype=np.float32) for side in sides)
        target -= target.mean() - source.mean()  # some languages take more bytes throughout

        def mismatch(shift: int) -> np.ndarray:
            gaps = np.abs(source - np.roll(target, shift))
            return np.add.reduceat(gaps, self.starts[:-1]) / np.diff(self.starts)

        as_given, shifted = mismatch(0), np.array([mismatch(shift) for shift in SHIFTS])
        self.fits_shifted = shifted.min(0) < 0.65 * as_given
        self.is_shifted = self.fits_shifted & (as_given > 0.15)  # in a sorted file, all fit well
        as_by_chance = as_given > 0.85 * shifted.mean(0)
        # In a file that is sorted by length, a neighbour fits as well as the true partner does.
        is_sorted = any(np.abs(np.diff(side)).mean() <= 0.05 for side in (source, target))
        self.is_unrelated = (
            as_by_chance.mean() > 0.8 and np.median(as_given) > 0.15 and not is_sorted
        )
        far_worse = as_given > np.maximum(2.5 * np.quantile(as_given, 0.1), 0.2)
        self.is_suspect = self.fits_shifted | (as_by_chance & (far_worse | self.is_unrelated))

    def stretches(self, chosen: np.ndarray) -> list[tuple[int, int]]:
        """The first and the last line of each run of the chosen windows."""
        runs: list[list[int]] = []
        for window in np.flatnonzero(chosen).tolist():
            if runs and window - runs[-1][1] <= 4:  # chance hides a window here and there
                runs[-1][1] = window
            else:
                runs.append([window, window])
        return [
            (int(self.places[self.starts[first]]), int(self.places[self.starts[last + 1] - 1]))
            for first, last in runs
            if last > first or self.fits_shifted[first]
        ]


def misaligned_stretches(part: Part) -> list[tuple[int, int]]:
    if len(part) < WINDOW // 2:
        return []
    return (alignment := Alignment(part)).stretches(alignment.is_suspect)


def refuse_faults(part: Part, languages: tuple[str, str]) -> None:
    """For pairs that are about to be trained on, or scored."""
    (report := part.report).refuse_faults()
    if len(part) < WINDOW // 2:
        return
    if (alignment := Alignment(part)).is_shifted.mean() >= 0.1:
        raise InputError(
            f"{report.name}: the sides are misaligned: each sentence fits the next or the "
            f"previous one far better. Look for a missing or an extra one in the {WINDOW} "
            f"{report.unit}s from {alignment.stretches(alignment.is_shifted)[0][0]:,}."
        )
    # An answer need not be as long as its question, so this holds only between two languages.
    if alignment.is_unrelated and all(map(language_of, languages)):
        raise InputError(
            f"{report.name}: the sides are misaligned: their lengths agree no better than by "
            "chance. Was one of them sorted alone? If they are right, name no languages, as in "
            "--pair source=1,target=2."
        )


def refuse_damage(part: Part) -> None:
    """Training leaves such a pair out, but a score is of the whole test set."""
    for place, pair in zip(part.places, part.pairs(), strict=True):
        if DAMAGED in "".join(pair):
            raise InputError(
                f"{part.report.name}: {part.report.unit} {place:,} has damaged characters, which "
                "would lower the score. Fix them, or give the right --encoding."
            )


def findings(parts: dict[str, Part]) -> list[str]:
    """A line for each thing that whoever trains on these splits should know."""
    lines = []
    for part in parts.values():
        name = part.report.name
        lines += part.report.lines()
        if duplicates := count_duplicates(part):
            lines.append(f"{name}: {counted(duplicates, 'duplicate pair')}, kept.")
        if stretches := misaligned_stretches(part):
            where = ", ".join(f"{first}-{last}" for first, last in stretches[:STRETCHES_SHOWN])
            more = ", ..." if len(stretches) > STRETCHES_SHOWN else ""
            lines.append(
                f"{name}: {part.report.unit}s {where}{more} look misaligned, by their lengths. "
                "Look for a missing or extra sentence where that starts."
            )
    for split, other in (("val", "train"), ("test", "train"), ("test", "val")):
        are_given = split in parts and other in parts
        if are_given and (overlap := count_overlap(parts[split], parts[other])):
            sources = counted(len(parts[split]), f"{split} source")
            lines.append(f"Overlap: {overlap:,} of {sources} also in {other}.")
    return lines


def refuse_labels(splits: list[Pairs], name: str, may_write_them: bool = False) -> None:
    """Many different texts on one side, and a few values on the other, are not translations."""
    sources = len({text for pairs in splits for text in sample_of(pairs.sources, 1000)})
    targets = len({text for pairs in splits for text in sample_of(pairs.targets, 1000)})
    few = sources if may_write_them else min(sources, targets)
    if few <= MOST_LABELS and max(sources, targets) > 10 * few:
        side, pair = ("first", "2,1") if few == sources else ("second", "1,2")
        raise InputError(
            f"{name}: the {side} column has only a few values, so it holds labels and "
            f"not translations. To train a classifier, give --init {ENCODER} and name the text "
            f"and the label, as in --pair {pair}."
        )

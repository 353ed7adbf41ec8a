"""What every reader hands over: candidate pairs, and a record of what it left out."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from minitfm.errors import InputError

Candidate = tuple[int, str, str]  # line number, source, target
PLACES_SHOWN = 8


class Report:
    """Everything dropped or assumed while reading one split, so that none of it is silent."""

    def __init__(self, name: str, unit: str = "line", noun: str = "pair") -> None:
        self.name, self.noun = name, noun
        self.unit = unit  # what the numbers count: a line, a row of a sheet, a record
        self.notes: list[str] = []
        self.faults: list[str] = []  # any of these would make a result wrong
        self.dropped: Counter[str] = Counter()
        self._first_places: dict[str, list[int]] = defaultdict(list)

    def drop(self, reason: str, place: int) -> None:
        self.dropped[reason] += 1
        if self.dropped[reason] <= PLACES_SHOWN:
            self._first_places[reason].append(place)

    def refuse_faults(self) -> None:
        if self.faults:
            raise InputError(f"{self.name}: {self.faults[0]}")

    def lines(self) -> list[str]:
        lines = [f"{self.name}: {note}" for note in (*self.notes, *self.faults)]
        for reason, count in self.dropped.items():
            places = ", ".join(map(str, self._first_places[reason]))
            more = ", ..." if count > PLACES_SHOWN else ""
            where = f"{self.unit}{'s' * (count > 1)} {places}{more}"
            lines.append(f"{self.name}: dropped {counted(count, self.noun)} {reason} ({where}).")
        return lines


@dataclass(frozen=True)
class Reading:
    """An opened file, or two: its languages are settled, and its pairs are still to be read."""

    languages: tuple[str, str]
    candidates: Iterator[Candidate]
    report: Report


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"

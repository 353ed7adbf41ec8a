"""Examples that stand alone: labelled images, labelled texts, or conversations."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

from minitfm.data.corpus import RULES
from minitfm.data.readers.columns import ROWS_SAMPLED
from minitfm.data.readers.folder import SPLIT_NAMES
from minitfm.data.readers.languages import fold
from minitfm.data.readers.reading import Report, counted
from minitfm.data.readers.tables import Record, columns_by_length, records_in
from minitfm.data.seen import hashes_of
from minitfm.data.source import Source
from minitfm.errors import InputError
from minitfm.terminal import quoted

ONE_IN = 10  # examples goes to each held-out split
MOST_HELD_OUT = 2000  # in a split. A larger data set gives a smaller share


class Example(NamedTuple):
    input: Any  # an image's file, a text, or a conversation's messages
    label: str
    key: str  # examples with the same key are copies, as far as testing goes
    place: str = ""  # such as "reviews.csv, line 7"


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str  # short, and fit to name a folder
    description: str
    location: tuple[str, ...]
    noun: str  # for one example
    train: list[Example]
    val: list[Example]
    test: list[Example]  # it may have none
    fingerprint: str
    findings: Sequence[str] = ()
    pair: str | None = None  # the columns that were read
    encoding: str | None = None
    has_own_test: bool = False  # one that was given, and not held out at random
    languages, rules = (), RULES

    @property
    def examples(self) -> list[Example]:
        return self.train + self.val + self.test

    @property
    def labels(self) -> list[str]:
        return sorted({example.label for example in self.examples})

    def summary(self) -> list[str]:
        sizes = f"{counted(len(self.train), self.noun)} to train on, {len(self.val):,} to validate"
        sizes += f", {len(self.test):,} to test" * bool(self.test)
        counts = Counter(example.label for example in self.examples if example.label)
        labels = [f"{label[:40]} {count:,}" for label, count in counts.most_common(10)]
        labels = [f"Labels: {', '.join(labels)}{', ...' * (len(counts) > 10)}"] * bool(counts)
        return [f"Data: {self.description}: {sizes}.", *labels, *self.findings]


def read_tables(
    source: Source,
    pair: str | None,
    usual: Sequence[str],
    noun: str,
    parse: Callable[[Record, list[str], Report], Example | None],
) -> tuple[dict[str, list[Example]], str, list[str]]:
    """The examples of each split that is given, the columns that were read, and what was dropped.

    With no `pair`, the columns are the first of the `usual` ones that the table has.
    """
    splits, findings = defaultdict(list), []
    for file in source.files:
        choices = {each: re.split(r"\s*,\s*", each.strip()) for each in ([pair] if pair else usual)}
        report = Report(file.name, noun=noun)
        records = records_in(file, [*chain(*choices.values())], report)
        if not (top := list(islice(records, ROWS_SAMPLED))):
            raise InputError(f"{file} has no {noun}s. Check that this is the data.")
        found = {name for _, fields in top for name in fields}
        pair = next((c for c, names in choices.items() if {*map(fold, names)} <= found), None)
        if pair is None:
            raise NoSuchColumns(file.name, [*choices], columns_by_length(top))
        split = "train"
        if len(source.files) > 1:
            named = (
                s
                for s, name in SPLIT_NAMES.items()
                if re.match(rf"({name})(?![a-z])", file.name.lower())
            )
            split = next(named, split)
        for record in chain(top, records):
            if example := parse(record, list(map(fold, choices[pair])), report):
                place = f"{report.name}, {report.unit} {record[0]:,}"
                splits[split].append(example._replace(place=place))
        report.refuse_faults()
        findings += report.lines()
    if not splits:
        raise InputError(f"{source.description} has no {noun}s. {' '.join(findings)}")
    return splits, str(pair), findings


class NoSuchColumns(InputError):
    def __init__(self, file: str, wanted: list[str], columns: list[str]) -> None:
        self.has = f"{file} is a table, with the columns {', '.join(columns[:12])}"
        self.has += f", and not {wanted[0]}" * (len(wanted) == 1)
        self.longest, self.pair = quoted(*columns[:1]), quoted(",".join(columns[:2]))
        super().__init__(f"{self.has}. Name two, as in --pair {self.pair}.")


def split_dataset(
    source: Source,
    noun: str,
    given: dict[str, list[Example]],
    held_out: Iterable[str],
    pair: str,
    findings: list[str],
) -> Dataset:
    """Splits that were not given are held out. Each label gives the same share to each."""
    splits = {split: given.get(split, []) for split in ("train", "val", "test")}
    missing, findings = [split for split in held_out if not splits[split]], [*findings]
    tests = set(hashes_of(each.key for each in splits["val"] + splits["test"]).tolist())
    copies, strata = defaultdict(list), defaultdict(list)
    keys = hashes_of(each.key for each in splits["train"]).tolist()
    for key, each in zip(keys, splits["train"], strict=True):
        copies[key].append(each)
    if leaked := sum(len(copies.pop(key, ())) for key in tests):
        findings.append(
            f"Left {counted(leaked, noun)} out of training, as copies of held-out ones."
        )
    for key in sorted(copies):  # a shuffle that the order of the file cannot change
        strata[min(each.label for each in copies[key])].append(copies[key])

    period, splits["train"] = max(ONE_IN, len(copies) // MOST_HELD_OUT), []
    places = dict(zip((1, period // 2), missing, strict=False))
    for _, groups in sorted(strata.items()):
        for number, group in enumerate(groups):
            splits[places.get(number % period, "train")] += sorted(group, key=_content)
    content = repr([list(map(_content, examples)) for examples in splits.values()])
    fingerprint = hashlib.sha256(content.encode(errors="replace")).hexdigest()
    parts = splits["train"], splits["val"], splits["test"]
    origin, reading = (source.name, source.description, source.location), (pair, source.encoding)
    return Dataset(*origin, noun, *parts, fingerprint, findings, *reading, "test" in given)


def _content(example: Example) -> str:
    return ascii((example.input, example.label))

"""`minitfm data`: what a corpus holds, before any time is spent training on it."""

import argparse
import sys

import numpy as np

from minitfm.cli.options import add_encoding, print_json
from minitfm.data import checks
from minitfm.data.corpus import Pairs
from minitfm.data.held_out import freeze
from minitfm.data.load_corpus import Contents, TooFewPairs, locate, read_contents, split_contents
from minitfm.data.readers.languages import parse_pair
from minitfm.data.readers.reading import counted
from minitfm.terminal import printable, quoted, show

PAIRS_MEASURED = 50_000
EXAMPLES = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        nargs="*",
        metavar="DATA",
        help="a table, two aligned files, a folder, tatoeba, multi30k or toy (the default)",
    )
    parser.add_argument(
        "--pair", help="source and target: languages (en-de), column names (a,b) or numbers (2,1)"
    )
    add_encoding(parser)
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--dump", action="store_true", help="print the pairs kept, in order, as JSON Lines")
    instead(
        "--split-to", metavar="DIR", help="write train, val and test files, as train splits them"
    )


def run(arguments: argparse.Namespace) -> int:
    request = parse_pair(arguments.pair) if arguments.pair else None
    contents = read_contents(locate(arguments.data, request, arguments.encoding))
    if arguments.dump:
        _dump(contents)
    elif arguments.split_to is not None:
        _freeze(contents, arguments.split_to)
    else:
        _report(contents)
    return 0


def _dump(contents: Contents) -> None:
    for finding in checks.findings(contents.parts):
        print(printable(finding), file=sys.stderr)
    for part in contents.parts.values():
        for source, target in part.pairs():
            print_json({"source": source, "target": target})


def _freeze(contents: Contents, folder: str) -> None:
    for part in contents.parts.values():
        checks.refuse_faults(part, contents.languages)
    corpus = split_contents(contents)
    files = freeze(corpus, folder)
    show("\n".join(corpus.summary()))
    show(f"Wrote {', '.join(sorted(file.name for file in files))} in {folder}.")
    pair = "" if files[0].suffix == ".source" else f" --pair {'-'.join(corpus.languages)}"
    show(f"Give `{quoted(folder)}{pair}` as DATA. Add any new pairs to the train files alone.")


def _report(contents: Contents) -> None:
    for part in contents.parts.values():
        checks.refuse_labels([part.pairs()], part.report.name, may_write_them=True)
        read = len(part) + part.report.dropped.total()
        show(f"{part.report.name}: read {counted(read, 'pair')}, kept {len(part):,}.")
    try:
        lines = split_contents(contents).summary()
    except TooFewPairs as error:
        lines = [str(error), *checks.findings(contents.parts)]
    show("\n".join(["", *lines, ""]))

    part = next(iter(contents.parts.values()))
    measured = part.pairs(_evenly(len(part), PAIRS_MEASURED))
    _print_lengths(measured, contents.languages, is_sample=len(measured) < len(part))
    for pair in part.pairs(_evenly(len(part), EXAMPLES)):
        show()
        for language, sentence in zip(contents.languages, pair, strict=True):
            show(f"{language}: {sentence[:200]}{'...' * (len(sentence) > 200)}")


def _print_lengths(pairs: Pairs, languages: tuple[str, str], *, is_sample: bool) -> None:
    title = "Lengths, of a sample" if is_sample else "Lengths"
    show(f"{title:<22}{'shortest':>9}{'median':>9}{'99%':>9}{'longest':>9}")
    for language, sentences in zip(languages, (pairs.sources, pairs.targets), strict=True):
        words = [len(sentence.split()) for sentence in sentences]
        characters = [len(sentence) for sentence in sentences]
        for unit, lengths in (("words", words), ("characters", characters)):
            quantiles = np.quantile(lengths, [0, 0.5, 0.99, 1])
            show(f"{f'{language}, {unit}':<22}" + "".join(f"{q:>9,.0f}" for q in quantiles))


def _evenly(total: int, most: int) -> np.ndarray:
    """Rows from the first to the last, since many files are sorted."""
    return np.linspace(0, total - 1, min(total, most)).astype(int)

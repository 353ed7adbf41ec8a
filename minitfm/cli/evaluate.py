"""minitfm evaluate: BLEU and chrF, perplexity, or accuracy and a table of confusions."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from minitfm.cli.options import (
    add_architecture,
    add_logits_processor,
    add_scoring,
    output_file,
    place,
    print_json,
    processor_in,
)
from minitfm.errors import InputError
from minitfm.experiments.evaluate import counted_in, measure, test_for, tokens_in
from minitfm.files import write_file
from minitfm.runs.load import load
from minitfm.terminal import show

LINES = {  # each is shown if its figure is there
    "bleu": "BLEU  {bleu:6.2f}  {signature}, with beam {beam}",
    "chrf": "chrF  {chrf:6.2f}  {chrf_signature}",
    "exact": "exact {exact:7.2%} of {sentences:,} sentences",
    "tokens": "loss       {loss:8.4f} nats a token, over {tokens:,}",
    "perplexity": "perplexity {perplexity:8.3f}",
    "accuracy": "accuracy {accuracy:6.1%} of {examples:,}",
    "baseline": "baseline {baseline:6.1%} by always guessing {commonest!r}",
    "objective": "Its own loss is {objective:.4f}, where the cross-entropy is {loss:.4f}.",
}
MOST_LABELS = 20  # in a table of confusions that a terminal can hold


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help='a run folder, "bundled", or a published model')
    add(
        "data",
        nargs="*",
        metavar="DATA",
        help="what to score: the test split of a built-in corpus, a folder or the model's own "
        "training files, or the whole of any other files (default: the run's own data)",
    )
    add("--output", metavar="FILE", help="write the translations, one to a line")
    add_scoring(parser)
    add_architecture(parser)
    add_logits_processor(parser)


def run(arguments: Namespace) -> int:
    has_config = [Path(n, "config.json").exists() for n in (arguments.model, *arguments.data[-1:])]
    if has_config == [False, True]:
        raise InputError(f"{arguments.data[-1]} is a model. Name it first, and then the data.")
    loaded = load(arguments.model, architecture=arguments.architecture)
    test = test_for([loaded], arguments.data, arguments.pair, arguments.split, arguments.encoding)
    output = arguments.output and output_file(arguments.output, arguments, [loaded.folder])
    if output and test.task.measure != "bleu":
        raise InputError(f"{test.task.in_words} writes no translations. Leave --output out.")
    place(loaded, arguments.device, tokens_in(test, loaded, arguments.beam))
    decoding = {"beam": arguments.beam, "prefix": arguments.prefix}
    found = measure(loaded, test, logits_processor=processor_in(arguments), **decoding)
    if output:
        write_file(output, "".join(f"{line}\n" for line in found.translations).encode())
    if arguments.json:
        print_json(found.figures)
    else:
        show("\n".join(_report(found.figures)))
    return 0


def _report(figures: dict[str, Any]) -> list[str]:
    lines = [f"Scored {figures['data']}"]
    lines += [line.format(**figures) for key, line in LINES.items() if key in figures]
    if "confusion" in figures:
        lines += ["", *_confusions(figures["labels"], figures["confusion"]), ""]
    if figures["seen"] is None:
        return [
            *lines,
            "It has no record of what it trained on. If it saw this, it scores too well.",
        ]
    seen = "It has trained on {:,} of these {:,} {}".format(figures["seen"], *counted_in(figures))
    seen += "" if figures["seen_is_complete"] else ", as far as its record goes back"
    rest = figures.get("bleu_unseen")
    return [*lines, f"{seen}." + ("" if rest is None else f" On the rest, BLEU is {rest:.2f}.")]


def _confusions(labels: list[str], counts: list[list[int]]) -> list[str]:
    if len(labels) > MOST_LABELS:
        return [
            f"With --json, it gives a table of the confusions among these {len(labels):,} labels."
        ]
    names = [" ".join(label.split())[:16] for label in labels]
    table = [["true \\ guessed", *names]]
    table += [[name, *map("{:,}".format, row)] for name, row in zip(names, counts, strict=True)]
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, row, widths)]) for name, *row in table]

"""minitfm fill: an encoder's best guesses for each [MASK], one a line, best first."""

from argparse import ArgumentParser, Namespace

from minitfm.cli.options import add_architecture, add_device, place, show_guesses
from minitfm.runs.load import load_for


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a run folder, a Hugging Face folder or a hub name")
    add("--text", required=True, help='such as "Paris is the [MASK] of France."')
    add("--top", type=int, default=5, metavar="K", help="predictions for each mask (default: 5)")
    add_device(parser)
    add_architecture(parser)


def run(arguments: Namespace) -> int:
    encoder = load_for("fill", arguments.model, arguments.architecture)
    place(encoder, arguments.device, len(arguments.text) / 4)
    gaps = encoder.fill(arguments.text, arguments.top)
    for number, guesses in enumerate(gaps):
        if number:
            print()
        show_guesses([(text if text.strip() else repr(text), p) for text, p in guesses])
    return 0

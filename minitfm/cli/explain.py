"""minitfm explain: one sentence's way through a model, as a web page."""

from argparse import ArgumentParser, Namespace

from minitfm.cli.options import add_architecture
from minitfm.terminal import show
from minitfm.viz.explain.explain import MOST_TOKENS, explain


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "model",
        nargs="?",
        metavar="MODEL",
        help="a run folder, a Hugging Face folder or a hub name (default: the bundled translator)",
    )
    about = f"what the model is to read: at most {MOST_TOKENS} tokens"
    add("--text", required=True, metavar="SENTENCE", help=about)
    about = "the page to write (default: explain.html)"
    add("--out", default="explain.html", metavar="FILE.html", help=about)
    add_architecture(parser)


def run(arguments: Namespace) -> int:
    show(explain(arguments.text, arguments.out, arguments.model, arguments.architecture))
    return 0

"""The `minitfm` command: arguments and printing only.

Each command is a module here with `add_arguments(parser)` and `run(arguments)`, which returns the
exit status. Only the chosen one is imported, so that a command starts quickly.
"""

import argparse
import errno
import gc
import importlib
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from minitfm.errors import InputError, RunStopped
from minitfm.machine import first_line, is_gpu_error
from minitfm.runs.own_code import CodeNeeded
from minitfm.terminal import IS_WINDOWS, own_command, printable, quoted
from minitfm.version import __version__

COMMANDS = {
    "train": "train a model; with no arguments, on a synthetic toy corpus in about a minute",
    "translate": "translate a sentence, a file, or the lines on standard input",
    "evaluate": "score a model: by BLEU and chrF, by perplexity, or by accuracy",
    "compare": "score several runs on the same data, and test whether they differ",
    "sweep": "train with each of several settings and seeds, and compare the runs",
    "data": "report what a corpus holds, and what would be dropped",
    "gradcheck": "check every hand-written gradient, ours or yours, against finite differences",
    "attention": "draw what every attention head looks at, as a web page or a picture",
    "explain": "follow one sentence through a model, number by number, as a web page",
    "generate": "continue a text with a language model, or chat with one",
    "fill": "predict the masked words of a text with an encoder",
    "classify": "label a text or an image",
    "export": "write a translator or a language model in a form that transformers loads",
    "bench": "time this machine's CPU beside its GPU",
    "doctor": "say what is installed, what works, and what to install",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # in any locale
    is_whole_process, argv = argv is None, list(sys.argv[1:] if argv is None else argv)
    try:
        with warnings.catch_warnings():  # each warning is one line, with no source code
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = lambda message, *_: _say(f"Warning: {message}")
            status = _dispatch(argv)
        sys.stdout.flush()
        if is_whole_process:
            gc.freeze()  # or Python would search every object for cycles, only to exit
        return status
    except CodeNeeded as error:
        return _refuse(
            f"{error.cause} If you trust that code, run:\n  {_naming(argv, error.wanted)}"
        )
    except RunStopped as error:
        again = _resuming(argv, error.folder)
        return _refuse(f"{error.cause} To go on, run:\n  {again}", last_words=is_whole_process)
    except InputError as error:
        return _refuse(error)
    except MemoryError:
        return _refuse("out of memory. Close other programs, or give a smaller input.")
    except OSError as error:
        # The reader, `head` say, has all that it wants. Windows calls that an invalid argument.
        if error.errno in (errno.EPIPE, IS_WINDOWS and errno.EINVAL) and not error.filename:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        where = f"{error.filename}: " if error.filename else ""
        return _refuse(f"{where}{error.strerror or error}.")
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if not is_gpu_error(error):
            raise
        cause = f"the GPU failed ({first_line(error)}). Try again, or use --device cpu."
        return _refuse(cause, last_words=is_whole_process)


def _naming(argv: list[str], wanted: dict[str, str]) -> str:
    """The same command, with the code that a run needs."""
    kept, more = "\0".join(argv), []
    for key, noted in wanted.items():
        flag = "--" + key.replace("_", "-")
        if argv[0] != "compare":  # which takes several
            kept = re.sub(f"\0{flag}[\0=][^\0]*", "", kept)
        is_setting = argv[0] == "train" and key != "architecture"
        more += ["--set", f"{key}={noted}"] if is_setting else [flag, noted]
    return quoted("minitfm", *kept.split("\0"), *more)


def _resuming(argv: list[str], run: object) -> str:
    """The same command, as it must be given to go on. A sweep goes on by itself."""
    if argv[0] != "train":
        return own_command(*argv)
    has_out = any(word.partition("=")[0] == "--out" for word in argv)
    kept = [word for word in argv if word != "--resume"]
    return own_command(*kept, *([] if has_out else ["--out", run]), "--resume")


def _refuse(why: object, last_words: bool = False) -> int:
    _say(f"minitfm: {why}")
    if last_words:  # once a GPU is lost, freeing each of its arrays would print a traceback
        sys.stderr = io.StringIO()
    return 2


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _dispatch(argv: list[str]) -> int:
    if not argv or argv[0] not in COMMANDS:
        parser = Parser(prog="minitfm", description="A Transformer that you can read.")
        parser.add_argument("--version", action="version", version=f"minitfm {__version__}")
        commands = parser.add_subparsers(title="commands", metavar="COMMAND")
        for name, summary in COMMANDS.items():
            commands.add_parser(name, help=summary)
        parser.parse_args(argv)
        parser.print_help()
        return 0
    command = importlib.import_module(f"minitfm.cli.{argv[0]}")
    parser = Parser(prog=f"minitfm {argv[0]}", description=COMMANDS[argv[0]])
    command.add_arguments(parser)
    return command.run(parser.parse_intermixed_args(argv[1:]))

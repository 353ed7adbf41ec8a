"""minitfm train: its arguments, and the samples and advice that it ends with."""

import re
import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections import defaultdict
from pathlib import Path

from minitfm.cli.options import add_architecture, add_device, add_encoding
from minitfm.errors import InputError
from minitfm.parallel.ranks import is_leader
from minitfm.runs import presets
from minitfm.runs.settings import USUAL_SETTINGS
from minitfm.runs.tasks import task_of
from minitfm.terminal import own_command, show
from minitfm.training.request import Request
from minitfm.training.train import carry_out


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="RUN", help="the folder to write (default: a new one under runs/)")
    about = "continue the run that --out names, or start it if there is none. DATA may be left out"
    add("--resume", action="store_true", help=about)
    add("--list-settings", action="store_true", help="show every setting of --preset, and stop")
    add_training_arguments(parser)


def add_training_arguments(parser: ArgumentParser) -> None:
    add, by_family = parser.add_argument, defaultdict(list)
    for name, preset in presets.PRESETS.items():
        by_family[task_of(preset.model).in_words].append(name)
    add(
        "data",
        nargs="*",
        metavar="DATA",
        help="a file or folder of sentence pairs, or the built-in tatoeba or multi30k. With a "
        "--preset or --init of another family: text, conversations, labelled text or a folder of "
        "images (default: a synthetic toy corpus)",
    )
    about = "two languages, as in en-de, or two columns, as in text,label"
    add("--pair", metavar="A,B", help=about)
    add_encoding(parser)
    add(
        "--preset",
        metavar="NAME",
        help="; ".join(f"{family}: {', '.join(names)}" for family, names in by_family.items())
        + " (default: a translator sized to the data)",
    )
    add(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a setting; may be repeated",
    )
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--minutes", metavar="M", help="train for this many minutes")
    budget.add_argument("--steps", metavar="N", help="train for this many steps")
    add_device(parser)
    add_architecture(parser)
    add("--seed", metavar="S", help="the same seed and threads give the same weights (default: 0)")
    add(
        "--init",
        metavar="MODEL",
        help='fine-tune: start from a run folder, "bundled", a Hugging Face folder or a hub name',
    )

    parser.formatter_class = RawDescriptionHelpFormatter
    meanings = presets.TINY.meanings()
    parser.epilog = "\n".join(
        [
            "the usual settings for --set:",
            *(f"  {key:14} {meanings[key]}" for key in USUAL_SETTINGS),
            "",
            "`minitfm train --list-settings [--preset NAME]` shows every setting, with its value.",
        ]
    )


def list_settings(arguments: Namespace) -> None:
    if arguments.data or arguments.init or arguments.resume:
        raise InputError(
            "--list-settings shows a preset, so give it only --preset and --set. A run's own "
            "settings depend on its data, and are in its config.json."
        )
    preset = arguments.preset or "tiny"
    settings = presets.named(preset).changed(settings_in(arguments))
    print(f"The settings of --preset {preset}. Name another preset for its own.", file=sys.stderr)
    meanings = settings.meanings()
    for key, value in settings.built_in().items():
        print(f"{key}={value}".ljust(26), meanings[key])


def run(arguments: Namespace) -> int:
    if arguments.list_settings:
        list_settings(arguments)
        return 0
    keys = "data", "pair", "encoding", "out", "preset", "init", "resume", "device"
    request = Request(
        **{key: vars(arguments)[key] for key in keys}, settings=settings_in(arguments)
    )
    task, trained = carry_out(request)
    if is_leader():
        lines, commands = task.showcase(trained)
        show("\n".join(["", *lines, ""] if lines else [""]))
        show(f"The model and curves.png are in {trained.folder}. Try next:")
        needed = (key for key in ("architecture", "logits_processor") if key in request.code)
        code = [
            word for key in needed for word in (f"--{key.replace('_', '-')}", request.settings[key])
        ]
        for command, *options in commands:
            show(f"  {own_command(command, trained.folder, *code, *options)}")
    return 0


def settings_in(arguments: Namespace) -> dict:
    settings = {}
    for word in arguments.data:
        if re.fullmatch(r"[\w-]+=[\w.+-]+", word) and not Path(word).exists():
            raise InputError(f"{word} is not a file. Give each setting its own flag: --set {word}")
    for assignment in arguments.set:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, as in --set heads=4, not {assignment!r}.")
        settings[key.strip().replace("-", "_")] = value.strip()
    for key in ("minutes", "steps", "seed", "architecture"):
        if getattr(arguments, key) is not None:
            settings[key] = getattr(arguments, key)
    return settings
